"""What every format gives and takes: a file as units of text, and the same file with other texts in them."""

import codecs
import sys
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from mt.errors import UserError
from mt.files import STANDARD_STREAM, decode_text, open_bytes
from mt.languages import Direction
from mt.markup.plurals import category_in, example_number, plural_numbers
from mt.markup.segments import PLAIN, Syntax

MAX_DOCUMENT_BYTES = 200_000_000  # a document is held in memory several times over


@dataclass(frozen=True)
class File:
    path: Path
    content: bytes
    encoding: str = "utf-8"

    @classmethod
    def read(cls, path: Path, encoding: str = "utf-8") -> Self:
        if path == STANDARD_STREAM:
            content = sys.stdin.buffer.read(MAX_DOCUMENT_BYTES + 1)
        else:
            with open_bytes(path) as stream:
                content = stream.read(MAX_DOCUMENT_BYTES + 1)
        if len(content) > MAX_DOCUMENT_BYTES:
            raise UserError(f"{path} is larger than the limit of 200 MB.", "Divide it into several files.")
        return cls(path, content, encoding)

    @cached_property
    def text(self) -> str:
        """With a line feed at each line's end."""
        text = decode_text(self.content, str(self.path), self.encoding)
        return text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def line_at(self, place: int) -> int:
        return bisect_right(self.line_starts, place)

    def error(self, line: int, cause: str, advice: str = "Correct it there.") -> UserError:
        return UserError(f"{self.path}, line {line}: {cause}", advice)

    def with_text(self, text: str) -> "File":
        """In UTF-8, with this file's line ends and byte-order mark."""
        if b"\r\n" in self.content[:65536].replace(b"\0", b""):
            text = text.replace("\n", "\r\n")
        return File(self.path, text.encode("utf-8-sig" if self.content.startswith(codecs.BOM_UTF8) else "utf-8"))


@dataclass(frozen=True)
class Unit:
    """One text of a file, as the format spells it. In a file of one language, `source` is whatever stands there."""

    key: Hashable | None  # what identifies it in the file and in any translation of the file
    source: str
    line: int
    syntax: Syntax = PLAIN
    target: str = ""  # in a file of two languages, the translation that is there already
    fuzzy: bool = False  # the file says that nobody has vouched for that translation
    context: str = ""
    form: int | None = None  # which of gettext's plural forms it is
    note: str = ""  # the summary of mt's note in the file, if nobody has changed the translation since
    is_guess: bool = False  # a tool has copied the translation from another source, as msgmerge does
    name: str = ""  # what people call it, if its key does not show that
    series: Hashable | None = None  # the list that it is part of, if it may move within that list
    origin: Any = field(default=None, compare=False)  # whatever the format needs to write it

    @property
    def is_plural_form(self) -> bool:
        return self.form is not None or category_in(self.key) is not None

    @property
    def memory_context(self) -> str:
        """Plural forms have one source, so a memory tells them apart by their category."""
        return self.context or (self.form is None and category_in(self.key)) or ""


class Replacement(NamedTuple):
    """The text to write into a unit."""

    text: str
    kept: Unit | None = None  # the unit of an earlier output that it is from, whose state it keeps; else it is new
    summary: str = ""  # for a new text: where it came from, and its warnings
    guess: str = ""  # the guess that it replaces, which is kept in a comment
    is_approved: bool = False  # a person has approved it, so it is not marked for review


class Document(ABC):
    """Making one parses the file, and raises a `UserError` if it is malformed."""

    bilingual: ClassVar[bool] = False  # the file holds sources and their translations
    is_catalogue: ClassVar[bool] = False  # its keys pair the texts of two languages' files, for training or a memory
    has_notes: ClassVar[bool] = False  # it has a place to say where each translation came from
    marks_for_review: ClassVar[bool] = False  # it has a place to say that nobody has vouched for a translation
    has_access_keys: ClassVar[bool] = False

    def __init__(self, file: File, direction: Direction) -> None:
        self.file, self.direction = file, direction

    @property
    @abstractmethod
    def units(self) -> list[Unit]: ...

    @abstractmethod
    def remarks(self) -> set[str]:
        """What else in the file someone may have written, such as comments."""

    @abstractmethod
    def written(self, replacements: Mapping[int, Replacement]) -> File:
        """The file with other texts in some units, which are given by their index."""

    def text_of(self, unit: Unit) -> str:
        """What stands for a unit in a file that is a translation."""
        return unit.target if self.bilingual else unit.source

    def number_for(self, unit: Unit) -> int | None:
        """For a plural form, a number that takes it."""
        numbers = plural_numbers(self.direction.target_lang)
        return example_number(list(numbers.values()), numbers.get(category_in(unit.key) or "", []))

    def as_template(self) -> Self:
        """Without what it has in the target's place, for a project's source that is itself a catalogue of English."""
        return self

    def structure(self) -> Hashable:
        """What translating must not change."""
        return tuple((unit.key, unit.series) for unit in self.units)

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        """Of the sources and of the translations. A file of one language gives that as the first."""
        return []

    def prepared(self, earlier: Self | None) -> Self:
        """The document to fill: with the plural forms of the target language, and named as in that language."""
        return self


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces, done_until = [], 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done_until:start], new]
        done_until = end
    return "".join(pieces) + text[done_until:]


class Place(NamedTuple):
    """Where a unit's text lies in the file's."""

    start: int
    end: int
    unit: Unit


class TextDocument(Document):
    """A file of one language, in which each translation takes its source's place. No other character changes."""

    def __init__(self, file: File, direction: Direction) -> None:
        super().__init__(file, direction)
        self.places = list(self.find_places())

    @abstractmethod
    def find_places(self) -> Iterable[Place]:
        """In the file's order."""

    def spelled(self, unit: Unit, text: str) -> str:
        """A text as it stands in the file, if that differs from how a unit holds it."""
        return text

    @cached_property
    def units(self) -> list[Unit]:
        return [place.unit for place in self.places]

    def remarks(self) -> set[str]:
        return {"".join(line.split()) for line in self._frame().split("\n")} - {""}

    def structure(self) -> Hashable:
        return super().structure(), self._frame()

    def _frame(self) -> str:
        """All but the units' texts."""
        return edited(self.file.text, (Edit(place.start, place.end, "") for place in self.places))

    def written(self, replacements: Mapping[int, Replacement]) -> File:
        edits = (
            Edit(start, end, self.spelled(unit, replacements[index].text))
            for index, (start, end, unit) in enumerate(self.places)
            if index in replacements and replacements[index].text != unit.source
        )
        return self.file.with_text(edited(self.file.text, edits))

    def with_edits(self, edits: Iterable[Edit]) -> Self:
        text = edited(self.file.text, edits)
        return self if text == self.file.text else type(self)(self.file.with_text(text), self.direction)
