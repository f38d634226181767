"""The record beside an output that has no place for notes: what source each text translates, and who wrote it.

It holds no text, only hashes. With it, a correction follows its source when the input is edited.
"""

import hashlib
import json
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mt.errors import UserError
from mt.formats.document import Document, Unit
from mt.storage.cache import fingerprint

_FORMAT = 1
_CONFLICT_MARKER = re.compile(rb"[<|=>]{7}")


@lru_cache(1 << 16)
def short_hash(value: Hashable) -> str:
    """White space does not count, so that wrapping a text anew changes nothing."""
    return fingerprint(" ".join(value.split()) if isinstance(value, str) else value)[:12]


def group_of(unit: Unit) -> str:
    """Within a group, only their order tells units apart."""
    return short_hash(("key", unit.key) if unit.series is None else ("series", unit.series))


def file_hash(source: Document) -> str:
    """Of a document, whose translation must follow all else in it too. A checkout may change its line ends."""
    is_document = not source.bilingual and not source.is_catalogue
    return hashlib.sha256(source.file.content.replace(b"\r", b"")).hexdigest()[:12] if is_document else ""


class Entry(NamedTuple):
    group: str
    source: str  # the one that the text was written or approved for; empty if that is unknown
    text: str  # as the output had it when the record was written
    by_machine: bool  # nobody had changed or approved it
    note: str = ""  # as in `notes.summary_for`
    language: str = ""  # in a file that may hold several


@dataclass
class Record:
    entries: list[Entry]
    remarks: set[str]  # all else that the output had, none of which anyone added there
    source: str = ""  # the `file_hash` of what was translated

    def of_others(self, language: str, own: Iterable[Entry]) -> list[Entry]:
        """The entries of a file's other languages. Those that name none are another's if they fit no text of `own`."""
        texts = {(entry.group, entry.text) for entry in own}
        is_own = not language or any((each.group, each.text) in texts for each in self.entries if not each.language)
        return [each for each in self.entries if each.language != language and (each.language or not is_own)]

    def machine_texts(self) -> set[tuple[str, str]]:
        """The source and the text of each translation that nobody has reviewed."""
        return {(entry.source, entry.text) for entry in self.entries if entry.by_machine}

    @classmethod
    def read(cls, path: Path | None) -> "Record":
        """Of a conflict that a merge has left, both sides are read: an entry counts only for the text that it fits."""
        record = cls([], set())
        lines = path.read_bytes().splitlines() if path else []
        try:
            kept = (line for line in lines if line.strip() and not _CONFLICT_MARKER.match(line))
            for stored in json.loads(b"[" + b",".join(kept) + b"]"):
                match stored:
                    case [str(), str(), str(), bool(), *more] if all(isinstance(each, str) for each in more):
                        record.entries.append(Entry(*stored))
                    case {"format": format} if format == _FORMAT:  # that of plain text has no remarks
                        record.remarks.update(stored.get("remarks", ()))
                        record.source = stored.get("source", "")
                    case _:
                        raise ValueError(stored)
        except (ValueError, TypeError, RecursionError):
            raise UserError(
                f"{path}, the record of which translations are mt's, is damaged or is of a later version.",
                "Restore it from version control. Or delete it: every translation then counts as a person's, "
                "and is no longer renewed when its source changes.",
            ) from None
        return record

    def content(self) -> bytes:
        """In an order that does not depend on the file's, so that a change touches few lines."""
        head = {"format": _FORMAT, "remarks": sorted(self.remarks), "source": self.source}
        lines = [head, *sorted(self.entries, key=lambda entry: (entry.language, entry.group))]
        return "".join(json.dumps(line) + "\n" for line in lines).encode()
