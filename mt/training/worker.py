"""Forward and backward, in micro-batches that fit the memory."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.devices.distributed import over_processes
from mt.devices.hardware import is_out_of_memory
from mt.engines.models import Model, replica
from mt.errors import Failure
from mt.model.fast_paths import seeded_dropout, size_multiple
from mt.training.loss import Objective, SampledPieces
from mt.training.optimizer import flatten_gradients

log = logging.getLogger(__name__)


class Worker:
    """A replica of the model with the same weights but gradients of its own, so that several can work at once."""

    def __init__(self, model: Model, config: TrainingConfig, distributed: bool) -> None:
        self.device, self._precision = model.output_bias.device, config.precision
        self.objective = Objective(replica(model).train(), config.label_smoothing, config.precision)
        self.flat_gradient = flatten_gradients(self.objective.model)
        self.is_summing = False  # over the processes; once that has begun, the update cannot be tried again
        self._over_processes = over_processes(self.objective) if distributed else None
        self._micro_batch_tokens = config.micro_batch_tokens

    def gradient(
        self, batch: Batch, pairs: Sequence[int], sampled: SampledPieces | None, weight: Tensor, seed: int
    ) -> tuple[Tensor, Tensor]:
        """The summed loss of these pairs, and its gradient times `weight`, which is averaged over the processes.

        The next call writes over the gradient.
        """
        while True:
            try:
                with seeded_dropout(seed, self.device):
                    loss = self._forward_and_backward(self.micro_batches(batch, pairs), sampled, weight)
                return loss, self.flat_gradient
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                self._halve_micro_batches(batch, pairs)

    def micro_batches(self, batch: Batch, pairs: Sequence[int]) -> list[Batch]:
        return batch.micro_batches(pairs, self._micro_batch_tokens, size_multiple(self.device, self._precision))

    def _forward_and_backward(
        self, micro_batches: Sequence[Batch], sampled: SampledPieces | None, weight: Tensor
    ) -> Tensor:
        """Gives the summed loss. The gradients add up in the model, and the last pass sums them over the processes."""
        objective = self._over_processes or self.objective
        total = torch.zeros((), device=self.device)
        self.flat_gradient.zero_()
        if sampled is not None:
            sampled = sampled.to(self.device)
        for micro_batch in micro_batches:
            is_last = micro_batch is micro_batches[-1]
            with nullcontext() if is_last else self._without_summing():
                loss = objective(micro_batch.to(self.device), sampled, weight)
                self.is_summing = is_last and self._over_processes is not None
                (loss * weight).backward()
                self.is_summing = False
            total += loss.detach()
        return total

    def _without_summing(self) -> AbstractContextManager[object]:
        return self._over_processes.no_sync() if self._over_processes else nullcontext()

    def _halve_micro_batches(self, batch: Batch, pairs: Sequence[int]) -> None:
        """These pairs did not fit the memory, so micro-batches are smaller from now on."""
        groups = batch.groups(pairs, self._micro_batch_tokens)
        if self.is_summing or all(len(group) == 1 for group in groups):
            raise Failure(
                "out of memory.", "Lower $training.micro_batch_tokens or the model's size, and run again."
            ) from None
        padded_tokens = len(groups[0]) * int(batch.longer_sides()[groups[0]].max())
        self._micro_batch_tokens = min(self._micro_batch_tokens, padded_tokens) // 2
        log.warning(f"Out of memory; going on with micro-batches of {self._micro_batch_tokens:,} tokens.")
