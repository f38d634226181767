"""The output layer and label-smoothed cross-entropy, which together cost a small model the most."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Logits held at a time: on a CPU about what its cache takes.
_CHUNK_LOGITS = {"cpu": 1 << 19}
_CHUNK_LOGITS_ON_A_GPU = 1 << 28
# In half precision a CPU compiles a kernel for each new size of a product, so sizes are rounded up to multiples.
SIZE_STEP = 64


class Shortlist(NamedTuple):
    """The pieces that one update scores. Each stands for `weights` pieces of the vocabulary."""

    pieces: NDArray[np.int64]  # ascending
    weights: NDArray[np.float32]


class PieceSampler:
    """Sampled softmax: an update's own targets, and a draw from the rest that is weighted to be unbiased."""

    def __init__(self, counts: NDArray[np.integer], draws: int) -> None:
        popularity = (counts + 1.0) ** 0.25
        self._chances = np.minimum(1, draws * popularity / popularity.sum())

    def draw(self, targets: NDArray[np.integer], random: np.random.Generator) -> Shortlist:
        chances = self._chances.copy()
        chances[targets] = 1
        pieces = np.flatnonzero(random.random(len(chances)) < chances)
        filler = 0, -len(pieces) % SIZE_STEP
        return Shortlist(np.pad(pieces, filler, "edge"), np.pad(1 / chances[pieces], filler).astype(np.float32))


def output_loss(
    hidden: Tensor, table: Tensor, bias: Tensor, labels: Tensor, smoothing: float, weights: Tensor | None = None
) -> Tensor:
    """The summed cross-entropy of softmax(hidden·tableᵀ + bias). hidden: (tokens, width), labels: (tokens,)

    With `weights`, each row of the table counts that many times. Rows of `hidden` past the labels are filler.
    """
    weights = torch.ones_like(bias) if weights is None else weights
    kind = hidden.device.type
    dtype = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else table.dtype
    with torch.autocast(kind, enabled=False):
        loss: Tensor = _OutputLoss.apply(hidden, table, bias, labels, smoothing, weights, dtype)
    return loss


class _OutputLoss(torch.autograd.Function):
    """Computes the gradients along with the loss, chunk by chunk, so that the logits are never all stored."""

    @staticmethod
    def forward(
        ctx: Any,
        hidden: Tensor,
        table: Tensor,
        bias: Tensor,
        labels: Tensor,
        smoothing: float,
        weights: Tensor,
        dtype: torch.dtype,
    ) -> Tensor:
        # The gradient of the logits is: probabilities - (1 - smoothing) one-hot - spread.
        # The last term is the same for every token, so it is applied once, outside the loop.
        spread = weights * (smoothing / weights.sum())
        spread_row, hidden_sum = spread @ table, hidden[: len(labels)].sum(dim=0, dtype=table.dtype)
        hidden_gradient = torch.empty_like(hidden)
        table_gradient, bias_gradient = torch.outer(-spread, hidden_sum), -len(labels) * spread
        loss = -(hidden_sum @ spread_row) - len(labels) * (spread @ bias)

        low_table, low_bias = table.to(dtype), (bias + weights.log()).to(dtype)
        rows = _CHUNK_LOGITS.get(hidden.device.type, _CHUNK_LOGITS_ON_A_GPU) // len(table)
        rows = max(128, 1 << rows.bit_length() - 1)
        for start in range(0, len(hidden), rows):
            chunk, label = hidden[start : start + rows].to(dtype), labels[start : start + rows, None]
            logits = torch.addmm(low_bias, chunk, low_table.T)
            probabilities = logits.softmax(dim=1)
            right = probabilities.gather(1, label)
            loss += (
                smoothing * logits.gather(1, label).to(loss.dtype) - right.to(loss.dtype).clamp_min(1e-30).log()
            ).sum()
            errors = probabilities.scatter_(1, label, right - (1 - smoothing))
            errors[len(label) :].zero_()
            torch.sub(errors @ low_table, spread_row, out=hidden_gradient[start : start + rows])
            table_gradient += errors.T @ chunk
            bias_gradient += errors.sum(dim=0)
        hidden_gradient[len(labels) :].zero_()
        ctx.gradients = hidden_gradient, table_gradient, bias_gradient
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient.mul_(scale) for gradient in ctx.gradients), None, None, None, None
