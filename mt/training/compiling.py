"""The model under `torch.compile`, which fuses its many small operations. On CUDA it also replays them as graphs."""

import logging
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from mt.config.sections import Precision
from mt.dataset.batch import Batch
from mt.dataset.shapes import Shape, choose_shapes
from mt.model.packing import Packed
from mt.model.transformer import Transformer
from mt.training.optimizer import gradients
from mt.training.precision import autocast

log = logging.getLogger(__name__)

_SAMPLED_BATCHES = 1000  # shapes that hold this many hold about 99% of the later ones


def shapes_for(micro_batches: Iterable[Batch]) -> list[Shape]:
    """The shapes to compile, judged by the first of a run's micro-batches."""
    return choose_shapes([each.shape for each in islice(micro_batches, _SAMPLED_BATCHES)])


class CompiledModel:
    """The forward and backward pass, compiled once for each of a few shapes."""

    def __init__(self, model: Transformer, shapes: Sequence[Shape], precision: Precision) -> None:
        """`shapes` has the cheapest first. All are compiled here, so that no update has to wait for that."""
        self._model, self._shapes = model, shapes
        device = model.output_bias.device
        mode = "reduce-overhead" if device.type == "cuda" else None
        torch.compiler.reset()  # torch keeps only eight shapes of a function, and counts those of earlier models
        self._compiled = torch.compile(model.forward, fullgraph=True, dynamic=False, mode=mode)

        one_token = Packed.pack(np.zeros(1, np.int64), np.ones(1, np.int64)).to(device)
        for shape in shapes:
            with autocast(device, precision):
                hidden = self._run(one_token, one_token, shape)
            hidden.backward(torch.zeros_like(hidden))
            model.zero_grad()

        # A CUDA graph writes over its last results, so compiled passes add their gradients to tensors that stay.
        for parameter in model.parameters():
            parameter.grad = torch.zeros_like(parameter)

    def zero_grad(self) -> None:
        torch._foreach_zero_(gradients(self._model.parameters()))

    def __call__(self, batch: Batch) -> Tensor:
        """What the model gives, with rows of filler at the end. A batch that fits no shape takes the plain path."""
        needed = batch.shape
        for shape in self._shapes:
            if shape.holds(needed):
                return self._run(batch.source, batch.target, shape)
        return self._model.forward(batch.source, batch.target)

    def _run(self, source: Packed, target: Packed, shape: Shape) -> Tensor:
        source = source.filled(shape.source_tokens, shape.pairs, shape.longest_source)
        target = target.filled(shape.target_tokens, shape.pairs, shape.longest_target)
        torch.compiler.cudagraph_mark_step_begin()
        return self._compiled(source, target)


def try_compiling(model: Transformer, shapes: Sequence[Shape], precision: Precision) -> CompiledModel | None:
    """None, with a warning, if it fails."""
    log.info(f"Compiling the model for {len(shapes)} shapes of batch, which can take minutes.")
    try:
        return CompiledModel(model, shapes, precision)
    except Exception as error:  # a compiler can fail in many ways, and the plain step needs none
        abandon_compiling(error)
        model.zero_grad()
        return None


def abandon_compiling(error: Exception) -> None:
    """Say why, and free the memory of CUDA graphs."""
    reason = str(error).strip().partition("\n")[0] or type(error).__name__
    log.warning(f"Compiling failed, so the run goes on without it: {reason}")
    torch.compiler.reset()
