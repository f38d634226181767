"""The encoder-decoder of "Attention Is All You Need" (Vaswani et al., 2017), with today's variations.

Activations are flat, (tokens, width), with no padding: see `packing.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mt.config.sections import ModelConfig
from mt.model.attention import Attention, Context, causal_mask
from mt.model.fast_paths import Linear, dropout, in_working_precision, linear, look_up, word_dropout
from mt.model.packing import Layout, Packed
from mt.model.positions import rotations, sinusoids

_ROLES = "source", "target", "output"
_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "swish": F.silu,
    "swiglu": F.silu,
}


class FeedForward(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.activation = _ACTIVATIONS[config.activation]
        self.inner = Linear(config.width, config.feed_forward, config.bias)
        self.gated = None
        if config.activation == "swiglu":
            self.gated = Linear(config.width, config.feed_forward, config.bias)
        self.output = Linear(config.feed_forward, config.width, config.bias)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.inner(x))
        if self.gated is not None:
            hidden = hidden * self.gated(x)
        output: Tensor = self.output(hidden)
        return output


class Residual(nn.Module):
    """The connection around a block: x + block(norm(x)) with pre-norm, and norm(x + block(x)) with post-norm."""

    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width)
        self.pre_norm = config.norm == "pre"
        self.dropout = dropout

    def block_input(self, x: Tensor) -> Tensor:
        return self.norm(x) if self.pre_norm else x

    def add(self, x: Tensor, block_output: Tensor) -> Tensor:
        if self.training:
            block_output = dropout(block_output, self.dropout)
        x = x + block_output
        return x if self.pre_norm else self.norm(x)


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention, self.around_self = Attention(config), Residual(config, dropout)
        self.feed_forward, self.around_feed_forward = FeedForward(config), Residual(config, dropout)

    def forward(self, x: Tensor, source: Context) -> Tensor:
        h = self.around_self.block_input(x)
        x = self.around_self.add(x, self.self_attention(h, source, h, source))
        h = self.around_feed_forward.block_input(x)
        return self.around_feed_forward.add(x, self.feed_forward(h))


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, dropout: float) -> None:
        super().__init__()
        self.self_attention, self.around_self = Attention(config), Residual(config, dropout)
        self.cross_attention, self.around_cross = Attention(config), Residual(config, dropout)
        self.feed_forward, self.around_feed_forward = FeedForward(config), Residual(config, dropout)

    def forward(self, x: Tensor, target: Context, memory: Tensor, source: Context) -> Tensor:
        h = self.around_self.block_input(x)
        x = self.around_self.add(x, self.self_attention(h, target, h, target))
        h = self.around_cross.block_input(x)
        x = self.around_cross.add(x, self.cross_attention(h, target, memory, source))
        h = self.around_feed_forward.block_input(x)
        return self.around_feed_forward.add(x, self.feed_forward(h))


@dataclass(frozen=True)
class Encoded:
    memory: Tensor  # (source tokens, width)
    context: Context


class Transformer(nn.Module):
    sinusoids: Tensor
    rotations: Tensor

    def __init__(self, config: ModelConfig, vocab_size: int, dropout: float = 0, word_dropout: float = 0) -> None:
        super().__init__()
        self.config, self.dropout, self.word_dropout = config, dropout, word_dropout
        # Source, target and output tables, which are one and the same when tied.
        self.embeddings = nn.Parameter(torch.empty(1 if config.tied_embeddings else 3, vocab_size, config.width))
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        self.encoder = nn.ModuleList(EncoderLayer(config, dropout) for _ in range(config.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(config, dropout) for _ in range(config.decoder_layers))
        self.encoder_norm = nn.LayerNorm(config.width) if config.norm == "pre" else nn.Identity()
        self.decoder_norm = nn.LayerNorm(config.width) if config.norm == "pre" else nn.Identity()
        head_size = config.width // config.heads
        self.register_buffer("sinusoids", sinusoids(config.max_length, config.width), persistent=False)
        self.register_buffer("rotations", rotations(config.max_length, head_size, config.heads), persistent=False)
        self._initialise()

    def _initialise(self) -> None:
        nn.init.normal_(self.embeddings, std=self.config.width**-0.5)
        for name, module in self.named_modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                if name.endswith("output") and self.config.norm == "pre":
                    nn.init.zeros_(module.weight)  # every block starts as the identity
                if module.bias is not None:
                    nn.init.zeros_(module.bias)

    def table(self, role: str) -> Tensor:
        """(vocabulary, width) for the role "source", "target" or "output"."""
        if self.config.tied_embeddings:
            return self.embeddings.squeeze(0)  # whose gradient, unlike an index's, is no copy
        return self.embeddings[_ROLES.index(role)]

    def _rows(self, role: str, ids: Tensor) -> Tensor:
        return look_up(self.embeddings, 0 if self.config.tied_embeddings else _ROLES.index(role), ids)

    def embed(self, role: str, ids: Tensor, positions: Tensor) -> Tensor:
        x = self._rows(role, ids) * self.config.width**0.5
        if self.training:
            x = word_dropout(x, self.word_dropout)
        if self.config.adds_sinusoids:
            x = x + self.sinusoids.index_select(0, positions).to(x.dtype)
        x = in_working_precision(x)
        return dropout(x, self.dropout) if self.training else x

    def rotation(self, positions: Tensor) -> Tensor | None:
        return self.rotations.index_select(0, positions) if self.config.rotary else None

    def encode(self, source: Packed, recorded_weights: list[Tensor] | None = None) -> Encoded:
        layout = Layout(source, self.config.heads)
        context = Context(layout, layout.padding_mask, self.rotation(source.positions), recorded_weights)
        x = self.embed("source", source.ids, source.positions)
        for layer in self.encoder:
            x = layer(x, context)
        return Encoded(self.encoder_norm(x), context)

    def decode(self, target: Packed, encoded: Encoded, recorded_weights: list[Tensor] | None = None) -> Tensor:
        """All positions at once. `target` is shifted right, so that each position predicts its own token."""
        layout = Layout(target, self.config.heads)
        mask = causal_mask(layout.longest, target.ids.device)
        context = Context(layout, mask, self.rotation(target.positions), recorded_weights, is_causal=True)
        x = self.embed("target", target.ids, target.positions)
        for layer in self.decoder:
            x = layer(x, context, encoded.memory, encoded.context)
        hidden: Tensor = self.decoder_norm(x)
        return hidden

    def forward(self, source: Packed, target: Packed, recorded_weights: list[Tensor] | None = None) -> Tensor:
        """(target tokens, width). Each attention block's weights are appended to `recorded_weights`, in order."""
        return self.decode(target, self.encode(source, recorded_weights), recorded_weights)

    def output_layer(self, pieces: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The rows and biases of these pieces, or of all."""
        if pieces is None:
            return self.table("output"), self.output_bias
        return self._rows("output", pieces), self.output_bias.index_select(0, pieces)

    def logits(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.table("output"), self.output_bias)
