"""Exact matches from a translation memory, which are used before the model is asked."""

from collections.abc import Iterable

from mt.corpus.pairs import Pair
from mt.text.faults import loses_spans
from mt.text.normalization import tidy
from mt.translator.splitting import Sentence


class Memory:
    """Of several translations of one source, the last in the file wins."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._targets = {
            tidy(pair.source): pair.target.strip() for pair in pairs if not pair.skip and tidy(pair.target)
        }

    def recall(self, line: str) -> list[str | Sentence]:
        """The line's translation inside its own white space, as `Splitter.split` would give it, or nothing."""
        core = line.strip()
        target = self._targets.get(tidy(core)) if self._targets and core else None
        if target is None or loses_spans(core, target):
            return []
        before, _, after = line.partition(core)
        return [before + (target if "\n" in core else tidy(target)) + after]
