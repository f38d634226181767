"""A heading's id is made from its text, so a translated heading gets anchors with the ids that it had.

Links to it then work as they are: from other pages too, and whatever a reviewer makes of the heading.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import regex
from markdown_it import MarkdownIt

ANCHORS = r'(?:<a id="[^"]*" data-mt></a>)+'  # the attribute tells them from an author's own
_OWN_ID = re.compile(r"\{(?::|/\*)? *#[^{}]+\}\s*$")
_PARSER = MarkdownIt("commonmark").enable("strikethrough")


class Heading(NamedTuple):
    ids: list[str]  # by GitHub's rule and by MkDocs', or none if its author has given it one
    anchors: str  # those that it has from an earlier translation
    is_title: bool  # generators copy its markup into the page's title, so its anchors go below it


class Headings:
    """Those of one document, which must be added in order."""

    def __init__(self, references: Mapping[str, Any]) -> None:
        self._references = references
        self._counts = Counter[tuple[str, str]]()

    def add(self, text: str, anchors: str, is_title: bool) -> Heading:
        ids = []
        for separator, slug in zip("-_", self._slugs(text), strict=True) if not _OWN_ID.search(text) else ():
            repeats = self._counts[separator, slug]
            self._counts[separator, slug] += 1
            ids.append(f"{slug}{separator}{repeats}" if repeats else slug)
        return Heading(ids, anchors, is_title)

    def with_anchors(self, heading: Heading, source: str, translation: str) -> str:
        lost = heading.ids if self._slugs(source) != self._slugs(translation) else []
        anchors = heading.anchors + "".join(f'<a id="{each}" data-mt></a>' for each in dict.fromkeys(lost) if each)
        return f"{translation}\n\n{anchors}" if heading.is_title and anchors else anchors + translation

    def _slugs(self, markdown: str) -> tuple[str, str]:
        """GitHub's, which Docusaurus, Hugo and others share, and MkDocs'."""
        tokens = _PARSER.parseInline(markdown, {"references": self._references})[0].children or []
        text = "".join(token.content for token in tokens if token.type in ("text", "code_inline")).lower()
        in_ascii = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
        github = regex.sub(r"[^\p{L}\p{M}\p{Nd}_ -]", "", text).replace(" ", "-")
        return github, re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", in_ascii).strip())
