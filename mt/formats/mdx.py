"""MDX: Markdown with imports, JSX components and expressions in braces, and without indented code."""

import re
from collections.abc import Iterator
from dataclasses import replace

import regex

from mt.errors import UserError
from mt.formats.document import Place, Unit
from mt.formats.markdown import MarkdownDocument, blank_lines
from mt.markup.segments import Code, Inner, Segment, Span
from mt.markup.syntaxes.html import ATTRIBUTE, Tag, tag_spans
from mt.markup.syntaxes.markdown import Markdown, inline_spans

_MOST_OPEN_BRACES = 100  # examples of code may leave a few open; each one is read to the end of the file
# Enough of JavaScript to tell where a piece of it ends: a bracket in a string or a comment does not count.
_DEFINITIONS = r"""(?(DEFINE)
    (?P<string>"(?:[^"\\\n]|\\.)*+"|(?<!\w)'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\[\s\S])*+`|/\*[\s\S]*?\*/|(?<=\s)//.*)
    (?P<braces>\{(?:(?&string)|(?&braces)|[^{}])*+\})
    (?P<brackets>[(\[](?:(?&string)|(?&braces)|(?&brackets)|[^()\[\]])*+[)\]])
    (?P<tag><!--[\s\S]*?-->|</?(?:[A-Za-z_$](?:"[^"]*+"|'[^']*+'|(?&braces)|[^<>{"'])*+)?>)
)"""
_BLOCK = regex.compile(
    _DEFINITIONS
    + r"""^[ \t>]*(?:[-*+][ ]+|\d+[.)][ ]+)?(?P<fence>`{3,}+(?=[^`\n]*$)|~{3,}+)
        [\s\S]*?(?:\n[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)
    |(?<=\A\n*|\n[ \t]*\n)(?P<module>(?:import|export)[ ](?:(?&string)|(?&braces)|(?&brackets)|.|\n(?![ \t]*$))*+)
    |^[ \t]*(?P<markup>(?:(?:(?&tag)|(?&braces))[ \t]*)++)$""",
    regex.VERBOSE | regex.MULTILINE,
)
_INLINE = regex.compile(
    _DEFINITIONS + r"\\.|(?P<ticks>`++)[\s\S]*?(?<!`)(?P=ticks)(?!`)|(?P<element>(?&tag))|(?P<expression>(?&braces))",
    regex.VERBOSE,
)
_PROPERTY = regex.compile(
    _DEFINITIONS + r"""(?&braces)|(?P<name>[\w-]++)\s*=\s*(?P<value>"[^"]*+"|'[^']*+')""", regex.VERBOSE
)
_TEXT_PROPERTIES = {"alt", "aria-label", "caption", "description", "label", "placeholder", "summary", "text", "title"}
_PRINTS_NOTHING = re.compile(r"""\{\s*(?:/\*|#|["'] ["'])""")


def _tags(text: str, start: int, end: int) -> list[Tag]:
    """A name keeps its capital, since the component Link is not HTML's link."""
    tags = []
    for match in _INLINE.finditer(text, start, end):
        if match["element"]:
            name = "" if match[0].startswith("<!") else re.split(r"[\s/>]", match[0].lstrip("</"))[0] or "fragment"
            tags.append(Tag(*match.span(), name, match[0].startswith("</"), match[0]))
    return tags


def _text_properties(tag: str) -> list[tuple[int, int]]:
    found = _PROPERTY.finditer(tag) if not tag.startswith("<!") else ()
    return [each.span("value") for each in found if each["name"] in _TEXT_PROPERTIES and each["value"][1:-1].strip()]


class _Mdx(Markdown):
    def with_markup(self, segment: Segment) -> Segment:
        spans = tag_spans(segment.text, _tags(segment.text, 0, len(segment.text)))
        segment = segment.protect(_with_line_break(span, segment.text) for span in spans)
        segment = segment.protect(
            Span(*match.span(), "tag" if _PRINTS_NOTHING.match(match[0]) else "placeholder")
            for match in _INLINE.finditer(segment.text)
            if match["expression"]
        )
        return segment.protect(inline_spans(segment.text, self._references))

    def with_inner_texts(self, code: Code) -> Code:
        if not code.text.startswith("<") or code.kind == "literal":
            return super().with_inner_texts(code)
        return replace(code, inner=tuple(Inner(*span, ATTRIBUTE) for span in _text_properties(code.text)))

    def render(self, segment: Segment) -> str:
        return segment.spelled(lambda text: re.sub(r"<(?! )", "&lt;", text).replace("{", "&#123;"))


def _with_line_break(span: Span, text: str) -> Span:
    """Components on lines of their own, such as the items of a list of tabs, are no parts of one sentence."""
    return span._replace(end=span.end + 1, kind="break") if text.startswith(">\n<", span.end - 1) else span


class MdxDocument(MarkdownDocument):
    _SYNTAX = _Mdx
    _DISABLED_RULES = ("inline", "code", "html_block")
    _IDLE_INDENT = re.compile(r"(?<=\n)[ \t]+")

    def _without_extensions(self, text: str) -> str:
        """A line of nothing but tags and expressions is no part of a paragraph."""
        if text.count("{") - text.count("}") > _MOST_OPEN_BRACES:
            raise UserError(f"{self.file.path}: over {_MOST_OPEN_BRACES} braces are never closed.", "Close them.")
        self._markup = [each.span("markup") for each in _BLOCK.finditer(text) if each["markup"]]
        text = _BLOCK.sub(lambda block: block[0] if block["fence"] else blank_lines(block[0]), text)
        return super()._without_extensions(text)

    def _blocks_of_tags(self) -> list[list[Tag]]:
        return [_tags(self.file.text, *span) for span in self._markup]

    def _all_places(self) -> Iterator[Place]:
        yield from super()._all_places()
        for tag in (tag for block in self._blocks_of_tags() for tag in block):
            for start, end in _text_properties(tag.text):
                unit = Unit(None, tag.text[start:end], self.file.line_at(tag.start), ATTRIBUTE, series="text")
                yield Place(tag.start + start, tag.start + end, unit)

    def spelled(self, unit: Unit, text: str) -> str:
        """A paragraph that begins with the word import or export would be taken for JavaScript."""
        text = super().spelled(unit, text)
        return f"&#{ord(text[0])};{text[1:]}" if unit.origin == "\n" and re.match("(im|ex)port ", text) else text
