"""Markdown's inline markup, as markdown-it finds it."""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from mt.markup.segments import SLOT, Code, Inner, Segment, Span, Syntax, pair_spans, spans_of
from mt.markup.syntaxes.html import tag_shaped, tag_spans, with_text_attributes

Rule = Callable[[StateInline, bool], bool]

_EMPHASIS = {"em", "strong", "s"}
_HARD_BREAK = re.compile(r"(?:(?<! ) {2,}|\\)\n[ \t]*")
_SOFT_BREAK = re.compile(r"(?:(?<![ \t])[ \t]+)?\n[ \t]*")
_LINK_TITLE = re.compile(r'\s"([^"]+)"\s*\)$')
_ENTITY = re.compile(r"&#?\w+;")
# Common extensions: footnotes, alerts, definition lists, mathematics, heading ids, emoji by name, and the tags of site
# generators.
_EXTENSIONS = re.compile(
    r"(?P<break>(?:^|\n)(?:\[![A-Za-z]+\]|!!!|\?\?\?|:::)[^\n]*(?:\n[ \t]*|$)|(?:^|\n)(?:\[\^[^\]]+\])?: +"
    r"|(?:^|\n)(?:\{%[^\n]*%\}|\{\{[<%][^\n]*[>%]\}\})(?:\n|$))"
    r"|(?P<tag>\[\^[^\]\s]+\](?!:)|\{:?\s*[#.][^{}]{1,200}\}|\{\{[<%].{1,500}?[>%]\}\}|\{%.{1,500}?%\})"
    r"|(?P<literal>\$\$.{1,2000}?\$\$|(?<![\w$])\$(?=[^\s\d])[^$]{1,200}(?<=\S)\$(?![\w$]))"
    r"|(?P<sign>(?<!\w):[a-z][a-z0-9_+-]+:(?![\w`]))",
    re.DOTALL,
)


def _measured(rule: Rule) -> Rule:
    """The library does not say where inline tokens lie, so a rule's last token notes how much the rule has read."""

    def measuring(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["length"] = state.pos - start
        return matched

    return measuring


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough").disable(["newline", "entity"])
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    ruler = parser.inline.ruler
    for name, rule in zip(ruler.get_active_rules(), ruler.getRules(""), strict=True):
        if name in ("escape", "backticks", "link", "image", "autolink", "html_inline"):
            ruler.at(name, _measured(rule))
    return parser


def inline_spans(text: str, references: Mapping[str, Any] | None = None) -> list[Span]:
    """Emphasis, links, images, code and escapes. HTML tags are left to the caller."""
    parser = _parser()
    tokens = parser.inline.parse(text, parser, {"references": references or {}}, [])
    spans: list[Span] = []
    _walk(tokens, 0, spans)
    return spans


def _walk(tokens: Sequence[Token], place: int, spans: list[Span]) -> int:
    """Add the spans of these tokens, which begin at `place`. Gives the place where they end."""
    opened: list[int] = []  # where each open pair begins, which is also its number
    remaining = iter(tokens)
    for token in remaining:
        start = place
        if token.type == "text":
            place += len(token.content)
        elif token.type == "link_open" and token.markup == "autolink":
            place += next(each for each in remaining if each.type == "link_close").meta["length"]
            spans.append(Span(start, place, "literal"))
        elif token.nesting == 1:
            place += len(token.markup) or len("[")
            opened.append(start)
            spans.append(Span(start, place, "tag", "opening", start, apart="_" in token.markup))
        elif token.nesting == -1:
            opening = opened.pop()
            place = place + len(token.markup) if token.tag in _EMPHASIS else opening + token.meta["length"]
            spans.append(Span(start, place, "tag", "closing", opening, apart="_" in token.markup))
        elif token.type == "image":
            description_end = _walk(token.children or [], start + len("!["), spans)
            place = start + token.meta["length"]
            spans += pair_spans((start, start + len("![")), (description_end, place))
        else:
            place += token.meta["length"]
            if token.type == "code_inline":
                spans.append(Span(start, place, "literal", apart=True))
            elif token.type == "text_special" and token.content != token.markup:  # an escaped sign
                spans.append(Span(start, place, "sign"))
    return place


class Markdown(Syntax):
    """The content of a paragraph, a heading or a cell. Its text is not unescaped: each escape is a code."""

    signs = "*_`[]<>\\#|~!$"

    def __init__(self, references: Mapping[str, Any]) -> None:
        """`references` are the document's link definitions."""
        self._references = references

    def parse(self, string: str) -> Segment:
        segment = self.with_markup(Segment.of(string))
        segment = segment.protect(spans_of(_HARD_BREAK, segment.text, "break"))
        segment = segment.protect(spans_of(_EXTENSIONS, segment.text))
        codes = tuple(map(self.with_inner_texts, _with_full_references(segment.sealed())))
        return Segment(_ENTITY.sub(_decoded_if_prose, _SOFT_BREAK.sub(" ", segment.text)), codes)

    def with_markup(self, segment: Segment) -> Segment:
        segment = segment.protect(inline_spans(segment.text, self._references))
        return segment.protect(tag_spans(segment.text, tag_shaped(segment.text)))

    def with_inner_texts(self, code: Code) -> Code:
        if code.text.startswith("](") and (title := _LINK_TITLE.search(code.text)):
            return replace(code, inner=(Inner(*title.span(1), _TITLE),))
        return with_text_attributes(code)


def _decoded_if_prose(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return entity[0] if character.isascii() and character not in "'\"" else character


def _with_full_references(segment: Segment) -> Iterator[Code]:
    """In [guide] the text is also the label. Since the text will change, the link becomes [guide][guide]."""
    pieces = segment.text.split(SLOT)
    opened = {}
    for index, code in enumerate(segment.codes):
        if code.role == "opening":
            opened[code.pair] = index
        if code.role == "closing" and code.text in ("]", "][]") and code.pair in opened:
            first = opened[code.pair] + 1
            label = Segment(SLOT.join(pieces[first : index + 1]), segment.codes[first:index]).spelled()
            code = replace(code, text=f"][{label}]")
        yield code


class _Title(Syntax):
    signs = '"\\'


_TITLE: Syntax = _Title()
