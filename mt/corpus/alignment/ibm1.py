"""The word aligner: IBM model 1 with a pull to the diagonal, in which both directions are trained to agree.

It aligns whatever it is given as stems: those of the cleaning, whole words, or a tokenizer's pieces.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt.corpus.alignment.stems import Padded, Stems

Floats = NDArray[np.float32]
Numbered = tuple[NDArray[np.integer], NDArray[np.integer]]
"""Several texts' numbered words or pieces end to end, and the texts' lengths."""

# Each iteration of EM costs a pass. The counts have nearly converged after three, but single links still sharpen.
ITERATIONS_FOR_COUNTS, _ITERATIONS_FOR_LINKS = 3, 5
_BATCH_CELLS = 100_000  # about what a core's cache takes
_BATCH_PAIRS = 2000  # at most, if they are very short
_STEM_BITS = 20  # of the table that counts single stems
_MOST_LINK_BITS = 24  # of the table that counts links, which then takes 64 MB
_SAME_SPELLING = 0.5  # links that a name or a number has with itself from the start
_UNEXPLAINED = 0.3  # the weight of "this stem translates nothing", as a multiple of the stem's frequency
_LEAST_LINK = 0.1  # weaker links are most of the cells, and say little
_LEAST_SURE = 0.55  # four in five such links are also found with eight times the pairs


class Links(NamedTuple):
    """Stems that may translate each other. Each array is (links,)."""

    pairs: NDArray[np.intp]
    source_places: NDArray[np.intp]  # among all the stems of that side
    target_places: NDArray[np.intp]
    certainties: Floats
    is_sure: NDArray[np.bool_]  # a stem has at most one such link


def align(sources: Stems, targets: Stems, iterations: int = _ITERATIONS_FOR_LINKS) -> Links:
    """There must be at least one pair."""
    batches, found = list(batch_rows(sources, targets)), []
    for rows, links in zip(batches, learn(sources, targets, batches, iterations)[1], strict=True):
        pair, source, target = np.nonzero(links > _LEAST_LINK)
        certainties = links[pair, source, target]
        is_best = (links.argmax(axis=2)[pair, source] == target) & (links.argmax(axis=1)[pair, target] == source)
        places = sources.starts[rows[pair]] + source, targets.starts[rows[pair]] + target
        found.append((rows[pair], *places, certainties, is_best & (certainties > _LEAST_SURE)))
    return Links(*map(np.concatenate, zip(*found, strict=True)))


def align_numbered(sources: Numbered, targets: Numbered) -> Links:
    return align(Stems.of_numbers(*sources), Stems.of_numbers(*targets))


def linked_stems(sources: Stems, targets: Stems) -> tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]:
    """Each link's source stem, its target stem, and its certainty."""
    _, source_places, target_places, certainties, _ = align(sources, targets, ITERATIONS_FOR_COUNTS)
    return sources.hashes[source_places], targets.hashes[target_places], certainties


class Grid:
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


class Counts:
    """How often each stem occurs and each two are linked, in hash tables."""

    def __init__(self, link_bits: int) -> None:
        self.link_bits = link_bits
        self.links = np.zeros(1 << link_bits, np.float32)
        self.stems = np.zeros((2, 1 << _STEM_BITS), np.float32)
        self.totals = np.ones(2, np.float32)

    def add(self, batch: Grid, links: Floats) -> None:
        np.add.at(self.links, batch.link_slots.ravel(), links.ravel())
        for side, padded in enumerate(batch.sides):
            np.add.at(self.stems[side], batch.stem_slots[side][padded.is_real], np.float32(1))
            self.totals[side] += padded.is_real.sum()

    def seen(self, batch: Grid, is_counted: bool) -> list[Floats]:
        """For each side, how many other pairs have each stem."""
        return [np.maximum(self.stems[side][slots] - is_counted, 0) for side, slots in enumerate(batch.stem_slots)]

    def explanations(self, batch: Grid, seen: list[Floats], own_links: Floats | None) -> tuple[Floats, Floats]:
        """Each cell's part in the probability of its source stem, and of its target stem."""
        links = self.links.take(batch.link_slots)
        if own_links is not None:
            links = np.maximum(links - own_links, 0)
        # A stem that no other pair has can have no links, even in a shuffled pair, from which none are taken away.
        links *= (seen[0] > 0)[:, :, None] & (seen[1] > 0)[:, None]
        links = (links + batch.same * np.float32(_SAME_SPELLING)) * batch.pull
        return links / (seen[1] + 1)[:, None], links / (seen[0] + 1)[:, :, None]

    def expected_links(self, batch: Grid) -> Floats:
        """The geometric mean of the two directions' beliefs, which makes them agree (Liang et al., 2006)."""
        seen = self.seen(batch, is_counted=False)
        of_source, of_target = self.explanations(batch, seen, None)
        source_chance, target_chance = (
            _UNEXPLAINED * (seen[side] + 1) / self.totals[side] * batch.pull_on[side] for side in (0, 1)
        )
        of_source /= (of_source.sum(axis=2) + source_chance)[:, :, None]
        of_target /= (of_target.sum(axis=1) + target_chance)[:, None]
        return np.asarray(np.sqrt(of_source * of_target))


def learn(
    sources: Stems, targets: Stems, batches: list[NDArray[np.intp]], iterations: int
) -> tuple[Counts, list[Floats]]:
    """The counts, and each batch's links that they were made of."""
    link_bits = min(_MOST_LINK_BITS, int(sources.lengths @ targets.lengths).bit_length() + 2)
    expect: Callable[[Grid], Floats] = _even_links
    for _ in range(iterations):
        counts, links = Counts(link_bits), []
        for rows in batches:
            batch = Grid(sources.padded(rows), targets.padded(rows), link_bits)
            links.append(expect(batch))
            counts.add(batch, links[-1])
        expect = counts.expected_links
    return counts, links


def _even_links(batch: Grid) -> Floats:
    """Before anything is known, each stem spreads one link over the other side."""
    return np.asarray(batch.pull / np.sqrt(batch.pull_on[0][:, :, None] * batch.pull_on[1][:, None]))


def batch_rows(sources: Stems, targets: Stems) -> Iterator[NDArray[np.intp]]:
    lengths = np.maximum(sources.lengths, targets.lengths)
    order = np.argsort(lengths, kind="stable")
    start = 0
    while start < len(order):
        rows = order[start : start + min(_BATCH_PAIRS, len(order) // 20 + 2)]
        cells = np.arange(1, len(rows) + 1) * lengths[rows] ** 2
        rows = rows[cells <= _BATCH_CELLS]
        yield rows
        start += len(rows)
