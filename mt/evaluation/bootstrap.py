"""sacreBLEU's scores and its paired bootstrap test.

Its own `PairedTest` holds every resample of every line at once, which is 130 kB a line for chrF. The same figures are
made here from the two methods that `PairedTest` calls, in memory that grows by a few numbers a line.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import estimate_ci

from mt.metrics import build_metric, pick_tokenizer

_BLOCK_LINES = 1000  # whose references' n-grams are held at once

Lines = Sequence[str]


def paired_scores(
    name: str, tokenizer: str, systems: Sequence[Lines], references: Sequence[Lines], resamples: int
) -> list[dict[str, Any]]:
    """For one metric. Each system after the first is tested against the first."""
    if name == "ter":  # it has no tokenizers to choose from, so the one that is asked for does not apply
        tokenizer = pick_tokenizer(references[0])
    by_character = name == "ter" and tokenizer == "char"
    if by_character:
        systems, references = ([[" ".join(line) for line in lines] for lines in each] for each in (systems, references))

    blocks = []
    for start in range(0, len(references[0]), _BLOCK_LINES):
        block = slice(start, start + _BLOCK_LINES)
        metric = build_metric(name, tokenizer, [lines[block] for lines in references])
        blocks.append(np.array([metric._extract_corpus_statistics(lines[block], None) for lines in systems]))
    counts = np.concatenate(blocks, axis=1)  # (systems, lines, counts)
    results = [{"score": metric._compute_score_from_stats(totals).score} for totals in counts.sum(axis=1).tolist()]

    signature = metric.get_signature()
    if resamples:
        seed = os.environ.get("SACREBLEU_SEED", "12345").lower()
        signature.update("seed", seed)
        signature.update("bs", resamples)
        resampled = _resampled_scores(metric, counts, resamples, None if seed == "none" else int(seed))
        for result, scores in zip(results, resampled, strict=True):
            result["mean"], result["ci"] = map(float, estimate_ci(scores))
        for result, differences in zip(results[1:], np.abs(resampled[1:] - resampled[0]), strict=True):
            as_large = differences - differences.mean() > abs(result["score"] - results[0]["score"])
            result["p_value"] = (int(as_large.sum()) + 1) / (resamples + 1)
    if by_character:
        signature.update("unit", "char")
    return [result | {"signature": str(signature)} for result in results]


def _resampled_scores(metric: Metric, counts: NDArray[Any], resamples: int, seed: int | None) -> NDArray[Any]:
    """(systems, resamples)"""
    random, lines, counts = np.random.default_rng(seed), counts.shape[1], counts.astype(float)
    scores = []
    for _ in range(resamples):
        times_drawn = np.bincount(random.choice(lines, lines), minlength=lines)
        totals = (times_drawn @ counts).astype(np.float32)  # as in sacreBLEU, so that the last digits agree
        scores.append([metric._compute_score_from_stats(each).score for each in totals])
    return np.array(scores).T
