"""How well the two sides of a pair translate each other, judged from the other pairs of its corpus.

IBM model 1 counts which stems translate each other. Each stem of a pair is then rated by how much the other side raises
its probability, with the pair's own counts left out. What a rating is worth is learned by comparing the real pairs with
shuffled ones.

Only arithmetic that every machine rounds alike decides a score, so that a run finds the same pairs wherever it resumes.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from mt.corpus.alignment.stems import Padded, Stems

Floats = NDArray[np.float32]
Scores = NDArray[np.float32]
"""One for each pair. Above 0 speaks for a translation, and below against. NaN: too few of its stems are known."""

_ITERATIONS = 3  # of EM. Model 1 has nearly converged by then, and each costs a pass.
_BATCH_CELLS = 100_000  # about what a core's cache takes
_BATCH_PAIRS = 2000  # at most, if they are very short
_STEM_BITS = 20  # of the table that counts single stems
_MOST_LINK_BITS = 24  # of the table that counts links, which then takes 64 MB
_SAME_SPELLING = 0.5  # links that a name or a number has with itself from the start
_UNEXPLAINED = 0.3  # the weight of "this stem translates nothing", as a multiple of the stem's frequency
_LEAST_KNOWN = 2  # stems on each side that at least two other pairs have
_LEAST_LINK = 0.1  # weaker links are most of the cells, and say little
_LEVELS = 16  # powers of two, of how often a stem was seen and of how much its probability is raised


class _Batch:
    """Pairs of similar lengths. A cell is one source stem against one target stem: (pairs, source, target)."""

    def __init__(self, source: Padded, target: Padded, link_bits: int) -> None:
        self.sides = source, target
        self.stem_slots = source.stems >> (32 - _STEM_BITS), target.stems >> (32 - _STEM_BITS)
        mixed = (source.stems[:, :, None] ^ (target.stems >> 7 | target.stems << 25)[:, None]) * np.uint32(0x85EBCA6B)
        self.link_slots = mixed >> (32 - link_bits)
        self.same = source.stems[:, :, None] == target.stems[:, None]
        # Translations mostly lie near the diagonal. Padding gets no weight.
        self.pull = 1 / (1 + 3 * np.abs(source.places[:, :, None] - target.places[:, None])) ** 2
        self.pull *= source.is_real[:, :, None] & target.is_real[:, None]
        self.pull_on = self.pull.sum(axis=2) + 1e-6, self.pull.sum(axis=1) + 1e-6  # each source and each target stem


class _Counts:
    """How often each stem occurs and each two are linked, in hash tables."""

    def __init__(self, link_bits: int) -> None:
        self.link_bits = link_bits
        self.links = np.zeros(1 << link_bits, np.float32)
        self.stems = np.zeros((2, 1 << _STEM_BITS), np.float32)
        self.totals = np.ones(2, np.float32)

    def add(self, batch: _Batch, links: Floats) -> None:
        np.add.at(self.links, batch.link_slots.ravel(), links.ravel())
        for side, padded in enumerate(batch.sides):
            np.add.at(self.stems[side], batch.stem_slots[side][padded.is_real], np.float32(1))
            self.totals[side] += padded.is_real.sum()

    def seen(self, batch: _Batch, is_counted: bool) -> list[Floats]:
        """For each side, how many other pairs have each stem."""
        return [np.maximum(self.stems[side][slots] - is_counted, 0) for side, slots in enumerate(batch.stem_slots)]

    def explanations(self, batch: _Batch, seen: list[Floats], own_links: Floats | None) -> tuple[Floats, Floats]:
        """Each cell's part in the probability of its source stem, and of its target stem."""
        links = self.links.take(batch.link_slots)
        if own_links is not None:
            links = np.maximum(links - own_links, 0)
        # A stem that no other pair has can have no links, even in a shuffled pair, from which none are taken away.
        links *= (seen[0] > 0)[:, :, None] & (seen[1] > 0)[:, None]
        links = (links + batch.same * np.float32(_SAME_SPELLING)) * batch.pull
        return links / (seen[1] + 1)[:, None], links / (seen[0] + 1)[:, :, None]

    def expected_links(self, batch: _Batch) -> Floats:
        """The geometric mean of the two directions' beliefs, which makes them agree (Liang et al., 2006)."""
        seen = self.seen(batch, is_counted=False)
        of_source, of_target = self.explanations(batch, seen, None)
        source_chance, target_chance = (
            _UNEXPLAINED * (seen[side] + 1) / self.totals[side] * batch.pull_on[side] for side in (0, 1)
        )
        of_source /= (of_source.sum(axis=2) + source_chance)[:, :, None]
        of_target /= (of_target.sum(axis=1) + target_chance)[:, None]
        return np.asarray(np.sqrt(of_source * of_target))

    def ratings(self, batch: _Batch, is_counted: bool, own_links: Floats | None) -> NDArray[np.uint16]:
        """(pairs, source + target): a class for each stem, by its side, how well it is known and how well explained.

        Padding has class 0.
        """
        seen = self.seen(batch, is_counted)
        classes = []
        for side, parts in enumerate(self.explanations(batch, seen, own_links)):
            probability = parts.sum(axis=2 - side) / batch.pull_on[side]
            lift = probability * self.totals[side] / (seen[side] + 1)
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
        batches = list(_batch_rows(sources, targets))
        counts, links = _learn(sources, targets, batches)
        self._counts, self._link_bits = counts, counts.link_bits

        def batch(rows: NDArray[np.intp], shift: int = 0) -> _Batch:
            return _Batch(sources.padded(rows), targets.padded(np.roll(rows, shift)), self._link_bits)

        real = [counts.ratings(batch(rows), True, own) for rows, own in zip(batches, links, strict=True)]
        shuffled = [counts.ratings(batch(rows, len(rows) // 2), True, None) for rows in batches]
        self._worth = _log_ratios(real, shuffled)
        self.sample = _in_order(batches, [self._scores(each) for each in real])

    def score(self, sources: Stems, targets: Stems) -> Scores:
        """Pairs that were not in the sample."""
        batches, found = list(_batch_rows(sources, targets)), []
        for rows in batches:
            batch = _Batch(sources.padded(rows), targets.padded(rows), self._link_bits)
            found.append(self._scores(self._counts.ratings(batch, False, None)))
        return _in_order(batches, found)

    def _scores(self, ratings: NDArray[np.uint16]) -> Scores:
        """Stems are not independent witnesses, so their sum is divided by the root of their number."""
        scores = self._worth[ratings].sum(axis=1) / np.sqrt(np.maximum(1, (ratings > 0).sum(axis=1)))
        side, seen = np.divmod((ratings.astype(np.int32) - 1) // _LEVELS, _LEVELS)
        known = [((side == each) & (seen > 1)).sum(axis=1) for each in (0, 1)]
        return np.where(np.minimum(*known) >= _LEAST_KNOWN, scores, np.nan).astype(np.float32)


def linked_stems(sources: Stems, targets: Stems) -> Iterator[tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]]:
    """For some pairs at a time: source stems, target stems, and how likely it is that they translate each other."""
    batches = list(_batch_rows(sources, targets))
    for rows, links in zip(batches, _learn(sources, targets, batches)[1], strict=True):
        pair, source, target = likely = np.nonzero(links > _LEAST_LINK)
        yield sources.padded(rows).stems[pair, source], targets.padded(rows).stems[pair, target], links[likely]


def _learn(sources: Stems, targets: Stems, batches: list[NDArray[np.intp]]) -> tuple[_Counts, list[Floats]]:
    """The counts, and each batch's links that they were made of."""
    link_bits = min(_MOST_LINK_BITS, int(sources.lengths @ targets.lengths).bit_length() + 2)
    expect: Callable[[_Batch], Floats] = _even_links
    for _ in range(_ITERATIONS):
        counts, links = _Counts(link_bits), []
        for rows in batches:
            batch = _Batch(sources.padded(rows), targets.padded(rows), link_bits)
            links.append(expect(batch))
            counts.add(batch, links[-1])
        expect = counts.expected_links
    return counts, links


def _even_links(batch: _Batch) -> Floats:
    """Before anything is known, each stem spreads one link over the other side."""
    return np.asarray(batch.pull / np.sqrt(batch.pull_on[0][:, :, None] * batch.pull_on[1][:, None]))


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


def _batch_rows(sources: Stems, targets: Stems) -> Iterator[NDArray[np.intp]]:
    lengths = np.maximum(sources.lengths, targets.lengths)
    order = np.argsort(lengths, kind="stable")
    start = 0
    while start < len(order):
        rows = order[start : start + min(_BATCH_PAIRS, len(order) // 20 + 2)]
        cells = np.arange(1, len(rows) + 1) * lengths[rows] ** 2
        rows = rows[cells <= _BATCH_CELLS]
        yield rows
        start += len(rows)


def _in_order(batches: list[NDArray[np.intp]], scores: list[Scores]) -> Scores:
    return np.concatenate(scores)[np.argsort(np.concatenate(batches))]
