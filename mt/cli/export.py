"""`mt export`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from mt.cli import options as o
from mt.cli.options import option
from mt.export import FORMATS

Format = StrEnum("Format", FORMATS)  # type: ignore[misc]
Quantization = StrEnum("Quantization", ("int8", "fp16", "fp32"))


def export(
    model: o.Model,
    out: Annotated[Path, option("The folder to write.")],
    format: Annotated[Format, option("The runtime to write for. Default: ctranslate2.")] = Format["ctranslate2"],
    quantization: Annotated[Quantization, option("The type of the weights. Default: int8.")] = Quantization.int8,
    threads: o.Threads = None,
) -> None:
    """Write a model for another runtime, and check it against the original."""
    from mt.engines.opening import open_model
    from mt.export.export import export

    difference = export(open_model(model), format, out, quantization, threads)
    if difference is None:
        print(f"{out}: written for transformers")
    else:
        print(f"{out}: log-probabilities differ from the original's by {difference:.5f} a token")
