"""Which pairs make up each update: a pure function of lengths, weights, seed and epoch.

A position in training is therefore two integers, and processes and micro-batches only slice an update.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mt.dataset.store import Store

Rows = NDArray[np.intp]

# Pairs are sorted by length within pools of this many updates: enough for little padding, yet each epoch mixes anew.
_POOL_UPDATES = 100
_ABOVE_ANY_LENGTH = 16384  # so that one number sorts by pool and then by length


def plan_epoch(
    store: Store, weights: Sequence[Sequence[float]], batch_tokens: int, seed: int, epoch: int
) -> list[Rows]:
    """Each pair comes as often as `weights[kind][part]` says; a fraction is a random draw.

    An update has at most `batch_tokens` target tokens, unless a single pair has more.
    """
    random = np.random.default_rng([seed, epoch])
    groups, drawn = store.kinds * len(weights[0]) + store.parts, []
    ends = np.bincount(groups, minlength=np.size(weights)).cumsum()
    for rows, weight in zip(np.split(np.argsort(groups, kind="stable"), ends), np.ravel(weights), strict=False):
        drawn.append(np.resize(random.permutation(rows), int(np.ceil(weight * len(rows)))))
    order = random.permutation(np.concatenate(drawn))
    target = store.target.lengths[order]
    pools = target.cumsum(dtype=np.int64) // (_POOL_UPDATES * batch_tokens)
    by_length = np.argsort(pools * _ABOVE_ANY_LENGTH + store.longer_sides(order), kind="stable")
    updates = _cut(order[by_length], target[by_length], batch_tokens)
    return [updates[index] for index in random.permutation(len(updates))]


def _cut(rows: Rows, lengths: NDArray[np.int32], budget: int) -> list[Rows]:
    totals = lengths.cumsum(dtype=np.int64)
    updates, start = [], 0
    while start < len(rows):
        within_budget = totals.searchsorted(totals[start] - lengths[start] + budget, side="right")
        end = max(start + 1, int(within_budget))
        updates.append(rows[start:end])
        start = end
    return updates
