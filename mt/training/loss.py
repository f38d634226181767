"""The output layer and label-smoothed cross-entropy, which together cost a small model the most."""

from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from mt.config.fields import Precision
from mt.dataset.batch import NO_LABEL, Batch
from mt.devices.hardware import DTYPES
from mt.devices.precision import autocast
from mt.engines.models import Model
from mt.model.fast_paths import SIZE_STEP
from mt.model.packing import to_device

# Logits held at a time: on a CPU about what its cache takes.
_CHUNK_LOGITS_ON_A_CPU = 1 << 19
_CHUNK_LOGITS_ON_A_GPU = 1 << 28
# A model learns not to copy a piece only if that is scored while it stands in the source.
_CHANCE_OF_A_SOURCE_PIECE = 0.5
_FEWEST_CHUNK_ROWS = 128  # with fewer, reading the table costs more than its products


class SampledPieces(NamedTuple):
    """The pieces that one update scores in place of the whole vocabulary."""

    pieces: Tensor  # (pieces,) ascending
    weights: Tensor  # (pieces,) how many pieces of the vocabulary each stands for

    def to(self, device: torch.device) -> "SampledPieces":
        return SampledPieces(to_device(self.pieces, device), to_device(self.weights, device))


class Objective(nn.Module):
    """The forward pass and the loss as one module, for DistributedDataParallel to wrap."""

    def __init__(self, model: Model, smoothing: float, precision: Precision) -> None:
        super().__init__()
        self.model, self._smoothing, self._precision = model, smoothing, precision

    def forward(self, batch: Batch, sampled: SampledPieces | None, scale: Tensor | None) -> Tensor:
        """The loss, summed over the batch's target tokens. `scale` is that of `output_loss`."""
        with autocast(batch.labels.device, self._precision):
            hidden = self.model(batch.source, batch.target)
        pieces, weights = sampled or (None, None)
        labels = batch.labels if pieces is None else torch.searchsorted(pieces, batch.labels)
        table, bias = self.model.output_layer(pieces)
        return output_loss(hidden, table, bias, labels, self._smoothing, weights, scale, DTYPES[self._precision])


class PieceSampler:
    """Sampled softmax: an update's own targets, and a draw from the rest that is weighted to be unbiased."""

    def __init__(self, counts: NDArray[np.integer], draws: int, with_all_seen: bool = False) -> None:
        """`with_all_seen` draws only among the pieces that the corpus lacks, and always takes the others."""
        popularity = (counts + 1.0) ** 0.25
        self._chances = np.minimum(1, draws * popularity / popularity.sum())
        if with_all_seen:
            self._chances[counts > 0] = 1

    def draw(
        self, targets: NDArray[np.integer], sources: NDArray[np.integer], random: np.random.Generator
    ) -> SampledPieces:
        chances = self._chances.copy()
        chances[sources] = np.maximum(chances[sources], _CHANCE_OF_A_SOURCE_PIECE)
        chances[targets] = 1
        pieces = np.flatnonzero(random.random(len(chances)) < chances)
        # Filler rounds the number up. It repeats the last piece, with a weight of zero.
        filler = (0, -len(pieces) % SIZE_STEP)
        weights = np.pad(1 / chances[pieces], filler).astype(np.float32)
        return SampledPieces(torch.from_numpy(np.pad(pieces, filler, "edge")), torch.from_numpy(weights))


def output_loss(
    hidden: Tensor,
    table: Tensor,
    bias: Tensor,
    labels: Tensor,
    smoothing: float,
    weights: Tensor | None = None,
    scale: Tensor | None = None,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """The summed cross-entropy of softmax(hidden·tableᵀ + bias). hidden: (tokens, width), labels: (tokens,)

    With `weights`, each row of the table counts that many times. Rows of `hidden` without a label are filler.
    The products are in `dtype`. `scale` is what the caller will multiply the loss by, which fp16 needs to know.
    """
    labels = F.pad(labels, (0, len(hidden) - len(labels)), value=NO_LABEL)
    weights = torch.ones_like(bias) if weights is None else weights
    scale = bias.new_ones(()) if scale is None else scale
    loss: Tensor = _OutputLoss.apply(hidden, table, bias, labels, smoothing, weights, scale, dtype or table.dtype)
    return loss


def _chunk_rows(table: Tensor) -> int:
    """The largest power of two whose logits fit a chunk."""
    logits = _CHUNK_LOGITS_ON_A_CPU if table.is_cpu else _CHUNK_LOGITS_ON_A_GPU
    rows = _FEWEST_CHUNK_ROWS
    while 2 * rows * len(table) <= logits:
        rows *= 2
    return rows


def _product(errors: Tensor, factor: Tensor, scale: Tensor) -> Tensor:
    """errors @ factor. If the errors must be rounded to fp16, they are scaled for that, so that small ones survive."""
    if errors.dtype == factor.dtype:
        return errors @ factor
    scale = scale.clamp_min(1e-20)  # it is zero for a worker without pairs
    return ((errors * scale).to(factor.dtype) @ factor).float() / scale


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
        scale: Tensor,
        dtype: torch.dtype,
    ) -> Tensor:
        counted = (labels != NO_LABEL)[:, None]
        hidden, labels, tokens = hidden * counted, labels.clamp_min(0), counted.sum()
        # The gradient of the logits is: probabilities - (1 - smoothing) one-hot - spread.
        # The last term is the same for every token, so it is applied once, outside the loop.
        spread = weights * (smoothing / weights.sum())
        spread_row, hidden_sum = spread @ table, hidden.sum(dim=0, dtype=table.dtype)
        hidden_gradient = torch.empty_like(hidden)
        table_gradient, bias_gradient = torch.outer(-spread, hidden_sum), -tokens * spread
        loss = -(hidden_sum @ spread_row) - tokens * (spread @ bias)

        low_table, low_bias = table.to(dtype), (bias + weights.log()).to(dtype)
        # bf16 has the range of fp32, but in fp16 a probability under 6e-8 would be zero.
        softmax_dtype = torch.float32 if dtype == torch.float16 else dtype
        rows = _chunk_rows(table)
        for start in range(0, len(hidden), rows):
            chunk, label = hidden[start : start + rows].to(dtype), labels[start : start + rows, None]
            counts = counted[start : start + rows]
            logits = torch.addmm(low_bias, chunk, low_table.T)
            probabilities = logits.softmax(dim=1, dtype=softmax_dtype)
            right = probabilities.gather(1, label)
            right_logit = logits.gather(1, label).to(loss.dtype)
            loss += ((smoothing * right_logit - right.to(loss.dtype).clamp_min(1e-30).log()) * counts).sum()
            errors = probabilities.scatter_(1, label, right - (1 - smoothing))
            hidden_gradient[start : start + rows] = _product(errors, low_table, scale) - spread_row
            table_gradient += _product(errors.T, chunk, scale)
            bias_gradient += (counts.T.to(errors.dtype) @ errors)[0]
        ctx.save_for_backward(hidden_gradient.mul_(counted), table_gradient, bias_gradient)
        return loss

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in ctx.saved_tensors), None, None, None, None, None
