"""Dividing an update, or the batches of a translation, among a CPU's cores.

torch's own threads split each operation and wait for each other at its end. A small model's operations are too short
for that, and one thread that must share its core makes all of them crawl. A lane is a thread that takes some of the
sentences through the whole model by itself.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

_MOST_LANES = 8  # they take turns at the interpreter
# Each lane needs memory of its own, so a wide model gets few. Its operations are long enough for torch's threads.
_WIDTH_OF_ALL_LANES = 1024
_WIDE = 256  # from this width on, a lane also uses several of torch's threads


@dataclass(frozen=True)
class Lanes:
    """By default there is one, which is the calling thread."""

    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """Like `map`, with the calls side by side. An error is raised only when all have ended."""
        if self.pool is None:
            return list(map(function, *arguments))
        calls = [self.pool.submit(function, *each) for each in zip(*arguments, strict=True)]
        wait(calls)
        return [call.result() for call in calls]

    def split(self, function: Callable[..., T], *vectors: Tensor) -> list[T]:
        """Each lane calls `function` with its own stretch of every vector."""
        return self.map(function, *(vector.tensor_split(self.count) for vector in vectors))


@contextmanager
def open_lanes(device: torch.device, tasks: int, width: int) -> Iterator[Lanes]:
    """At most one for each of the `tasks`. Together they use at most torch's number of threads."""
    threads = torch.get_num_threads()
    count = min(threads, tasks, _MOST_LANES, max(2, _WIDTH_OF_ALL_LANES // width))
    threads_each = threads // count if width >= _WIDE else 1
    if device.type != "cpu" or threads_each == threads:
        yield Lanes()
        return

    def limit_threads() -> None:
        torch.get_num_threads()  # a thread's first call into torch sets its number, and would undo ours
        torch.set_num_threads(threads_each)

    pool = ThreadPoolExecutor(count, initializer=limit_threads)
    try:
        yield Lanes(count, pool)
    finally:
        pool.shutdown(cancel_futures=True)  # after Ctrl-C, only the calls under way are finished
        torch.set_num_threads(threads)  # threads that start later get the last number set anywhere
