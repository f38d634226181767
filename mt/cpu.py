"""Settings of the process that matter for speed, and need no torch."""

import ctypes
import os
import platform
from functools import cache
from pathlib import Path

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    """Once, after preparing data: other threads could not use what that left free."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
