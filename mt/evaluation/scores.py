"""Scores with their intervals and p-values, and counts of the faults that scores hide."""

import logging
from collections.abc import Sequence
from typing import Any

from sacrebleu.significance import PairedTest

from mt.evaluation.inputs import Inputs
from mt.metrics import build_metric
from mt.text import faults
from mt.text.normalization import tidy

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++", "ter": "TER"}
# sacreBLEU holds every resample of every line in memory, so a very long test set gets fewer.
_MOST_RESAMPLED_LINES = 20_000_000
_FEWEST_RESAMPLES = 50


def score_systems(inputs: Inputs) -> list[dict[str, Any]]:
    """Each system after the first is tested against the first, by paired bootstrap resampling."""
    logging.getLogger("sacrebleu").setLevel(logging.ERROR)
    config = inputs.config
    resamples = min(config.resamples, max(_FEWEST_RESAMPLES, _MOST_RESAMPLED_LINES // len(inputs.references[0])))
    systems: list[dict[str, Any]] = [{"name": name} for name, _ in inputs.systems]
    for name in (each for each in METRIC_NAMES if each in ("bleu", "chrf", *config.metrics)):
        metric = build_metric(name, inputs.tokenizer, inputs.references)
        if resamples:
            signatures, table = PairedTest(list(inputs.systems), {name: metric}, None, "bs", resamples)()
            ((column, signature),) = signatures.items()
            cells = [_cell(result) for result in table[column]]
        else:
            cells = [{"score": metric.corpus_score(lines, None).score} for _, lines in inputs.systems]
            signature = metric.get_signature()
        for system, cell in zip(systems, cells, strict=True):
            system[name] = {**cell, "signature": str(signature)}
    for system, (_, lines) in zip(systems, inputs.systems, strict=True):
        system["faults"] = count_faults(lines, inputs.references[0], inputs.sources)
    return systems


def _cell(result: Any) -> dict[str, float]:
    values = {"score": result.score, "mean": result.mean, "ci": result.ci, "p_value": result.p_value}
    return {key: float(value) for key, value in values.items() if value is not None}


def count_faults(hypotheses: Sequence[str], references: Sequence[str], sources: Sequence[str] | None) -> dict[str, int]:
    """Lines with each fault. Without sources, the reference shows which spans and numbers belong."""
    rows = list(zip(sources or references, hypotheses, references, strict=True))
    counts = {"empty": sum(bool(source.strip()) and not hypothesis.strip() for source, hypothesis, _ in rows)}
    if sources:
        counts["copies"] = sum(
            tidy(source) == tidy(hypothesis) != tidy(reference) for source, hypothesis, reference in rows
        )
    checks = {"loops": faults.loops, "lost_placeholders": faults.loses_codes, "changed_numbers": faults.changes_numbers}
    return counts | {
        name: sum(check(source, hypothesis) for source, hypothesis, _ in rows) for name, check in checks.items()
    }


def looks_tokenised(hypotheses: Sequence[str], references: Sequence[str]) -> bool:
    """A space before the full stop, or subword marks, much more often than in the reference."""

    def fraction(lines: Sequence[str]) -> float:
        return sum(line.rstrip().endswith(" .") or "▁" in line or "@@ " in line for line in lines) / len(lines)

    return fraction(hypotheses) > fraction(references) + 0.2
