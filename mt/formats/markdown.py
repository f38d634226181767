"""Markdown, as CommonMark with GitHub's tables. A unit is a paragraph, a heading or a cell."""

import re
from collections import deque
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any, ClassVar

import regex
import yaml
from markdown_it import MarkdownIt
from markdown_it.token import Token

from mt.formats.anchors import ANCHORS, Heading, Headings
from mt.formats.document import Place, TextDocument, Unit
from mt.formats.html import html_places
from mt.formats.yaml_catalogue import Scalar, place_of, scalars, spelled_like
from mt.markup.syntaxes.html import Tag, partners, tags_of
from mt.markup.syntaxes.markdown import Markdown

_DEEPEST = 100  # the parser recurses, and past its limit it drops the rest without a word
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n(?!\n)(.*?\n)(?:\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_FRONT_MATTER_TEXT = re.compile(
    r"title|subtitle|description|summary|excerpt|tagline|(?:sidebar|pagination|nav|link|hero)[_.]?(?:label|title|tagline)",
    re.IGNORECASE,
)
# MkDocs' admonitions and tabs, whose content is indented by four spaces.
_ADMONITION = re.compile(r'^( *)(?:(?:!!!|\?\?\?\+?) +[\w -]+|=== +(?="))(?:"(?P<title>.*)")? *$', re.MULTILINE)
# The fences of a container, as in ":::tip[Title]", "::: tip Title" and "/// tip | Title".
_CONTAINER = regex.compile(
    r"^( *)(?::::+|///+(?= *(?:$|[\w-]+ *(?:\||$))))"
    r"(?: *[\w-]+(?:\[(?P<title>.+)\]| +(?:\| +)?(?P<title>[^\s{|][^{\n]*(?<! ))))?.*",
    regex.MULTILINE,
)
# Blocks that site generators do not take for prose.
_NO_PROSE_PATTERNS = [
    r"^ *\{%-? *highlight\b.*\n(?:(?! *\{%-? *(?:end)?highlight| *```).*\n)*+ *\{%-? *endhighlight *-?%\} *$",  # Jekyll
    r"(?<=\n\n) *\$\$ *\n(?:(?!.*\$\$| *```).*\n)*+ *\$\$ *$",  # a formula
    r"^(?:\[TOC\]|\[\[_?(?:TOC|toc)_?\]\])$",  # the place of a table of contents
    r"^( *)::: +[\w.]+ *\n\1 +:?[a-z_-]+:(?: .*)?(?:\n+\1 +(?!```)\S.*)*",  # mkdocstrings' and mkautodoc's options
    r"^ *:::+\{.*(?:\n *:[\w-]+:.*)+",  # MyST's options
    r"^ *(?:--8<-- .*|<<< .*|\{[!*].*[!*]\}|\([\w.-]+\)=)$",  # another file is included, or MyST names a target
    r"""^import (?:(?:[\w*, ]|\{[\w\s,]*\})+ from )?["'].*["'];? *$""",  # Docusaurus reads .md as MDX
    r"^export (?:const \w+ =|default |function \w+\().*(?:\n(?!```).+)*",
    rf"^{ANCHORS}$",
]
_NO_PROSE = re.compile("|".join(_NO_PROSE_PATTERNS), re.MULTILINE)
_ANCHORS_BEFORE, _ANCHORS_BELOW = re.compile(ANCHORS), re.compile(rf"\n\n({ANCHORS})$", re.MULTILINE)
# At the start of a line these would begin a list, or underline a heading.
_BLOCK_MARK = re.compile(r"^( *\d{1,9}(?=[.)](?: |$))| *(?=[-+=]+(?: |$)))", re.MULTILINE)


def blank_lines(text: str) -> str:
    return "\n" * text.count("\n")


class MarkdownDocument(TextDocument):
    _SYNTAX: ClassVar[type[Markdown]] = Markdown
    _DISABLED_RULES: ClassVar[tuple[str, ...]] = ("inline",)
    _IDLE_INDENT = re.compile(r"(?<=\n) {1,3}(?=\S)")  # of a paragraph's further lines, which `spelled` indents anew
    _tokens: list[Token]

    def _without_extensions(self, text: str) -> str:
        """The same lines, with the blocks of common extensions disguised as those that the parser knows.

        An admonition becomes a list item that begins with a rule, and so holds the indented lines that follow.
        """
        text = _NO_PROSE.sub(lambda block: blank_lines(block[0]), text)
        return _CONTAINER.sub(r"\1***", _ADMONITION.sub(r"\1-   ***", text))

    def find_places(self) -> Iterator[Place]:
        places = sorted(self._all_places(), key=lambda place: place.start)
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
            text = blank_lines(front_matter[0]) + text[front_matter.end() :]
        environment: dict[str, Any] = {}
        parser = MarkdownIt("commonmark", {"maxNesting": _DEEPEST}).enable("table").disable(self._DISABLED_RULES)
        self._tokens = parser.parse(self._without_extensions(text), environment)
        references = environment.get("references", {})
        syntax, self._headings = self._SYNTAX(references), Headings(references)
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
                yield self._with_heading(place, before) if before.type == "heading_open" else place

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
        source = self._IDLE_INDENT.sub("", token.content)
        return Place(start, end, Unit(None, source, first + 1, syntax, series="text", origin=origin))

    def _with_heading(self, place: Place, opening: Token) -> Place:
        """The place takes in any anchors that were added to the heading, and the unit does not."""
        start, end, unit = place
        is_title = opening.markup == "#" and not opening.level and self.file.text[end : end + 2] in ("", "\n", "\n\n")
        before, below = _ANCHORS_BEFORE.match(unit.source), _ANCHORS_BELOW.match(self.file.text, end)
        source = unit.source[before.end() :] if before else unit.source
        heading = self._headings.add(source, before[0] if before else below[1] if below else "", is_title)
        return Place(start, below.end() if below else end, replace(unit, source=source, origin=heading))

    def _title_places(self, token: Token, syntax: Markdown) -> Iterator[Place]:
        assert token.map
        line_start = self.file.line_starts[token.map[0]]
        opening = _ADMONITION.match(self.file.text, line_start) or _CONTAINER.match(self.file.text, line_start)
        if opening and opening["title"]:
            unit = Unit(None, opening["title"], token.map[0] + 1, syntax, series="text", origin="")
            yield Place(*opening.span("title"), unit)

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

    def _blocks_of_tags(self) -> list[list[Tag]]:
        return [self._html_of(token)[2] for token in self._tokens if token.type == "html_block"]

    def _untranslated_elements(self) -> Iterator[tuple[int, int]]:
        """A blank line ends a block of HTML, so a <div translate="no"> may close many blocks later."""
        blocks = self._blocks_of_tags()
        tags = [tag for block in blocks for tag in block]
        block_of = [number for number, block in enumerate(blocks) for _ in block]
        for opening, closing in partners(tags).items():
            if tags[opening].translates is False and block_of[opening] != block_of[closing]:
                yield tags[opening].start, tags[closing].end

    def _front_matter_places(self, match: re.Match[str]) -> Iterator[Place]:
        try:
            found = list(scalars(self.file, *match.span(2))) if match[1] == "---" else []
        except yaml.YAMLError:
            return
        for scalar in found:
            name = ".".join(map(str, scalar.key))
            if scalar.is_text and scalar.value.strip() and _FRONT_MATTER_TEXT.fullmatch(name):
                yield place_of(scalar, self.file, name)

    def spelled(self, unit: Unit, text: str) -> str:
        match unit.origin:
            case Scalar() as scalar:
                return spelled_like(scalar, self.file, text)
            case Heading() as heading:
                return self._headings.with_anchors(heading, unit.source, text.replace("\n", " "))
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
