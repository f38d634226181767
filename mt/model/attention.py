"""Multi-head attention. Masks are added to the scores: 0 to attend, minus infinity not to."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mt.config.sections import ModelConfig
from mt.model import fast_paths
from mt.model.packing import Layout
from mt.model.positions import rotate


def attention_weights(query: Tensor, key: Tensor, mask: Tensor) -> Tensor:
    """softmax(QKᵀ / √d). query, key: (sentences, heads, length, d). Gives (sentences, heads, queries, keys)."""
    scores = (query @ key.mT).to(mask.dtype)  # the softmax is in fp32, also where the products are not
    return scores.mul_(query.shape[-1] ** -0.5).add_(mask).softmax(dim=-1)


def plain_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor) -> Tensor:
    """The weighted mean of the values for each query."""
    return attention_weights(query, key, mask).to(value.dtype) @ value


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, is_causal: bool = False) -> Tensor:
    """The same, by the quickest way. `is_causal` says that the mask is `causal_mask`."""
    return fast_paths.attention(plain_attention, query, key, value, mask, is_causal)


def causal_mask(length: int, device: torch.device) -> Tensor:
    """(length, length): no position sees a later one. That also hides the padding from real tokens."""
    return torch.full((length, length), -torch.inf, device=device).triu(1)


@dataclass(frozen=True)
class Context:
    """What every layer of a stack needs to know about its sentences."""

    layout: Layout
    mask: Tensor  # hides the tokens that may not be attended to
    rotation: Tensor | None  # for rotary positions
    recorded_weights: list[Tensor] | None  # if given, each attention block appends its weights
    is_causal: bool = False  # whether the mask is `causal_mask`


class Attention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.query = fast_paths.Linear(config.width, config.width, config.bias)
        self.key = fast_paths.Linear(config.width, config.width, config.bias)
        self.value = fast_paths.Linear(config.width, config.width, config.bias)
        self.output = fast_paths.Linear(config.width, config.width, config.bias)

    def keys_and_values(self, x: Tensor, layout: Layout, rotation: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """x: (tokens, width). Each result is (sentences, heads, longest, head size)."""
        return layout.pad(rotate(self.key(x), rotation)), layout.pad(self.value(x))

    def forward(self, x: Tensor, context: Context, memory: Tensor, memory_context: Context) -> Tensor:
        """Each token of x attends to `memory`, which in self-attention is x. Both are (tokens, width)."""
        rotation = context.rotation if memory_context is context else None  # distance counts only within a sentence
        query = context.layout.pad(rotate(self.query(x), rotation))
        key, value = self.keys_and_values(memory, memory_context.layout, rotation)
        if context.recorded_weights is not None:
            context.recorded_weights.append(attention_weights(query, key, memory_context.mask))
        mixed = attend(query, key, value, memory_context.mask, memory_context.is_causal)
        output: Tensor = self.output(context.layout.unpad(mixed))
        return output
