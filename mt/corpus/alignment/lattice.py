"""The probability of each group of sentences, summed over all the ways to align two documents (forward-backward).

Cell (i, j) stands for having aligned the first i sources with the first j targets. A group is a step between two cells.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from math import lgamma
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.intp]
Floats = NDArray[np.float64]

LARGEST = 4  # sentences on one side of a group. Of the groups in Text+Berg's dev set, 99% have no more.
SHAPES = [(1, 0)] + [(a, b) for a in range(1, LARGEST + 1) for b in range(1, LARGEST + 1) if a + b <= LARGEST + 2]
_SOURCES, _TARGETS = np.array(SHAPES).T[:, :, None]
_BLOCK = 32  # rows that are scored at once, as a rectangle. More would lie mostly outside the band.
_SLACK = 5  # anchors on either side that may be wrong
_REACH = 100  # sentences from the straight line between two distant anchors
_FEW_CELLS = 1_000_000  # so many are searched in about a second, however far from that line
_GAP_OPENING = -7.0  # the log probability that a passage of only one side begins: one in a thousand sentences
_LEAST_PROBABILITY = 0.1  # a group with less is not even worth a look


class Group(NamedTuple):
    sources: range
    targets: range
    probability: float


class Band:
    """The cells near the anchors, which are pairs of sentences that probably translate each other."""

    def __init__(self, sources: int, targets: int, anchors: Iterable[tuple[int, int]]) -> None:
        chain = np.array([(0, 0), *_longest_chain(anchors), (sources, targets)])
        rows = np.arange(sources + 1)
        after = chain[:, 0].searchsorted(rows)
        first, last = chain[np.maximum(after - 1 - _SLACK, 0)], chain[np.minimum(after + _SLACK, len(chain) - 1)]
        height, width = (last - first).T
        reach = max(_REACH, _FEW_CELLS // (sources + targets)) * np.maximum(1, width / np.maximum(height, 1))
        line = np.interp(rows, *chain.T)
        self.starts = np.minimum.accumulate(np.maximum(first[:, 1], line - reach)[::-1])[::-1].astype(np.intp)
        ends = np.maximum.accumulate(np.minimum(last[:, 1], line + reach)).astype(np.intp) + 1
        self.ends = np.maximum(ends, np.roll(self.starts, -1) + 1)  # so that each row leads to the next
        self.starts[0], self.ends[-1] = 0, targets + 1
        self.offsets = np.append(0, np.cumsum(self.ends - self.starts))  # of each row's first cell
        self.size = int(self.offsets[-1])

    def cells(self, rows: Integers, columns: Integers) -> Integers:
        """Their numbers. All that lie outside the band have the number `size`."""
        row = np.minimum(np.maximum(rows, 0), len(self.starts) - 1)
        is_inside = (row == rows) & (columns >= self.starts[row]) & (columns < self.ends[row])
        return np.where(is_inside, columns + (self.offsets[row] - self.starts[row]), self.size)

    def places(self, cells: Integers) -> tuple[Integers, Integers]:
        rows = self.offsets.searchsorted(cells, side="right") - 1
        return rows, cells - self.offsets[rows] + self.starts[rows]


def likely_groups(
    band: Band, score: Callable[[range, range], Floats], skip: float, gap: float
) -> tuple[list[Group], float]:
    """Groups that do not cross or overlap, and the score of all paths against those that pair nothing.

    `score` gives (shapes, rows, columns) for the groups that end in a rectangle of cells. `skip` is the score of a
    target without a partner, and `gap` that of each sentence in a passage that only one side has. All are logarithms.
    """
    scores = np.zeros((len(SHAPES), band.size + 1), np.float16)  # which also hides how machines differ in a logarithm
    for top in range(0, len(band.starts), _BLOCK):
        bottom = min(top + _BLOCK, len(band.starts))
        cells, left = np.arange(band.offsets[top], band.offsets[bottom]), band.starts[top]
        rows, columns = band.places(cells)
        scores[:, cells] = score(range(top, bottom), range(left, band.ends[bottom - 1]))[:, rows - top, columns - left]
    forward, backward = (_sweep(band, scores, skip, gap, step) for step in (1, -1))
    total, sources, targets = forward[band.size - 1], len(band.starts) - 1, band.ends[-1] - 1
    unrelated = (sources + targets) * gap + lgamma(sources + targets + 1) - lgamma(sources + 1) - lgamma(targets + 1)
    backward -= total

    ends = np.flatnonzero(forward + backward > np.log(_LEAST_PROBABILITY))
    rows, columns = band.places(ends)
    probabilities = np.exp(forward[band.cells(rows - _SOURCES, columns - _TARGETS)] + scores[:, ends] + backward[ends])
    candidates = []
    for shape, end in np.argwhere(probabilities > _LEAST_PROBABILITY).tolist():
        (a, b), i, j = SHAPES[shape], rows[end], columns[end]
        if b:
            candidates.append(Group(range(i - a, i), range(j - b, j), probabilities[shape, end]))
    return _compatible(candidates), total - unrelated


def _sweep(band: Band, scores: NDArray[np.float16], skip: float, gap: float, step: int) -> Floats:
    """For each cell the score of all paths from the first cell to it or, with a step of -1, from it to the last."""
    totals = np.full(band.size + 1, -np.inf)
    in_gap = np.full(band.ends[-1], -np.inf)  # for each column, of the paths that are inside a passage of one side
    shapes = np.arange(len(SHAPES))[:, None]
    for number, row in enumerate(range(len(band.starts))[::step]):
        columns = np.arange(band.starts[row], band.ends[row])[::step]
        cells = columns + (band.offsets[row] - band.starts[row])
        others = band.cells(row - step * _SOURCES, columns - step * _TARGETS)
        paths = np.logaddexp.reduce(totals[others] + scores[shapes, cells if step == 1 else others])
        if number == 0:
            paths[0] = 0
        paths = _along_row(paths, skip)
        in_gap[columns] = _along_row(np.logaddexp(paths + _GAP_OPENING, in_gap[columns] + gap), gap)
        totals[cells] = np.logaddexp(paths, in_gap[columns])
    return totals


def _along_row(paths: Floats, score: float) -> Floats:
    """With the paths that go on to pass over any number of targets, each at this score."""
    ramp = np.arange(len(paths)) * score
    return np.asarray(np.logaddexp.accumulate(paths - ramp) + ramp)


def _compatible(candidates: list[Group]) -> list[Group]:
    """Of two that overlap or cross, the likelier stays."""
    chosen: list[Group] = []
    for group in sorted(candidates, key=lambda group: (group.sources.start, group.targets.start)):
        rivals = len(chosen)
        while rivals and not _precedes(chosen[rivals - 1], group):
            rivals -= 1
        if all(group.probability > rival.probability for rival in chosen[rivals:]):
            chosen[rivals:] = [group]
    return chosen


def _precedes(one: Group, other: Group) -> bool:
    return one.sources.stop <= other.sources.start and one.targets.stop <= other.targets.start


def _longest_chain(anchors: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most anchors that rise on both sides, by patience sorting."""
    ordered = sorted(set(anchors), key=lambda anchor: (anchor[0], -anchor[1]))
    lowest_ends: list[int] = []  # of a chain of each length
    places = []
    for _, target in ordered:
        places.append(bisect_left(lowest_ends, target))
        lowest_ends[places[-1] : places[-1] + 1] = [target]
    chain: list[tuple[int, int]] = []
    for anchor, place in zip(reversed(ordered), reversed(places), strict=True):
        if place == len(lowest_ends) - 1 - len(chain):
            chain.append(anchor)
    return chain[::-1]
