"""The model under `torch.compile`, which fuses its many small operations.

Each layer is compiled by itself, so all of a stack's layers share one piece of code. Once torch has seen a few shapes
of batch, that code serves any.
"""

import torch

from mt.model.transformer import Transformer


def compile_layers(model: Transformer) -> None:
    """The work is done in the next passes."""
    torch.compiler.reset()  # torch keeps only eight versions of a function, and counts those of earlier models
    for layer in (*model.encoder, *model.decoder):
        layer.forward = torch.compile(layer.forward)


def uncompile_layers(model: Transformer) -> None:
    for layer in (*model.encoder, *model.decoder):
        vars(layer).pop("forward", None)
