"""Turning Ctrl-C and SIGTERM into a request that the loop honours between two updates."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class StopRequest:
    signal: int = 0


@contextmanager
def deferred_signals() -> Iterator[StopRequest]:
    request = StopRequest()
    if threading.current_thread() is not threading.main_thread():  # only that one may handle signals
        yield request
        return

    def note(number: int, _: object) -> None:
        request.signal = request.signal or number

    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    ignored_by_nohup = [each for each in numbers[2:] if signal.getsignal(each) == signal.SIG_IGN]
    before = {number: signal.signal(number, note) for number in numbers if number not in ignored_by_nohup}
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
