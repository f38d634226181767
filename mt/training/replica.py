"""The gradient of some pairs: forward and backward, in micro-batches that fit the memory."""

import copy
import logging
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from mt.config.sections import TrainingConfig
from mt.dataset.plan import Rows, micro_batches
from mt.dataset.store import Store
from mt.errors import Failure
from mt.hardware import DTYPES, is_out_of_memory
from mt.model.dropout import seeded_dropout
from mt.model.layout import Tokens, to_device
from mt.model.transformer import Transformer
from mt.training.loss import SIZE_STEP, Shortlist, output_loss
from mt.training.optimizer import in_flat_order

log = logging.getLogger(__name__)


class Objective(nn.Module):
    """The summed loss of some pairs. As one module, it is what DistributedDataParallel wraps."""

    def __init__(self, model: Transformer, store: Store, start: int, smoothing: float) -> None:
        super().__init__()
        self.model, self._store, self._start, self._smoothing = model, store, start, smoothing

    def forward(self, rows: Rows, shortlist: Shortlist | None) -> Tensor:
        table, weights = self.model.table("output"), None
        bias: Tensor = self.model.output_bias
        labels, lengths = self._store.target.take(rows)
        shifted = np.roll(labels, 1)
        shifted[lengths.cumsum() - lengths] = self._start
        multiple = 1 if bias.is_cpu and not torch.is_autocast_enabled("cpu") else SIZE_STEP
        source = Tokens.pack(*self._store.source.take(rows), bias.device, multiple)
        hidden = self.model(source, Tokens.pack(shifted, lengths, bias.device, multiple))
        places: NDArray[np.int64] = labels.astype(np.int64)
        if shortlist:
            pieces, weights = (to_device(array, bias.device) for array in shortlist)
            table, bias, places = (
                table.index_select(0, pieces),
                bias.index_select(0, pieces),
                shortlist.pieces.searchsorted(labels),
            )
        return output_loss(hidden, table, bias, to_device(places, bias.device), self._smoothing, weights)


class Replica:
    """It shares the model's weights but has gradients of its own, so that several can work at once."""

    def __init__(self, model: Transformer, store: Store, start: int, config: TrainingConfig, distributed: bool) -> None:
        model = copy.deepcopy(model, {id(each): nn.Parameter(each.data) for each in model.parameters()})
        self._store, self._device, self._precision = store, model.output_bias.device, config.precision
        self._parameters = in_flat_order(model)
        self._objective: nn.Module = Objective(model.train(), store, start, config.label_smoothing)
        if distributed:
            self._objective = DistributedDataParallel(self._objective, broadcast_buffers=False)
        self._micro_batch_tokens = config.micro_batch_tokens

    def gradient(self, rows: Rows, seed: int, shortlist: Shortlist | None, weight: Tensor) -> tuple[Tensor, Tensor]:
        """The summed loss, and its gradient times `weight` as one vector. Over processes, that is their mean."""
        distributed = isinstance(self._objective, DistributedDataParallel)
        while True:
            batches = micro_batches(self._store, rows, self._micro_batch_tokens)
            total, summing = torch.zeros((), device=self._device), False
            try:
                with seeded_dropout(seed, self._device):
                    for batch in batches:
                        with self._local(batch is not batches[-1]):
                            with self._autocast():
                                loss = self._objective(batch, shortlist)
                            summing = distributed and batch is batches[-1]
                            (loss * weight).backward()
                        total += loss.detach()
                return total, torch.cat([each.grad.flatten() for each in self._parameters])  # type: ignore[union-attr]
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if summing or len(batches) == len(rows):  # a half-done sum over processes cannot be repeated
                    raise Failure(
                        "out of memory. Lower training.micro_batch_tokens or the model's size, and run again."
                    ) from None
            finally:
                for parameter in self._parameters:
                    parameter.grad = None
            self._micro_batch_tokens = min(self._micro_batch_tokens, self._store.padded_size(batches[0])) // 2
            log.warning(f"Out of memory; going on with micro-batches of {self._micro_batch_tokens:,} tokens.")

    def _local(self, wanted: bool) -> AbstractContextManager[object]:
        distributed = self._objective
        return distributed.no_sync() if wanted and isinstance(distributed, DistributedDataParallel) else nullcontext()

    def _autocast(self) -> AbstractContextManager[object]:
        if self._precision == "fp32":
            return nullcontext()
        return torch.autocast(
            self._device.type, DTYPES[self._precision], cache_enabled=False
        )  # no weight is used twice
