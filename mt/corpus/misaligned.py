"""Dropping the pairs whose sides do not translate each other, at a threshold that the corpus itself gives.

Some pairs of a sample swap their targets for the time being. These decoys show how a misaligned pair scores in this
corpus, and so how many of the real pairs are misaligned and where they lie.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mt.alignment.parallelism import Scorer, Scores
from mt.alignment.stems import Stems
from mt.corpus.cleaned import read_cells
from mt.corpus.cleaning import REASONS, Facts

Rows = NDArray[np.intp]

_MOST_SAMPLE_PAIRS = 60_000
_MOST_SAMPLE_AREA = 600e6  # source characters times target characters, over all of its pairs
_DECOY_FRACTION = 0.1
_MOST_DECOYS = 2000
_FEWEST_DECOYS = 80  # with a score. Fewer give no threshold, so a corpus of under 800 pairs is left as it is.
_LEAST_CLEAR_FRACTION = 0.25  # of the real pairs must score above nearly all decoys, or the scores mean little
_BLOCK = 20_000


def drop_misaligned(folder: Path, facts: Facts, rows: Rows) -> bool:
    """Judge these rows, which are of one direction. Gives False if they hardly look like translations at all."""
    sample = _sample(facts, rows)
    decoy_count = min(_MOST_DECOYS, int(_DECOY_FRACTION * len(sample))) // 2 * 2
    if decoy_count < _FEWEST_DECOYS:
        return True
    text_of = dict(zip(np.sort(sample).tolist(), read_cells(folder, np.sort(sample)), strict=True))
    donors = sample.copy()
    donors[:decoy_count] = _neighbours_in_length(sample[:decoy_count], facts["target_length"])
    scorer = Scorer(
        Stems.of([text_of[row][0] for row in sample.tolist()]), Stems.of([text_of[row][1] for row in donors.tolist()])
    )
    decoys, real = (scores[~np.isnan(scores)] for scores in np.split(scorer.sample, [decoy_count]))
    if min(len(decoys), len(real)) < _FEWEST_DECOYS:
        return True
    if (real > np.quantile(decoys, 0.99, method="lower")).mean() < _LEAST_CLEAR_FRACTION:
        return False

    facts["score"][sample[decoy_count:]] = scorer.sample[decoy_count:]
    others = np.setdiff1d(rows, sample[decoy_count:], assume_unique=True)
    facts["score"][others] = np.concatenate(list(_scores(scorer, read_cells(folder, others))))
    facts["reason"][rows[facts["score"][rows] <= _threshold(real, decoys)]] = REASONS.index("misaligned")
    return True


def _sample(facts: Facts, rows: Rows) -> Rows:
    """In the order of the pairs' hashes, which is as good as a random one."""
    hashes = facts["source_hash"][rows] ^ (facts["target_hash"][rows] >> np.uint64(1))
    sample = rows[np.argsort(hashes, kind="stable")[:_MOST_SAMPLE_PAIRS]]
    areas = facts["source_length"][sample].astype(np.int64) * facts["target_length"][sample]
    return sample[: areas.cumsum().searchsorted(_MOST_SAMPLE_AREA)]


def _neighbours_in_length(rows: Rows, lengths: NDArray[np.uint32]) -> Rows:
    """For each of an even number of rows another one, whose length is nearly the same."""
    order = np.argsort(lengths[rows], kind="stable")
    neighbours = np.empty_like(rows)
    neighbours[order] = rows[order.reshape(-1, 2)[:, ::-1].ravel()]
    return neighbours


def _scores(scorer: Scorer, pairs: Iterator[Sequence[str]]) -> Iterator[Scores]:
    while block := list(islice(pairs, _BLOCK)):
        yield scorer.score(Stems.of([cells[0] for cells in block]), Stems.of([cells[1] for cells in block]))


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
