"""What a command tells about its translations when it ends."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from mt.translator.translator import Translation

log = logging.getLogger(__name__)

_MOST_NAMED_PLACES = 10


@dataclass
class Tally:
    warnings: Counter[str] = field(default_factory=Counter)  # each kind is damage, or may be

    def add(self, translation: Translation, place: str) -> None:
        """Count a translation's warnings, and name the first few places."""
        if translation.warnings and self.warnings.total() < _MOST_NAMED_PLACES:
            log.warning(f"{place}: {', '.join(translation.warnings)}")
        self.warnings.update(translation.warnings)

    def report(self) -> None:
        if self.warnings:
            log.warning("flagged: " + ", ".join(f"{count:,} {kind}" for kind, count in self.warnings.items()))
