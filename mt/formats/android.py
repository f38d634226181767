"""Android's string resources."""

import re
from collections.abc import Iterator
from typing import Self
from xml.parsers import expat

from mt.errors import UserError
from mt.formats.document import Edit, Place, TextDocument, Unit
from mt.formats.settings import VERBATIM, is_setting
from mt.markup.plurals import plural_sources
from mt.markup.segments import Code, Segment, Span
from mt.markup.syntaxes.html import tag_shaped
from mt.markup.syntaxes.xml import Node, Xml, parse_nodes
from mt.text.normalization import joined_surrogates

_RESOURCES = "string", "plurals", "string-array", "item"
_TOKEN = re.compile(r'\\u([0-9A-Fa-f]{4})|\\(.)|(")|([ \t\n]+)', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t"}
_NEEDS_AN_ESCAPE = re.compile(r"""[\\'"\n\t]|\A[@? ]| \Z|(?<= ) """)
_BARE_QUOTE = re.compile(r'(?<!\\)"')
_REFERENCE = re.compile(r"\s*[@?][\w:*+./-]+\s*")
_DECLARED_ENCODING = re.compile(r"""\A<\?xml[^>]*encoding=["'](?![uU][tT][fF]-8)([\w-]+)""")


class _AndroidString(Xml):
    """XML, and within that Android's own escapes. Outside double quotes, a run of white space is one space."""

    def encloses_text(self, element: Node) -> bool:
        return bool(element.children) and not element.name.endswith(":g")

    def code(self, element: Node, spelling: str) -> Code:
        return Code(spelling, "placeholder" if element.name.endswith(":g") else "tag")

    def parse(self, string: str) -> Segment:
        quoted = False

        def meaning(token: re.Match[str]) -> str:
            nonlocal quoted
            code_unit, escaped, quote, spaces = token.groups()
            if quote:
                quoted = not quoted
                return ""
            if spaces:
                return spaces if quoted else " "
            return chr(int(code_unit, 16)) if code_unit else _ESCAPES.get(escaped, escaped)

        segment = super().parse(string.strip(" \t\n"))
        segment = segment.protect(_quotes_of_attributes(segment.text)).sealed()
        return segment.with_text(joined_surrogates(_TOKEN.sub(meaning, segment.text)))

    def render(self, segment: Segment) -> str:
        spellings = {"\n": "\\n", "\t": "\\t", " ": "\\u0020"}
        text = _NEEDS_AN_ESCAPE.sub(lambda sign: spellings.get(sign[0], "\\" + sign[0]), segment.text)
        return super().render(segment.with_text(text))


def _quotes_of_attributes(text: str) -> Iterator[Span]:
    """Android drops the bare quotes of <a href="..."> in CDATA, but other readers of these files need them."""
    for tag in tag_shaped(text):
        for quote in _BARE_QUOTE.finditer(text, tag.start, tag.end):
            yield Span(*quote.span(), "tag")


_STRING = _AndroidString()


class AndroidDocument(TextDocument):
    is_catalogue = True

    def find_places(self) -> Iterator[Place]:
        try:
            self._root = parse_nodes(self.file.text)
        except expat.ExpatError as error:
            raise self.file.error(getattr(error, "lineno", 1), f"not well-formed XML ({error}).") from None
        if self._root.name != "resources":
            raise UserError(
                f"{self.file.path} is XML, but not Android's resources: its top element is <{self._root.name}>.",
                "Convert it to XLIFF or PO, with Okapi's Tikal or itstool.",
            )
        for resource in filter(self._is_translatable, self._root.elements(*_RESOURCES)):
            name = resource.name, resource.attributes.get("name"), resource.attributes.get("product")
            if resource.name == "string" or (resource.name == "item" and resource.attributes.get("type") == "string"):
                yield from self._place(resource, key=name)
            for item in resource.elements("item"):
                if resource.name == "plurals":
                    yield from self._place(item, key=(*name, item.attributes.get("quantity")))
                else:
                    yield from self._place(item, series=name)

    def _is_translatable(self, resource: Node) -> bool:
        is_refused = any(each.attributes.get("translatable", "").lower() == "false" for each in (self._root, resource))
        # An array of the values behind a setting's labels is often marked only by silencing the linter.
        is_silenced = "MissingTranslation" in resource.attributes.get("tools:ignore", "")
        return not is_refused and not (resource.name == "string-array" and is_silenced)

    def _content(self, element: Node) -> str:
        return self.file.text[element.content_start : element.content_end]

    def _place(self, element: Node, key: object = None, series: object = None) -> Iterator[Place]:
        source = self._content(element)
        if source.strip() and not _REFERENCE.fullmatch(source):
            syntax = VERBATIM if is_setting(key, source) else _STRING
            unit = Unit(key, source, self.file.line_at(element.start), syntax, series=series)
            yield Place(element.content_start, element.content_end, unit)

    def prepared(self, earlier: Self | None) -> Self:
        plurals = filter(self._is_translatable, self._root.elements("plurals"))
        edits = [edit for each in plurals for edit in self._plural_edits(each)]
        # What is not translated belongs only to the default resources. A copy would hide any later change to it.
        edits += (self._removal(each) for each in self._root.elements(*_RESOURCES) if not self._is_translatable(each))
        if declared := _DECLARED_ENCODING.match(self.file.text):
            edits.append(Edit(*declared.span(1), "utf-8"))
        return self.with_edits(edits)

    def _indent(self, element: Node) -> str:
        """The white space before it."""
        start = element.start
        while start and self.file.text[start - 1].isspace():
            start -= 1
        return self.file.text[start : element.start]

    def _removal(self, element: Node) -> Edit:
        return Edit(element.start - len(self._indent(element)), element.end, "")

    def _plural_edits(self, plurals: Node) -> Iterator[Edit]:
        items = {item.attributes.get("quantity", ""): item for item in plurals.elements("item")}
        sources = plural_sources({quantity: self._content(item) for quantity, item in items.items()}, self.direction)
        for quantity, item in items.items():
            if quantity not in sources:
                yield self._removal(item)
            elif sources[quantity] != quantity:
                yield Edit(item.content_start, item.content_end, self._content(items[sources[quantity]]))
        for quantity in (each for each in sources if each not in items):
            other = items["other"]
            added = f'<item quantity="{quantity}">{self._content(other)}</item>{self._indent(other)}'
            yield Edit(other.start, other.start, added)
