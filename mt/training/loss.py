"""The output layer and label-smoothed cross-entropy, which together cost a small model the most."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from mt.dataset.batch import Batch
from mt.model.fast_paths import SIZE_STEP
from mt.model.packing import to_device
from mt.model.transformer import Transformer

# Logits held at a time: on a CPU about what its cache takes.
_CHUNK_LOGITS_ON_A_CPU = 1 << 19
_CHUNK_LOGITS_ON_A_GPU = 1 << 28
_FEWEST_CHUNK_ROWS = 128


class SampledPieces(NamedTuple):
    """The pieces that one update scores in place of the whole vocabulary."""

    pieces: Tensor  # (pieces,) ascending
    weights: Tensor  # (pieces,) how many pieces of the vocabulary each stands for

    def to(self, device: torch.device) -> "SampledPieces":
        return SampledPieces(to_device(self.pieces, device), to_device(self.weights, device))


class Objective(nn.Module):
    """The forward pass and the loss as one module, for DistributedDataParallel and `torch.compile` to wrap."""

    def __init__(self, model: Transformer, smoothing: float) -> None:
        super().__init__()
        self.model, self._smoothing = model, smoothing

    def forward(self, batch: Batch, sampled: SampledPieces | None) -> Tensor:
        """The loss, summed over the batch's target tokens."""
        table, bias = self.model.table("output"), self.model.output_bias
        hidden = self.model(batch.source, batch.target)
        if sampled is None:
            return output_loss(hidden, table, bias, batch.labels, self._smoothing)
        pieces, weights = sampled
        labels = torch.searchsorted(pieces, batch.labels)
        return output_loss(
            hidden, table.index_select(0, pieces), bias.index_select(0, pieces), labels, self._smoothing, weights
        )


class PieceSampler:
    """Sampled softmax: an update's own targets, and a draw from the rest that is weighted to be unbiased."""

    def __init__(self, counts: NDArray[np.integer], draws: int) -> None:
        popularity = (counts + 1.0) ** 0.25
        self._chances = np.minimum(1, draws * popularity / popularity.sum())

    def draw(self, targets: NDArray[np.integer], random: np.random.Generator) -> SampledPieces:
        chances = self._chances.copy()
        chances[targets] = 1
        pieces = np.flatnonzero(random.random(len(chances)) < chances)
        # Filler rounds the number up. It repeats the last piece, with a weight of zero.
        filler = (0, -len(pieces) % SIZE_STEP)
        weights = np.pad(1 / chances[pieces], filler).astype(np.float32)
        return SampledPieces(torch.from_numpy(np.pad(pieces, filler, "edge")), torch.from_numpy(weights))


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


def _chunk_rows(table: Tensor) -> int:
    """The largest power of two whose logits fit a chunk."""
    logits = _CHUNK_LOGITS_ON_A_CPU if table.is_cpu else _CHUNK_LOGITS_ON_A_GPU
    rows = _FEWEST_CHUNK_ROWS
    while 2 * rows * len(table) <= logits:
        rows *= 2
    return rows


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
        rows = _chunk_rows(table)
        for start in range(0, len(hidden), rows):
            chunk, label = hidden[start : start + rows].to(dtype), labels[start : start + rows, None]
            logits = torch.addmm(low_bias, chunk, low_table.T)
            probabilities = logits.softmax(dim=1)
            right = probabilities.gather(1, label)
            right_logit = logits.gather(1, label).to(loss.dtype)
            loss += (smoothing * right_logit - right.to(loss.dtype).clamp_min(1e-30).log()).sum()
            errors = probabilities.scatter_(1, label, right - (1 - smoothing))
            errors[len(label) :].zero_()
            hidden_gradient[start : start + rows] = errors @ low_table - spread_row
            table_gradient += errors.T @ chunk
            bias_gradient += errors.sum(dim=0)
        hidden_gradient[len(labels) :].zero_()
        ctx.save_for_backward(hidden_gradient, table_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in ctx.saved_tensors), None, None, None, None
