"""The state of each text of a file, from its source, its translation and the record. This needs no model."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from mt.checks.codes import placeholder_fault
from mt.formats.document import Document, Unit
from mt.formats.notes import APPROVED
from mt.formats.record import Entry, Record, file_hash, group_of, short_hash
from mt.localise.earlier_output import (
    Earlier,
    earlier_translations,
    is_outdated,
    paired_across_plurals,
    paired_translations,
)

State = Literal["missing", "outdated", "broken", "machine", "approved"]
STATES: tuple[State, ...] = "missing", "outdated", "broken", "machine", "approved"


@dataclass(frozen=True)
class Comparison:
    """A source file beside its translation."""

    given: Document
    old_output: Document | None  # None if there is none yet, or if `given` is filled in place
    record: Record
    in_project: bool = False

    @cached_property
    def document(self) -> Document:
        """The one to fill. An index is that of one of its units."""
        return self.given.prepared(self.old_output)

    @property
    def language(self) -> str:
        """Only a file that holds its sources can hold several languages, which the record must then tell apart."""
        return self.given.direction.target_lang if self.given.bilingual else ""

    @cached_property
    def earlier(self) -> list[Earlier]:
        """The translations in the old output."""
        return earlier_translations(self.old_output, self.record, self.language) if self.old_output else []

    @cached_property
    def translations(self) -> dict[int, Earlier]:
        """For each unit that has one: from the input itself, or else from the old output."""
        # A project's files are known to belong together, and without a record a list is trusted as a key is.
        by_place = self.in_project or (self.given.is_catalogue and not self.record.entries)
        paired = paired_translations(self.document, self.earlier, by_place)
        if self.in_project and not self.document.bilingual:
            paired |= paired_across_plurals(self.document, self.earlier)
        if self.document.bilingual:
            paired |= {old.place: old for old in earlier_translations(self.document, self.record, self.language)}
        unreviewed = self.record.machine_texts()
        for index, old in paired.items():
            if old.source is None or old.is_revised:
                source = short_hash(self.document.units[index].source)
                is_copy = old.source is None and (source, short_hash(old.text)) in unreviewed  # from another key
                paired[index] = old._replace(source=source, by_machine=old.by_machine or is_copy)
        return paired

    @cached_property
    def indexes(self) -> list[int]:
        """Of the units that have something to translate."""
        return [index for index, unit in enumerate(self.document.units) if unit.source.strip()]

    @cached_property
    def is_unaligned(self) -> bool:
        """Whether people have translated a project's document, in other paragraphs than its source has."""
        if not self.in_project or self.record.entries or self.given.bilingual or self.given.is_catalogue:
            return False
        return len(self.translations) < len(self.earlier)

    def state(self, index: int) -> State:
        old = self.translations.get(index)
        if old is None:
            return "missing"
        if self.fault(index):
            return "broken"
        if is_outdated(old, self.document.units[index]):
            return "outdated"
        return "machine" if old.by_machine or old.unit.fuzzy else "approved"

    def fault(self, index: int) -> str | None:
        """Why a text is broken. One that mt would translate anew is only outdated."""
        unit, old = self.document.units[index], self.translations[index]
        if (old.by_machine or old.unit.is_guess) if is_outdated(old, unit) else old.note == APPROVED:
            return None
        return placeholder_fault(unit.source, old.text, unit.syntax, unit.is_plural_form or old.unit.is_plural_form)

    def to_translate(self, redo: bool) -> list[int]:
        def is_due(unit: Unit, old: Earlier | None) -> bool:
            if old is None or (old.unit.is_guess and (redo or self.in_project)):
                return True
            return old.by_machine and (redo or is_outdated(old, unit))

        return [index for index in self.indexes if is_due(self.document.units[index], self.translations.get(index))]

    def entry(self, old: Earlier) -> Entry:
        return Entry(
            group_of(old.unit), old.source or "", short_hash(old.text), old.by_machine, old.note, self.language
        )

    def is_in_output(self, old: Earlier) -> bool:
        """And not only in an input that has translations of its own."""
        units = (self.old_output or self.given).units
        return old.place < len(units) and units[old.place] == old.unit

    def entries(self) -> dict[int, Entry]:
        """For the translated file as it stands, by the index of its own unit."""
        current = {old.place: old for old in (*self.earlier, *self.translations.values()) if self.is_in_output(old)}
        return {index: self.entry(current[index]) for index in sorted(current)}

    def record_with(self, entries: list[Entry]) -> Record:
        """The record with these entries in place of this language's."""
        record = replace(self.record, entries=[*self.record.of_others(self.language, entries), *entries])
        if not self.record.entries:  # a first record takes the file for a translation of the source as it is now
            record.source, record.remarks = file_hash(self.given), set(map(short_hash, self.document.remarks()))
        return record

    def is_recorded(self) -> bool:
        if self.given.has_notes:
            return True
        entries = list(self.entries().values())
        return Counter([*self.record.of_others(self.language, entries), *entries]) == Counter(self.record.entries)


def name_of(unit: Unit) -> str:
    """What a person calls a text: its key, or else its first words."""
    if unit.name:
        return unit.name if unit.form is None else f"{unit.name}[{unit.form}]"
    key = unit.key if unit.series is None else None
    names = [str(part) for part in (key if isinstance(key, tuple) else [key]) if isinstance(part, str) and part]
    return ".".join(names) or " ".join(unit.source.split())[:50]
