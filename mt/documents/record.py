"""The record beside an output that has no place for notes: what source each text translates, and who wrote it.

It holds only hashes. With it, a correction follows its source when the input is edited.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mt.cache import fingerprint
from mt.files import write_atomically
from mt.formats.document import Unit

_FORMAT = 1


def short_hash(value: object) -> str:
    """White space does not count, so that wrapping a text anew changes nothing."""
    return fingerprint(" ".join(value.split()) if isinstance(value, str) else value)[:12]


def group_of(unit: Unit) -> str:
    """Within a group, only their order tells units apart."""
    return short_hash(["key", unit.key] if unit.series is None else ["series", unit.series])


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

    @staticmethod
    def path_for(output: Path) -> Path:
        """Hidden, since build tools such as Android's refuse any other stray file."""
        return output.with_name(f".{output.name}.mt")

    @classmethod
    def read(cls, output: Path) -> "Record":
        """An empty one if it is absent, or damaged as by a merge. Nothing is then replaced without a copy."""
        try:
            head, *lines = cls.path_for(output).read_bytes().splitlines()
            stored = json.loads(head)
            entries = [Entry(*json.loads(line)) for line in lines]
            return cls(entries, set(stored["remarks"])) if stored["format"] == _FORMAT else cls([], set())
        except (OSError, ValueError, TypeError, KeyError):
            return cls([], set())

    def write(self, output: Path) -> None:
        lines = [{"format": _FORMAT, "remarks": sorted(self.remarks)}, *self.entries]
        write_atomically(self.path_for(output), "".join(json.dumps(line) + "\n" for line in lines))
