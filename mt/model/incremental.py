"""Decoding one token at a time, with the keys and values of earlier tokens kept in a cache."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from mt.model.attention import Attention, attend
from mt.model.fast_paths import linear, reserve
from mt.model.packing import Packed
from mt.model.positions import rotate
from mt.model.transformer import DecoderLayer, Transformer


class IncrementalDecoder:
    """The decode state of one model for a batch of sentences. It starts with one row for each sentence.

    All hypotheses of a sentence share one copy of its source keys and values, and query them together.
    """

    def __init__(
        self, model: Transformer, source: Packed, hypotheses: int, steps: int, banned: Tensor | None = None
    ) -> None:
        """There is room for this many `hypotheses` of each sentence, and this many `steps`."""
        encoded = model.encode(source)
        self._model = model
        self._layers = cast(list[DecoderLayer], list(model.decoder))
        self._bias = model.output_bias if banned is None else model.output_bias.index_fill(0, banned, -torch.inf)
        self._mask = encoded.context.mask
        self._source = [
            layer.cross_attention.keys_and_values(encoded.memory, encoded.context.layout) for layer in self._layers
        ]
        self._past = _Cache(len(self._layers), len(source.real), hypotheses, steps, like=self._source[0][0])
        self._positions = torch.arange(steps, device=source.ids.device)

    def step(self, tokens: Tensor) -> Tensor:
        """Log-probabilities of what follows. tokens: (rows,). Gives (rows, vocabulary)."""
        model = self._model
        position = self._positions[self._past.length, None]
        rotation = model.rotation(position)
        x = model.embed("target", tokens, position)
        past = self._past.grow()
        for depth, layer in enumerate(self._layers):
            h = layer.around_self.block_input(x)
            x = layer.around_self.add(x, self._attend_to_past(layer.self_attention, *past[depth], rotation, h))
            h = layer.around_cross.block_input(x)
            x = layer.around_cross.add(x, self._attend_to_source(layer.cross_attention, depth, h))
            h = layer.around_feed_forward.block_input(x)
            x = layer.around_feed_forward.add(x, layer.feed_forward(h))
        logits = linear(model.decoder_norm(x), model.table("output"), self._bias).float()
        return torch.log_softmax(logits, dim=-1, out=None if logits.requires_grad else logits)

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. rows: (sentences, hypotheses), each line from one sentence."""
        if len(rows) != len(self._mask):
            rows_per_sentence = self._past.rows // len(self._mask)
            sentences = rows[:, 0] // rows_per_sentence
            self._mask = self._mask[sentences]
            self._source = [
                (keys.index_select(0, sentences), values.index_select(0, sentences)) for keys, values in self._source
            ]
        self._past.select(rows.flatten())

    def _attend_to_past(
        self, attention: Attention, keys: Tensor, values: Tensor, rotation: Tensor | None, x: Tensor
    ) -> Tensor:
        """x gives the last position of `keys` and `values`, which are (rows, heads, length, head size)."""
        shape = (len(x), attention.heads, 1, -1)
        query = rotate(attention.query(x), rotation).view(shape)
        keys[:, :, -1:] = rotate(attention.key(x), rotation).view(shape)
        values[:, :, -1:] = attention.value(x).view(shape)
        output: Tensor = attention.output(F.scaled_dot_product_attention(query, keys, values).reshape(x.shape))
        return output

    def _attend_to_source(self, attention: Attention, depth: int, x: Tensor) -> Tensor:
        keys, values = self._source[depth]
        query = attention.query(x).view(len(keys), -1, attention.heads, keys.shape[-1]).transpose(1, 2)
        mixed = attend(query, keys, values, self._mask)
        output: Tensor = attention.output(mixed.transpose(1, 2).reshape(x.shape))
        return output


class _Cache:
    """Each layer's keys and values of the tokens so far, in memory that is allocated once.

    The memory is filled position by position, so what a short translation does not need is never touched.
    """

    def __init__(self, layers: int, sentences: int, hypotheses: int, steps: int, like: Tensor) -> None:
        """like: (any, heads, any, head size), with the type and device of the keys."""
        self.length, self.rows = 0, sentences
        self._layers, self._heads, self._head_size = layers, like.shape[1], like.shape[3]
        size = steps * 2 * layers * sentences * hypotheses * self._heads * self._head_size
        self._memory = reserve(size, like)
        self._spare = reserve(size, like)  # rows cannot be reordered in place

    def grow(self) -> list[tuple[Tensor, Tensor]]:
        """Add a position for the caller to fill. Gives each layer's keys and values, (rows, heads, length, size)."""
        self.length += 1
        shape = self.length, 2 * self._layers, self.rows, self._heads, self._head_size
        tensors = self._used(self._memory, self.rows).view(shape).permute(1, 2, 3, 0, 4)
        return [(tensors[2 * depth], tensors[2 * depth + 1]) for depth in range(self._layers)]

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. rows: (rows,)"""
        torch.index_select(self._used(self._memory, self.rows), 1, rows, out=self._used(self._spare, len(rows)))
        self._memory, self._spare, self.rows = self._spare, self._memory, len(rows)

    def _used(self, memory: Tensor, rows: int) -> Tensor:
        """Its beginning, as (length × layers × 2, rows, width)."""
        blocks, width = self.length * self._layers * 2, self._heads * self._head_size
        return memory[: blocks * rows * width].view(blocks, rows, width)
