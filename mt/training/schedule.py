"""The order of the updates, their learning rate, and the clock that says when to validate, save and stop."""

import itertools
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mt.config.sections import TrainingConfig
from mt.dataset.build import Dataset
from mt.dataset.plan import Rows, plan_epoch
from mt.devices.distributed import Processes
from mt.training.state import State

_DECAY_FRACTION = 0.7  # the last part of the budget, over which the rate falls to zero
_HEALTH_CHECK_EVERY = 25  # updates
_QUALITY_SHARE, _QUALITY_TOKENS = 0.03, 100_000  # fitting the estimate of quality costs about the less of these
_CLOSING_SECONDS = 0.5  # to write the last files


class Update(NamedTuple):
    rows: Rows  # its pairs in the store
    epoch: int
    position: int  # its place in the epoch, from 1
    epoch_length: int  # in updates


def updates(dataset: Dataset, config: TrainingConfig, first_epoch: int, done_in_it: int) -> Iterator[Update]:
    """An endless series of updates. It begins in `first_epoch`, after the updates that are `done_in_it`."""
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


class Tick(NamedTuple):
    """Where the run stands after an update, and what is due now."""

    seconds: float
    progress: float  # the fraction of the budget that is spent
    signal: int  # the signal that asks the run to stop, or 0
    validates: bool
    saves: bool
    checks_health: bool


class Clock:
    """The run's time over all its starts, and how much of its budget is spent."""

    def __init__(
        self, config: TrainingConfig, state: State, started: float, closing_tokens: float, processes: Processes
    ) -> None:
        """`started` is the monotonic time at which the command began.

        The last validation and the test are expected to take as long as training on `closing_tokens`.
        """
        self._config, self._closing_tokens, self._processes = config, closing_tokens, processes
        self._origin = started - state.seconds
        self._resumed_at, self._resumed_tokens = time.monotonic(), state.tokens
        self._saved_at = self._resumed_at - self._origin
        self._validation_seconds = 0.0  # what the latest validation took

    def seconds(self) -> float:
        return time.monotonic() - self._origin

    def tick(self, state: State, own_signal: int) -> Tick:
        """Call this after each update. Clocks and signals differ between processes, so all act on the largest value."""
        config = self._config
        seconds, progress, signal = self._processes.largest(self.seconds(), self._progress(state), own_signal)
        validates = progress >= 1 or state.update % config.validate_every == 0
        save_is_due = state.update % config.save_every == 0 or seconds - self._saved_at >= config.save_interval
        saves = validates or save_is_due or bool(signal)
        if saves:
            self._saved_at = seconds
        checks_health = saves or state.update % _HEALTH_CHECK_EVERY == 0
        return Tick(seconds, progress, int(signal), validates, saves, checks_health)

    @contextmanager
    def timing_validation(self) -> Iterator[None]:
        """A time budget keeps this long back for the last validation. It does not count towards the next save."""
        start = time.monotonic()
        yield
        self._validation_seconds = time.monotonic() - start
        self._saved_at += self._validation_seconds

    def _progress(self, state: State) -> float:
        """The fraction of the budget that is spent, by whichever limit is nearest. It never falls."""
        of_steps = state.update / (self._config.steps or math.inf)
        of_epochs = state.epochs / (self._config.epochs or math.inf)
        of_time = self._fraction_of_time(self._config.time, state) if self._config.time else 0
        return min(1.0, max(state.progress, of_steps, of_epochs, of_time))

    def _fraction_of_time(self, limit: float, state: State) -> float:
        """Time before the first update does not count, and time is kept back for the last validation and the test."""
        available = limit - state.first_update_at
        if available <= 0:
            return 1
        seconds_per_token = (time.monotonic() - self._resumed_at) / max(1, state.tokens - self._resumed_tokens)
        closing = _CLOSING_SECONDS + max(self._validation_seconds, seconds_per_token * self._closing_tokens)
        closing += min(_QUALITY_SHARE * available, seconds_per_token * _QUALITY_TOKENS)
        for_updates = available - min(closing, available / 2)
        return (self.seconds() - state.first_update_at) / for_updates
