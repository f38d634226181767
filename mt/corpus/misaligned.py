"""Dropping the pairs whose sides do not translate each other, at a threshold that the corpus itself gives.

Some pairs of a sample swap their targets for the time being. These decoys show how a misaligned pair scores in this
corpus, and so how many of the real pairs are misaligned and where they lie.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt.corpus.alignment.parallelism import Scorer, Scores
from mt.corpus.alignment.stems import Stems
from mt.corpus.cleaned import read_cells
from mt.corpus.filters import REASONS, Features, pair_hashes
from mt.devices.cpu import map_ahead

Rows = NDArray[np.intp]

# The sample is as large as can be learned from in a few seconds.
_MOST_SAMPLE_PAIRS = 60_000
_MOST_SAMPLE_CELLS = 20e6  # source stems times target stems, over all of its pairs
# A large corpus is read in full only if a smaller sample has misaligned pairs. That shows from about one in 300.
_GLANCE_PAIRS, _FEWEST_FOR_A_GLANCE = 10_000, 50_000
_DECOY_FRACTION = 0.1  # of the sample. More would blur what is learned from the rest.
_MOST_DECOYS = 2000  # which leaves twenty above their 99th percentile
_FEWEST_DECOYS = 80  # with a score. Fewer give no threshold, so a corpus of under 800 pairs is left as it is.
_LEAST_CLEAR_FRACTION = 0.25  # of the real pairs must score above nearly all decoys, or the scores mean little
_BLOCK = 20_000  # pairs whose text is in memory at a time
_MOST_FOR_ONE_THREAD = 1_000_000  # pairs. With fewer, more threads save only seconds, and take memory.


def drop_misaligned(folder: Path, features: Features, rows: Rows, threads: int) -> bool:
    """Judge these rows, which are of one direction. Gives False if they hardly look like translations at all."""
    # Equal pairs would vouch for each other. The order of the hashes is as good as a random one.
    _, firsts, copies = np.unique(pair_hashes(features, rows), return_index=True, return_inverse=True)
    distinct = rows[firsts]
    if len(distinct) > _FEWEST_FOR_A_GLANCE:
        glance = _trial(folder, features, distinct[:_GLANCE_PAIRS])
        if glance and glance.is_clear and glance.threshold == -np.inf:
            return True
    trial = _trial(folder, features, distinct[:_MOST_SAMPLE_PAIRS])
    if trial is None:
        return True
    if not trial.is_clear:
        return False

    scorer, decoy_count, size = trial.scorer, trial.decoy_count, len(trial.scorer.sample)
    features["score"][distinct[decoy_count:size]] = scorer.sample[decoy_count:]
    others = np.sort(np.concatenate([distinct[:decoy_count], distinct[size:]]))
    features["score"][others] = np.concatenate(list(_scores(scorer, folder, others, threads)))
    features["score"][rows] = features["score"][distinct][copies]
    features["reason"][rows[features["score"][rows] <= trial.threshold]] = REASONS.index("misaligned")
    return True


class _Trial(NamedTuple):
    scorer: Scorer
    decoy_count: int  # the first pairs of its sample
    is_clear: bool  # enough real pairs score above the decoys
    threshold: float


def _trial(folder: Path, features: Features, rows: Rows) -> _Trial | None:
    """Score a sample from the first of these rows, with decoys among them. None if it is too small to tell."""
    sources, targets = _sample(folder, rows)
    size = len(sources.lengths)
    decoy_count = min(_MOST_DECOYS, int(_DECOY_FRACTION * size)) // 2 * 2
    if decoy_count < _FEWEST_DECOYS:
        return None
    donors = np.arange(size)
    donors[:decoy_count] = _neighbours_in_length(features["target_length"][rows[:decoy_count]])
    scorer = Scorer(sources, targets.take(donors))
    decoys, real = (scores[~np.isnan(scores)] for scores in np.split(scorer.sample, [decoy_count]))
    if min(len(decoys), len(real)) < _FEWEST_DECOYS:
        return None
    is_clear = (real > np.quantile(decoys, 0.99, method="lower")).mean() >= _LEAST_CLEAR_FRACTION
    return _Trial(scorer, decoy_count, bool(is_clear), _threshold(real, decoys))


def _sample(folder: Path, rows: Rows) -> tuple[Stems, Stems]:
    """The sources and targets of the first rows, as many as can be learned from quickly."""
    texts = list(read_cells(folder, np.sort(rows)))
    sources, targets = stems_of(texts)
    order = np.argsort(np.argsort(rows))
    order = order[: (sources.lengths * targets.lengths)[order].cumsum().searchsorted(_MOST_SAMPLE_CELLS)]
    return sources.take(order), targets.take(order)


def stems_of(pairs: Sequence[Sequence[str]]) -> tuple[Stems, Stems]:
    return Stems.of([cells[0] for cells in pairs]), Stems.of([cells[1] for cells in pairs])


def _neighbours_in_length(lengths: NDArray[np.uint32]) -> Rows:
    """For each of an even number of texts the index of another, whose length is nearly the same."""
    order = np.argsort(lengths, kind="stable")
    neighbours = np.empty_like(order)
    neighbours[order] = order.reshape(-1, 2)[:, ::-1].ravel()
    return neighbours


def in_blocks(folder: Path, rows: Rows) -> Iterator[list[list[str]]]:
    pairs = read_cells(folder, rows)
    return iter(lambda: list(islice(pairs, _BLOCK)), [])


def _scores(scorer: Scorer, folder: Path, rows: Rows, threads: int) -> Iterator[Scores]:
    def score(block: list[list[str]]) -> Scores:
        return scorer.score(*stems_of(block))

    blocks = in_blocks(folder, rows)
    is_parallel = len(rows) > _MOST_FOR_ONE_THREAD and threads > 2  # `map_ahead` adds two threads to this one
    return map_ahead(score, blocks) if is_parallel else map(score, blocks)


def _threshold(real: Scores, decoys: Scores) -> float:
    """The score up to which the misaligned pairs most outnumber the sound ones. It is never above 0."""
    real, decoys = np.sort(real), np.sort(decoys)
    # Hardly a sound pair scores below the middle decoy, and half of the misaligned ones do.
    lowest = real.searchsorted(decoys[len(decoys) // 2], side="right")
    misaligned = 2 * (lowest - 2 * np.sqrt(lowest))  # less two standard errors, so that a few prove nothing
    candidates = real[real <= 0]
    caught = misaligned * decoys.searchsorted(candidates, side="right") / len(decoys)
    lost = real.searchsorted(candidates, side="right") - caught
    gains = caught - lost
    return float(candidates[gains.argmax()]) if (gains > 0).any() else -np.inf
