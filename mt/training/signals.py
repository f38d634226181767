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
        if not request.signal:  # the first one decides the exit code
            request.signal = number

    numbers = [signal.SIGINT, signal.SIGTERM]
    # Windows has no SIGHUP, and under `nohup` it must stay ignored.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
