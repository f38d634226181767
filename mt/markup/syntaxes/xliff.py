"""The inline codes of XLIFF 1.2, XLIFF 2 and TMX."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mt.markup.segments import Code, Segment, Span
from mt.markup.syntaxes.xml import Node, Xml

ENCLOSING = {"g", "mrk", "pc", "hi"}  # any other element is a code, and what it holds is not text
_STARTS, _ENDS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}
_ANGULAR_PAIR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")
_BREAKS = {"lb", "pb", "xlf:lb", "xlf:pb", "x-lb"}
_WRAP = re.compile(r"(?<=\S)[ \t]*\n[ \t]*(?=\S)")
_NOT_TRANSLATED = re.compile(r"""\stranslate=["']no["']""")


def _local_name(element: Node) -> str:
    return element.name.rpartition(":")[2]


@dataclass(frozen=True)
class Xliff(Xml):
    preserves_space: bool  # if not, a line break inside a sentence is only layout

    def encloses_text(self, element: Node) -> bool:
        attributes = element.attributes
        mark_type = attributes.get("mtype", "")
        protected = mark_type == "protected" or mark_type.endswith("deleted") or attributes.get("translate") == "no"
        return _local_name(element) in ENCLOSING and bool(element.children) and not protected

    def code(self, element: Node, spelling: str) -> Code:
        """Until `_paired` has numbered the pairs, the name of an opening or closing code is what links the two."""
        tag, attributes = _local_name(element), element.attributes
        identity = attributes.get("x") or attributes.get("id", "")
        link = attributes.get("rid") or attributes.get("startRef") or attributes.get("i") or identity
        if tag in _STARTS | _ENDS:
            return Code(spelling, "tag", "opening" if tag in _STARTS else "closing", name=link)
        if angular := _ANGULAR_PAIR.fullmatch(attributes.get("equiv") or identity):
            return Code(spelling, "tag", "opening" if angular[1] == "START" else "closing", name=angular[2])
        kinds = {attributes.get(key) for key in ("ctype", "type", "subType")}
        if kinds & _BREAKS or identity.startswith("LINE_BREAK"):
            return Code(spelling, "break", name=identity)
        is_markup = tag not in ("x", "ph", "mrk", "g") or "fmt" in kinds or ">&lt;" in spelling
        return Code(spelling, "tag" if is_markup else "placeholder", name=identity)

    def parse(self, string: str) -> Segment:
        segment = super().parse(string)
        segment = Segment(segment.text, tuple(_paired(segment.codes, first_number=len(string) + 100)))
        segment = segment.protect(_untranslatable(segment))
        segment = Segment(segment.text, tuple(map(self._respelled, segment.codes))).sealed()
        return segment if self.preserves_space else segment.with_text(_WRAP.sub(" ", segment.text))

    def _respelled(self, code: Code) -> Code:
        return replace(code, text=self.render(code.covers)) if code.covers else code


def _paired(codes: tuple[Code, ...], first_number: int) -> Iterator[Code]:
    unclosed: dict[str, list[int]] = {}
    for number, code in enumerate(codes, first_number):
        if code.role == "alone" or code.pair:
            yield code
        elif code.role == "opening":
            unclosed.setdefault(code.name, []).append(number)
            yield replace(code, pair=number)
        else:
            yield replace(code, pair=unclosed[code.name].pop() if unclosed.get(code.name) else number)


def _untranslatable(segment: Segment) -> Iterator[Span]:
    """From each <sm translate="no"/> to its <em/>, or to the end."""
    places = segment.places()
    ends = {code.pair: place + 1 for place, code in zip(places, segment.codes, strict=True) if code.role == "closing"}
    done_until = 0
    for place, code in zip(places, segment.codes, strict=True):
        if place >= done_until and code.role == "opening" and _NOT_TRANSLATED.search(code.text):
            done_until = ends.get(code.pair, len(segment.text))
            yield Span(place, done_until, "literal")
