"""How well the two sides of a pair translate each other, judged from the other pairs of its corpus.

IBM model 1 counts which stems translate each other. Each stem of a pair is then rated by how much the other side raises
its probability, with the pair's own counts left out. What a rating is worth is learned by comparing the real pairs with
shuffled ones.

Only arithmetic that every machine rounds alike decides a score, so that a run finds the same pairs wherever it resumes.
"""

import numpy as np
from numpy.typing import NDArray

from mt.corpus.alignment.ibm1 import ITERATIONS_FOR_COUNTS, Counts, Floats, Grid, batch_rows, learn
from mt.corpus.alignment.stems import Stems

Scores = NDArray[np.float32]
"""One for each pair. Above 0 speaks for a translation, and below against. NaN: too few of its stems are known."""

_LEAST_KNOWN = 2  # stems on each side that at least two other pairs have
_LEVELS = 16  # powers of two, of how often a stem was seen and of how much its probability is raised


def _ratings(counts: Counts, batch: Grid, is_counted: bool, own_links: Floats | None) -> NDArray[np.uint16]:
    """(pairs, source + target): a class for each stem, by its side, how well it is known and how well explained.

    Padding has class 0.
    """
    seen = counts.seen(batch, is_counted)
    classes = []
    for side, parts in enumerate(counts.explanations(batch, seen, own_links)):
        probability = parts.sum(axis=2 - side) / batch.pull_on[side]
        lift = probability * counts.totals[side] / (seen[side] + 1)
        rating = (side * _LEVELS + _level(seen[side])) * _LEVELS + _level(8 * lift)
        classes.append((1 + rating) * batch.sides[side].is_real)
    return np.concatenate(classes, axis=1).astype(np.uint16)


def _level(values: Floats) -> NDArray[np.int32]:
    """0 below 1, and one more for each doubling."""
    return np.asarray(np.clip(np.frexp(values)[1], 0, _LEVELS - 1))


class Scorer:
    """Learns from a sample of a corpus, in an order that does not follow its topics, and then scores any pair."""

    sample: Scores  # of the pairs that it learned from

    def __init__(self, sources: Stems, targets: Stems) -> None:
        batches = list(batch_rows(sources, targets))
        counts, links = learn(sources, targets, batches, ITERATIONS_FOR_COUNTS)
        self._counts = counts

        def batch(rows: NDArray[np.intp], shift: int = 0) -> Grid:
            return Grid(sources.padded(rows), targets.padded(np.roll(rows, shift)), counts.link_bits)

        real = [_ratings(counts, batch(rows), True, own) for rows, own in zip(batches, links, strict=True)]
        shuffled = [_ratings(counts, batch(rows, len(rows) // 2), True, None) for rows in batches]
        self._worth = _log_ratios(real, shuffled)
        self.sample = _in_order(batches, [self._scores(each) for each in real])

    def score(self, sources: Stems, targets: Stems) -> Scores:
        """Pairs that were not in the sample."""
        batches, found = list(batch_rows(sources, targets)), []
        for rows in batches:
            batch = Grid(sources.padded(rows), targets.padded(rows), self._counts.link_bits)
            found.append(self._scores(_ratings(self._counts, batch, False, None)))
        return _in_order(batches, found)

    def _scores(self, ratings: NDArray[np.uint16]) -> Scores:
        """Stems are not independent witnesses, so their sum is divided by the root of their number."""
        scores = self._worth[ratings].sum(axis=1) / np.sqrt(np.maximum(1, (ratings > 0).sum(axis=1)))
        side, seen = np.divmod((ratings.astype(np.int32) - 1) // _LEVELS, _LEVELS)
        known = [((side == each) & (seen > 1)).sum(axis=1) for each in (0, 1)]
        return np.where(np.minimum(*known) >= _LEAST_KNOWN, scores, np.nan).astype(np.float32)


def _log_ratios(real: list[NDArray[np.uint16]], shuffled: list[NDArray[np.uint16]]) -> NDArray[np.float64]:
    """For each class, how much likelier it is in a real pair. Rounding hides how machines differ in a logarithm."""
    classes = 1 + 2 * _LEVELS**2
    counts = np.full((2, classes), 5)  # so that a rare class is worth little
    for kind, batches in enumerate((real, shuffled)):
        for ratings in batches:
            counts[kind] += np.bincount(ratings.ravel(), minlength=classes)
    worth = np.round(64 * np.log(counts[0] / counts[1])) / 64
    worth[0] = 0
    return np.asarray(worth)


def _in_order(batches: list[NDArray[np.intp]], scores: list[Scores]) -> Scores:
    return np.concatenate(scores)[np.argsort(np.concatenate(batches))]
