"""The files of an evaluation as lines that belong together."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mt import languages
from mt.errors import UserError
from mt.evaluation.structured import Entry, Structured, read_structured
from mt.files import read_lines

Text = str | os.PathLike[str] | Sequence[str]
"""A file, or its lines."""


class Named(NamedTuple):
    name: str
    lines: list[str]


class Reader:
    """Gives every file as lines that go with the first reference's. Structured files are matched by key."""

    def __init__(self, reference: Text, encoding: str, target_lang: str | None) -> None:
        self._encoding, self._target_lang = encoding, target_lang
        self.warnings: list[str] = []
        self._keyed: Structured | None = None
        if structured := self._structured(reference):
            approved = {key: entry for key, entry in structured.entries.items() if entry.text and entry.is_approved}
            self._keyed = structured._replace(entries=approved)
            self.reference = Named(structured.name, [entry.text for entry in approved.values()])
        else:
            self.reference = self._lines(reference, "reference 1")

    @property
    def target_lang(self) -> str | None:
        return self._keyed.target_lang if self._keyed else languages.from_suffix(Path(self.reference.name))

    def own_sources(self) -> Named | None:
        """Those in a reference of two languages."""
        sources = [entry.source for entry in self._keyed.entries.values() if entry.source] if self._keyed else []
        return Named(self.reference.name, sources) if sources else None

    def read(self, text: Text, fallback_name: str, as_source: bool = False) -> Named:
        structured = self._structured(text)
        if structured is None:
            return self._lines(text, fallback_name)
        entries = self._matched(structured, self._keyed, as_source) if self._keyed else structured.entries.values()
        return Named(structured.name, [(as_source and entry.source) or entry.text for entry in entries])

    def _matched(self, other: Structured, reference: Structured, as_source: bool) -> list[Entry]:
        found = other.lookup(list(reference.entries))
        if found and not any(found):
            raise UserError(
                f"{other.name} and {reference.name} have no key in common.",
                "Give two translations of one file. Where texts have no keys, both must have as many.",
            )
        if missing := sum(entry is None or not (entry.text or as_source) for entry in found):
            self.warnings.append(
                f"{other.name} lacks {missing:,} of the {len(found):,} texts of {reference.name}. They count as empty."
            )
        return [entry or Entry("") for entry in found]

    def _structured(self, text: Text) -> Structured | None:
        if isinstance(text, str | os.PathLike):
            return read_structured(Path(text), self._encoding, self._target_lang)
        return None

    def _lines(self, text: Text, fallback_name: str) -> Named:
        if isinstance(text, str | os.PathLike):
            return Named(os.fspath(text), list(read_lines(Path(text), self._encoding)))
        return Named(fallback_name, list(text))
