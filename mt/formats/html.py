"""HTML pages and fragments. A unit is the text between two block elements, with its inline tags."""

import re
from collections.abc import Iterator, Sequence
from typing import Self

from mt import languages
from mt.formats.document import Edit, File, Place, TextDocument, Unit
from mt.markup.syntaxes.html import ATTRIBUTE, BLOCKS, HTML, Tag, partners, tags_of, text_attributes

_CHARSET = re.compile(r"""(?i)\b(?:charset|encoding)\s*=\s*["']?([\w-]+)""")


class HtmlDocument(TextDocument):
    def find_places(self) -> Iterator[Place]:
        self._tags = tags_of(self.file.text)
        self._root = next((tag for tag in self._tags if tag.name == "html"), None)
        return html_places(self.file, self._tags, 0, len(self.file.text))

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        code = self._root.attributes.get("lang", "") if self._root else ""
        return [(code, None)] if languages.is_known(code) else []

    def prepared(self, earlier: Self | None) -> Self:
        edits = list(self._language_edits(self._root)) if self._root else []
        for tag in self._tags:
            charset = _CHARSET.search(tag.text) if tag.name == "meta" or tag.text.startswith("<?xml") else None
            if charset and charset[1].lower() != "utf-8":
                edits.append(Edit(tag.start + charset.start(1), tag.start + charset.end(1), "utf-8"))
        return self.with_edits(edits)

    def _language_edits(self, root: Tag) -> Iterator[Edit]:
        target_lang, locale = self.direction.target_lang, languages.locale(self.direction.target_lang)
        if target_lang == languages.UNKNOWN:
            return
        values = {"lang": languages.for_bcp47(target_lang)}
        if "xml:lang" in root.attributes:
            values["xml:lang"] = values["lang"]
        if locale and (locale.text_direction == "rtl" or "dir" in root.attributes):
            values["dir"] = locale.text_direction
        after_name = root.start + len("<html")
        for name, value in values.items():
            if span := root.value_spans.get(name):
                yield Edit(root.start + span[0], root.start + span[1], f'"{value}"')
            else:
                yield Edit(after_name, after_name, f' {name}="{value}"')


def html_places(file: File, tags: Sequence[Tag], start: int, end: int) -> Iterator[Place]:
    """The units of the HTML that lies between `start` and `end` and has these tags."""
    closing_of = partners(tags)
    scopes: list[tuple[int, bool]] = []  # where each element ends that says whether it is translated, and what it says
    run_start, done_until = start, start
    for index, tag in enumerate(tags):
        if tag.start < done_until:
            continue
        if tag.name not in BLOCKS and not tag.text.lower().startswith(("<!doctype", "<?xml")):
            if tag.translates is False and index in closing_of:
                done_until = tags[closing_of[index]].end  # the run's syntax makes it one code
            continue
        scopes = [scope for scope in scopes if scope[0] > run_start]
        if not scopes or scopes[-1][1]:
            yield from _text_place(file, run_start, tag.start)
        run_start = tag.end
        scopes = [scope for scope in scopes if scope[0] > run_start]
        if tag.translates or not scopes or scopes[-1][1]:
            for first, last in text_attributes(tag):
                unit = Unit(None, tag.text[first:last], file.line_at(tag.start), ATTRIBUTE, series="text")
                yield Place(tag.start + first, tag.start + last, unit)
        if tag.translates is not None and not tag.closes and not tag.is_empty:
            scopes.append((_end_of(tags, index, closing_of) or end, tag.translates))
    if all(translates or until <= run_start for until, translates in scopes):
        yield from _text_place(file, run_start, end)


def _end_of(tags: Sequence[Tag], index: int, closing_of: dict[int, int]) -> int | None:
    """An element without a closing tag ends at the next block."""
    if index in closing_of:
        return tags[closing_of[index]].end
    return next((tags[later].start for later in range(index + 1, len(tags)) if tags[later].name in BLOCKS), None)


def _text_place(file: File, start: int, end: int) -> Iterator[Place]:
    run = file.text[start:end]
    source = run.strip(" \t\n\r\f")
    segment = HTML.parse(source) if source else None
    if segment and (any(map(str.isalnum, segment.text)) or any(code.inner for code in segment.codes)):
        start += run.index(source)
        yield Place(start, start + len(source), Unit(None, source, file.line_at(start), HTML, series="text"))
