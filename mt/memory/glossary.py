"""Terms whose translation is fixed."""

from collections.abc import Iterable, Iterator

import regex

from mt.corpus.pairs import Pair
from mt.errors import UserError
from mt.text.normalization import tidy
from mt.text.scripts import SPACED_LETTER, WORD_OR_SIGN

Words = tuple[str, ...]

_SHORTEST_SECOND_PART = 4  # of a compound; fewer letters after a term are an ending
_LONGEST_ENDING = 2


class Glossary:
    """A term matches whole words in any letter case. The longest wins, then the one spelled the same."""

    def __init__(self, files: Iterable[Iterable[Pair]]) -> None:
        """Where files differ about a term, the earlier one wins."""
        self._exact: dict[Words, str] = {}
        for pairs in files:
            self._exact |= {words: target for words, target in _terms(pairs).items() if words not in self._exact}
        self._folded = {_fold(words): target for words, target in reversed(self._exact.items())}
        self._longest = max(map(len, self._exact), default=0)

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """The start, end and translation of each term in the text."""
        matches = list(WORD_OR_SIGN.finditer(text)) if self._exact else []
        start = 0
        while start < len(matches):
            for end in range(min(start + self._longest, len(matches)), start, -1):
                words = tuple(match[0] for match in matches[start:end])
                if target := self._exact.get(words) or self._folded.get(_fold(words)):
                    yield matches[start].start(), matches[end - 1].end(), target
                    start = end - 1
                    break
            start += 1


def _terms(pairs: Iterable[Pair]) -> dict[Words, str]:
    terms: dict[Words, str] = {}
    for pair in pairs:
        source, target, place = _unquoted(pair.source), _unquoted(pair.target), f"{pair.file}, line {pair.line}"
        if pair.skip not in ("", "malformed") or (source.startswith("#") and not target):
            continue
        if pair.skip or not source or not target:
            raise UserError(
                f"{place}: this is no entry of a glossary.", "Give a term and its translation, in two columns."
            )
        if (earlier := terms.setdefault(tuple(WORD_OR_SIGN.findall(source)), target)) != target:
            raise UserError(f"{place}: '{source}' is already translated as '{earlier}'.", "Keep one of them.")
    return terms


def _unquoted(cell: str) -> str:
    """A spreadsheet may put quotes around each cell of a TSV file."""
    text = tidy(cell)
    return text[1:-1].replace('""', '"').strip() if regex.fullmatch(r'"(?:[^"]|"")+"', text) else text


def _fold(words: Words) -> Words:
    return tuple(word.casefold() for word in words)


def count_term(term: str, text: str, inflected: bool) -> int:
    """How often a translation has the term as it is written, alone or at the head of a compound.

    With `inflected`, each of its words may end otherwise and stand anywhere in a compound, in any letter case.
    """
    if inflected:
        stems = (word[: max(_SHORTEST_SECOND_PART, len(word) - _LONGEST_ENDING)] for word in term.split())
        return len(regex.findall(r"(?i)" + r"\S* ".join(map(regex.escape, stems)), text))
    first = f"(?:{regex.escape(term[0])}|^{regex.escape(term[0].upper())})"
    no_ending = rf"(?!{SPACED_LETTER}{{1,{_SHORTEST_SECOND_PART - 1}}}(?!{SPACED_LETTER}))"
    no_start = rf"(?<!{SPACED_LETTER})" if regex.match(rf"(?V1){SPACED_LETTER}", term) else ""
    return len(regex.findall(rf"(?V1){no_start}{first}{regex.escape(term[1:])}{no_ending}", text))
