"""Which versions trained a run, and under which budgets. An extended run differs from one that had it all at once."""

from collections.abc import Sequence
from importlib.metadata import distributions
from typing import Any

import torch

from mt.config.sections import Config

Stage = dict[str, Any]


def installed_version() -> str | None:
    """None in a checkout that is not installed."""
    return next((each.version for each in distributions(name="mt-trainer")), None)


def continued(history: Sequence[Stage], config: Config, update: int) -> list[Stage]:
    """With one more stage, if this start differs from the last in its versions or its budget."""
    versions = {"mt_version": installed_version(), "torch_version": str(torch.__version__)}
    stage = versions | {"budget": config.training.budget}
    if history and all(history[-1].get(key) == value for key, value in stage.items()):
        return list(history)
    return [*history, {"from_update": update, **stage}]
