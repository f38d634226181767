"""A whole evaluation, as the data that `mt evaluate --json` prints."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mt.errors import UserError
from mt.evaluation.distortions import distortions
from mt.evaluation.gates import judge
from mt.evaluation.inputs import Inputs, gather_inputs
from mt.evaluation.reading import Text
from mt.evaluation.scores import score_systems


def evaluate(
    hyp: Text | Sequence[Text] | None = None,
    ref: Text | Sequence[Text] = (),
    *,
    source: Text | None = None,
    model: str | os.PathLike[str] | None = None,
    not_worse_than: Text | None = None,
    target_lang: str | None = None,
    **evaluation: Any,
) -> dict[str, Any]:
    """Score translations, or a model, and return what `mt evaluate --json` prints.

    Each text is a path or a list of lines; several are a list of lists or of `Path`s.
    Further keywords are the keys of the `evaluation` section, such as `min_bleu=30`.
    """
    models = [Path(model)] if model else []
    settings = {"evaluation": evaluation}
    return assess(
        gather_inputs(_several(hyp), _several(ref), source, models, settings, target_lang, baseline=not_worse_than)
    )


def _several(texts: Any) -> Sequence[Text]:
    is_one = isinstance(texts, str | os.PathLike) or (texts and all(isinstance(line, str) for line in texts))
    return [texts] if is_one else texts or []


def assess(inputs: Inputs) -> dict[str, Any]:
    if inputs.has_baseline and not inputs.config.resamples:
        raise UserError(
            "a baseline needs a significance test.", "With $not_worse_than, leave $evaluation.resamples above 0."
        )
    systems = score_systems(inputs)
    gates = list(judge(systems, inputs.has_baseline, inputs.config))
    passed = all(gate["passed"] for gate in gates)
    return {"systems": systems, "gates": gates, "passed": passed, "warnings": inputs.warnings + distortions(inputs)}
