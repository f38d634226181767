"""sacreBLEU's scores and paired bootstrap test, to the digit, in memory that grows only by a few numbers a line.

Its own `PairedTest` holds every reference's n-grams, and every resample of every line, at once.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import estimate_ci

from mt.metrics import build_metric

_BLOCK_LINES = 1000

Lines = Sequence[str]


def paired_scores(
    name: str, tokenizer: str, systems: Sequence[Lines], references: Sequence[Lines], resamples: int
) -> list[dict[str, Any]]:
    """For one metric. Each system after the first is tested against the first."""
    blocks: list[list[NDArray[np.float64]]] = [[] for _ in systems]
    for start in range(0, len(references[0]), _BLOCK_LINES):
        lines = slice(start, start + _BLOCK_LINES)
        metric = build_metric(name, tokenizer, [each[lines] for each in references])
        for own, hypotheses in zip(blocks, systems, strict=True):
            own.append(np.array(metric._extract_corpus_statistics(hypotheses[lines], None), np.float64))
    statistics = [np.concatenate(own) for own in blocks]
    cells: list[dict[str, Any]] = [{"score": _score(metric, each.sum(0).tolist())} for each in statistics]

    signature = metric.get_signature()
    if resamples:
        seed = os.environ.get("SACREBLEU_SEED", "12345").lower()
        signature.update("seed", seed)
        signature.update("bs", resamples)
        resampled = _resampled_scores(metric, statistics, resamples, None if seed == "none" else int(seed))
        for number, (cell, scores) in enumerate(zip(cells, resampled, strict=True)):
            cell["mean"], cell["ci"] = map(float, estimate_ci(scores))
            if number:
                differences = np.abs(scores - resampled[0])
                as_large = differences - differences.mean() > abs(cell["score"] - cells[0]["score"])
                cell["p_value"] = (int(as_large.sum()) + 1) / (resamples + 1)
    return [cell | {"signature": str(signature)} for cell in cells]


def _resampled_scores(
    metric: Metric, statistics: Sequence[NDArray[np.float64]], resamples: int, seed: int | None
) -> list[NDArray[Any]]:
    """In single precision, as sacreBLEU sums them."""
    random, single = np.random.default_rng(seed), [each.astype(np.float32) for each in statistics]
    scores: list[list[float]] = [[] for _ in single]
    for _ in range(resamples):
        lines = random.choice(len(single[0]), len(single[0]))
        for own, each in zip(scores, single, strict=True):
            own.append(_score(metric, each.take(lines, axis=0).sum(0)))
    return [np.array(own) for own in scores]


def _score(metric: Metric, totals: Any) -> float:
    score: float = metric._compute_score_from_stats(totals).score
    return score
