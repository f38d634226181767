"""A head start on what would otherwise take a small model hundreds of updates to learn."""

from collections.abc import Sequence
from typing import cast

import torch
import torch.nn.functional as F
from torch import nn

from mt.config.sections import TrainingConfig
from mt.dataset.build import Dataset
from mt.model.transformer import DecoderLayer, Transformer
from mt.training.counted_embeddings import counted_embeddings

_COPIED_FRACTION = 0.5  # so that the target token's own embedding still prevails
_COUNTED_FRACTION = 0.95  # of an embedding's variance; the rest stays random, so that no two pieces are alike
_FIRST_OUTPUT_GAIN = 0.5  # at 1, the model would begin by being sure that each token is followed by itself


@torch.no_grad()
def start_from_statistics(model: Transformer, dataset: Dataset, pieces: Sequence[str], config: TrainingConfig) -> None:
    """The output bias says how frequent each piece is, and pieces that are used alike get similar embeddings."""
    _, vocab_size, width = model.embeddings.shape
    if config.counted_bias:
        counts = torch.from_numpy(dataset.target_counts(vocab_size)) + 1.0
        frequencies = (counts / counts.sum()).lerp(torch.tensor(1 / vocab_size), config.label_smoothing)
        model.output_bias.copy_(frequencies.log() - frequencies.log().mean())
    if config.counted_embeddings and width <= vocab_size:
        directions, reliability = counted_embeddings(dataset.store, dataset.shuffled_rows(), pieces, width)
        counted = _COUNTED_FRACTION * reliability[:, None]
        model.embeddings.mul_((1 - counted).sqrt()).add_(counted.sqrt() * directions)
    if config.embedding_rate and config.optimizer == "muon":
        model.embeddings.copy_(F.normalize(model.embeddings, dim=2))


@torch.no_grad()
def start_by_copying(model: Transformer) -> None:
    """Each token attends to the source tokens that are like it and near its place, and passes them on as they are.

    That is about what trained attention does (Trockman and Kolter, 2023). Names are then copied early in a run.
    """
    identity = torch.eye(model.config.width)
    for layer in model.decoder:
        attention = cast(DecoderLayer, layer).cross_attention
        attention.query.weight.copy_(attention.key.weight)
        attention.value.weight.copy_(identity)
        attention.output.weight.copy_(_COPIED_FRACTION * identity)
    cast(nn.LayerNorm, model.decoder_norm).weight.fill_(_FIRST_OUTPUT_GAIN)
