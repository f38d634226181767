"""sacreBLEU's scores and its paired bootstrap test."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest, estimate_ci

from mt.evaluation.line_counts import line_counts, score_of_counts
from mt.metrics import build_metric, pick_tokenizer

# sacreBLEU holds every reference's n-grams, and every resample of every line, at once: 130 kB a line for chrF.
_MOST_LINES_AT_ONCE = 4000
_USUAL_RESAMPLES = 1000

Lines = Sequence[str]
Cell = dict[str, Any]


def paired_scores(
    name: str, tokenizer: str, systems: Sequence[Lines], references: Sequence[Lines], resamples: int
) -> list[Cell]:
    """For one metric. Each system after the first is tested against the first."""
    if name == "ter":  # it has no tokenizers to choose from, so the one that is asked for does not apply
        tokenizer = pick_tokenizer(references[0])
    by_character = name == "ter" and tokenizer == "char"
    if by_character:
        systems, references = ([[" ".join(line) for line in lines] for lines in each] for each in (systems, references))
    fits = len(references[0]) * max(1, resamples / _USUAL_RESAMPLES) <= _MOST_LINES_AT_ONCE
    # Line by line, the metric needs references only to count them in its signature.
    metric = build_metric(name, tokenizer, [lines if fits else lines[:1] for lines in references])
    cells = _at_once(metric, systems, resamples) if fits else _line_by_line(metric, systems, references, resamples)

    signature = metric.get_signature()
    if resamples:
        signature.update("seed", _seed())
        signature.update("bs", resamples)
    if by_character:
        signature.update("unit", "char")
    return [cell | {"signature": str(signature)} for cell in cells]


def _seed() -> str:
    return os.environ.get("SACREBLEU_SEED", "12345").lower()


def _at_once(metric: Metric, systems: Sequence[Lines], resamples: int) -> list[Cell]:
    if not resamples:
        return [{"score": metric.corpus_score(lines, None).score} for lines in systems]
    _, columns = PairedTest([("", lines) for lines in systems], {"": metric}, None, "bs", resamples)()
    _, results = columns.values()  # the first has the systems' names
    return [
        {key: float(value) for key in ("score", "mean", "ci", "p_value") if (value := getattr(result, key)) is not None}
        for result in results
    ]


def _line_by_line(metric: Metric, systems: Sequence[Lines], references: Sequence[Lines], resamples: int) -> list[Cell]:
    """The same figures, in memory that grows only by a few numbers a line."""
    counts = [line_counts(metric, lines, references) for lines in systems]
    cells: list[Cell] = [{"score": score_of_counts(metric, each.sum(0))} for each in counts]
    if not resamples:
        return cells
    random = np.random.default_rng(None if _seed() == "none" else int(_seed()))
    resampled = np.empty((len(systems), resamples))
    for resample in range(resamples):
        times_drawn = np.bincount(random.choice(len(references[0]), len(references[0])), minlength=len(references[0]))
        resampled[:, resample] = [score_of_counts(metric, times_drawn @ each) for each in counts]
    for number, (cell, scores) in enumerate(zip(cells, resampled, strict=True)):
        cell["mean"], cell["ci"] = map(float, estimate_ci(scores))
        if number:
            differences = np.abs(scores - resampled[0])
            as_large = differences - differences.mean() > abs(cell["score"] - cells[0]["score"])
            cell["p_value"] = (int(as_large.sum()) + 1) / (resamples + 1)
    return cells
