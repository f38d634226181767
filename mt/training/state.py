"""Where a run stands. Only the loop changes it."""

from dataclasses import dataclass, field, replace
from typing import Any

from mt.config.sections import TrainingConfig


@dataclass
class State:
    """All that a checkpoint holds besides tensors. Randomness derives from the seed and `update`."""

    update: int = 0  # those done
    epoch: int = 0
    position: int = 0  # updates done in this epoch
    epochs: float = 0.0  # the same two, as one number
    tokens: int = 0
    seconds: float = 0.0  # of all starts together
    first_update_at: float = 0.0
    progress: float = 0.0  # the fraction of the budget that is spent
    warm_from: int = 0  # the update at which the budget last grew
    budget: list[float | None] = field(default_factory=list)  # time, steps and epochs
    best: float | None = None  # the best model's score by `training.metric`, such that higher is better
    best_update: int | None = 0  # None for a model that outlived its checkpoint
    best_scores: dict[str, Any] | None = None
    stale_validations: int = 0
    finished: bool = False
    metrics_size: int = 0  # the bytes of metrics.jsonl that belong to these updates

    def under_budget(self, config: TrainingConfig) -> "State":
        """The state to go on from. A larger budget reopens a run, with a new warm-up and a new decay."""
        budget = list(config.budget.values())
        spent = self.seconds, self.update, self.epochs
        grew = any(old and (new is None or new > old) for old, new in zip(self.budget, budget, strict=False))
        is_left = all(limit is None or limit > used for limit, used in zip(budget, spent, strict=True))
        if grew and is_left:
            return replace(
                self, budget=budget, warm_from=self.update, progress=0.0, stale_validations=0, finished=False
            )
        return self if self.finished else replace(self, budget=budget)
