"""A command's `--help`, in words for users: typer's own shows Python's types."""

from collections import defaultdict
from enum import EnumType
from pathlib import Path
from typing import Any, get_args, get_type_hints

from typer.core import TyperCommand

_VALUE_NAMES = {Path: "PATH", int: "N", float: "NUMBER", str: "TEXT"}


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [piece.upper().replace("{", "").replace("}", "") for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        types = get_type_hints(self.callback)
        sections: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        parameters: list[Any] = sorted(self.params, key=lambda each: each.opts[0].startswith("-"))
        for parameter in parameters:
            if parameter.opts[0].startswith("-"):
                value = parameter.metavar or _value_name(types[parameter.name])
                spelling = f"{', '.join(sorted(parameter.opts, key=len))} {value}".rstrip()
                sections[parameter.rich_help_panel or "Options"].append((spelling, parameter.help))
            else:
                sections["Arguments"].append((parameter.name.upper(), parameter.help))
        for title, rows in sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)


def _value_name(annotation: Any) -> str:
    """Nothing for a switch."""
    if isinstance(annotation, EnumType):
        return "|".join(annotation.__members__)
    inner = (_value_name(each) for each in get_args(annotation))
    return _VALUE_NAMES.get(annotation) or next(filter(None, inner), "")
