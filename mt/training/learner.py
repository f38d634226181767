"""One update: the gradient of its pairs, then a step of the optimiser."""

import copy

import numpy as np
import torch
from torch import Tensor

from mt.config.sections import TrainingConfig
from mt.dataset.plan import Rows
from mt.dataset.store import Store
from mt.errors import Failure
from mt.hardware import tensor_float_32
from mt.lanes import Lanes
from mt.model.transformer import Transformer
from mt.training.loss import PieceSampler
from mt.training.optimizer import Optimizer, flatten_weights
from mt.training.ranks import Ranks
from mt.training.recipe import SAMPLED_PIECES
from mt.training.replica import Replica

_MOST_SKIPS_IN_A_ROW = 20
_LARGEST_LOSS_SCALE = 2.0**16


class Learner:
    def __init__(
        self, model: Transformer, store: Store, start: int, config: TrainingConfig, ranks: Ranks, lanes: Lanes
    ) -> None:
        """The work is shared among processes or among lanes, not both."""
        self._store, self._config, self._ranks, self._lanes = store, config, ranks, lanes
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self._average = flatten_weights(self.averaged)
        self._optimizer = Optimizer(model, config, ranks, lanes)
        self._replicas = [Replica(model, store, start, config, ranks.count > 1) for _ in range(lanes.count)]
        self._sampler = PieceSampler(store.target_counts(len(model.output_bias)), SAMPLED_PIECES)
        self._largest_scale = _LARGEST_LOSS_SCALE if config.precision == "fp16" else 1.0
        self._scale_share = self._average.new_ones(())  # a share, so that it holds for any precision
        self._skips_in_a_row = self._average.new_zeros(())

    def state(self) -> dict[str, Tensor]:
        """The live tensors that a checkpoint must hold, and that resuming copies into."""
        optimizer = self._optimizer
        return {
            "weights": optimizer.weights,
            "momentum": optimizer.momentum,
            "variance": optimizer.variance,
            "average": self._average,
            "loss_scale_share": self._scale_share,
        }

    @tensor_float_32()
    def update(self, rows: Rows, update: int, rate: float) -> Tensor:
        """Learn from the pairs of one global update. Gives this process's estimate of the loss for each token."""
        config, ranks, lanes = self._config, self._ranks, self._lanes
        targets = self._store.target.take(rows).ids
        shortlist = None
        if config.sampled_softmax:
            shortlist = self._sampler.draw(targets, np.random.default_rng([config.seed, update]))
        scale = self._scale_share * self._largest_scale

        def share(lane: int) -> tuple[Tensor, Tensor]:
            worker = ranks.index * lanes.count + lane
            mine = rows[worker :: ranks.count * lanes.count]
            # Processes' gradients are averaged, while we want the mean over all their tokens.
            weight = ranks.count / len(targets)
            if not len(mine):  # it must still take part in the sum
                mine, weight = rows[:1], 0
            seed = int(np.random.SeedSequence([config.seed, update, worker]).generate_state(1)[0])
            loss, gradient = self._replicas[lane].gradient(mine, seed, shortlist, weight * scale)
            return weight * loss, gradient

        losses, gradients = zip(*lanes.map(share, range(lanes.count)), strict=True)
        norm = torch.stack(lanes.split(_add_to_first, *gradients)).sum().sqrt() / scale
        self._step(gradients[0], norm, scale, update, rate)
        recency = 1 / (1 + config.averaging * (update - 1))
        lanes.split(lambda average, weights: average.lerp_(weights, recency), self._average, self._optimizer.weights)
        return torch.stack(losses).sum()

    def _step(self, gradient: Tensor, norm: Tensor, scale: Tensor, update: int, rate: float) -> None:
        """Clip and step. A gradient that is not finite changes no weight, and halves fp16's loss scale."""
        finite = norm.isfinite()
        clip = (self._config.clip_norm / norm).clamp(max=1) if self._config.clip_norm else 1
        factor = finite * clip / scale
        self._lanes.split(lambda stretch: stretch.mul_(factor).nan_to_num_(0, 0, 0), gradient)
        self._optimizer.step(gradient, update, finite * rate)
        self._skips_in_a_row.add_(1).mul_(~finite)
        self._scale_share.mul_(torch.where(finite, 2**0.001, 0.5)).clamp_(1 / self._largest_scale, 1)

    def check_health(self) -> None:
        """Stop a run that has diverged. This waits for the device, so it is not called at every update."""
        if self._skips_in_a_row >= _MOST_SKIPS_IN_A_ROW or not self._optimizer.weights.sum().isfinite():
            raise Failure(
                "training has diverged: the loss is not a number. The last checkpoint and the best model are sound.\n"
                "Start a new run with a lower training.muon_rate and training.adam_rate, or training.precision=fp32."
            )


def _add_to_first(total: Tensor, *others: Tensor) -> Tensor:
    """Gives the squared norm of the sum."""
    for other in others:
        total += other
    return torch.dot(total, total)
