"""The encoder-decoder of "Attention Is All You Need" (Vaswani et al., 2017), with today's variations.

Activations are flat, (tokens, width), with no padding: see `layout.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mt.config.sections import ModelConfig
from mt.model.attention import Attention, Context, causal_mask
from mt.model.dropout import dropout, word_dropout
from mt.model.layout import Layout, Tokens
from mt.model.positions import rotations, sinusoids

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
        self.inner = nn.Linear(config.width, config.feed_forward, config.bias)
        self.gated = (
            nn.Linear(config.width, config.feed_forward, config.bias) if config.activation == "swiglu" else None
        )
        self.output = nn.Linear(config.feed_forward, config.width, config.bias)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.activation(self.inner(x))
        output: Tensor = self.output(hidden if self.gated is None else hidden * self.gated(x))
        return output


class Residual(nn.Module):
    """Adds a block's output to its input, normalising either before the block or after the sum."""

    def __init__(self, config: ModelConfig, rate: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.width)
        self.pre_norm = config.norm == "pre"
        self.rate = rate

    def forward(self, x: Tensor, block: Callable[[Tensor], Tensor]) -> Tensor:
        x = x + dropout(block(self.norm(x) if self.pre_norm else x), self.rate * self.training)
        return x if self.pre_norm else self.norm(x)


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, rate: float) -> None:
        super().__init__()
        self.self_attention, self.around_self = Attention(config), Residual(config, rate)
        self.feed_forward, self.around_feed_forward = FeedForward(config), Residual(config, rate)

    def forward(self, x: Tensor, source: Context) -> Tensor:
        x = self.around_self(x, lambda x: self.self_attention(x, source))
        output: Tensor = self.around_feed_forward(x, self.feed_forward)
        return output


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig, rate: float) -> None:
        super().__init__()
        self.self_attention, self.around_self = Attention(config), Residual(config, rate)
        self.cross_attention, self.around_cross = Attention(config), Residual(config, rate)
        self.feed_forward, self.around_feed_forward = FeedForward(config), Residual(config, rate)

    def forward(self, x: Tensor, target: Context, memory: Tensor, source: Context) -> Tensor:
        x = self.around_self(x, lambda x: self.self_attention(x, target))
        x = self.around_cross(x, lambda x: self.cross_attention(x, target, memory, source))
        output: Tensor = self.around_feed_forward(x, self.feed_forward)
        return output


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
        self.encoder_norm, self.decoder_norm = (
            nn.LayerNorm(config.width) if config.norm == "pre" else nn.Identity() for _ in range(2)
        )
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
            return self.embeddings.squeeze(0)
        return self.embeddings[("source", "target", "output").index(role)]

    def embed(self, role: str, ids: Tensor, positions: Tensor) -> Tensor:
        x = F.embedding(ids, self.table(role)) * self.config.width**0.5
        x = word_dropout(x, self.word_dropout * self.training)
        if self.config.adds_sinusoids:
            x = x + self.sinusoids.index_select(0, positions)
        if x.is_cpu and torch.is_autocast_enabled("cpu"):
            x = x.to(torch.get_autocast_dtype("cpu"))  # once, instead of before every product
        return dropout(x, self.dropout * self.training)

    def rotation(self, positions: Tensor) -> Tensor | None:
        return self.rotations.index_select(0, positions) if self.config.rotary else None

    def _context(self, tokens: Tokens, seen: list[Tensor] | None) -> Context:
        layout = Layout(tokens, self.config.heads)
        return Context(layout, layout.padding_mask, self.rotation(tokens.positions), seen)

    def encode(self, source: Tokens, seen: list[Tensor] | None = None) -> Encoded:
        context = self._context(source, seen)
        x = self.embed("source", source.ids, source.positions)
        for layer in self.encoder:
            x = layer(x, context)
        return Encoded(self.encoder_norm(x), context)

    def decode(self, target: Tokens, encoded: Encoded, seen: list[Tensor] | None = None) -> Tensor:
        """All positions at once. `target` is shifted right, so that each position predicts its own token."""
        context = self._context(target, seen)
        context = replace(context, mask=causal_mask(context.layout.longest, target.ids.device))
        x = self.embed("target", target.ids, target.positions)
        for layer in self.decoder:
            x = layer(x, context, encoded.memory, encoded.context)
        hidden: Tensor = self.decoder_norm(x)
        return hidden

    def forward(self, source: Tokens, target: Tokens, seen: list[Tensor] | None = None) -> Tensor:
        """(target tokens, width). Each attention block's weights are appended to `seen`, in order."""
        return self.decode(target, self.encode(source, seen), seen)

    def logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.table("output"), self.output_bias)
