"""The record beside an output that has no place for notes: what source each text translates, and who wrote it.

It holds only hashes. With it, a correction follows its source when the input is edited.
"""

import json
import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from mt.errors import UserError
from mt.formats.document import Unit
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


class Entry(NamedTuple):
    group: str
    source: str
    text: str  # as the output had it when the record was written
    by_machine: bool  # nobody had changed it


@dataclass(frozen=True)
class Record:
    entries: list[Entry]
    remarks: set[str]  # all else that the output had, none of which anyone added there

    def untouched(self) -> set[tuple[str, str]]:
        """The group and the text of each entry that was the machine's."""
        return {(entry.group, entry.text) for entry in self.entries if entry.by_machine}

    @classmethod
    def read(cls, path: Path | None) -> "Record":
        """Of a conflict that a merge has left, both sides are read: an entry counts only for the text that it fits."""
        record = cls([], set())
        lines = path.read_bytes().splitlines() if path else []
        try:
            kept = (line for line in lines if line.strip() and not _CONFLICT_MARKER.match(line))
            for stored in json.loads(b"[" + b",".join(kept) + b"]"):
                match stored:
                    case [str(), str(), str(), bool()]:
                        record.entries.append(Entry(*stored))
                    case {"format": format} if format == _FORMAT:  # that of plain text has no remarks
                        record.remarks.update(stored.get("remarks", ()))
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
        lines = [{"format": _FORMAT, "remarks": sorted(self.remarks)}, *self.entries]
        return "".join(json.dumps(line) + "\n" for line in lines).encode()
