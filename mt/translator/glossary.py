"""Terms whose translation is fixed."""

from collections.abc import Iterable, Iterator

from mt.corpus.pairs import Pair
from mt.errors import UserError
from mt.text.normalization import tidy
from mt.text.scripts import WORD_OR_SIGN


class Glossary:
    """A term matches whole words in any letter case. The longest term wins, then the one spelled the same."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        self._exact: dict[tuple[str, ...], str] = {}
        for pair in pairs:
            source, target, place = tidy(pair.source), tidy(pair.target), f"{pair.file}, line {pair.line}"
            if pair.skip not in ("", "malformed") or (source.startswith("#") and not target):
                continue
            if pair.skip or not source or not target:
                raise UserError(
                    f"{place}: this is no entry of a glossary.", "Give a term and its translation, in two columns."
                )
            if (earlier := self._exact.setdefault(tuple(WORD_OR_SIGN.findall(source)), target)) != target:
                raise UserError(f"{place}: '{source}' is already translated as '{earlier}'.", "Keep one of them.")
        self._folded = {_fold(units): target for units, target in reversed(self._exact.items())}
        self._longest = max(map(len, self._exact), default=0)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and translation of each term in the text."""
        matches = list(WORD_OR_SIGN.finditer(text)) if self._exact else []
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
