"""A head start on what would otherwise take a small model hundreds of updates to learn."""

import warnings
from typing import cast

import numpy as np
import torch
from torch import Tensor

from mt.config.sections import TrainingConfig
from mt.dataset.store import Store
from mt.model.transformer import DecoderLayer, Transformer

_MOST_TOKENS = 1_000_000  # that are counted, to keep this to seconds
_POWER_ITERATIONS = 2  # as is usual for a randomised SVD (Halko et al., 2011)
_COPIED_FRACTION = 0.5  # so that the target token's own embedding still prevails
_COUNTED_FRACTION = 0.8  # of an embedding's variance; the rest stays random, so that no two pieces are alike


@torch.no_grad()
def start_from_statistics(model: Transformer, store: Store, config: TrainingConfig) -> None:
    """The output bias says how frequent each piece is, and pieces that share pairs get similar embeddings."""
    _, vocab_size, width = model.embeddings.shape
    if config.counted_bias:
        counts = torch.from_numpy(store.target_counts(vocab_size)) + 1.0
        frequencies = (counts / counts.sum()).lerp(torch.tensor(1 / vocab_size), config.label_smoothing)
        model.output_bias.copy_(frequencies.log() - frequencies.log().mean())
    if config.counted_embeddings and width <= min(vocab_size, len(store)):
        directions, reliability = cooccurrence_embeddings(store, vocab_size, width)
        counted = _COUNTED_FRACTION * reliability[:, None]
        model.embeddings.mul_((1 - counted).sqrt()).add_(counted.sqrt() * directions)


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


def cooccurrence_embeddings(store: Store, vocab_size: int, width: int) -> tuple[Tensor, Tensor]:
    """Latent semantic analysis with each pair as one document, so that a word lands near its translation.

    Gives unit vectors, (vocabulary, width), and how far each can be trusted, (vocabulary,).
    """
    rows = np.arange(0, len(store), 1 + (len(store.source.ids) + len(store.target.ids)) // _MOST_TOKENS)
    sides = store.source.take(rows), store.target.take(rows)
    # The cells of the pairs-by-pieces matrix in which a piece occurs, first as numbers and then as (2, cells).
    cells = [np.repeat(np.arange(len(rows)), lengths) * vocab_size + ids for ids, lengths in sides]
    present = torch.from_numpy(np.stack(np.divmod(np.unique(np.concatenate(cells)), vocab_size)))
    counts = torch.bincount(present[1], minlength=vocab_size).float()
    # Each piece's column of the pairs-by-pieces matrix is standardised. Its mean is kept apart, to stay sparse.
    scale = (counts * (1 - counts / len(rows)) + 1).rsqrt()
    mean = counts / len(rows) * scale
    with warnings.catch_warnings(action="ignore"):  # torch calls its sparse rows a beta
        sparse = torch.sparse_coo_tensor(present, scale[present[1]], (len(rows), vocab_size))
        by_pair, by_piece = sparse.to_sparse_csr(), sparse.t().to_sparse_csr()

    def to_pieces(pairs: Tensor) -> Tensor:
        return by_piece @ pairs - torch.outer(mean, pairs.sum(dim=0))

    vectors = to_pieces(torch.randn(len(rows), width))
    for _ in range(_POWER_ITERATIONS):
        left, _, right = torch.linalg.svd(to_pieces(by_pair @ vectors - mean @ vectors), full_matrices=False)
        vectors = left @ right
    return torch.nn.functional.normalize(vectors, dim=1), counts / (counts + 1) * (counts < 0.9 * len(rows))
