"""Cores, threads and the allocator, without torch."""

import ctypes
import os
import platform
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, but two threads work on the next items, while this one makes them and takes the results."""
    with ThreadPoolExecutor(2) as pool:
        under_way: deque[Future[R]] = deque()
        for item in items:
            under_way.append(pool.submit(function, item))
            if len(under_way) > 2:
                yield under_way.popleft().result()
        yield from (each.result() for each in under_way)


def overflows_in_int8() -> bool:
    """Without VNNI, an x86 CPU adds int8 products in 16 bits, and large ones are cut off. Only Linux is asked."""
    features = Path("/proc/cpuinfo")
    return platform.machine() == "x86_64" and features.is_file() and b"_vnni" not in features.read_bytes()


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the system, since each update would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # its upper limit
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        libc.mallopt(_M_TOP_PAD, 64 << 20)  # or other threads' heaps, which have that size, go back when empty


def return_freed_memory() -> None:
    """Before other threads allocate much, since they could not use what this one has left free."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
