"""Names: capitalised words of four letters or more that a translation keeps."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from mt.text.scripts import SPACED_LETTER, WORD

NAME = regex.compile(rf"(?V1)(?<!{SPACED_LETTER})\p{{Lu}}{SPACED_LETTER}{{3,}}")

_LEAST_KEPT_FRACTION = 0.3  # it is 0.5 to 0.8 from English into German or Swahili, and 0.1 from German
_FEWEST_RARE_WORDS = 50
_VOWELS = "aeoаеоя"  # a final one may give way to a case's ending


def shared_names(source: str, translation: str) -> set[str]:
    return set(NAME.findall(source)) & set(NAME.findall(translation))


def lost_names(names: Sequence[str], source: str, translation: str) -> list[str]:
    """A name may take another ending. Another of the source's words, as Mario beside Maria, is no form of it."""
    if not names:
        return []
    words = set(WORD.findall(translation))
    new_words = words - set(WORD.findall(source))
    return [name for name in names if name not in words and not any(_stem(name) in word for word in new_words)]


def _stem(name: str) -> str:
    return name[:-1] if name[-1] in _VOWELS else name


class Keeping(NamedTuple):
    """Whether translations often keep a capitalised word that occurs only once."""

    names: bool  # they do not if they transliterate, or if the source's language capitalises its nouns
    first_words: bool  # not either if the source's language has so many forms that most first words are rare


def keeping(pairs: Sequence[Sequence[str]]) -> Keeping:
    counts = _word_counts(source for source, _ in pairs)
    rare = [
        (_is_plain_first_word(name), name[0] in target)
        for source, target in pairs
        for name in NAME.finditer(source)
        if counts[_folded(name[0])] == 1
    ]
    return Keeping(_often([kept for _, kept in rare]), _often([kept for is_first, kept in rare if is_first]))


def _often(kept: Sequence[bool]) -> bool:
    return len(kept) >= _FEWEST_RARE_WORDS and sum(kept) >= _LEAST_KEPT_FRACTION * len(kept)


def _is_plain_first_word(name: regex.Match[str]) -> bool:
    """Whether its place explains its capital. It cannot explain a second one, as in JPEG or LaTeX."""
    return not WORD.search(name.string, 0, name.start()) and not any(map(str.isupper, name[0][1:]))


@dataclass(frozen=True)
class KnownWords:
    """The words that a model has seen in its sources. Any other with a capital is taken for a name."""

    hashes: NDArray[np.uint32]  # ascending
    first_words_too: bool  # whether that holds for a sentence's first word

    @classmethod
    def of(cls, sources: Iterable[str], first_words_too: bool) -> "KnownWords":
        return cls(np.unique(np.fromiter(map(_hash, _word_counts(sources)), np.uint32)), first_words_too)

    def __contains__(self, word: str) -> bool:
        wanted = np.uint32(_hash(_folded(word)))
        return bool(self.hashes.take(self.hashes.searchsorted(wanted), mode="clip") == wanted)

    def new_names(self, text: str) -> list[str]:
        names = (name[0] for name in NAME.finditer(text) if self.first_words_too or not _is_plain_first_word(name))
        return [name for name in names if name not in self]


def _folded(text: str) -> str:
    """In lower case, with the dotted and the dotless i of Turkish as one letter."""
    return text.replace("İ", "i").replace("ı", "i").lower()


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    """What stands between spaces is counted first, since searching each such string once is far quicker."""
    counts: Counter[str] = Counter()
    for string, count in Counter(chain.from_iterable(map(str.split, texts))).items():
        for word in WORD.findall(_folded(string.replace("_", ""))):
            counts[word] += count
    return counts


def _hash(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))
