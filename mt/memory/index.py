"""Finding, among many texts, the one most like a given text.

Texts that have rare words or pairs of words in common are the candidates, and edit distance decides among them.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from mt.text.scripts import WORD_OR_CHARACTER

_FEATURES = 1 << 21  # hash buckets; enough that few rare features share one
_STEM = 6  # letters; the forms of a word mostly begin alike
_MOST_TEXTS_WITH_A_FEATURE = 1000  # a more common one says little, and would make most texts candidates
_CANDIDATES = 16  # for each query; each takes an edit distance, which is the slow part
_BLOCK = 20_000  # texts at once, which bounds the memory


class Nearest(NamedTuple):
    rows: NDArray[np.intp]  # (queries,) -1 where there is none
    similarities: NDArray[np.float32]  # one minus the edits for each character, whatever the letter case


@dataclass(frozen=True)
class Index:
    postings: sparse.csr_matrix  # (features, texts) each feature's weight in each text

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        remaining, blocks = iter(texts), []
        while block := list(islice(remaining, _BLOCK)):
            blocks.append(_features(block))
        counts = sparse.vstack(blocks or [_features([])], format="csr")
        frequencies = np.bincount(counts.indices, minlength=_FEATURES)
        rarity = np.log1p(counts.shape[0] / np.maximum(frequencies, 1)).astype(np.float32)
        counts.data = rarity[counts.indices]
        # Dividing by a text's weight keeps long texts from being candidates for everything.
        weights = np.sqrt(np.asarray(counts.sum(axis=1), np.float32).ravel())
        counts.data /= np.repeat(weights, np.diff(counts.indptr))
        counts.data[frequencies[counts.indices] > _MOST_TEXTS_WITH_A_FEATURE] = 0
        counts.eliminate_zeros()
        return cls(counts.T.tocsr())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(sparse.load_npz(path))

    def save(self, path: Path) -> None:
        sparse.save_npz(path, self.postings, compressed=False)

    def nearest(self, queries: Sequence[str], text_of: Callable[[int], str], skip_equal: bool = False) -> Nearest:
        """For each query the row of the most similar text, and of several the last. `text_of` gives a row's text."""
        rows, similarities = np.full(len(queries), -1), np.zeros(len(queries), np.float32)
        for start in range(0, len(queries) if self.postings.nnz else 0, _BLOCK):
            block = queries[start : start + _BLOCK]
            found = sp_matmul_topn(_features(block), self.postings, _CANDIDATES).tocoo()
            asked, offered = [block[row] for row in found.row.tolist()], list(map(text_of, found.col.tolist()))
            scores = cpdist(asked, offered, scorer=Levenshtein.normalized_similarity, processor=_comparable).ravel()
            if skip_equal:
                scores[np.fromiter(map(str.__eq__, asked, offered), bool, len(asked))] = 0
            ascending = np.lexsort((found.col, scores))  # so that the best is assigned last
            rows[start + found.row[ascending]] = found.col[ascending]
            similarities[start + found.row[ascending]] = scores[ascending]
        return Nearest(np.where(similarities > 0, rows, -1), similarities)


def _comparable(text: str) -> str:
    return text.lower().replace("_", "").replace("&", "")  # the marks of access keys


def _features(texts: Sequence[str]) -> sparse.csr_matrix:
    """(texts, features), with a one for each stem and for each pair of neighbours, the text's ends included."""
    words = [["", *WORD_OR_CHARACTER.findall(_comparable(text)), ""] for text in texts]
    hash_of = {word: zlib.crc32(word[:_STEM].encode()) for word in {word for each in words for word in each}}
    hashes = np.array([hash_of[word] for each in words for word in each], np.int64)
    rows = np.repeat(np.arange(len(texts)), [len(each) for each in words]).astype(np.int64)
    within_a_text = rows[:-1] == rows[1:]
    pairs = (hashes[:-1] * 1_000_003 + hashes[1:] + 1)[within_a_text]
    is_word = hashes != 0
    owners = np.concatenate([rows[is_word], rows[1:][within_a_text]])
    features = np.concatenate([hashes[is_word], pairs]) % _FEATURES
    matrix = sparse.csr_matrix((np.ones(len(features), np.float32), (owners, features)), (len(texts), _FEATURES))
    matrix.data[:] = 1
    return matrix
