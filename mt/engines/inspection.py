"""A look inside the torch model, as plain arrays."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from mt.model.packing import Packed
from mt.model.transformer import Transformer


@dataclass(frozen=True)
class AttentionMaps:
    """Each is (layers, heads, queries, keys)."""

    encoder: NDArray[np.float32]
    decoder: NDArray[np.float32]
    cross: NDArray[np.float32]


@torch.inference_mode()
def attention_maps(model: Transformer, source: list[int], shifted_target: list[int]) -> AttentionMaps:
    """The weights that the model's own forward pass multiplies the values by."""
    seen: list[torch.Tensor] = []
    device, split = model.output_bias.device, model.config.encoder_layers
    model(Packed.of([source], device), Packed.of([shifted_target], device), seen)
    return AttentionMaps(
        *(torch.cat(maps).cpu().numpy() for maps in (seen[:split], seen[split::2], seen[split + 1 :: 2]))
    )


def parameter_counts(model: Transformer) -> dict[str, int]:
    counts = dict.fromkeys(("embeddings", "encoder", "decoder"), 0)
    for name, parameter in model.named_parameters():
        counts[next((part for part in counts if name.startswith(part)), "embeddings")] += parameter.numel()
    return counts | {"total": sum(counts.values())}
