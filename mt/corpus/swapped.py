"""Dropping the pairs that are the other way round than most of their direction.

Each side's stems show its language, as in naive Bayes. In a swapped pair, both sides have the other side's stems.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mt.corpus.alignment.stems import Stems
from mt.corpus.cleaned import read_cells
from mt.corpus.filters import REASONS, Features, pair_hashes
from mt.corpus.misaligned import Rows, in_blocks, stems_of

_SAMPLE = 10_000  # pairs, which know all common stems. If none of them is swapped, the rest is not read.
_ROUNDS = 5  # each turns the pairs that seem swapped, which sets the two languages further apart
_STEM_BITS = 20
# A side is in the other language if its stems are e times as frequent there on average, and e^6 times in all.
_LEAST_FOR_A_STEM, _LEAST_FOR_A_SIDE = 1, 6


def drop_swapped(folder: Path, features: Features, rows: Rows) -> None:
    """Judge these rows, which are of one direction."""
    firsts = np.unique(pair_hashes(features, rows), return_index=True)[1]  # in an order as good as a random one
    sources, targets = stems_of(list(read_cells(folder, np.sort(rows[firsts[:_SAMPLE]]))))
    is_turned = np.zeros(len(sources.lengths), bool)
    for _ in range(_ROUNDS):
        as_source = _count(sources.take(~is_turned)) + _count(targets.take(is_turned))
        as_target = _count(targets.take(~is_turned)) + _count(sources.take(is_turned))
        # One use is left out, so that a pair's rare stems do not vouch for it. Rounding hides how machines differ.
        weights = np.round(np.log(np.maximum(as_source - 0.5, 0.5) / np.maximum(as_target - 0.5, 0.5)), 2)
        is_turned = _total(weights, sources) < _total(weights, targets)
    if np.average(is_turned, weights=np.linspace(2, 1, len(is_turned))) > 0.5:  # in a near tie, the first pairs win
        weights = -weights

    def is_swapped(sources: Stems, targets: Stems) -> NDArray[np.bool_]:
        least = [np.maximum(_LEAST_FOR_A_SIDE, _LEAST_FOR_A_STEM * side.lengths) for side in (sources, targets)]
        return np.asarray((_total(-weights, sources) > least[0]) & (_total(weights, targets) > least[1]))

    if is_swapped(sources, targets).any():
        found = np.concatenate([is_swapped(*stems_of(block)) for block in in_blocks(folder, rows)])
        features["reason"][rows[found]] = REASONS.index("swapped")


def _count(stems: Stems) -> NDArray[np.intp]:
    return np.bincount(stems.flat()[1] >> (32 - _STEM_BITS), minlength=1 << _STEM_BITS)


def _total(weights: NDArray[np.floating[Any]], stems: Stems) -> NDArray[np.float64]:
    texts, hashes = stems.flat()
    return np.bincount(texts, weights[hashes >> (32 - _STEM_BITS)], len(stems.lengths)).astype(float)
