"""Embeddings from counts alone, in which a piece lies near those that are used, spelled or translated like it.

A piece's features are its left neighbours, its right neighbours, its aligned translations and the runs of its letters,
each weighed by positive PMI (Levy and Goldberg, 2014). Its translations' features are added, and an SVD reduces all.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor

from mt.corpus.alignment.ibm1 import align_numbered
from mt.dataset.store import Sentences, Store
from mt.text.scripts import UNSPACED

# These two bound the time of counting.
_MOST_TOKENS = 2_000_000
_MOST_CELLS = 8_000_000
# These three are fitted on the validation loss of short runs.
_WEIGHT_OF_SPELLING = 0.7  # against each other kind of feature
_WEIGHT_OF_TRANSLATIONS = 2.0  # against a piece's own features
_POWER_OF_SINGULAR_VALUES = 0.7
_POWER_ITERATIONS, _SPARE_DIMENSIONS = 3, 16  # as is usual for a randomised SVD (Halko et al., 2011)


def counted_embeddings(
    store: Store, rows: NDArray[np.intp], pieces: Sequence[str], width: int
) -> tuple[Tensor, Tensor]:
    """From the first of these rows, as many as can be counted quickly. `width` is at most the number of pieces.

    Gives unit vectors, (vocabulary, width), and how far each can be trusted, (vocabulary,).
    """
    size = len(pieces)
    tokens = (store.source.lengths[rows] + store.target.lengths[rows]).cumsum(dtype=np.int64)
    counted, aligned = rows[: 1 + tokens.searchsorted(_MOST_TOKENS)], store.first_cells(rows, _MOST_CELLS)
    ids = np.concatenate([store.source.take(counted).ids, store.target.take(counted).ids])
    counts = np.bincount(ids, minlength=size)

    followers = sparse.csr_array((np.ones(len(ids) - 1), (ids[:-1], ids[1:])), (size, size))
    links = _links(store.source.take(aligned), store.target.take(aligned), size)
    usage = [_positive_pmi(each) for each in (followers, followers.T, links)]
    features = sparse.hstack([*usage, _WEIGHT_OF_SPELLING * _positive_pmi(_letter_runs(pieces))], "csr", np.float32)
    translations = sparse.diags_array(1 / (links.sum(axis=1) + 0.5)) @ links  # a piece with few links is trusted less
    mixing = (sparse.eye_array(size) + _WEIGHT_OF_TRANSLATIONS * translations).astype(np.float32)
    return _principal_components(mixing, features, counts > 0, width), torch.from_numpy(counts / (counts + 1)).float()


def _links(sources: Sentences, targets: Sentences, size: int) -> sparse.csr_array:
    """(vocabulary, vocabulary): how often two pieces translate each other, either way round."""
    found = align_numbered(sources, targets)
    source_ids, target_ids = sources.ids[found.source_places], targets.ids[found.target_places]
    links = sparse.csr_array((found.certainties, (source_ids, target_ids)), (size, size))
    return links + links.T


def _letter_runs(pieces: Sequence[str]) -> sparse.csr_array:
    """(vocabulary, runs). They tie a word to its capitalised and inflected forms."""
    numbers: dict[str, int] = {}
    cells = [
        (row, numbers.setdefault(piece.lower()[start : start + length], len(numbers)))
        for row, piece in enumerate(pieces)
        if not piece.startswith("<")  # a byte or a tag
        for length in ((1, 2) if UNSPACED.search(piece) else (3, 4, 5))
        for start in range(max(1, len(piece) - length + 1))
    ]
    return sparse.csr_array((np.ones(len(cells)), tuple(np.transpose(cells))), (len(pieces), len(numbers)))


def _positive_pmi(counts: sparse.sparray) -> sparse.csr_array:
    """With rows of length 1. The power of 0.75 keeps rare features from counting most (Levy et al., 2015)."""
    pmi, chances = counts.tocoo(copy=True), counts.sum(axis=0) ** 0.75
    expected = counts.sum(axis=1)[pmi.row] * chances[pmi.col] / chances.sum()
    pmi.data = np.log(np.maximum(1, pmi.data / expected))
    return sparse.diags_array(((pmi * pmi).sum(axis=1) + 1e-9) ** -0.5) @ pmi


def _principal_components(
    mixing: sparse.csr_array, features: sparse.csr_array, is_seen: NDArray[np.bool_], width: int
) -> Tensor:
    """Of the seen rows of mixing @ features, which is too dense to be made. Each row gets the length 1."""
    vectors = torch.randn(len(is_seen), width + _SPARE_DIMENSIONS)
    for _ in range(_POWER_ITERATIONS):
        product = mixing @ (features @ (features.T @ (mixing.T @ vectors.numpy())))
        centred = (product - product[is_seen].mean(axis=0)) * is_seen[:, None]
        vectors, squares, _ = torch.linalg.svd(torch.from_numpy(centred), full_matrices=False)
    components = (vectors * squares ** (_POWER_OF_SINGULAR_VALUES / 2))[:, :width]
    rotation = torch.linalg.qr(torch.randn(width, width)).Q  # so that all of a model's features vary alike
    return F.normalize(components @ rotation, dim=1)
