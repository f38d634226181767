"""Texts as sets of hashed stems, which need no tokenizer. A whole block of texts is done at once."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import regex
from numpy.typing import NDArray

from mt.text.scripts import SPACED_LETTER

_STEM = 4  # letters. Longer stems are too rare in a small corpus, and endings add little.
_MOST_STEMS = 100  # of a text; the work grows with the product of the two sides
_MOST_NUMBERS = 300  # likewise; one such pair must fit a batch of the aligner
_MOST_CHARACTERS = 2000  # of a text
# A word's first letter begins a stem. A sign, or a character of Chinese or Japanese, is a stem by itself. An alphabet
# without spaces, such as Thai, begins one at every letter that is no mark.
_SPACE, _SINGLE, _LETTER, _UNSPACED_LETTER, _UNSPACED_MARK = range(5)
_KINDS = {
    _SPACE: regex.compile(r"\s"),
    _LETTER: regex.compile(f"(?V1){SPACED_LETTER}"),
    _UNSPACED_MARK: regex.compile(r"(?V1)[[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&\p{M}]"),
    _UNSPACED_LETTER: regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"),
}
_HASH_BASE = np.uint32(0x9E3779B1)


class Padded(NamedTuple):
    """Each array is (texts, longest)."""

    stems: NDArray[np.uint32]
    places: NDArray[np.float32]  # from 0 at the start of its text to 1 at the end
    is_real: NDArray[np.bool_]


class Stems(NamedTuple):
    """Each text's distinct stems in the order in which they first occur, end to end."""

    hashes: NDArray[np.uint32]
    lengths: NDArray[np.intp]  # (texts,)
    starts: NDArray[np.intp]  # (texts,)

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        """No text may hold a line break."""
        joined = "\n".join([text[:_MOST_CHARACTERS] for text in texts]).lower() + "\n" * _STEM
        characters = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32)
        kinds = _kinds(characters)
        is_letter = kinds >= _LETTER
        begins = (kinds != _SPACE) & (kinds != _UNSPACED_MARK)
        begins[1:] &= (kinds[1:] != _LETTER) | (kinds[:-1] != _LETTER)
        firsts = np.flatnonzero(begins)

        hashes, goes_on = characters[firsts] * _HASH_BASE, is_letter[firsts]
        for offset in range(1, _STEM):
            goes_on &= is_letter[firsts + offset]
            hashes = (hashes + characters[firsts + offset] * goes_on) * _HASH_BASE
        text_numbers = np.flatnonzero(characters == ord("\n")).searchsorted(firsts)
        distinct = np.sort(np.unique(text_numbers << 32 | hashes, return_index=True)[1])
        lengths = np.bincount(text_numbers[distinct], minlength=len(texts))
        stems = np.append(hashes[distinct], np.uint32(0))  # one more, so that there is always something to pad with
        return cls(stems, np.minimum(lengths, _MOST_STEMS), lengths.cumsum() - lengths)

    @classmethod
    def of_numbers(cls, numbers: NDArray[np.integer], lengths: NDArray[np.integer]) -> Self:
        """Texts of numbered words or pieces, end to end. Each is a stem, and keeps its place even if it recurs.

        A text that is longer than a model usually takes loses its end.
        """
        hashes = (np.append(numbers.astype(np.uint32), np.uint32(0)) + 1) * _HASH_BASE
        lengths = lengths.astype(np.intp)
        return cls(hashes, np.minimum(lengths, _MOST_NUMBERS), lengths.cumsum() - lengths)

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return self._replace(lengths=self.lengths[rows], starts=self.starts[rows])

    def flat(self) -> tuple[NDArray[np.intp], NDArray[np.uint32]]:
        """For each stem, the number of its text and its hash."""
        texts = np.repeat(np.arange(len(self.lengths)), self.lengths)
        return texts, self.hashes[np.arange(len(texts)) + (self.starts - self.lengths.cumsum() + self.lengths)[texts]]

    def padded(self, rows: NDArray[np.intp]) -> Padded:
        lengths = self.lengths[rows, None]
        columns = np.arange(max(1, lengths.max()))
        stems = np.take(self.hashes, self.starts[rows, None] + columns, mode="clip")
        return Padded(stems, ((columns + 0.5) / np.maximum(lengths, 1)).astype(np.float32), columns < lengths)


def _kinds(characters: NDArray[np.uint32]) -> NDArray[np.uint8]:
    present = np.flatnonzero(np.bincount(characters))
    table = np.zeros(present[-1] + 1, np.uint8)
    table[present] = [_kind(code) for code in present.tolist()]
    return table[characters]


@cache
def _kind(code: int) -> int:
    return next((kind for kind, pattern in _KINDS.items() if pattern.match(chr(code))), _SINGLE)
