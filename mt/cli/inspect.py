"""`mt inspect`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from mt.cli import options as o
from mt.cli.options import option


class Format(StrEnum):
    png = "png"
    svg = "svg"


def inspect(
    model: o.Model,
    sentence: Annotated[str | None, option("A sentence to tokenise, translate and draw attention for.")] = None,
    to: o.To = None,
    out: Annotated[Path | None, option("A folder for pictures of the positions and of attention.")] = None,
    format: Annotated[Format, option("The pictures' file type. Default: png.")] = Format.png,
) -> None:
    """Show a model's shape, how it cuts a sentence into pieces, and what it attends to."""
    from mt.evaluation.report import inspection

    typed = sentence and sentence.encode(errors="replace").decode()
    for line in inspection.inspect(model, typed, to, out, format):
        print(line)
