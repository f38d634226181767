"""One update: a batch goes in, and the weights change.

The batch's pairs are dealt out to workers, which are either processes or the lanes of one process. Each takes its
pairs forward and backward in micro-batches that fit the memory, and the optimiser gets the sum of their gradients.
No value is read back from the device, so the host can prepare the next batch while a GPU works on this one.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.devices.distributed import Processes
from mt.devices.lanes import Lanes
from mt.devices.precision import LossScale, tensor_float_32
from mt.engines.models import Model, copied
from mt.errors import Failure
from mt.published.adapter import PublishedModel
from mt.training.compiling.worker import CompiledWorker
from mt.training.loss import PieceSampler
from mt.training.optimizer import Optimizer, flatten_weights
from mt.training.recipe import SAMPLED_PIECES
from mt.training.worker import Worker

_MOST_SKIPS_IN_A_ROW = 20  # more than fp16 needs to halve its loss scale from the largest down to 1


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
        self._workers: list[Worker | CompiledWorker] = [
            Worker(model, config, processes.count > 1) for _ in range(lanes.count)
        ]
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
            random = np.random.default_rng([config.seed, update])
            sampled = self._sampler.draw(batch.labels.numpy(), batch.source.ids.numpy(), random)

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
        assert isinstance(worker, Worker)
        micro_batches = (part for batch in batches for part in worker.micro_batches(batch, self._deal(batch, 0)[0]))
        # A graph can hold neither the sum over processes, which is made during the pass, nor a varying sample.
        with_graphs = self._average.is_cuda and self._processes.count == 1 and not self._config.sampled_softmax
        self._workers = [CompiledWorker(worker, micro_batches, with_graphs)]

    def tensors(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint holds and resuming copies into, under their names in the file."""
        tensors = {
            "weights": self._optimizer.weights,
            "momentum": self._optimizer.momentum,
            "variance": self._optimizer.variance,
            "squares": self._optimizer.squares,
            "average": self._average,
            "loss_scale_share": self._loss_scale.fraction,
        }
        return {name: tensor for name, tensor in tensors.items() if tensor.numel()}

    def check_health(self) -> None:
        """Stop a run that has diverged. This waits for the device, so it is not called at every update."""
        if self._skips_in_a_row >= _MOST_SKIPS_IN_A_ROW or not self._optimizer.weights.sum().isfinite():
            raise Failure(
                "training has diverged: the loss is not a number. The last checkpoint and the best model are sound.",
                "Start a new run with a lower $training.muon_rate, $training.adam_rate and $training.embedding_rate, "
                "or with $training.precision set to fp32.",
            )


def _add_to_first(total: Tensor, *others: Tensor) -> Tensor:
    """Add the `others` to `total`, in place. Gives the squared norm of the sum."""
    for other in others:
        total += other
    return torch.dot(total, total)
