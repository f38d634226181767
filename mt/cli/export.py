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
    out: Annotated[Path, option("The folder to write, or for Argos the .argosmodel file.")],
    format: Annotated[Format, option("The runtime to write for. Default: ctranslate2.")] = Format["ctranslate2"],
    quantization: Annotated[Quantization, option("The type of the weights. Default: int8.")] = Quantization.int8,
    licence: Annotated[
        str | None, option("For the model card, such as cc-by-4.0. Default: the parent's.", "--licence", "--license")
    ] = None,
    to: Annotated[str | None, option("For Argos: one of several target languages.", metavar="CODE")] = None,
    source_lang: Annotated[str | None, option("For Argos: one of several source languages.", metavar="CODE")] = None,
    threads: o.Threads = None,
) -> None:
    """Write a model for another runtime, and check it against the original."""
    from mt.export.export import export

    difference = export(model, format, out, quantization, licence, (source_lang, to), threads)
    print(f"{out}: log-probabilities differ from the original's by {difference:.5f} a token")
