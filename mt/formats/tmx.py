"""TMX translation memories."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mt.formats import xml


class Unit(NamedTuple):
    line: int
    texts: dict[str, str]  # by language code, in the file's order
    contents: dict[str, str]  # the same as XML, for those that have inline codes
    source_lang: str | None  # as the unit or the header declares it
    is_unreadable: bool


def read_units(path: Path) -> Iterator[Unit]:
    declared = None
    for element in xml.stream_elements(path, "tmx", "header", "tu"):
        if xml.name(element) == "header":
            declared = element.get("srclang")
            continue
        texts: dict[str, str] = {}
        contents: dict[str, str] = {}
        for variant in element.iterfind("{*}tuv"):
            language, segment = xml.attribute(variant, "lang"), variant.find("{*}seg")
            if language not in texts:
                texts[language] = xml.plain_text(segment)
                if segment is not None and len(segment):
                    contents[language] = xml.content(segment)
        yield Unit(element.sourceline, texts, contents, element.get("srclang", declared), xml.is_unreadable(element))
