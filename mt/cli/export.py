"""`mt export`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from mt.cli import options as o
from mt.cli.options import option


class Format(StrEnum):
    ctranslate2 = "ctranslate2"
    huggingface = "huggingface"


class Quantization(StrEnum):
    int8 = "int8"
    fp16 = "fp16"
    fp32 = "fp32"


def export(
    model: o.Model,
    out: Annotated[Path, option("The folder to write.")],
    format: Annotated[Format, option("The runtime to write for. Default: ctranslate2.")] = Format.ctranslate2,
    quantization: Annotated[
        Quantization, option("The type of CTranslate2's weights. Default: int8.")
    ] = Quantization.int8,
    device: o.UnusedDevice = None,
    threads: o.Threads = None,
) -> None:
    """Write a model for another runtime, and check it against the original."""
    from mt.engines.opening import open_model
    from mt.export.ctranslate2 import export_ctranslate2
    from mt.export.huggingface import export_as_opus_mt, export_published

    folder = open_model(model)
    if format is Format.huggingface:
        (export_published if folder.metadata.engine == "transformers" else export_as_opus_mt)(folder, out)
        print(f"{out}: written for transformers")
    else:
        difference = export_ctranslate2(folder, out, quantization, threads)
        print(f"{out}: log-probabilities differ from the original's by {difference:.5f} a token")
