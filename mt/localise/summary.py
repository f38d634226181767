"""What a command tells about its translations when it ends."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from mt.translator.texts import Translation

log = logging.getLogger(__name__)

_MOST_NAMED_PLACES = 10  # more would push the summary off the screen


def counted(count: int, singular: str, plural: str) -> str:
    return f"{count:,} {singular if count == 1 else plural}"


def review_note(translation: Translation) -> str:
    """For a reviewer: where it came from, and its warnings."""
    origins = {"exact": "exact match", "near": f"near match {translation.match}%", "model": "model"}
    return "; ".join((origins[translation.origin], *translation.warnings))


@dataclass
class Summary:
    warnings: Counter[str] = field(default_factory=Counter)  # each kind is damage, or may be
    origins: Counter[str] = field(default_factory=Counter)

    def add(self, translation: Translation, place: str) -> None:
        """Count a translation's warnings, and name the first few places."""
        if translation.warnings and self.warnings.total() < _MOST_NAMED_PLACES:
            log.warning(f"{place}: {', '.join(translation.warnings)}")
        self.warnings.update(translation.warnings)
        self.origins[translation.origin] += 1

    def report(self, with_origins: bool) -> None:
        if with_origins:
            exact = counted(self.origins["exact"], "exact match", "exact matches")
            near = counted(self.origins["near"], "near match", "near matches")
            log.info(f"{exact}, {near}, {self.origins['model']:,} from the model alone.")
        if self.warnings:
            log.warning("flagged: " + ", ".join(f"{count:,} {kind}" for kind, count in self.warnings.items()))
