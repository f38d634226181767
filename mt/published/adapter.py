"""A network of transformers', such as T5 or NLLB, behind the methods that training and search ask of our own.

Fine-tuning never touches its embedding tables, which are most of a multilingual model. The pieces that the corpus has
get a small table of changes instead.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mt.config.sections import ModelConfig
from mt.model.packing import Packed

Framing = Callable[[Sequence[int]], tuple[list[int], list[int]]]
"""`Tokenizer.framed`"""


class PublishedModel(nn.Module):
    output_bias: Tensor
    pieces: Tensor  # (tuned pieces,) those whose embeddings may change
    slots: Tensor  # (vocabulary,) each piece's row in `changes`; 0, which stays zero, for the others

    def __init__(self, network: Any, config: ModelConfig, framed: Framing) -> None:
        """Nothing is trainable until `tune` is called."""
        super().__init__()
        self.network, self.config = network.requires_grad_(False), config
        self.framed: Framing = lambda source: framed(source)  # a copy of the model then shares the tokenizer
        vocab_size = len(self._tables[0])
        bias = getattr(network, "final_logits_bias", torch.zeros(1, vocab_size))[0]
        self.register_buffer("output_bias", bias, persistent=False)
        self._output_scale = config.width**-0.5 if getattr(network.config, "scale_decoder_outputs", False) else 1.0
        is_renamed = "cache" in inspect.signature(network.get_decoder().forward).parameters  # in later versions
        self._cache_keyword = "cache" if is_renamed else "past_key_values"
        # Changes are in units of a table's own size, so that one learning rate suits every family.
        self._units = [float(table[:1000].std()) for table in self._tables]
        self._tune_pieces(torch.zeros(0, dtype=torch.long))

    @property
    def _tables(self) -> list[Tensor]:
        """The input's and then the output's, or the one that is both."""
        tables = self.network.get_encoder().embed_tokens.weight, self.network.lm_head.weight
        return list(tables[: 1 if tables[0].data_ptr() == tables[1].data_ptr() else 2])

    def _tune_pieces(self, pieces: Tensor) -> None:
        slots = torch.zeros(len(self.output_bias), dtype=torch.long)
        slots[pieces] = torch.arange(1, len(pieces) + 1)
        self.register_buffer("pieces", pieces)
        self.register_buffer("slots", slots, persistent=False)
        self.changes = nn.Parameter(torch.zeros(len(self._tables), 1 + len(pieces), self.config.width))

    def tune(self, pieces: Tensor, rank: int) -> None:
        """Make these pieces' embeddings trainable, and the layers: all their weights, or changes of a low `rank`."""
        self._tune_pieces(pieces)
        if rank:
            from peft import LoraConfig, inject_adapter_in_model

            linear = [name for name, each in self.network.named_modules() if isinstance(each, nn.Linear)]
            linear.remove("lm_head")
            inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=linear), self.network)
        else:
            for parameter in self.network.parameters():
                parameter.requires_grad_(all(parameter.data_ptr() != table.data_ptr() for table in self._tables))

    def state_dict(self, *_: Any, **__: Any) -> dict[str, Tensor]:  # type: ignore[override]
        """Only what tuning changes."""
        tuned = {name: each.detach() for name, each in self.named_parameters() if each.requires_grad}
        return tuned | {"pieces": self.pieces}

    def load_state_dict(self, state_dict: Mapping[str, Tensor], *_: Any, **__: Any) -> Any:
        if state_dict.keys() != self.state_dict().keys():
            raise RuntimeError("other weights were tuned")
        return super().load_state_dict(state_dict, strict=False)

    @torch.no_grad()
    def merged_network(self) -> Any:
        """The network with all changes in its own weights. This model cannot be used afterwards."""
        for table, changes, unit in zip(self._tables, self.changes, self._units, strict=True):
            table.index_add_(0, self.pieces, changes[1:], alpha=unit)
        for name, module in list(self.network.named_modules()):
            if hasattr(module, "base_layer"):
                module.merge()
                self.network.set_submodule(name, module.base_layer)
        vars(self.network).pop("peft_config", None)
        return self.network

    def _embed(self, stack: Any, ids: Tensor) -> Tensor:
        scale = self._units[0] * getattr(stack.embed_tokens, "embed_scale", 1.0)
        embedded: Tensor = stack.embed_tokens(ids) + scale * F.embedding(
            self.slots[ids], self.changes[0], padding_idx=0
        )
        return embedded

    def encode(self, source: Packed) -> tuple[Tensor, Tensor, Tensor]:
        """The encoder's output (sentences, longest, width), its mask, and the tokens that the decoder starts with."""
        rows = zip(source.ids[source.grid].tolist(), source.real.sum(dim=1).tolist(), strict=True)
        sources, starts = zip(*(self.framed(ids[:length]) for ids, length in rows if length), strict=True)
        packed, encoder = Packed.of(sources, source.ids.device), self.network.get_encoder()
        output = encoder(inputs_embeds=self._embed(encoder, packed.ids[packed.grid]), attention_mask=packed.real)
        return output.last_hidden_state, packed.real, torch.tensor(starts, device=source.ids.device)

    def decode(self, tokens: Tensor, memory: Tensor, mask: Tensor, cache: Any = None) -> Tensor:
        """tokens: (rows, length). Gives (rows, length, width). They follow what a `cache` holds, and join it."""
        decoder = self.network.get_decoder()
        output = decoder(
            inputs_embeds=self._embed(decoder, tokens),
            encoder_hidden_states=memory,
            encoder_attention_mask=mask,
            use_cache=cache is not None,
            **{self._cache_keyword: cache},
        )
        hidden: Tensor = output.last_hidden_state * self._output_scale
        return hidden

    def forward(self, source: Packed, target: Packed) -> Tensor:
        """(target tokens, width), as `Transformer.forward` gives it."""
        memory, mask, starts = self.encode(source)
        following = target.ids[target.grid][: len(starts), 1 : int(target.positions.max()) + 1]
        hidden = self.decode(torch.cat([starts, following], dim=1), memory, mask)
        return hidden[target.sentences, target.positions + starts.shape[1] - 1]

    def output_layer(self, pieces: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The rows and biases of these pieces, or of all."""
        rows = slice(None) if pieces is None else pieces
        changes = F.embedding(self.slots[rows], self.changes[-1], padding_idx=0)
        return self._tables[-1][rows] + self._units[-1] * changes, self.output_bias[rows]

    def logits(self, hidden: Tensor) -> Tensor:
        logits = F.linear(hidden, self._tables[-1], self.output_bias.to(hidden.dtype))
        return logits.index_add_(1, self.pieces, hidden @ self.changes[-1, 1:].T, alpha=self._units[-1])


class PublishedDecoder:
    """The decode state of such a model for a batch of sentences. It starts with one row for each sentence."""

    def __init__(self, model: PublishedModel, source: Packed, banned: Tensor) -> None:
        from transformers import DynamicCache, EncoderDecoderCache

        self._model, self._banned = model, banned
        self._memory, self._mask, self._starts = model.encode(source)
        self._cache: Any = EncoderDecoderCache(DynamicCache(), DynamicCache())
        self._sentences = len(self._mask)

    def step(self, tokens: Tensor) -> Tensor:
        """Log-probabilities of what follows. tokens: (rows,). Gives (rows, vocabulary)."""
        given = tokens[:, None] if self._cache.get_seq_length() else self._starts
        hidden = self._model.decode(given, self._memory, self._mask, self._cache)[:, -1]
        logits = self._model.logits(hidden).index_fill_(1, self._banned, -torch.inf)
        return logits.log_softmax(dim=-1, dtype=torch.float32)

    def select(self, rows: Tensor) -> None:
        """Keep these rows, in this order. rows: (sentences, hypotheses), each line from one sentence."""
        kept = rows.flatten()
        self._cache.self_attention_cache.reorder_cache(kept)
        if len(rows) != self._sentences or len(kept) != len(self._mask):  # otherwise each row keeps its source
            self._cache.cross_attention_cache.reorder_cache(kept)
            self._memory, self._mask, self._sentences = self._memory[kept], self._mask[kept], len(rows)
