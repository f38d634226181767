"""Dropout that is cheap on a CPU, where drawing a mask costs more than the layer that it follows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

POOL_SIZE = 1 << 21

_cpu_generator: ContextVar[torch.Generator | None] = ContextVar("cpu_generator", default=None)


@contextmanager
def seeded_dropout(seed: int, device: torch.device) -> Iterator[None]:
    """Masks follow from `seed`. On a CPU that holds for this thread, whatever others draw meanwhile."""
    if device.type != "cpu":
        torch.manual_seed(seed)
    before = _cpu_generator.set(torch.Generator().manual_seed(seed) if device.type == "cpu" else None)
    try:
        yield
    finally:
        _cpu_generator.reset(before)


@cache
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(POOL_SIZE, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def dropout(x: Tensor, rate: float) -> Tensor:
    """Zero a share `rate` of x and scale up the rest. On a CPU the mask is a random slice of a fixed pool."""
    if rate == 0:
        return x
    if not x.is_cpu:
        return F.dropout(x, rate)
    if x.numel() > POOL_SIZE // 2:
        return torch.cat([dropout(part, rate) for part in x.flatten().split(POOL_SIZE // 2)]).view(x.shape)
    start = int(torch.randint(POOL_SIZE - x.numel(), (), generator=_cpu_generator.get()))
    return x * _pool(rate, x.dtype)[start : start + x.numel()].view(x.shape)


def word_dropout(x: Tensor, rate: float) -> Tensor:
    """Blank a share `rate` of the tokens. x: (tokens, width)"""
    return x * (torch.rand(len(x), 1, device=x.device, generator=_cpu_generator.get()) >= rate) if rate else x
