"""Scores with their intervals and p-values, and counts of the faults that scores hide."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mt.checks.codes import loses_codes
from mt.checks.names import NAME, shared_names
from mt.checks.numbers import missing_numbers
from mt.checks.repetition import loops, stutters
from mt.evaluation.bootstrap import paired_scores
from mt.evaluation.inputs import Inputs
from mt.languages import UNKNOWN
from mt.text.normalization import tidy

METRIC_NAMES = {"bleu": "BLEU", "chrf": "chrF", "chrf++": "chrF++", "ter": "TER"}


def score_systems(inputs: Inputs) -> list[dict[str, Any]]:
    outputs, references = [each.lines for each in inputs.systems], [each.lines for each in inputs.references]
    systems: list[dict[str, Any]] = [{"name": name} for name, _ in inputs.systems]
    for name in (each for each in METRIC_NAMES if each in ("bleu", "chrf", *inputs.config.metrics)):
        results = paired_scores(name, inputs.tokenizer, outputs, references, inputs.config.resamples)
        for system, result in zip(systems, results, strict=True):
            system[name] = result
    for system, lines in zip(systems, outputs, strict=True):
        system["faults"] = count_faults(lines, references[0], inputs.sources, inputs.target_lang)
    return systems


def count_faults(
    hypotheses: Sequence[str], references: Sequence[str], sources: Sequence[str] | None, target_lang: str
) -> dict[str, int]:
    """Lines with each fault. Without sources, the reference shows which spans and numbers belong."""
    rows = list(zip(sources or references, hypotheses, references, strict=True))
    counts = {"empty": sum(bool(source.strip()) and not hypothesis.strip() for source, hypothesis, _ in rows)}
    if sources:
        counts["copies"] = sum(
            tidy(source) == tidy(hypothesis) != tidy(reference) for source, hypothesis, reference in rows
        )
        counts["lost_names"] = sum(
            bool(shared_names(source, reference) - set(NAME.findall(hypothesis)))
            for source, hypothesis, reference in rows
        )
    counts["stutter"] = sum(stutters(reference, hypothesis) for _, hypothesis, reference in rows)
    for name, check in (("loops", loops), ("lost_placeholders", loses_codes)):
        counts[name] = sum(check(source, hypothesis) for source, hypothesis, _ in rows)
    counts["changed_numbers"] = sum(
        changes_numbers(source, reference, hypothesis, target_lang) for source, hypothesis, reference in rows
    )
    return counts


def changes_numbers(source: str, reference: str, translation: str, target_lang: str) -> bool:
    """Whether it lacks a number of the source that the reference has. Separators and scripts do not count."""
    # "Fehler 7 in einer Datei" has a word for 1, but not in place of the 1 of "Error 1 in a file".
    has_a_new_number = missing_numbers(translation, UNKNOWN, f"{source}; {reference}", UNKNOWN)
    lost = Counter(missing_numbers(source, UNKNOWN, translation, UNKNOWN if has_a_new_number else target_lang))
    return bool(lost and lost - Counter(missing_numbers(source, UNKNOWN, reference, target_lang)))
