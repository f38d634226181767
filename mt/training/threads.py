"""Finding the number of CPU threads that trains fastest, as other programs come and go.

Threads wait for each other after every operation, so one that must share its core makes all of them crawl.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from mt.training.schedule import State

_WINDOW_SECONDS = 0.7
_LONGEST_WAIT = 48  # windows between trials
_SUDDEN_DROP = 0.6
_CLEAR_GAIN = 1.1


class ThreadTuner:
    """Now and then it tries another count for a moment, and stays with it if that is faster."""

    def __init__(self, most: int, seconds: float, tokens: int) -> None:
        self._counts = deque(most >> halvings for halvings in range(most.bit_length()))
        self._since = seconds, tokens
        self._best = self._current = most
        self._speed, self._wait, self._waited = 0.0, 2, 0

    def threads(self, seconds: float, tokens: int) -> int:
        """The number to use next, given the run's seconds and tokens so far."""
        elapsed = seconds - self._since[0]
        if elapsed >= _WINDOW_SECONDS and len(self._counts) > 1:
            speed, self._since = (tokens - self._since[1]) / elapsed, (seconds, tokens)
            if self._current == self._best:
                self._consider_a_trial(speed)
            else:
                self._judge_the_trial(speed)
        return self._current

    def _consider_a_trial(self, speed: float) -> None:
        if speed < _SUDDEN_DROP * self._speed:
            self._wait = 1
        self._speed, self._waited = speed, self._waited + 1
        while self._waited >= self._wait and self._current == self._best:
            self._counts.rotate(-1)
            self._current = self._counts[0]

    def _judge_the_trial(self, speed: float) -> None:
        if speed > _CLEAR_GAIN * self._speed:
            self._best, self._speed = self._current, speed
        self._current, self._waited, self._wait = self._best, 0, min(_LONGEST_WAIT, 2 * self._wait)


@contextmanager
def tuned_threads(state: State, wanted: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each update. Afterwards torch has its old number of threads."""
    most = torch.get_num_threads()
    tuner = ThreadTuner(most, state.seconds, state.tokens)

    def use(count: int) -> None:
        if wanted and count != torch.get_num_threads():
            torch.set_num_threads(count)

    try:
        yield lambda: use(tuner.threads(state.seconds, state.tokens))
    finally:
        use(most)
