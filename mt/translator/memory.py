"""Exact matches from a translation memory, which are used before the model is asked."""

from collections.abc import Iterable

from mt.corpus.pairs import Pair
from mt.text.faults import loses_codes
from mt.text.normalization import tidy
from mt.text.segments import Segment


class Memory:
    """Of several translations of one source, the last in the file wins."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._targets = {
            tidy(pair.source): pair.target.strip() for pair in pairs if not pair.skip and tidy(pair.target)
        }

    def recall(self, segment: Segment) -> Segment | None:
        """The segment's translation inside its own white space."""
        core = segment.text.strip()
        target = self._targets.get(tidy(core)) if self._targets and core and not segment.codes else None
        if target is None or loses_codes(core, target):
            return None
        before, _, after = segment.text.partition(core)
        return Segment.of(before + (target if "\n" in core else tidy(target)) + after)
