"""One update: a batch goes in, and the weights change.

The batch's pairs are dealt out to workers, which are either processes or the lanes of one process. Each takes its
pairs forward and backward in micro-batches that fit the memory, and the optimiser gets the sum of their gradients.
No value is read back from the device, so the host can prepare the next batch while a GPU works on this one.
"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.devices.distributed import Processes, over_processes
from mt.devices.hardware import is_out_of_memory
from mt.devices.lanes import Lanes
from mt.devices.precision import LossScale, tensor_float_32
from mt.engines.models import Model, copied, replica
from mt.errors import Failure
from mt.model.fast_paths import seeded_dropout, size_multiple
from mt.model.transformer import Transformer
from mt.published.adapter import PublishedModel
from mt.training.compiling.graphs import Graphs
from mt.training.compiling.layers import compile_layers, uncompile_layers
from mt.training.loss import Objective, PieceSampler, SampledPieces
from mt.training.optimizer import Optimizer, flatten_gradients, flatten_weights
from mt.training.recipe import SAMPLED_PIECES

log = logging.getLogger(__name__)

_MOST_SKIPS_IN_A_ROW = 20
_PASSES_TO_COMPILE = 10


class TrainStep:
    def __init__(
        self,
        model: Model,
        target_counts: NDArray[np.integer],
        config: TrainingConfig,
        processes: Processes,
        lanes: Lanes,
    ) -> None:
        """target_counts: (vocabulary,) how often each piece is a target."""
        self._config, self._processes, self._lanes = config, processes, lanes
        self.averaged_model = copied(model).eval()
        self._average = flatten_weights(self.averaged_model)
        self._optimizer = Optimizer(model, config, processes, lanes)
        self._workers = [_Worker(model, config, processes.count > 1) for _ in range(lanes.count)]
        self._sampler = PieceSampler(target_counts, SAMPLED_PIECES, with_all_seen=isinstance(model, PublishedModel))
        self._loss_scale = LossScale(config.precision, self._average.device)
        self._skips_in_a_row = self._average.new_zeros(())

    @tensor_float_32()
    def __call__(self, batch: Batch, update: int, rate_factor: float) -> Tensor:
        """Learn from the whole batch of an update. Gives the mean loss of a token, estimated from this process's pairs.

        `update` counts from 1, and `rate_factor` multiplies the peak learning rates.
        """
        scale = self._loss_scale.value()
        loss, gradient, norm = self._gradient(batch, update, scale)

        # Unscale and clip. A gradient that is not finite becomes zero, and changes no weight.
        finite = norm.isfinite()
        clip = (self._config.clip_norm / norm).clamp(max=1) if self._config.clip_norm else 1
        factor = torch.where(finite, clip / scale, 0)
        self._lanes.split(lambda part: part.mul_(factor).nan_to_num_(nan=0, posinf=0, neginf=0), gradient)

        self._optimizer.step(gradient, update, torch.where(finite, rate_factor, 0))
        self._update_average(update)
        self._loss_scale.adapt(finite)
        self._skips_in_a_row.copy_(torch.where(finite, 0, self._skips_in_a_row + 1))
        return loss

    def _gradient(self, batch: Batch, update: int, scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean loss, its gradient times `scale` as one vector, and the norm of the unscaled gradient."""
        config, lanes = self._config, self._lanes
        sampled = None
        if config.sampled_softmax:
            sampled = self._sampler.draw(batch.labels.numpy(), np.random.default_rng([config.seed, update]))

        def work(lane: int) -> tuple[Tensor, Tensor]:
            pairs, weight = self._deal(batch, lane)
            seed = int(np.random.SeedSequence([config.seed, update, self._worker_number(lane)]).generate_state(1)[0])
            loss, gradient = self._workers[lane].gradient(batch, pairs, sampled, weight * scale, seed)
            return weight * loss, gradient

        losses, gradients = zip(*lanes.map(work, range(lanes.count)), strict=True)
        squared_norms = lanes.split(_add_to_first, *gradients)
        norm = torch.stack(squared_norms).sum().sqrt() / scale
        return torch.stack(losses).sum(), gradients[0], norm

    def _deal(self, batch: Batch, lane: int) -> tuple[Sequence[int], float]:
        """The pairs that this lane's worker takes, and the weight of their summed loss."""
        workers = self._processes.count * self._lanes.count
        pairs = range(self._worker_number(lane), len(batch), workers)
        if not pairs:  # it must still take part in the sum, so it takes a pair that counts for nothing
            return [0], 0
        # The processes' gradients get averaged. This weight turns that into the mean over all their tokens.
        return pairs, self._processes.count / len(batch.labels)

    def _worker_number(self, lane: int) -> int:
        return self._processes.index * self._lanes.count + lane

    def _update_average(self, update: int) -> None:
        """The newest weights count for less as the run goes on, so the average spans a fixed fraction of the run."""
        newest = 1 / (1 + self._config.averaging * (update - 1))
        self._lanes.split(
            lambda average, weights: average.lerp_(weights, newest), self._average, self._optimizer.weights
        )

    @tensor_float_32()
    def compile(self, batches: Iterable[Batch]) -> None:
        """Compile the model for batches like these, which may be endless. There must be only one lane."""
        (worker,) = self._workers
        micro_batches = (part for batch in batches for part in worker.micro_batches(batch, self._deal(batch, 0)[0]))
        # A graph can hold neither the sum over processes, which is made during the pass, nor a varying sample.
        with_graphs = self._average.is_cuda and self._processes.count == 1 and not self._config.sampled_softmax
        worker.compile(micro_batches, with_graphs)

    def tensors(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds and resuming copies into, under their names in the file."""
        return {
            "weights": self._optimizer.weights,
            "momentum": self._optimizer.momentum,
            "variance": self._optimizer.variance,
            "average": self._average,
            "loss_scale_share": self._loss_scale.fraction,
        }

    def check_health(self) -> None:
        """Stop a run that has diverged. This waits for the device, so it is not called at every update."""
        if self._skips_in_a_row >= _MOST_SKIPS_IN_A_ROW or not self._optimizer.weights.sum().isfinite():
            raise Failure(
                "training has diverged: the loss is not a number. The last checkpoint and the best model are sound.",
                "Start a new run with a lower $training.muon_rate and $training.adam_rate, "
                "or with $training.precision set to fp32.",
            )


def _add_to_first(total: Tensor, *others: Tensor) -> Tensor:
    """Add the `others` to `total`, in place. Gives the squared norm of the sum."""
    for other in others:
        total += other
    return torch.dot(total, total)


class _Worker:
    """A replica of the model with the same weights but gradients of its own, so that several can work at once."""

    def __init__(self, model: Model, config: TrainingConfig, distributed: bool) -> None:
        self._model = replica(model).train()
        self._gradient = flatten_gradients(self._model)
        self._objective = Objective(self._model, config.label_smoothing, config.precision)
        self._over_processes = over_processes(self._objective) if distributed else None
        self._device, self._precision = model.output_bias.device, config.precision
        self._micro_batch_tokens = config.micro_batch_tokens
        self._graphs: Graphs | None = None
        self._is_compiled = False
        self._summing_over_processes = False  # once that has begun, the update cannot be tried again

    def gradient(
        self, batch: Batch, pairs: Sequence[int], sampled: SampledPieces | None, weight: Tensor, seed: int
    ) -> tuple[Tensor, Tensor]:
        """The summed loss of these pairs, and its gradient times `weight`, which is averaged over the processes.

        The next call writes over the gradient.
        """
        while True:
            self._summing_over_processes = False
            try:
                micro_batches = self.micro_batches(batch, pairs)
                with seeded_dropout(seed, self._device):
                    if self._graphs and self._graphs.hold(micro_batches):
                        return self._graphs.gradient(micro_batches, weight)
                    return self._forward_and_backward(micro_batches, sampled, weight), self._gradient
            except Exception as error:
                if self._is_compiled and not self._summing_over_processes:
                    self._abandon_compiling(error)
                elif is_out_of_memory(error):
                    self._halve_micro_batches(batch, pairs)
                else:
                    raise

    def micro_batches(self, batch: Batch, pairs: Sequence[int]) -> list[Batch]:
        return batch.micro_batches(pairs, self._micro_batch_tokens, size_multiple(self._device, self._precision))

    def _forward_and_backward(
        self, micro_batches: Sequence[Batch], sampled: SampledPieces | None, weight: Tensor
    ) -> Tensor:
        """Gives the summed loss. The gradients add up in the model, and the last pass sums them over the processes."""
        objective = self._over_processes or self._objective
        total = torch.zeros((), device=self._device)
        self._gradient.zero_()
        if sampled is not None:
            sampled = sampled.to(self._device)
        for micro_batch in micro_batches:
            is_last = micro_batch is micro_batches[-1]
            with nullcontext() if is_last else self._without_summing():
                loss = objective(micro_batch.to(self._device), sampled, weight)
                self._summing_over_processes = is_last and self._over_processes is not None
                (loss * weight).backward()
            total += loss.detach()
        return total

    def _without_summing(self) -> AbstractContextManager[object]:
        return self._over_processes.no_sync() if self._over_processes else nullcontext()

    def _halve_micro_batches(self, batch: Batch, pairs: Sequence[int]) -> None:
        """These pairs did not fit the memory, so micro-batches are smaller from now on."""
        groups = batch.groups(pairs, self._micro_batch_tokens)
        if self._summing_over_processes or all(len(group) == 1 for group in groups):
            raise Failure(
                "out of memory.", "Lower $training.micro_batch_tokens or the model's size, and run again."
            ) from None
        padded_tokens = len(groups[0]) * int(batch.longer_sides()[groups[0]].max())
        self._micro_batch_tokens = min(self._micro_batch_tokens, padded_tokens) // 2
        log.warning(f"Out of memory; going on with micro-batches of {self._micro_batch_tokens:,} tokens.")

    def compile(self, micro_batches: Iterable[Batch], with_graphs: bool) -> None:
        assert isinstance(self._model, Transformer)
        log.info("Compiling the model, which can take minutes.")
        self._is_compiled = True
        try:
            compile_layers(self._model)
            if with_graphs:
                self._graphs = Graphs(self._objective, micro_batches, self._gradient)
            else:  # so that no update has to wait for the compiler
                for micro_batch in islice(micro_batches, _PASSES_TO_COMPILE):
                    self._objective(micro_batch.to(self._device), None, None).backward()
        except Exception as error:  # a compiler can fail in many ways, and the plain step needs none
            self._abandon_compiling(error)

    def _abandon_compiling(self, error: Exception) -> None:
        assert isinstance(self._model, Transformer)
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning(f"Compiling failed, so the run goes on without it: {reason}")
        uncompile_layers(self._model)
        self._graphs, self._is_compiled = None, False
