"""Word alignment on token ids, by IBM model 1."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from mt.text.scripts import UNSPACED
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

_ITERATIONS = 4  # of EM; fast_align makes five
_LEAST_CERTAINTY = 0.5  # above it, a word can have only one link
_HASH_BASE = np.uint64(1_000_003)
_LEXICAL = regex.compile(r"[\p{L}\p{M}\p{N}]")

Sentences = tuple[NDArray[np.int32], NDArray[np.int32]]
"""Several sentences' ids end to end, and their lengths."""


@dataclass(frozen=True)
class PieceKinds:
    """What tells where words begin. Each is (vocabulary,)."""

    begins_word: NDArray[np.bool_]  # False for a piece that continues the word before it
    spaced: NDArray[np.bool_]  # the piece has a space in front
    lexical: NDArray[np.bool_]  # the piece has a letter, a vowel sign or a digit

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        spaced = np.array([piece.startswith(WORD_START) for piece in tokenizer.pieces])
        unspaced = np.array([bool(UNSPACED.match(piece)) for piece in tokenizer.pieces])
        lexical = np.array([bool(_LEXICAL.search(piece)) for piece in tokenizer.pieces])
        lexical[[tokenizer.end, *tokenizer.never_written]] = False
        return cls(spaced | unspaced | ~lexical, spaced, lexical)


class Link(NamedTuple):
    """Source tokens and target tokens that translate each other, as slices."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int


class _Words:
    """The words of some sentences, end to end. Arrays are (words,) unless they say otherwise."""

    def __init__(self, sentences: Sentences, kinds: PieceKinds) -> None:
        ids, lengths = sentences
        sentence_starts = lengths.cumsum() - lengths
        begins = kinds.begins_word[ids]
        begins[1:] |= ~kinds.lexical[ids[:-1]] & ~kinds.spaced[ids[:-1]]  # after a sign
        begins[sentence_starts] = True
        first_tokens = np.flatnonzero(begins)

        self.sentence = np.repeat(np.arange(len(lengths)), lengths)[first_tokens]
        self.counts = np.bincount(self.sentence)  # (sentences,) their words
        self.offsets = self.counts.cumsum() - self.counts  # (sentences,) their first word
        self.start = first_tokens - sentence_starts[self.sentence]  # its tokens within its sentence
        self.end = self.start + np.diff(first_tokens, append=len(ids))
        place = np.arange(len(first_tokens)) - self.offsets[self.sentence]
        self.relative_place = (place + 0.5) / self.counts[self.sentence]
        self.lexical = np.logical_or.reduceat(kinds.lexical[ids], first_tokens)

        # Words with the same tokens get the same type, by way of a polynomial hash.
        place_in_word = np.arange(len(ids)) - first_tokens[begins.cumsum() - 1]
        terms = (ids.astype(np.uint64) + 1) * _HASH_BASE ** place_in_word.astype(np.uint64)
        self.type = np.unique(np.add.reduceat(terms, first_tokens), return_inverse=True)[1]


def word_links(sources: Sentences, targets: Sentences, kinds: PieceKinds) -> list[list[Link]]:
    """The reliable links of each pair.

    Both directions are trained to agree (Liang et al., 2006), with a pull to the diagonal.
    """
    source, target = _Words(sources, kinds), _Words(targets, kinds)
    # One cell for each source word i against each target word j of its pair.
    partners = target.counts[source.sentence]
    i = np.repeat(np.arange(len(partners)), partners)
    j = np.arange(len(i)) - np.repeat(partners.cumsum() - partners - target.offsets[source.sentence], partners)
    types, cell_type = np.unique(source.type[i] * len(target.type) + target.type[j], return_inverse=True)
    source_type, target_type = np.divmod(types, len(target.type))

    prior = np.exp(-2 * np.abs(source.relative_place[i] - target.relative_place[j]))
    certainty = prior
    for _ in range(_ITERATIONS):
        counts = np.bincount(cell_type, certainty) + 1e-9
        # The added count keeps a rare word from claiming all that its few sentences leave unexplained.
        forward = prior * (counts / (np.bincount(source_type, counts) + 1)[source_type])[cell_type]
        backward = prior * (counts / (np.bincount(target_type, counts) + 1)[target_type])[cell_type]
        certainty = forward / np.bincount(j, forward)[j] * backward / np.bincount(i, backward)[i]

    sure = (certainty > _LEAST_CERTAINTY) & source.lexical[i] & target.lexical[j]
    i, j = i[sure], j[sure]
    links: list[list[Link]] = [[] for _ in source.counts]
    columns = source.sentence[i], source.start[i], source.end[i], target.start[j], target.end[j]
    for sentence, *link in np.stack(columns, axis=1).tolist():
        links[sentence].append(Link(*link))
    return links
