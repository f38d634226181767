"""Terms whose translation is fixed."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import regex

from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.text.normalization import tidy

# A letter of a script that puts spaces between words.
SPACED_LETTER = r"[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]]"
_UNIT = regex.compile(rf"(?V1){SPACED_LETTER}+|\S")


class Glossary:
    """A term matches whole words in any letter case. The longest term wins, then the one spelled the same."""

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._exact = {tuple(_UNIT.findall(source)): target for source, target in terms.items()}
        self._folded = {_fold(units): target for units, target in reversed(self._exact.items())}
        self._longest = max(map(len, self._exact), default=0)

    @classmethod
    def read(cls, path: Path, source_lang: str | None, target_lang: str | None) -> "Glossary":
        """From any file that `--corpus` takes."""
        terms: dict[str, str] = {}
        for pair in read_pairs(Corpus((path,), source_lang, target_lang)):
            source, target = tidy(pair.source), tidy(pair.target)
            if source.startswith("#") and not target:
                continue
            if pair.skip == "malformed" or not (pair.skip or (source and target)):
                raise UserError(
                    f"{pair.file}, line {pair.line}: expected a term and its translation, in two columns."
                )
            if not pair.skip and terms.setdefault(source, target) != target:
                raise UserError(
                    f"{pair.file}, line {pair.line}: '{source}' is already translated as '{terms[source]}'. Keep one."
                )
        return cls(terms)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and translation of each term in the text."""
        matches = list(_UNIT.finditer(text)) if self._exact else []
        start = 0
        while start < len(matches):
            for end in range(min(start + self._longest, len(matches)), start, -1):
                units = tuple(match[0] for match in matches[start:end])
                if target := self._exact.get(units) or self._folded.get(_fold(units)):
                    yield matches[start].start(), matches[end - 1].end(), target
                    start = end - 1
                    break
            start += 1


def _fold(units: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(unit.casefold() for unit in units)
