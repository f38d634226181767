"""Decoding one token at a time, with the keys and values of earlier tokens kept in a cache."""

from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor

from mt.model.attention import Attention, attend
from mt.model.packing import Packed
from mt.model.positions import rotate
from mt.model.transformer import DecoderLayer, Transformer


class IncrementalDecoder:
    """The decode state of one model for a batch of sentences. It starts with one row for each sentence.

    All hypotheses of a sentence share one copy of its source keys and values, and query them together.
    """

    def __init__(self, model: Transformer, source: Packed, banned: Tensor | None = None) -> None:
        encoded = model.encode(source)
        self._model = model
        self._layers = cast(list[DecoderLayer], list(model.decoder))
        self._bias = model.output_bias if banned is None else model.output_bias.index_fill(0, banned, -torch.inf)
        self._mask = encoded.context.mask
        self._source = [
            layer.cross_attention.keys_and_values(encoded.memory, encoded.context.layout) for layer in self._layers
        ]
        # For each layer, (rows, heads, tokens so far, head size).
        self._past = [(key[:, :, :0], value[:, :, :0]) for key, value in self._source]
        self._position = torch.zeros(1, dtype=torch.long, device=source.ids.device)

    def step(self, tokens: Tensor) -> Tensor:
        """Log-probabilities of what follows. tokens: (rows,). Gives (rows, vocabulary)."""
        model = self._model
        rotation = model.rotation(self._position)
        x = model.embed("target", tokens, self._position)
        for depth, layer in enumerate(self._layers):
            h = layer.around_self.block_input(x)
            x = layer.around_self.add(x, self._attend_to_past(layer.self_attention, depth, rotation, h))
            h = layer.around_cross.block_input(x)
            x = layer.around_cross.add(x, self._attend_to_source(layer.cross_attention, depth, h))
            h = layer.around_feed_forward.block_input(x)
            x = layer.around_feed_forward.add(x, layer.feed_forward(h))
        self._position = self._position + 1
        return F.linear(model.decoder_norm(x), model.table("output"), self._bias).log_softmax(dim=-1)

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. rows: (sentences, hypotheses), each line from one sentence."""
        if len(rows) != len(self._mask):
            keys, _ = self._past[0]
            rows_per_sentence = len(keys) // len(self._mask)
            sentences = rows[:, 0] // rows_per_sentence
            self._mask = self._mask[sentences]
            self._source = [_take(pair, sentences) for pair in self._source]
        self._past = [_take(pair, rows.flatten()) for pair in self._past]

    def _attend_to_past(self, attention: Attention, depth: int, rotation: Tensor | None, x: Tensor) -> Tensor:
        shape = (len(x), attention.heads, 1, -1)
        query = rotate(attention.query(x), rotation).view(shape)
        keys, values = self._past[depth]
        keys = torch.cat([keys, rotate(attention.key(x), rotation).view(shape)], dim=2)
        values = torch.cat([values, attention.value(x).view(shape)], dim=2)
        self._past[depth] = keys, values
        output: Tensor = attention.output(F.scaled_dot_product_attention(query, keys, values).reshape(x.shape))
        return output

    def _attend_to_source(self, attention: Attention, depth: int, x: Tensor) -> Tensor:
        keys, values = self._source[depth]
        query = attention.query(x).view(len(keys), -1, attention.heads, keys.shape[-1]).transpose(1, 2)
        output: Tensor = attention.output(attend(query, keys, values, self._mask).transpose(1, 2).reshape(x.shape))
        return output


def _take(pair: tuple[Tensor, Tensor], index: Tensor) -> tuple[Tensor, Tensor]:
    return pair[0].index_select(0, index), pair[1].index_select(0, index)
