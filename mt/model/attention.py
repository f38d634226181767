"""Multi-head attention. Masks are added to the scores: 0 to attend, minus infinity not to."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mt.config.sections import ModelConfig
from mt.model.layout import Layout
from mt.model.positions import rotate

# On a CPU, two batched products beat the fused kernel until sentences are about this long.
_LONGEST_FOR_PLAIN = 96


def attention_weights(query: Tensor, key: Tensor, mask: Tensor | None) -> Tensor:
    """softmax(QKᵀ / √d). query, key: (sentences, heads, length, d). Gives (sentences, heads, queries, keys)."""
    scores = (query @ key.mT).mul_(query.shape[-1] ** -0.5)
    return (scores if mask is None else scores.add_(mask)).softmax(dim=-1)


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, seen: list[Tensor] | None = None) -> Tensor:
    """The weighted mean of the values for each query. The weights are appended to `seen`, if given."""
    if query.is_cpu and torch.is_autocast_enabled("cpu"):
        # These products are small, and of new sizes each time, for which half precision would first compile kernels.
        with torch.autocast("cpu", enabled=False):
            return attend(query.float(), key.float(), value.float(), mask, seen).to(value.dtype)
    if seen is None and not (query.is_cpu and key.shape[-2] <= _LONGEST_FOR_PLAIN):
        return F.scaled_dot_product_attention(query, key, value, None if mask is None else mask.to(query.dtype))
    weights = attention_weights(query, key, mask)
    if seen is not None:
        seen.append(weights)
    return weights @ value


@dataclass(frozen=True)
class Context:
    """What every layer of a stack needs to know about its sentences."""

    layout: Layout
    mask: Tensor
    rotation: Tensor | None
    seen: list[Tensor] | None


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.query, self.key, self.value, self.output = (
            nn.Linear(config.width, config.width, config.bias) for _ in range(4)
        )

    def keys_and_values(self, x: Tensor, layout: Layout, rotation: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """x: (tokens, width). Each result is (sentences, heads, longest, head size)."""
        return layout.pad(rotate(self.key(x), rotation)), layout.pad(self.value(x))

    def forward(
        self, x: Tensor, context: Context, memory: Tensor | None = None, source: Context | None = None
    ) -> Tensor:
        """Self-attention within x, or cross-attention from x to `memory`. x: (tokens, width)"""
        if memory is None or source is None:
            memory, source, rotation = x, context, context.rotation
        else:
            rotation = None
        query = context.layout.pad(rotate(self.query(x), rotation))
        key, value = self.keys_and_values(memory, source.layout, rotation)
        mixed = attend(query, key, value, source.mask, context.seen)
        output: Tensor = self.output(context.layout.unpad(mixed))
        return output


def causal_mask(length: int, device: torch.device) -> Tensor:
    """(length, length): no position sees a later one. That also hides the padding from real tokens."""
    return torch.full((length, length), -torch.inf, device=device).triu(1)
