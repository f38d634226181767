"""Dropout that is cheap on a CPU, where drawing a mask costs more than the layer that it follows."""

from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

POOL_SIZE = 1 << 21


@cache
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(POOL_SIZE, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def dropout(x: Tensor, rate: float) -> Tensor:
    """Zero a share `rate` of x and scale up the rest. On a CPU the mask is a random slice of a fixed pool."""
    if rate == 0:
        return x
    if not x.is_cpu or x.numel() > POOL_SIZE // 2:
        return F.dropout(x, rate)
    start = int(torch.randint(POOL_SIZE - x.numel(), ()))
    return x * _pool(rate, x.dtype)[start : start + x.numel()].view(x.shape)
