"""TMX translation memories."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mt.formats import xml


class Unit(NamedTuple):
    line: int
    texts: dict[str, str]  # by language code, in the file's order
    source_lang: str | None  # as the unit or the header declares it


def read_units(path: Path) -> Iterator[Unit]:
    declared = None
    for element in xml.stream_elements(path, "tmx", "header", "tu"):
        if xml.name(element) == "header":
            declared = element.get("srclang")
            continue
        texts: dict[str, str] = {}
        for variant in element.iterfind("{*}tuv"):
            texts.setdefault(xml.attribute(variant, "lang"), xml.plain_text(variant.find("{*}seg")))
        yield Unit(element.sourceline, texts, element.get("srclang", declared))
