"""Markdown, as CommonMark with GitHub's tables. A unit is a paragraph, a heading or a cell."""

import json
import re
from collections import deque
from collections.abc import Hashable, Iterator
from typing import Any

import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from mt.formats.document import Place, TextDocument, Unit
from mt.formats.html import html_places
from mt.markup.syntaxes.html import Tag, partners, tags_of
from mt.markup.syntaxes.markdown import Markdown

_DEEPEST = 100  # the parser recurses, and past its limit it drops the rest without a word
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?!\n)(.*?\n)(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FRONT_MATTER_TEXTS = {"title", "subtitle", "description", "summary"}
# MkDocs' admonitions and tabs, whose content is indented by four spaces.
_ADMONITION = re.compile(r'^( *)(?:(?:!!!|\?\?\?\+?) +[\w -]+|=== +(?="))(?:"(.*)")? *$', re.MULTILINE)
# Blocks that site generators do not take for prose: Jekyll's code, a formula, and the place of a table of contents.
_NO_PROSE = re.compile(
    r"^ *\{%-? *highlight\b.*\n(?:(?! *\{%-? *(?:end)?highlight| *```).*\n)*+ *\{%-? *endhighlight *-?%\} *$"
    r"|(?<=\n\n) *\$\$ *\n(?:(?!.*\$\$| *```).*\n)*+ *\$\$ *$"
    r"|^(?:\[TOC\]|\[\[_?(?:TOC|toc)_?\]\])$",
    re.MULTILINE,
)
# At the start of a line these would begin a list, or underline a heading.
_BLOCK_MARK = re.compile(r"^( *\d{1,9}(?=[.)](?: |$))| *(?=[-+=]+(?: |$)))", re.MULTILINE)


def _as_commonmark(text: str) -> str:
    """The same lines, with the blocks of common extensions disguised as those that the parser knows.

    An admonition becomes a list item that begins with a rule, and so holds the indented lines that follow.
    """
    text = _NO_PROSE.sub(lambda block: "\n" * block[0].count("\n"), text)
    return _ADMONITION.sub(r"\1-   ***", text)


class MarkdownDocument(TextDocument):
    _tokens: list[Token]

    def find_places(self) -> Iterator[Place]:
        places = list(self._all_places())
        staying, stays_until = deque(sorted(self._untranslated_elements())), 0
        for place in places:
            while staying and staying[0][0] <= place.start:
                stays_until = max(stays_until, staying.popleft()[1])
            if place.start >= stays_until:
                yield place
        # The tokens are many, and would slow the garbage collector while a long document is translated.
        self._blocks = "\n".join(f"{token.type} {token.tag}" for token in self._tokens)
        self._tokens.clear()

    def _all_places(self) -> Iterator[Place]:
        text = self.file.text.replace("\r", " ")
        if front_matter := _FRONT_MATTER.match(text):
            yield from self._front_matter_places(front_matter)
            text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
        environment: dict[str, Any] = {}
        parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table").disable("inline")
        self._tokens = parser.parse(_as_commonmark(text), environment)
        syntax = Markdown(environment.get("references", {}))
        done_until = 0
        for before, token in zip([None, *self._tokens], self._tokens, strict=False):
            if token.map and token.level >= _DEEPEST - 1:
                cause = f"nested past the limit of {_DEEPEST} levels."
                raise self.file.error(token.map[0] + 1, cause, "Nest it less deeply.")
            if token.type == "html_block":
                yield from self._html_places(token)
            elif token.type == "hr":
                yield from self._title_places(token, syntax)
            elif token.type == "inline" and before and token.content:
                place = self._inline_place(token, before, syntax, done_until)
                done_until = place.end
                yield place

    def _inline_place(self, token: Token, parent: Token, syntax: Markdown, done_until: int) -> Place:
        """The parser gives only the lines of a text, so it is looked for in them."""
        assert token.map
        text, starts = self.file.text, self.file.line_starts
        first, last = token.map[0], token.map[0] + token.content.count("\n")
        lines = token.content.split("\n")
        if parent.type in ("td_open", "th_open"):
            origin, spelled = "cell", token.content.replace("|", "\\|")
            start = text.index(spelled, max(starts[first], done_until))
            end = start + len(spelled)
        elif parent.markup.startswith("#"):
            origin, start = "", text.index(token.content, text.index(parent.markup, starts[first]) + len(parent.markup))
            end = start + len(token.content)
        else:
            start = text.rindex(lines[0].strip().partition("\r")[0], starts[first], starts[first + 1])
            end = starts[last] + len(text[starts[last] : starts[last + 1]].rstrip())
            origin = "\n" + re.sub(r"[^>\t]", " ", text[starts[first] : start])  # what a further line begins with
        return Place(start, end, Unit(None, token.content, first + 1, syntax, series="text", origin=origin))

    def _title_places(self, token: Token, syntax: Markdown) -> Iterator[Place]:
        assert token.map
        admonition = _ADMONITION.match(self.file.text, self.file.line_starts[token.map[0]])
        if admonition and admonition[2]:
            unit = Unit(None, admonition[2], token.map[0] + 1, syntax, series="text", origin="")
            yield Place(*admonition.span(2), unit)

    def _html_places(self, token: Token) -> Iterator[Place]:
        assert token.map
        start, end, tags = self._html_of(token)
        if ">" in self.file.text[self.file.line_starts[token.map[0]] : start] and token.map[1] > token.map[0] + 1:
            return  # inside a quotation, its lines begin with signs that are no part of the HTML
        yield from html_places(self.file, tags, start, end)

    def _html_of(self, token: Token) -> tuple[int, int, list[Tag]]:
        """Where a block of HTML starts and ends, and its tags."""
        assert token.map
        text, starts = self.file.text, self.file.line_starts
        start, end = text.index("<", starts[token.map[0]]), min(starts[token.map[1]], len(text))
        tags = [tag._replace(start=start + tag.start, end=start + tag.end) for tag in tags_of(text[start:end])]
        return start, end, tags

    def _untranslated_elements(self) -> Iterator[tuple[int, int]]:
        """A blank line ends a block of HTML, so a <div translate="no"> may close many blocks later."""
        blocks = [self._html_of(token)[2] for token in self._tokens if token.type == "html_block"]
        tags = [tag for block in blocks for tag in block]
        block_of = [number for number, block in enumerate(blocks) for _ in block]
        for opening, closing in partners(tags).items():
            if tags[opening].translates is False and block_of[opening] != block_of[closing]:
                yield tags[opening].start, tags[closing].end

    def _front_matter_places(self, match: re.Match[str]) -> Iterator[Place]:
        try:
            root = yaml.compose(match[2], yaml.SafeLoader) if match[1] == "---" else None
        except (yaml.YAMLError, RecursionError):
            return
        for key, value in root.value if isinstance(root, yaml.MappingNode) else ():
            is_text = (
                isinstance(value, yaml.ScalarNode)
                and value.value.strip()
                and value.start_mark.index > key.end_mark.index
            )
            if is_text and str(key.value) in _FRONT_MATTER_TEXTS:
                start = match.start(2) + value.start_mark.index
                end = start + len(match[2][value.start_mark.index : value.end_mark.index].rstrip())
                yield Place(start, end, Unit(key.value, value.value.strip(), self.file.line_at(start), origin="yaml"))

    def spelled(self, unit: Unit, text: str) -> str:
        match unit.origin:
            case "yaml":
                is_plain = yaml.safe_dump(text, allow_unicode=True, width=len(text) + 1).startswith(text + "\n")
                return text if is_plain else json.dumps(text, ensure_ascii=False)
            case "cell":
                return text.replace("|", "\\|").replace("\n", " ")
            case "":
                return text.replace("\n", " ")
            case str(line_start):
                marks_before = {mark[0] for mark in _BLOCK_MARK.finditer(unit.source)}
                escaped = _BLOCK_MARK.sub(lambda mark: mark[0] if mark[0] in marks_before else mark[0] + "\\", text)
                return escaped.replace("\n", line_start)
        return text

    def structure(self) -> Hashable:
        return super().structure(), self._blocks
