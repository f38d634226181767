"""The checks of a sentence's translation. Training runs them on the corpus's own pairs, to see which hold for it."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex
from rapidfuzz.distance import Levenshtein

from mt.checks.names import ACRONYM, KnownWords, lost_names
from mt.checks.numbers import missing_numbers
from mt.checks.repetition import doubled, stutters
from mt.languages import Direction
from mt.markup import marks
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.text.scripts import UNSPACED_SCRIPTS, WORD_OR_CHARACTER
from mt.text.spelling import STOP, Spelling


class Check(NamedTuple):
    warning: str | None
    cost: float  # a hypothesis that fails it wins only if its log-probability is higher by more than this
    limit: float  # if the corpus's translators fail it more often, it does not hold for the model
    is_assumed: bool = True  # it holds for a model whose corpus was not measured


# The first five apply only to some sentences, so even a high rate of failure means few false alarms. Those
# that cost nothing only warn, since the hypotheses that pass them are no better.
CHECKS = {
    "numbers": Check("digits", 10, 0.4),
    "new_numbers": Check("digits", 3, 0.4),
    "brackets": Check("signs", 3, 0.4),
    "acronyms": Check("names", 0, 0.4),
    "copy": Check("untranslated", 0, 0.4),
    "new_signs": Check("signs", 4, 0.05),
    "ending": Check(None, 2, 0.2),
    "stutter": Check("repeated", 14, 0.05),  # each repeated token is nearly certain, which flatters the whole
    "doubling": Check("repeated", 4, 0.05),
    "short_doubling": Check("repeated", 4, 0.01, is_assumed=False),  # many languages have it: "die die", "nous nous"
}

_LONGEST_SHORT_WORD = 4
_QUESTION_MARKS = frozenset("?？؟፧;\u037e")
_DIGIT = regex.compile(r"\d")
_BRACKETS = ("(（", ")）", "[［【", "]］】", "_")  # and an access key
# A model that has learned from software writes these by habit: in "_Datei" and "&Datei", say.
_COMPUTER_SIGN = regex.compile(r"[_{}<>|\\]|(?<!\p{L})[*`]|[*`](?!\p{L})|(?:(?<!\p{Lu})&(?=\w)|&(?=\p{Ll}))(?!\w+;)")
_ENDING = regex.compile(
    rf"""(?:(?P<dots>\.\.\.|…)|(?P<colon>[:：])|(?P<stop>[.?!{STOP}]))[\s"'”’»«“」)）{marks.CLOSING}]*$"""
)
# Other scripts have other stops, or none.
_ENDS_IN_A_WORD = regex.compile(rf"[\p{{Latin}}\p{{Cyrillic}}](?: [{marks.ALONE}])?[{marks.CLOSING}]*$")
_PLAIN_WORD = regex.compile(
    rf"[{UNSPACED_SCRIPTS}]{{2}}|(?<!\S)\p{{L}}[\p{{Ll}}\p{{Lo}}\p{{M}}]{{2,}}+(?=\p{{P}}*+(?!\S))"
)


@dataclass(frozen=True)
class Checker:
    direction: Direction
    source_spelling: Spelling
    target_spelling: Spelling
    known_words: KnownWords | None

    def failures(self, source: str, translation: str) -> Iterator[tuple[str, bool]]:
        """Each of `CHECKS` that applies, and whether the translation fails it. Both texts have marks for codes."""
        source_lang, target_lang = self.direction
        own_source, own_target = self.source_spelling.regular(source), self.target_spelling.regular(translation)
        lost = missing_numbers(own_source, source_lang, translation, target_lang)
        if _DIGIT.search(own_source):
            yield "numbers", bool(lost)
        if _DIGIT.search(own_target) and not lost:  # a changed number is one fault
            gained = missing_numbers(own_target, target_lang, source, source_lang)
            # One that the source has too is only a repeat.
            yield "new_numbers", any(missing_numbers(each, target_lang, source, source_lang) for each in gained)
        before, after = ([sum(map(text.count, forms)) for forms in _BRACKETS] for text in (own_source, own_target))
        if any(before + after):
            is_lost = any(new < old for old, new in zip(before, after, strict=True))
            yield "brackets", is_lost or (before[0] == before[1] and after[0] != after[1])
        if not source.isupper() and ACRONYM.search(source):
            yield "acronyms", self._loses_an_acronym(source, translation)
        if len(_PLAIN_WORD.findall(own_source)) > 1:
            yield "copy", _letters(source) == _letters(translation)
        odd = " ".join(word for word in own_target.split() if not word.rstrip(".,").isalpha() and word not in source)
        literals = (code.text for code in protect(Segment.of(odd)).codes if code.kind == "literal")
        yield "new_signs", any(each not in source for each in (*_COMPUTER_SIGN.findall(own_target), *literals))
        yield "ending", _ending(own_source) != _ending(own_target)
        yield "stutter", stutters(source, translation)
        repeated = doubled(own_source, own_target)
        yield "doubling", any(len(each) > _LONGEST_SHORT_WORD or " " in each for each in repeated)
        yield "short_doubling", any(len(each) <= _LONGEST_SHORT_WORD for each in repeated)

    def with_final_stop(self, source: str, translation: str) -> str:
        """If the translation ends in a word, it gets its source's sign. A colon or ellipsis also replaces a stop."""
        ending = _ENDING.search(self.source_spelling.regular(source))
        stem = translation.removesuffix(".") if ending and not ending["stop"] else translation
        if not ending or not _ENDS_IN_A_WORD.search(stem):
            return translation
        sign = source[slice(*ending.span(ending.lastgroup or 0))]
        if sign in _QUESTION_MARKS:
            return stem + "?"
        if ending["stop"] and sign not in "!！":  # after one or two words it may abbreviate
            return stem + "." * (len(WORD_OR_CHARACTER.findall(source)) > 2)
        return stem + (sign if ending["dots"] else unicodedata.normalize("NFKC", sign))

    def _loses_an_acronym(self, source: str, translation: str) -> bool:
        """One that the model knows may have a translation, but hardly one that differs in a single letter."""
        new = set(ACRONYM.findall(translation)) - set(ACRONYM.findall(source))
        return any(
            each not in (self.known_words or ()) or any(Levenshtein.distance(each, other) == 1 for other in new)
            for each in lost_names(ACRONYM.findall(source), source, translation, 0)
        )


def _letters(text: str) -> str:
    return (text if text.isupper() else text.casefold()).rstrip(" .")


def _ending(text: str) -> str | None:
    ending = _ENDING.search(text[-20:])
    return ending.lastgroup if ending else None
