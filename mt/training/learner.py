"""One update: forward and backward over its micro-batches, then a step of the optimiser."""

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
from mt.hardware import DTYPES, is_out_of_memory, tensor_float_32
from mt.model.layout import Tokens, to_device
from mt.model.transformer import Transformer
from mt.training.loss import SIZE_STEP, PieceSampler, Shortlist, output_loss
from mt.training.optimizer import Optimizer, flatten_weights
from mt.training.ranks import Ranks
from mt.training.recipe import SAMPLED_PIECES

log = logging.getLogger(__name__)

_MOST_SKIPS_IN_A_ROW = 20
_LARGEST_LOSS_SCALE = 2.0**16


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


class Learner:
    def __init__(self, model: Transformer, store: Store, start: int, config: TrainingConfig, ranks: Ranks) -> None:
        self._store, self._config, self._ranks = store, config, ranks
        self.device = model.output_bias.device
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self._average = flatten_weights(self.averaged)[0]
        self._optimizer = Optimizer(model.train(), config, ranks)
        self._objective: nn.Module = Objective(model, store, start, config.label_smoothing)
        if ranks.count > 1:
            self._objective = DistributedDataParallel(self._objective, broadcast_buffers=False)
        self._sampler = PieceSampler(store.target_counts(len(model.output_bias)), SAMPLED_PIECES)
        self._micro_batch_tokens = config.micro_batch_tokens
        self._largest_scale = _LARGEST_LOSS_SCALE if config.precision == "fp16" else 1.0
        self._scale_share = torch.ones((), device=self.device)  # a share, so that it holds for any precision
        self._skips_in_a_row = torch.zeros((), device=self.device)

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
        config, ranks = self._config, self._ranks
        targets = self._store.target.take(rows).ids
        shortlist = None
        if config.sampled_softmax:
            shortlist = self._sampler.draw(targets, np.random.default_rng([config.seed, update]))
        seed = int(np.random.SeedSequence([config.seed, update, ranks.index]).generate_state(1)[0])
        # DistributedDataParallel averages over processes, while we want the mean over all their tokens.
        loss = self._backward(rows, shortlist, ranks.count / len(targets), seed)
        self._step(update, rate)
        self._average.lerp_(self._optimizer.weights, 1 / (1 + config.averaging * (update - 1)))
        return loss

    def _backward(self, rows: Rows, shortlist: Shortlist | None, weight: float, seed: int) -> Tensor:
        mine = rows[self._ranks.index :: self._ranks.count]
        if not len(mine):  # it must still take part in the sum
            mine, weight = rows[:1], 0
        while True:
            torch.manual_seed(seed)
            batches = micro_batches(self._store, mine, self._micro_batch_tokens)
            total, summing = torch.zeros((), device=self.device), False
            try:
                for batch in batches:
                    with self._local(batch is not batches[-1]):
                        with self._autocast():
                            loss = self._objective(batch, shortlist) * weight
                        summing = batch is batches[-1] and self._ranks.count > 1
                        (loss * self._scale_share * self._largest_scale).backward()
                    total += loss.detach()
                return total
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if summing or len(batches) == len(mine):  # a half-done sum over processes cannot be repeated
                    raise Failure(
                        "out of memory. Lower training.micro_batch_tokens or the model's size, and run again."
                    ) from None
            self._objective.zero_grad()
            self._micro_batch_tokens = min(self._micro_batch_tokens, self._store.padded_size(batches[0])) // 2
            log.warning(f"Out of memory; going on with micro-batches of {self._micro_batch_tokens:,} tokens.")

    def _local(self, wanted: bool) -> AbstractContextManager[object]:
        distributed = self._objective
        return distributed.no_sync() if wanted and isinstance(distributed, DistributedDataParallel) else nullcontext()

    def _autocast(self) -> AbstractContextManager[object]:
        precision = self._config.precision
        return nullcontext() if precision == "fp32" else torch.autocast(self.device.type, DTYPES[precision])

    def _step(self, update: int, rate: float) -> None:
        """Clip and step. A gradient that is not finite changes no weight, and halves fp16's loss scale."""
        gradient, scale = self._optimizer.take_gradient(), self._scale_share * self._largest_scale
        norm = torch.dot(gradient, gradient).sqrt() / scale
        finite = norm.isfinite()
        clip = (self._config.clip_norm / norm).clamp(max=1) if self._config.clip_norm else 1
        gradient.mul_(finite * clip / scale).nan_to_num_(0, 0, 0)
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
