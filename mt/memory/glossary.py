"""Terms whose translation is fixed."""

from collections.abc import Iterable, Iterator
from itertools import chain

import regex

from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.text.capitals import capitalised_in_any_language
from mt.text.normalization import tidy
from mt.text.scripts import SPACED_LETTER, WORD_OR_SIGN
from mt.text.spelling import Spelling

Words = tuple[str, ...]

_SHORTEST_SECOND_PART = 4  # of a compound; fewer letters after a term are an ending
_LONGEST_ENDING = 2  # letters that inflection may replace
_SHORTEST_IN_A_COMPOUND = 5  # a shorter term is too often the start of another word, as Tab is of Tabelle
_BETWEEN_TRANSLATIONS = regex.compile(r" ?(?<!&#?\w+)[;；؛] ?")  # not the end of an entity
_WORD_START, _WORD_END = f"(?<!{SPACED_LETTER})", f"(?!{SPACED_LETTER})"


class Glossary:
    """A term matches whole words in any letter case, unless it is in capitals, as IT is. The longest wins."""

    def __init__(self, files: Iterable[dict[Words, list[str]]]) -> None:
        """Where files differ about a term, the earlier one wins."""
        self._exact: dict[Words, list[str]] = {}
        for terms in files:
            self._exact |= {words: target for words, target in terms.items() if words not in self._exact}
        self._folded = {
            _fold(words): target for words, target in reversed(self._exact.items()) if not "".join(words).isupper()
        }
        self._longest = max(map(len, self._exact), default=0)

    def translations(self, term: str) -> tuple[str, ...]:
        """Any of them will do. The first is used where the model writes none."""
        words = tuple(WORD_OR_SIGN.findall(term))
        return tuple(self._exact.get(words) or self._folded.get(_fold(words), ()))

    def find(self, text: str, spelling: Spelling) -> Iterator[tuple[int, int, tuple[str, ...]]]:
        """The start, end and translations of each term in the text."""
        matches = list(WORD_OR_SIGN.finditer(spelling.regular(text))) if self._exact else []
        start = 0
        while start < len(matches):
            for end in range(min(start + self._longest, len(matches)), start, -1):
                first, last = matches[start].start(), matches[end - 1].end()
                if translations := self.translations(text[first:last]):
                    yield first, last, translations
                    start = end - 1
                    break
            start += 1


def read_terms(corpora: Iterable[Corpus]) -> dict[Words, list[str]]:
    """A term may have several translations, in several rows or with semicolons between them."""
    terms: dict[Words, list[str]] = {}
    for pair in chain.from_iterable(map(read_pairs, corpora)):
        source, target, place = _unquoted(pair.source), _unquoted(pair.target), f"{pair.file}, line {pair.line}"
        if pair.skip not in ("", "malformed") or (source.startswith("#") and not target):
            continue
        targets = [target] if ";" in source else list(filter(None, _BETWEEN_TRANSLATIONS.split(target)))
        if pair.skip or not source or not targets:
            raise UserError(
                f"{place}: this is no entry of a glossary.", "Give a term and its translation, in two columns."
            )
        terms.setdefault(tuple(WORD_OR_SIGN.findall(source)), []).extend(targets)
    return terms


def _unquoted(cell: str) -> str:
    """A spreadsheet may put quotes around each cell of a TSV file."""
    text = tidy(cell)
    return text[1:-1].replace('""', '"').strip() if regex.fullmatch(r'"(?:[^"]|"")+"', text) else text


def _fold(words: Words) -> Words:
    return tuple(word.casefold() for word in words)


def count_term(term: str, text: str, inflected: bool, compounds: bool = True) -> int:
    """How often a translation has the term as it is written, alone or, with `compounds`, at the head of one.

    With `inflected`, each of its words may end otherwise and stand anywhere in a compound, in any letter case.
    """
    if inflected:
        return len(regex.findall("(?iV1)" + r"\S* ".join(map(_inflections, term.split())), text))
    at_the_start = "|".join(map(regex.escape, sorted(capitalised_in_any_language(term))))
    pattern = f"(?:{regex.escape(term)}|^(?:{at_the_start}))"
    if regex.match(f"(?V1){SPACED_LETTER}", term):
        pattern = _WORD_START + pattern
    stands_alone = not compounds or len(term) < _SHORTEST_IN_A_COMPOUND
    if stands_alone and regex.match(f"(?V1){SPACED_LETTER}", term[-1]):
        return len(regex.findall(f"(?V1){pattern}{_WORD_END}", text))
    return len(regex.findall(f"(?V1){pattern}(?!{_ending(_SHORTEST_SECOND_PART - 1)})", text))


def _inflections(word: str) -> str:
    """A pattern for the word with more letters, or with other letters at its end."""
    whole = regex.escape(word)
    if not regex.match(f"(?V1){SPACED_LETTER}", word):
        return whole
    if len(word) < _SHORTEST_IN_A_COMPOUND:
        whole = f"{_WORD_START}{whole}(?:{_WORD_END}|{_ending(_SHORTEST_SECOND_PART - 1)})"
    stem = word[: max(_SHORTEST_SECOND_PART, len(word) - _LONGEST_ENDING)]
    return f"(?:{whole}|{_WORD_START}{regex.escape(stem)}{_ending(len(word) - len(stem) + 1)})"


def _ending(most_letters: int) -> str:
    return f"{SPACED_LETTER}{{1,{most_letters}}}{_WORD_END}"
