"""Finding a language's own letters and stops in its corpus."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from string import digits

import regex
from pydantic import TypeAdapter

from mt.config.data import DataConfig
from mt.corpus.cleaned import CleanedCorpus
from mt.languages import UNKNOWN
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.storage.cache import cached
from mt.text.scripts import WORD
from mt.text.spelling import STOP, USUAL, Spelling

log = logging.getLogger(__name__)

Pairs = Sequence[tuple[str, str]]
"""Texts of the language in question, each with its counterpart in another."""

_FILE, _SPELLINGS = "spelling.json", TypeAdapter(dict[str, Spelling])
_SAMPLE_PAIRS = 3000  # for each direction; the rarest sign that counts is then in 15 lines
# A sign that fewer lines have may be a slip of the keyboard.
_FEWEST_LINES, _LEAST_FRACTION_OF_LINES = 5, 0.005
_MOST_COPIED = 0.4  # where both languages spell with a sign, up to a third of the pairs have it equally often
_SIGN_OR_DIGIT = regex.compile(r"[^\p{L}\p{M}\s.,]")
_WORD_WITH_A_DIGIT = regex.compile(r"(?<![\p{L}\p{M}\d])[\p{L}\p{M}]+(?<![\p{Lo}\p{Lu}])\d[\p{L}\p{M}\d]*")
_ENDS_A_SENTENCE = regex.compile(rf"[.?!{STOP}]\W*$")
_FINAL_SIGNS = regex.compile(rf"(?V1)([[\p{{Po}}\p{{S}}]--[.?!,…{STOP}\p{{Quotation_Mark}}]])\1?$")


def spellings_of(corpus: CleanedCorpus, data: DataConfig) -> dict[str, Spelling]:
    """For each language that has letters or stops of its own. `data.letters` overrules the letters."""

    def build(folder: Path) -> None:
        (folder / _FILE).write_bytes(_SPELLINGS.dump_json(_spellings(corpus, data.letters)))

    return _SPELLINGS.validate_json(
        (cached(corpus.folder.parent / "spelling", data.letters, build) / _FILE).read_bytes()
    )


def report_spellings(spellings: dict[str, Spelling]) -> None:
    for language, spelling in spellings.items():
        whose = "The corpus" if language == UNKNOWN else f"The text in {language}"
        if spelling.letters:
            log.info(f"{whose} uses {' '.join(spelling.letters)} as letters. If that is wrong, set data.letters.")
        if spelling.stops:
            log.info(f"{whose} ends sentences with {' and '.join(spelling.stops)}")


def _spellings(corpus: CleanedCorpus, given_letters: str | None) -> dict[str, Spelling]:
    by_language = defaultdict(list)
    for pair in corpus.pairs(corpus.sample(_SAMPLE_PAIRS * len(corpus.directions))):
        by_language[pair.source_lang].append((pair.source, pair.target))
        by_language[pair.target_lang].append((pair.target, pair.source))
    spellings = {}
    for language, pairs in by_language.items():
        stops = _stops(pairs)
        letters = _letters(pairs, stops) if given_letters is None else "".join(given_letters.split())
        if letters or stops:
            spellings[language] = Spelling(letters=letters, stops=stops)
    return spellings


def _is_common(count: int, pairs: Pairs) -> bool:
    return count >= max(_FEWEST_LINES, _LEAST_FRACTION_OF_LINES * len(pairs))


def _stops(pairs: Pairs) -> tuple[str, ...]:
    """A stop often stands last. It ends most lines, or those whose counterpart ends as a sentence does."""
    counterparts = defaultdict(list)
    for text, other in pairs:
        if ending := _FINAL_SIGNS.search(USUAL.regular(text)):
            counterparts[ending[0]].append(other)
    stops = []
    for signs, others in counterparts.items():
        stands_last = 4 * len(others) >= sum(text.count(signs) for text, _ in pairs)
        sentences = sum(bool(_ENDS_A_SENTENCE.search(USUAL.regular(other))) for other in others)
        ends_sentences = sentences >= 0.7 * len(others) or 2 * len(others) > len(pairs)
        if _is_common(len(others), pairs) and stands_last and ends_sentences:
            stops.append(signs)
    return tuple(sorted(stops))


def _letters(pairs: Pairs, stops: tuple[str, ...]) -> str:
    """The signs of words that look like code or numbers, but that translators do not carry over.

    They are taken one by one, so that the apostrophe of a word which is odd for its + is not taken too.
    """
    spelling, numbered = Spelling(stops=stops), _numbered_words(pairs)
    while True:
        odd = [(words, pair) for pair in pairs if (words := _odd_words(pair[0], spelling) - numbered)]
        uses: Counter[str] = Counter()
        copies: Counter[str] = Counter()
        for words, (text, other) in odd:
            for sign in set(_SIGN_OR_DIGIT.findall("".join(words))) - set(spelling.letters):
                uses[sign] += 1
                is_copied = all(word in other for word in words if sign in word)
                copies[sign] += is_copied or text.count(sign) == other.count(sign)
        found = [
            sign for sign in sorted(uses) if copies[sign] < _MOST_COPIED * uses[sign] and _is_common(uses[sign], pairs)
        ]
        if not found:
            return "".join(sorted(spelling.letters))
        spelling |= Spelling(letters=max(found, key=uses.__getitem__))


def _numbered_words(pairs: Pairs) -> set[str]:
    """Those that the text also has without their final digits, such as Text1."""
    words = {word for text, _ in pairs for word in WORD.findall(text)}
    plain = {word.casefold() for word in words}
    return {word for word in words if word[-1] in digits and word.rstrip(digits).casefold() in plain}


def _odd_words(text: str, spelling: Spelling) -> set[str]:
    codes = (
        code.text
        for code in protect(Segment.of(text), spelling=spelling).codes
        if code.kind in ("literal", "placeholder")
    )
    with_digits = (text[slice(*word.span())] for word in _WORD_WITH_A_DIGIT.finditer(spelling.regular(text)))
    # A translator may well leave out an address.
    return {*(code for code in codes if "." not in code and any(map(str.isalpha, code))), *with_digits}
