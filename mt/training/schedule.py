"""What each update trains on, how much of the budget is spent, and the learning rate that follows from that."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import NamedTuple

from mt.config.sections import TrainingConfig
from mt.dataset.build import Dataset
from mt.dataset.plan import Rows, plan_epoch
from mt.training.state import State

_DECAY_FRACTION = 0.7  # the last part of the budget, over which the rate falls to zero


class Update(NamedTuple):
    rows: Rows  # its pairs in the store
    epoch: int
    position: int  # its place in the epoch, from 1
    epoch_length: int  # in updates


def updates(dataset: Dataset, config: TrainingConfig, first_epoch: int, done_in_it: int) -> Iterator[Update]:
    """The updates from this place on, without end."""
    for epoch in itertools.count(first_epoch):
        plan = plan_epoch(dataset.store, dataset.weights, config.batch_tokens, config.seed, epoch)
        for index in range(done_in_it if epoch == first_epoch else 0, len(plan)):
            yield Update(plan[index], epoch, index + 1, len(plan))


def rate_factor(state: State, config: TrainingConfig) -> float:
    """The learning rate of update number `state.update`, as a fraction of the peak."""
    warmup = min(1.0, (state.update - state.warm_from) / config.warmup)
    if config.schedule == "inverse_sqrt":
        return min(warmup, float((config.warmup / state.update) ** 0.5))
    decay = min(1.0, (1 - state.progress) / _DECAY_FRACTION)
    return warmup * decay


class Clock:
    """The run's time over all its starts, and how much of its budget is spent."""

    def __init__(self, config: TrainingConfig, state: State, started: float, closing_tokens: float) -> None:
        """`started` is when the command began. What follows the last update takes as long as `closing_tokens` do."""
        self._config, self._closing_tokens = config, closing_tokens
        self._origin = started - state.seconds
        self._resumed_at, self._resumed_tokens = time.monotonic(), state.tokens
        self.validation_seconds = 0.0  # what the latest validation took

    def seconds(self) -> float:
        return time.monotonic() - self._origin

    def progress(self, state: State) -> float:
        """The largest fraction spent of any limit. It never falls."""
        of_steps = state.update / (self._config.steps or math.inf)
        of_epochs = state.epochs / (self._config.epochs or math.inf)
        of_time = self._fraction_of(self._config.time, state) if self._config.time else 0
        return min(1.0, max(state.progress, of_steps, of_epochs, of_time))

    def _fraction_of(self, limit: float, state: State) -> float:
        """Time before the first update does not count, and time is kept back for the last validation and the test."""
        available = limit - state.first_update_at
        if available <= 0:
            return 1
        seconds_per_token = (time.monotonic() - self._resumed_at) / max(1, state.tokens - self._resumed_tokens)
        closing = 0.5 + max(self.validation_seconds, seconds_per_token * self._closing_tokens)
        return (self.seconds() - state.first_update_at) / (available - min(available / 2, closing))
