"""Self-contained HTML pages for runs and for evaluations. The templates escape all that they are given."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import regex
from numpy.typing import NDArray
from sacrebleu.metrics import CHRF

from mt.errors import UserError
from mt.evaluation import tables
from mt.evaluation.evaluate import assess
from mt.evaluation.inputs import Inputs
from mt.evaluation.reading import Named
from mt.evaluation.report.drawing import line_chart
from mt.files import read_text
from mt.metrics import build_metric
from mt.storage.run_folder import RunFolder

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("mt.evaluation.report"), autoescape=True, undefined=jinja2.StrictUndefined
)
_CURVES = (
    ("Training loss", "train", "loss"),
    ("Validation loss", "valid", "loss"),
    ("Validation BLEU (greedy)", "valid", "bleu"),
    ("Validation chrF (greedy)", "valid", "chrf"),
    ("Learning rate", "train", "learning_rate"),
    ("Target tokens a second", "train", "tokens_per_second"),
)
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[^\W\p{Han}\p{Hiragana}\p{Katakana}]+|\s+|.")
_SENTENCES_SHOWN = 10


def runs_page(paths: Sequence[Path]) -> str:
    runs = [_read_run(path) for path in paths]
    charts = {}
    for title, event, key in _CURVES:
        points = {
            run["name"]: [(each["seconds"], each[key]) for each in run[event] if each[key] is not None] for run in runs
        }
        charts[title] = line_chart(title, "seconds", points)
    return _TEMPLATES.get_template("runs.html").render(runs=runs, charts=charts)


def _read_run(path: Path) -> dict[str, Any]:
    run = RunFolder(path)
    manifest = run.read_manifest() if (path / "run.json").is_file() else None
    if manifest is None or "data" not in manifest:
        raise UserError(
            f"{path} is not a run folder, or its training has not begun.", "Give the folder that training wrote."
        )
    entries, config = run.read_metrics(), path / "config.yaml"
    return {
        "name": str(path),
        "manifest": manifest,
        "config": read_text(config) if config.is_file() else "",
        "last": entries[-1] if entries else None,
        **{event: [each for each in entries if each["event"] == event] for event in ("train", "valid")},
    }


def evaluation_page(inputs: Inputs) -> str:
    result = assess(inputs)
    return _TEMPLATES.get_template("evaluation.html").render(
        rows=tables.rows(result),
        signatures=tables.signatures(result),
        warnings=result["warnings"],
        charts={f"{label} by sentence length": _by_length(inputs, label) for label in ("BLEU", "chrF")},
        first=inputs.systems[0].name,
        sections=_sections(inputs),
    )


def _by_length(inputs: Inputs, label: str) -> str:
    """Up to five groups of about equally many lines."""
    lengths = np.array([len(line) for line in inputs.references[0].lines])
    bounds = np.unique(np.quantile(lengths, [0.2, 0.4, 0.6, 0.8]))
    groups = [rows for group in range(5) if len(rows := np.flatnonzero(np.searchsorted(bounds, lengths) == group))]
    lines: dict[str, list[tuple[float, float]]] = {system.name: [] for system in inputs.systems}
    for place, rows in enumerate(groups):
        references = [[reference.lines[row] for row in rows] for reference in inputs.references]
        metric = build_metric(label.lower(), inputs.tokenizer, references)
        for system in inputs.systems:
            lines[system.name].append((place, metric.corpus_score([system.lines[row] for row in rows], None).score))
    ticks = [f"{lengths[rows].min()}–{lengths[rows].max()}" for rows in groups]
    return line_chart(f"{label} by sentence length", "characters in the reference", lines, ticks)


def _sections(inputs: Inputs) -> list[dict[str, Any]]:
    """For each system the sentences that differ most from the first system's; for one alone, its worst."""
    metric, references = CHRF(), list(zip(*(each.lines for each in inputs.references), strict=True))
    first, *others = inputs.systems

    def chrf(lines: Sequence[str]) -> NDArray[np.float64]:
        return np.array([metric.sentence_score(*row).score for row in zip(lines, references, strict=True)])

    def section(title: str, ranking: NDArray[np.float64], before: Named, after: Named, *scores: Any) -> dict[str, Any]:
        rows = [row for row in np.argsort(-ranking, kind="stable")[:_SENTENCES_SHOWN] if ranking[row] > 0]
        sentences = [
            {
                "line": row + 1,
                "note": "chrF " + " → ".join(f"{each[row]:.1f}" for each in scores),
                "source": inputs.sources[row] if inputs.sources else "",
                "reference": references[row][0] if others else "",
                "versions": _differences(before.lines[row], after.lines[row]),
            }
            for row in rows
        ]
        labels = ("first system", "this system") if others else ("reference", "output")
        return {"title": title, "labels": labels, "sentences": sentences}

    old, sections = chrf(first.lines), []
    for system in others:
        new = chrf(system.lines)
        sections.append(section(f"Most improved in {system.name}", new - old, first, system, old, new))
        sections.append(section(f"Most worsened in {system.name}", old - new, first, system, old, new))
    return sections or [section("Furthest from the reference", 100 - old, inputs.references[0], first, old)]


def _differences(before: str, after: str) -> list[list[tuple[str, bool]]]:
    """Each text in stretches, with whether the other lacks that stretch."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    steps = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [
        [("".join(old[start:end]), kind != "equal") for kind, start, end, _, _ in steps],
        [("".join(new[start:end]), kind != "equal") for kind, _, _, start, end in steps],
    ]
