"""The record beside an output that has no place for notes: what source each text translates, and who wrote it.

It holds only hashes. With it, a correction follows its source when the input is edited.
"""

import json
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from mt.cache import fingerprint
from mt.formats.document import Unit

_FORMAT = 1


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

    @classmethod
    def of(cls, entries: Iterable[Entry], remarks: Iterable[str]) -> "Record":
        return cls(list(entries), set(map(short_hash, remarks)))

    def untouched(self) -> set[tuple[str, str]]:
        """The group and the text of each entry that was the machine's."""
        return {(entry.group, entry.text) for entry in self.entries if entry.by_machine}

    @classmethod
    def parse(cls, content: bytes) -> "Record":
        """An empty one if there is none, or if it is damaged as by a merge. Nothing is then replaced without a copy."""
        try:
            head, *lines = content.splitlines()
            stored = json.loads(head)
            entries = [Entry(*each) for each in json.loads(b"[" + b",".join(lines) + b"]")]
            return cls(entries, set(stored["remarks"])) if stored["format"] == _FORMAT else cls([], set())
        except (ValueError, TypeError, KeyError):
            return cls([], set())

    def content(self) -> bytes:
        lines = [{"format": _FORMAT, "remarks": sorted(self.remarks)}, *self.entries]
        return "".join(json.dumps(line) + "\n" for line in lines).encode()
