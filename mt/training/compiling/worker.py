"""A worker under `torch.compile`, which fuses the model's many small operations.

Each layer is compiled by itself, so all of a stack's layers share one piece of code. Once torch has seen a few shapes
of batch, that code serves any. A compiler can fail in many ways, and the plain worker then takes over.
"""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice

import torch
from torch import Tensor

from mt.dataset.batch import Batch
from mt.errors import Failure
from mt.model.fast_paths import seeded_dropout
from mt.model.transformer import Transformer
from mt.training.compiling.graphs import Graphs
from mt.training.loss import SampledPieces
from mt.training.worker import Worker

log = logging.getLogger(__name__)

_PASSES_TO_COMPILE = 10  # enough shapes that no update has to wait for the compiler


class CompiledWorker:
    def __init__(self, plain: Worker, micro_batches: Iterable[Batch], with_graphs: bool) -> None:
        """Compiles the plain worker's model, for micro-batches like these."""
        model = plain.objective.model
        assert isinstance(model, Transformer)
        log.info("Compiling the model, which can take minutes.")
        self._plain, self._compiled_layers = plain, [*model.encoder, *model.decoder]
        self._graphs: Graphs | None = None
        try:
            torch.compiler.reset()  # torch keeps only eight versions of a function, and counts those of earlier models
            for layer in self._compiled_layers:
                layer.forward = torch.compile(layer.forward)
            if with_graphs:
                self._graphs = Graphs(plain.objective, micro_batches, plain.flat_gradient)
            else:
                for micro_batch in islice(micro_batches, _PASSES_TO_COMPILE):
                    plain.objective(micro_batch.to(plain.device), None, None).backward()
        except Exception as error:
            self._uncompile(error)

    def gradient(
        self, batch: Batch, pairs: Sequence[int], sampled: SampledPieces | None, weight: Tensor, seed: int
    ) -> tuple[Tensor, Tensor]:
        """As `Worker.gradient`."""
        try:
            if self._graphs and self._graphs.hold(micro_batches := self._plain.micro_batches(batch, pairs)):
                with seeded_dropout(seed, self._plain.device):
                    return self._graphs.gradient(micro_batches, weight)
            return self._plain.gradient(batch, pairs, sampled, weight, seed)
        except Exception as error:
            if isinstance(error, Failure) or self._plain.is_summing or not self._compiled_layers:
                raise
            self._uncompile(error)
        return self._plain.gradient(batch, pairs, sampled, weight, seed)

    def _uncompile(self, error: Exception) -> None:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        log.warning(f"Compiling failed, so the run goes on without it: {reason}")
        for layer in self._compiled_layers:
            vars(layer).pop("forward", None)
        self._graphs, self._compiled_layers = None, []
