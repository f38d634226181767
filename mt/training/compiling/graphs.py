"""CUDA graphs. Launching a pass's thousand kernels takes the host longer than a GPU needs to run them.

So the pass is recorded once for each of a few shapes of batch, and then replayed with a single call.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from mt.dataset.batch import Batch
from mt.dataset.shapes import Shape, choose_shapes
from mt.training.loss import Objective
from mt.training.optimizer import in_flat_order

_SAMPLED_BATCHES = 500  # shapes that hold this many hold about 97% of the later ones


class _Recording(NamedTuple):
    shape: Shape
    batch: Batch  # the graph reads these very tensors
    graph: torch.cuda.CUDAGraph


class Graphs:
    def __init__(self, objective: Objective, micro_batches: Iterable[Batch], gradient: Tensor) -> None:
        """The shapes are chosen from the first of the `micro_batches`, which may be endless.

        The graphs write into `gradient`, a vector with a place for every weight.
        """
        self._objective, self._parameters = objective, in_flat_order(objective.model)
        self._gradient, device = gradient, gradient.device
        self._weight, self._loss = torch.ones((), device=device), torch.zeros((), device=device)
        sample = list(islice(micro_batches, _SAMPLED_BATCHES))
        shapes = choose_shapes([each.shape for each in sample])
        batches = [next(each for each in sample if shape.holds(each.shape)).filled(shape) for shape in shapes]
        batches = [each.to(device) for each in batches]

        stream = torch.cuda.Stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):  # libraries set themselves up at their first call, which cannot be recorded
            for batch in batches:
                self._add_pass(batch)
        # No graph leaves a result in its memory, so all can share the same. The largest goes first and sizes it.
        self._recordings = [
            _Recording(shape, batch, torch.cuda.CUDAGraph()) for shape, batch in zip(shapes, batches, strict=True)
        ]
        memory = torch.cuda.graph_pool_handle()
        with torch.cuda.stream(stream):  # which a failed recording would leave as the current one
            for recording in reversed(self._recordings):
                with torch.cuda.graph(recording.graph, memory, stream):
                    self._add_pass(recording.batch)

    def _add_pass(self, batch: Batch) -> None:
        loss = self._objective(batch, None, self._weight)
        gradients = torch.autograd.grad(loss * self._weight, self._parameters)
        self._gradient += torch.cat([each.flatten() for each in gradients])
        self._loss += loss.detach()

    def hold(self, micro_batches: Sequence[Batch]) -> bool:
        return all(self._cheapest_for(each) for each in micro_batches)

    def gradient(self, micro_batches: Sequence[Batch], weight: Tensor) -> tuple[Tensor, Tensor]:
        """The summed loss, and its gradient times `weight` as one vector. The next call writes over both."""
        self._weight.copy_(weight)
        self._loss.zero_()
        self._gradient.zero_()
        for micro_batch in micro_batches:
            recording = self._cheapest_for(micro_batch)
            assert recording
            for recorded, new in zip(
                recording.batch.tensors(), micro_batch.filled(recording.shape).tensors(), strict=True
            ):
                recorded.copy_(new.pin_memory(), non_blocking=True)
            recording.graph.replay()
        return self._loss, self._gradient

    def _cheapest_for(self, micro_batch: Batch) -> _Recording | None:
        needed = micro_batch.shape
        return next((each for each in self._recordings if each.shape.holds(needed)), None)
