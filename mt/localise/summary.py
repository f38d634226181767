"""What a command tells about its translations when it ends."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mt.formats.document import Document
from mt.formats.notes import warnings_in
from mt.formats.record import group_of
from mt.localise.states import Comparison, name_of
from mt.translator.texts import Translation

log = logging.getLogger(__name__)

_MOST_NAMED_PLACES = 10  # more would push the summary off the screen


def counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"


@dataclass
class Summary:
    warnings: Counter[str] = field(default_factory=Counter)  # each kind is damage, or may be
    origins: Counter[str] = field(default_factory=Counter)

    def add(self, translation: Translation, place: str) -> None:
        self.warn(place, translation.warnings)
        self.origins[translation.origin] += 1

    def warn(self, place: str, warnings: Sequence[str], explanation: str = "") -> None:
        """Count the warnings, and name the first few places."""
        if warnings and self.warnings.total() < _MOST_NAMED_PLACES:
            log.warning(f"{place}: {explanation or ', '.join(warnings)}")
        self.warnings.update(warnings)

    def add_file(self, comparison: Comparison, output: Path, new: Mapping[int, Translation], written: Document) -> None:
        """Its new translations, and each earlier one that a person has yet to see to. Lines are those of `written`."""
        lines = {group_of(unit): unit.line for unit in written.units if unit.series is None}
        for index in comparison.indexes:
            unit, old = comparison.document.units[index], comparison.translations.get(index)
            state = "machine" if index in new else comparison.state(index)
            if state == "approved":
                continue
            line = lines.get(group_of(unit)) or written.units[min(index, len(written.units) - 1)].line
            place = f"{output}, {name_of(unit)!r:.80}" + (f", line {line}" if line else "")
            if index in new:
                self.add(new[index], place)
            elif state == "broken":
                self.warn(place, ["stale"], f"this translation {comparison.fault(index)}. Mend it.")
            elif old and old.unit.is_guess:
                self.warn(place, ["guess"], "this is a fuzzy guess. Check it, or have it translated with --redo.")
            elif state == "outdated":
                self.warn(place, ["outdated"], "the source of this translation has changed. Edit or approve it.")
            elif old and old.by_machine:
                self.warn(place, warnings_in(old.note))

    def report(self, with_origins: bool) -> None:
        if with_origins:
            exact = counted(self.origins["exact"], "exact match", "exact matches")
            near = counted(self.origins["near"], "near match", "near matches")
            log.info(f"{exact}, {near}, {self.origins['model']:,} from the model alone.")
        if self.warnings:
            log.warning("flagged: " + ", ".join(f"{count:,} {kind}" for kind, count in self.warnings.items()))
