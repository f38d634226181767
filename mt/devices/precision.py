"""Mixed precision: the products run in half precision, while the weights and the optimiser stay in fp32."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor

from mt.config.fields import Precision
from mt.devices.hardware import DTYPES

_LARGEST_LOSS_SCALE = 2.0**16  # where torch's own GradScaler starts
_GROWTH = 2**0.001  # a thousand sound updates double the scale


def autocast(device: torch.device, precision: Precision) -> AbstractContextManager[object]:
    if precision == "fp32":
        return nullcontext()
    return torch.autocast(device.type, DTYPES[precision], cache_enabled=False)  # no weight is cast twice in a pass


@contextmanager
def tensor_float_32() -> Iterator[None]:
    """Let CUDA round fp32 products, which training bears and a comparison of translations does not.

    torch has two settings for this, and its compiler raises if they disagree. `allow_tf32` sets both, for CUDA alone.
    """
    matmul = torch.backends.cuda.matmul
    before = matmul.fp32_precision
    if before == "tf32":  # the program that calls us has chosen that
        yield
        return
    matmul.allow_tf32 = True
    try:
        yield
    finally:
        matmul.allow_tf32 = False
        matmul.fp32_precision = before


class LossScale:
    """In fp16 small gradients would round to zero, so the loss is multiplied by as much as does not overflow."""

    def __init__(self, precision: Precision, device: torch.device) -> None:
        self._largest = _LARGEST_LOSS_SCALE if precision == "fp16" else 1.0
        # Kept as a fraction of the largest, so that a checkpoint's value is right for any precision.
        self.fraction = torch.ones((), device=device)

    def value(self) -> Tensor:
        return self.fraction * self._largest

    def adapt(self, gradient_was_finite: Tensor) -> None:
        self.fraction.mul_(torch.where(gradient_was_finite, _GROWTH, 0.5)).clamp_(1 / self._largest, 1)
