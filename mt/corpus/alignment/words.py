"""Which words translate each other, in sentences that are cut into pieces."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from mt.corpus.alignment.ibm1 import Numbered, align_numbered
from mt.text.scripts import UNSPACED
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

_HASH_BASE = np.uint32(1_000_003)
_MARK = regex.compile(r"\p{M}")
_LEXICAL = regex.compile(r"[\p{L}\p{M}\p{N}]")


@dataclass(frozen=True)
class PieceKinds:
    """What tells where words begin. Each is (vocabulary,)."""

    begins_word: NDArray[np.bool_]  # False for a piece that continues the word before it
    spaced: NDArray[np.bool_]  # the piece has a space in front
    lexical: NDArray[np.bool_]  # the piece has a letter, a vowel sign or a digit

    @classmethod
    def of(cls, tokenizer: Tokenizer) -> Self:
        spaced = np.array([piece.startswith(WORD_START) for piece in tokenizer.pieces])
        unspaced = np.array([bool(UNSPACED.match(piece)) and not _MARK.match(piece) for piece in tokenizer.pieces])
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

    def __init__(self, sentences: Numbered, kinds: PieceKinds) -> None:
        ids, lengths = sentences
        sentence_starts = lengths.cumsum() - lengths
        begins = kinds.begins_word[ids]
        begins[1:] |= ~kinds.lexical[ids[:-1]] & ~kinds.spaced[ids[:-1]]  # after a sign
        begins[sentence_starts] = True
        first_tokens = np.flatnonzero(begins)

        self.sentence = np.repeat(np.arange(len(lengths)), lengths)[first_tokens]
        self.counts = np.bincount(self.sentence)  # (sentences,) their words
        self.start = first_tokens - sentence_starts[self.sentence]  # its tokens within its sentence
        self.end = self.start + np.diff(first_tokens, append=len(ids))
        self.lexical = np.logical_or.reduceat(kinds.lexical[ids], first_tokens)

        place_in_word = np.arange(len(ids)) - first_tokens[begins.cumsum() - 1]
        terms = (ids.astype(np.uint32) + 1) * _HASH_BASE ** place_in_word.astype(np.uint32)
        self.hashes = np.add.reduceat(terms, first_tokens)


def word_links(sources: Numbered, targets: Numbered, kinds: PieceKinds) -> list[list[Link]]:
    """The reliable links of each pair, in the order of its source."""
    source, target = _Words(sources, kinds), _Words(targets, kinds)
    found = align_numbered((source.hashes, source.counts), (target.hashes, target.counts))
    i, j = found.source_places, found.target_places
    sure = np.flatnonzero(found.is_sure & source.lexical[i] & target.lexical[j])
    sure = sure[np.argsort(i[sure])]
    i, j = i[sure], j[sure]
    links: list[list[Link]] = [[] for _ in source.counts]
    columns = source.sentence[i], source.start[i], source.end[i], target.start[j], target.end[j]
    for sentence, *link in np.stack(columns, axis=1).tolist():
        links[sentence].append(Link(*link))
    return links
