"""Where a run stands in its data and its budget, and the learning rate that follows from that."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mt.config.sections import TrainingConfig
from mt.dataset.plan import Rows, plan_epoch
from mt.dataset.store import Store

_DECAY_SHARE = 0.7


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
    progress: float = 0.0  # the share of the budget spent
    warm_from: int = 0  # the update at which the budget last grew
    budget: list[float | None] = field(default_factory=list)
    best: float | None = None
    best_update: int = 0
    stale_validations: int = 0
    finished: bool = False
    metrics_size: int = 0  # the bytes of metrics.jsonl that belong to these updates

    def adopt_budget(self, config: TrainingConfig) -> None:
        """A larger budget reopens the run, with a new warm-up and a new decay."""
        budget: list[float | None] = [config.time, config.steps, config.epochs]
        spent = self.seconds, self.update, self.epochs
        grew = any(old and (new is None or new > old) for old, new in zip(self.budget, budget, strict=False))
        if grew and all(limit is None or limit > used for limit, used in zip(budget, spent, strict=True)):
            self.warm_from, self.progress, self.stale_validations, self.finished = self.update, 0.0, 0, False
        if not self.finished:
            self.budget = budget


def updates(state: State, store: Store, weights: Sequence[float], config: TrainingConfig) -> Iterator[Rows]:
    """The pairs of each update from the state's position on, which advances as they are handed out."""
    while True:
        plan = plan_epoch(store, weights, config.batch_tokens, config.seed, state.epoch)
        for rows in plan[state.position :]:
            state.update, state.position = state.update + 1, state.position + 1
            state.epochs = state.epoch + state.position / len(plan)
            state.tokens += int(store.target.lengths[rows].sum())
            yield rows
        state.epoch, state.position = state.epoch + 1, 0


class Budget:
    def __init__(self, config: TrainingConfig, state: State, started: float, closing_tokens: float) -> None:
        """`started` is when the command began. What follows the last update costs as much as `closing_tokens`."""
        self._config, self._state, self._closing_tokens = config, state, closing_tokens
        self._origin = started - state.seconds
        self._resumed_at, self._resumed_tokens = time.monotonic(), state.tokens
        self.validation_seconds = 0.0
        state.first_update_at = state.first_update_at or self.seconds()

    def seconds(self) -> float:
        return time.monotonic() - self._origin

    def progress(self) -> float:
        """The largest share spent of any limit."""
        config, state = self._config, self._state
        shares = [
            state.progress,
            state.update / (config.steps or float("inf")),
            state.epochs / (config.epochs or float("inf")),
        ]
        if config.time:
            pace = (time.monotonic() - self._resumed_at) / max(1, state.tokens - self._resumed_tokens)
            window = config.time - state.first_update_at
            reserve = min(window / 2, 0.5 + max(self.validation_seconds, pace * self._closing_tokens))
            shares.append((self.seconds() - state.first_update_at) / (window - reserve) if window > 0 else 1)
        return min(1.0, max(shares))


def rate(state: State, config: TrainingConfig) -> float:
    """The share of the peak learning rate for the update just handed out."""
    warmth = min(1.0, (state.update - state.warm_from) / config.warmup)
    if config.schedule == "inverse_sqrt":
        return min(warmth, float((config.warmup / state.update) ** 0.5))
    return warmth * min(1.0, (1 - state.progress) / _DECAY_SHARE)
