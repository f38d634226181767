"""Which versions trained a run, and under which budgets. An extended run differs from one that had it all at once."""

from collections.abc import Sequence
from importlib.metadata import distributions
from typing import Any

import torch

from mt.config.sections import Config

Stage = dict[str, Any]


def _budget(config: Config) -> dict[str, Any]:
    return config.training.model_dump(include={"time", "steps", "epochs"})


def unrecorded(stored: Config) -> list[Stage]:
    """All that is known of a run from before there was a history."""
    return [{"from_update": 0, "mt_version": None, "torch_version": None, "budget": _budget(stored)}]


def continued(history: Sequence[Stage], config: Config, update: int) -> list[Stage]:
    """With one more stage, if this start differs from the last in its versions or its budget."""
    installed = next((each.version for each in distributions(name="mt-trainer")), None)  # a bare checkout has none
    stage = {"mt_version": installed, "torch_version": str(torch.__version__), "budget": _budget(config)}
    if history and all(history[-1].get(key) == value for key, value in stage.items()):
        return list(history)
    return [*history, {"from_update": update, **stage}]
