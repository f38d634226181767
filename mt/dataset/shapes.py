"""A few fixed shapes that a run's batches are filled up to, since a CUDA graph serves one shape alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_SHAPES = 16  # each takes time to record, and keeps its batch on the GPU

_TOKEN_STEP = 8  # matrix products and attention are fastest at multiples of it
_COST_OF_A_CELL = 0.15  # against a token of the flat list, since only attention works on the padded grid

Sizes = NDArray[np.int64]
"""(batches, 5): a `Shape` in each row."""


class Shape(NamedTuple):
    """The sizes of a batch's tensors."""

    pairs: int
    longest_source: int
    longest_target: int
    source_tokens: int
    target_tokens: int

    def holds(self, other: "Shape") -> bool:
        return all(own >= needed for own, needed in zip(self, other, strict=True))


def choose_shapes(batches: Sequence[Shape]) -> list[Shape]:
    """Shapes that hold all these batches with little filler, the cheapest first.

    The batches begin as one group, whose shape is their maximum. The cut that saves most is then made, time after time.
    """
    sizes = np.array(batches)
    sizes[:, 1:] += -sizes[:, 1:] % _TOKEN_STEP
    groups = [sizes]
    while len(groups) < MOST_SHAPES:
        cuts = [_best_cut(group) for group in groups]
        best = int(np.argmax([cut.saving for cut in cuts]))
        if cuts[best].saving <= 0:
            break
        groups[best : best + 1] = cuts[best].parts
    largest = np.array([group.max(axis=0) for group in groups])
    return [Shape(*each) for each in largest[_cost(largest).argsort(kind="stable")].tolist()]


class _Cut(NamedTuple):
    saving: float
    parts: list[Sizes]


def _best_cut(group: Sizes) -> _Cut:
    """Of all ways to part the smaller batches from the larger, by any one of their sizes."""
    best = _Cut(0, [group])
    if len(group) == 1:
        return best
    for column in group.T:
        ordered = group[column.argsort(kind="stable")]
        heads, tails = _costs_of_heads(ordered), _costs_of_heads(ordered[::-1])[::-1]
        savings = heads[-1] - heads[:-1] - tails[1:]
        place = int(savings.argmax())
        if savings[place] > best.saving:
            best = _Cut(float(savings[place]), np.split(ordered, [place + 1]))
    return best


def _costs_of_heads(ordered: Sizes) -> Sizes:
    """What the first batch costs, the first two in one shape, the first three, and so on."""
    return _cost(np.maximum.accumulate(ordered)) * np.arange(1, len(ordered) + 1)


def _cost(sizes: Sizes) -> NDArray[np.int64]:
    """The work of a pass in each shape, in tokens."""
    pairs, longest_source, longest_target, source_tokens, target_tokens = sizes.T
    cells = pairs * (longest_source + longest_target)
    return np.asarray(source_tokens + target_tokens + _COST_OF_A_CELL * cells, np.int64)
