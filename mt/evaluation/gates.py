"""Conditions on scores, for a CI job to fail on."""

from collections.abc import Iterator, Sequence
from typing import Any

from mt.config.sections import EvaluationConfig
from mt.evaluation.scores import METRIC_NAMES


def judge(systems: Sequence[dict[str, Any]], has_baseline: bool, config: EvaluationConfig) -> Iterator[dict[str, Any]]:
    """One verdict for each gate, system and metric. The baseline, which comes first, is not judged itself."""
    for system in systems[has_baseline:]:
        for metric, least in (("bleu", config.min_bleu), ("chrf", config.min_chrf)):
            score, subject = system[metric]["score"], {"system": system["name"], "metric": metric}
            start = f"{system['name']}: {METRIC_NAMES[metric]} {score:.2f} is"
            if least is not None:
                margin = score - least
                message = f"{start} {_gap(margin)} --min-{metric} {least:g}"
                yield {"gate": f"min_{metric}", **subject, "margin": margin, "passed": margin >= 0, "message": message}
            if has_baseline:
                margin, p_value = score - systems[0][metric]["score"], system[metric]["p_value"]
                message = f"{start} {_gap(margin)} the baseline {systems[0]['name']}"
                if margin:
                    message += f" (p = {p_value:.3f})"
                passed = margin >= 0 or p_value >= config.significance
                yield {"gate": "not_worse_than", **subject, "margin": margin, "passed": passed, "message": message}


def _gap(margin: float) -> str:
    size = f"{abs(margin):.2f}" if abs(margin) >= 0.005 else f"{abs(margin):.1g}"  # never "0.00 below"
    return "equal to" if margin == 0 else f"{size} {'above' if margin > 0 else 'below'}"
