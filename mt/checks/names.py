"""Names and acronyms, which a translation is expected to keep."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from mt.checks.pair import Pair
from mt.text.scripts import SPACED_LETTER, WORD

NAME = regex.compile(rf"(?V1)(?<!{SPACED_LETTER})\p{{Lu}}{SPACED_LETTER}{{3,}}")
# After a number it is a unit, as in 11 PM or 4 GB, which many languages write otherwise.
ACRONYM = regex.compile(rf"(?V1)(?<!{SPACED_LETTER}|\d\s)\p{{Lu}}{{2,}}+(?!{SPACED_LETTER})")
NAME_OR_ACRONYM = regex.compile(f"{NAME.pattern}|{ACRONYM.pattern.removeprefix('(?V1)')}")
_SHORTEST_STEM = 3  # letters; fewer are found in unrelated words


def shared_names(source: str, translation: str) -> set[str]:
    return set(NAME.findall(source)) & set(NAME.findall(translation))


def lost_names(names: Iterable[str], source: str, translation: str, ending: int) -> list[str]:
    """A name may gain letters, and change its last `ending` ones. Mario beside Maria in the source is no form of it."""
    words = set(WORD.findall(translation))
    new_words = " ".join(words - set(WORD.findall(source)))
    stems = ((name, name if name.isupper() else name[: max(_SHORTEST_STEM, len(name) - ending)]) for name in names)
    return [name for name, stem in stems if name not in words and stem not in new_words]


def loses_an_acronym(pair: Pair) -> bool | None:
    """One that the model knows may have a translation, but hardly one that differs in a single letter."""
    acronyms = ACRONYM.findall(pair.source)
    if not acronyms or pair.source.isupper():
        return None
    new = set(ACRONYM.findall(pair.target)) - set(acronyms)
    return any(
        each not in pair.known_words or any(Levenshtein.distance(each, other) == 1 for other in new)
        for each in lost_names(acronyms, pair.source, pair.target, 0)
    )


def is_plain_first_word(name: regex.Match[str]) -> bool:
    """Whether its place explains its capital. It cannot explain a second one, as in JPEG or LaTeX."""
    return not WORD.search(name.string, 0, name.start()) and not any(map(str.isupper, name[0][1:]))


@dataclass(frozen=True)
class KnownWords:
    """The words that a model has learned to translate. Any other with a capital is taken for a name."""

    hashes: NDArray[np.uint32]  # ascending

    @classmethod
    def of(cls, words: Iterable[str]) -> "KnownWords":
        return cls(np.unique(np.fromiter(map(_hash, words), np.uint32)))

    def including(self, words: Iterable[str]) -> "KnownWords":
        return KnownWords(np.union1d(self.hashes, KnownWords.of(words).hashes))

    def __contains__(self, word: object) -> bool:
        wanted = np.uint32(_hash(str(word)))
        return bool(self.hashes.take(self.hashes.searchsorted(wanted), mode="clip") == wanted)


def new_names(text: str, known: KnownWords, first_word_too: bool) -> list[str]:
    names = (name[0] for name in NAME_OR_ACRONYM.finditer(text) if first_word_too or not is_plain_first_word(name))
    return [name for name in names if name not in known]


def folded(text: str) -> str:
    """In lower case, with the dotted and the dotless i of Turkish as one letter."""
    return text.replace("İ", "i").replace("ı", "i").lower()


def _hash(word: str) -> int:
    return zlib.crc32(folded(word).encode(errors="replace"))
