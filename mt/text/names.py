"""Names: capitalised words of four letters or more that a translation keeps."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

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


def has_name(text: str, name: str) -> bool:
    return (name[:-1] if name[-1] in _VOWELS else name) in text


def keeps_names(pairs: Sequence[Sequence[str]]) -> bool:
    """Whether these translations often keep a capitalised word that occurs only once.

    They do not if they transliterate, or if the source's language capitalises its nouns.
    """
    counts = _word_counts(source for source, _ in pairs)
    kept = [name in target for source, target in pairs for name in NAME.findall(source) if counts[name.lower()] == 1]
    return len(kept) >= _FEWEST_RARE_WORDS and sum(kept) >= _LEAST_KEPT_FRACTION * len(kept)


@dataclass(frozen=True)
class KnownWords:
    """The words that a model has seen in its sources. Any other with a capital is taken for a name."""

    hashes: NDArray[np.uint32]  # ascending

    @classmethod
    def of(cls, sources: Iterable[str]) -> "KnownWords":
        return cls(np.unique(np.fromiter(map(_hash, _word_counts(sources)), np.uint32)))

    def __contains__(self, word: str) -> bool:
        wanted = np.uint32(_hash(word.lower()))
        return bool(self.hashes.take(self.hashes.searchsorted(wanted), mode="clip") == wanted)

    def new_names(self, text: str) -> list[str]:
        return [name for name in NAME.findall(text) if name not in self]


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    """What stands between spaces is counted first, since searching each such string once is far quicker."""
    counts: Counter[str] = Counter()
    for string, count in Counter(chain.from_iterable(map(str.split, texts))).items():
        for word in WORD.findall(string.replace("_", "").lower()):
            counts[word] += count
    return counts


def _hash(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))
