"""One update: a batch goes in, and the weights change.

The batch's pairs are dealt out to workers, which are either processes or the lanes of one process. Each takes its
pairs forward and backward in micro-batches that fit the memory, and the optimiser gets the sum of their gradients.
No value is read back from the device, so a GPU never waits for the host.
"""

import copy
import inspect
import logging
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.errors import Failure
from mt.hardware import is_out_of_memory
from mt.lanes import Lanes
from mt.model.fast_paths import seeded_dropout
from mt.model.transformer import Transformer
from mt.training.compiling import CompiledModel, shapes_for
from mt.training.distributed import Processes
from mt.training.loss import Objective, PieceSampler, SampledPieces
from mt.training.optimizer import Optimizer, flat_gradient, flatten_weights
from mt.training.precision import LossScale, size_multiple, tensor_float_32
from mt.training.recipe import SAMPLED_PIECES

log = logging.getLogger(__name__)

_MOST_SKIPS_IN_A_ROW = 20


class TrainStep:
    def __init__(
        self,
        model: Transformer,
        target_counts: NDArray[np.integer],
        config: TrainingConfig,
        processes: Processes,
        lanes: Lanes,
    ) -> None:
        """target_counts: (vocabulary,) how often each piece is a target."""
        self._config, self._processes, self._lanes = config, processes, lanes
        self.averaged_model = copy.deepcopy(model).eval().requires_grad_(False)
        self._average = flatten_weights(self.averaged_model)
        self._optimizer = Optimizer(model, config, processes, lanes)
        self._workers = [_Worker(model, config, processes.count > 1) for _ in range(lanes.count)]
        self._sampler = PieceSampler(target_counts, SAMPLED_PIECES)
        self._loss_scale = LossScale(config.precision, self._average.device)
        self._skips_in_a_row = self._average.new_zeros(())

    @tensor_float_32()
    def compile(self, batches: Iterable[Batch]) -> None:
        """Compile the model for batches like these, which may be endless. There must be only one lane."""
        (worker,) = self._workers
        index, count = self._processes.index, self._processes.count
        worker.compile((batch, range(index, len(batch), count) or range(1)) for batch in batches)

    @tensor_float_32()
    def __call__(self, batch: Batch, update: int, rate_factor: float) -> Tensor:
        """Learn from the whole batch of an update. Gives this process's estimate of the loss for each token.

        `update` counts from 1, and `rate_factor` multiplies the peak learning rates.
        """
        scale = self._loss_scale.value()
        loss, gradient, norm = self._gradient(batch, update, scale)

        # Unscale and clip. A gradient that is not finite becomes zero, and changes no weight.
        finite = norm.isfinite()
        clip = (self._config.clip_norm / norm).clamp(max=1) if self._config.clip_norm else 1
        factor = finite * clip / scale
        self._lanes.split(lambda part: part.mul_(factor).nan_to_num_(0, 0, 0), gradient)

        self._optimizer.step(gradient, update, finite * rate_factor)
        self._update_average(update)
        self._loss_scale.adapt(finite)
        self._skips_in_a_row.copy_(torch.where(finite, 0, self._skips_in_a_row + 1))
        return loss

    def _gradient(self, batch: Batch, update: int, scale: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The mean loss, its gradient times `scale` as one vector, and the norm of the unscaled gradient."""
        config, processes, lanes = self._config, self._processes, self._lanes
        sampled = None
        if config.sampled_softmax:
            sampled = self._sampler.draw(batch.labels.numpy(), np.random.default_rng([config.seed, update]))

        def work(lane: int) -> tuple[Tensor, Tensor]:
            worker = processes.index * lanes.count + lane
            pairs = range(worker, len(batch), processes.count * lanes.count)
            # Processes' gradients are averaged, while we want the mean over all their tokens.
            weight = processes.count / len(batch.labels)
            if not pairs:  # a worker without pairs must still take part in the sum
                pairs, weight = range(1), 0
            seed = int(np.random.SeedSequence([config.seed, update, worker]).generate_state(1)[0])
            loss, gradient = self._workers[lane].gradient(batch, pairs, sampled, weight * scale, seed)
            return weight * loss, gradient

        losses, gradients = zip(*lanes.map(work, range(lanes.count)), strict=True)
        squared_norms = lanes.split(_add_to_first, *gradients)
        return torch.stack(losses).sum(), gradients[0], torch.stack(squared_norms).sum().sqrt() / scale

    def _update_average(self, update: int) -> None:
        """The average's memory grows with the run, so that it always spans the same fraction of the updates."""
        newest = 1 / (1 + self._config.averaging * (update - 1))
        self._lanes.split(
            lambda average, weights: average.lerp_(weights, newest), self._average, self._optimizer.weights
        )

    def tensors(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must hold, and that resuming copies into."""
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
    """Gives the squared norm of the sum."""
    for other in others:
        total += other
    return torch.dot(total, total)


def _over_processes(objective: Objective) -> DistributedDataParallel:
    """The buffers are constants, and need not be sent. torch 2.13 renamed the option that says so."""
    is_renamed = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
    options: dict[str, Any] = {"forward_sync_buffers" if is_renamed else "broadcast_buffers": False}
    return DistributedDataParallel(objective, **options)


class _Worker:
    """A replica of the model with the same weights but gradients of its own, so that several can work at once."""

    def __init__(self, model: Transformer, config: TrainingConfig, distributed: bool) -> None:
        same_weights = {id(parameter): nn.Parameter(parameter.data) for parameter in model.parameters()}
        self._model = copy.deepcopy(model, same_weights).train()
        self._objective = Objective(self._model, config.label_smoothing, config.precision)
        self._over_processes = _over_processes(self._objective) if distributed else None
        self._device, self._precision = model.output_bias.device, config.precision
        self._micro_batch_tokens = config.micro_batch_tokens
        self._summing_over_processes = False

    def compile(self, shares: Iterable[tuple[Batch, Sequence[int]]]) -> None:
        """`shares` has batches, each with the pairs that this worker would get."""
        shapes = shapes_for(each for batch, pairs in shares for each in self._micro_batches(batch, pairs))
        log.info(f"Compiling the model for {len(shapes)} shapes of batch, which can take minutes.")
        try:
            self._objective.compiled = CompiledModel(self._model, shapes, self._precision)
        except Exception as error:  # a compiler can fail in many ways, and the plain step needs none
            self._stop_compiling(error)
        self._clear_gradients()

    def gradient(
        self, batch: Batch, pairs: Sequence[int], sampled: SampledPieces | None, weight: Tensor, seed: int
    ) -> tuple[Tensor, Tensor]:
        """The summed loss of these pairs, and its gradient times `weight`. Over processes, that is their mean."""
        while True:
            micro_batches = self._micro_batches(batch, pairs)
            try:
                with seeded_dropout(seed, self._device):
                    loss = self._accumulate(micro_batches, sampled, weight)
                return loss, flat_gradient(self._model)
            except Exception as error:
                if self._objective.compiled and not self._summing_over_processes:
                    self._stop_compiling(error)
                elif is_out_of_memory(error):
                    self._halve(micro_batches)
                else:
                    raise
            finally:
                self._clear_gradients()

    def _micro_batches(self, batch: Batch, pairs: Sequence[int]) -> list[Batch]:
        return batch.micro_batches(pairs, self._micro_batch_tokens, size_multiple(self._device, self._precision))

    def _accumulate(self, micro_batches: Sequence[Batch], sampled: SampledPieces | None, weight: Tensor) -> Tensor:
        objective = self._over_processes or self._objective
        total = torch.zeros((), device=self._device)
        sampled = sampled and sampled.to(self._device)
        self._summing_over_processes = False
        for micro_batch in micro_batches:
            last = micro_batch is micro_batches[-1]
            with nullcontext() if last else self._without_summing():
                loss = objective(micro_batch.to(self._device), sampled, weight)
                self._summing_over_processes = last and self._over_processes is not None
                (loss * weight).backward()
            total += loss.detach()
        return total

    def _without_summing(self) -> AbstractContextManager[object]:
        return self._over_processes.no_sync() if self._over_processes else nullcontext()

    def _clear_gradients(self) -> None:
        """A CUDA graph writes over its last results, so compiled passes add theirs to tensors that stay."""
        if self._objective.compiled is None:
            self._model.zero_grad()
            return
        for parameter in self._model.parameters():
            if parameter.grad is None:
                parameter.grad = torch.empty_like(parameter)
        torch._foreach_zero_([each.grad for each in self._model.parameters() if each.grad is not None])

    def _stop_compiling(self, error: Exception) -> None:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning(f"Compiling failed, so the run goes on without it: {reason}")
        self._objective.compiled = None
        torch.compiler.reset()  # which frees the memory of CUDA graphs

    def _halve(self, failed: Sequence[Batch]) -> None:
        """Make micro-batches smaller from now on. A half-done sum over processes cannot be repeated."""
        if self._summing_over_processes or all(len(micro_batch) == 1 for micro_batch in failed):
            raise Failure(
                "out of memory.", "Lower $training.micro_batch_tokens or the model's size, and run again."
            ) from None
        largest = len(failed[0]) * int(failed[0].longer_sides().max())
        self._micro_batch_tokens = min(self._micro_batch_tokens, largest) // 2
        log.warning(f"Out of memory; going on with micro-batches of {self._micro_batch_tokens:,} tokens.")
