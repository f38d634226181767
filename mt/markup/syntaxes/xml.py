"""The content of an XML element, whose child elements are codes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat
from xml.sax.saxutils import escape

from mt.markup.segments import Code, Segment, Syntax

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CDATA_START, _CDATA_END = "<![CDATA[", "]]>"
_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]+)|#(\d+)|(amp|lt|gt|quot|apos));")
_PREDEFINED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_DEEPEST = 256  # as in libxml2


@dataclass
class Node:
    """An element, or a token between tags: text, a reference, a comment, or an end of a CDATA section."""

    name: str  # with its prefix; empty for a token
    start: int
    content_start: int = 0
    content_end: int = 0
    end: int = 0
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)

    def elements(self, *names: str) -> list["Node"]:
        return [child for child in self.children if child.name in names]


def parse_nodes(text: str) -> Node:
    """The root element, with the place of everything in `text`. Raises `expat.ExpatError`.

    No entity is expanded or fetched.
    """
    content = text.encode()
    parser = expat.ParserCreate("utf-8")
    parser.UseForeignDTD(True)  # an entity that is not declared here is then no error
    events: list[tuple[int, str, dict[str, str] | None]] = []  # with attributes, an element starts
    parser.StartElementHandler = lambda name, attributes: events.append((parser.CurrentByteIndex, name, attributes))
    parser.EndElementHandler = lambda name: events.append((parser.CurrentByteIndex, name, None))
    parser.DefaultHandler = lambda _: events.append((parser.CurrentByteIndex, "", None))
    parser.Parse(content, True)

    places, place, previous = [], 0, 0
    for offset in (*(event[0] for event in events), len(content)):
        place, previous = place + len(content[previous:offset].decode()), offset
        places.append(place)
    stack = [Node("", 0)]
    for (_, name, attributes), start, end in zip(events, places, places[1:], strict=False):
        if not name:
            stack[-1].children.append(Node("", start, end=end))
        elif attributes is not None:
            stack[-1].children.append(Node(name, start, end, attributes=attributes))
            stack.append(stack[-1].children[-1])
            if len(stack) > _DEEPEST:
                raise expat.ExpatError(f"elements are nested more than {_DEEPEST} deep")
        else:
            node = stack.pop()
            node.content_end, node.end = start, end
    return next(node for node in stack[0].children if node.name)


def _character(reference: re.Match[str]) -> str:
    hexadecimal, decimal, name = reference.groups()
    return _PREDEFINED[name] if name else chr(int(hexadecimal, 16) if hexadecimal else int(decimal))


class Xml(Syntax):
    """A format says what its elements are by overriding `encloses_text` and `code`."""

    def encloses_text(self, element: Node) -> bool:
        return bool(element.children)

    def code(self, element: Node, spelling: str) -> Code:
        """For an element that encloses no text to translate."""
        return Code(spelling, "tag")

    def parse(self, string: str) -> Segment:
        if "<" not in string and "&" not in string:
            return Segment.of(string)
        text = f"<root>{string}</root>"
        return Segment.join(self._parts(text, parse_nodes(text)))

    def _parts(self, text: str, parent: Node) -> Iterator[str | Code]:
        cdata_start = 0
        for node in parent.children:
            spelling = text[node.start : node.end]
            if node.name and self.encloses_text(node):
                name = node.attributes.get("id", "")
                yield Code(text[node.start : node.content_start], "tag", "opening", node.start, name=name)
                yield from self._parts(text, node)
                yield Code(text[node.content_end : node.end], "tag", "closing", node.start, name=name)
            elif node.name:
                yield self.code(node, spelling)
            elif cdata_start and spelling == _CDATA_END:
                yield Code(spelling, "tag", "closing", cdata_start)
                cdata_start = 0
            elif cdata_start or not spelling.startswith(("<", "&")):
                yield spelling
            elif spelling == _CDATA_START:
                cdata_start = node.start
                yield Code(spelling, "tag", "opening", cdata_start)
            elif reference := _REFERENCE.fullmatch(spelling):
                yield _character(reference)
            else:
                yield Code(spelling, "placeholder" if spelling.startswith("&") else "tag")

    def render(self, segment: Segment) -> str:
        pieces, in_cdata = [], False
        for part in segment.parts():
            if isinstance(part, Code):
                in_cdata = part.text == _CDATA_START or (in_cdata and part.text != _CDATA_END)
                pieces.append(part.text)
            else:
                text = _NOT_IN_XML.sub("", part)
                pieces.append(text.replace(_CDATA_END, "]] >") if in_cdata else escape(text, {"\r": "&#13;"}))
        return "".join(pieces)
