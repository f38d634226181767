"""Sharing an update among a CPU's cores.

torch's own threads split each operation and wait for each other at its end. A small model's operations are too short
for that, and one thread that must share its core makes all of them crawl. A lane is a thread that takes a share of the
pairs through the whole model by itself.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")

# Lanes take turns at the interpreter, so each needs enough arithmetic between its turns.
_TOKENS_PER_LANE = 200
_MOST_LANES = 8
# Each lane holds gradients of its own, so a wide model gets few. Its operations are long enough for torch's threads.
_WIDTH_OF_ALL_LANES = 1024
_WIDE = 256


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
def open_lanes(batch_tokens: int, width: int) -> Iterator[Lanes]:
    """Together they use at most torch's number of threads."""
    threads = torch.get_num_threads()
    count = min(threads, _MOST_LANES, math.ceil(batch_tokens / _TOKENS_PER_LANE), max(2, _WIDTH_OF_ALL_LANES // width))
    if count == 1:
        yield Lanes()
        return

    def limit_threads() -> None:
        torch.get_num_threads()  # a thread's first call into torch sets its number, and would undo ours
        torch.set_num_threads(threads // count if width >= _WIDE else 1)

    try:
        with ThreadPoolExecutor(count, initializer=limit_threads) as pool:
            yield Lanes(count, pool)
    finally:
        torch.set_num_threads(threads)  # threads that start later get the last number set anywhere
