"""Brackets, signs from computing, and the stop at a sentence's end."""

import unicodedata

import regex

from mt.checks.pair import Pair
from mt.markup import marks
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.text.scripts import WORD_OR_CHARACTER
from mt.text.spelling import STOP, Spelling

_QUESTION_MARKS = frozenset("?？؟፧;\u037e")
_BRACKETS = ("(（", ")）", "[［【", "]］】", "_")  # and an access key
# A model that has learned from software writes these by habit: in "_Datei" and "&Datei", say.
_COMPUTER_SIGN = regex.compile(r"[_{}<>|\\]|(?<!\p{L})[*`]|[*`](?!\p{L})|(?:(?<!\p{Lu})&(?=\w)|&(?=\p{Ll}))(?!\w+;)")
_ENDING = regex.compile(
    rf"""(?:(?P<dots>\.\.\.|…)|(?P<colon>[:：])|(?P<stop>[.?!{STOP}]))[\s"'”’»«“」)）{marks.CLOSING}]*$"""
)
# Other scripts have other stops, or none.
_ENDS_IN_A_WORD = regex.compile(rf"[\p{{Latin}}\p{{Cyrillic}}](?: [{marks.ALONE}])?[{marks.CLOSING}]*$")


def loses_a_bracket(pair: Pair) -> bool | None:
    texts = pair.regular_source, pair.regular_target
    before, after = ([sum(map(text.count, forms)) for forms in _BRACKETS] for text in texts)
    if not any(before + after):
        return None
    is_unbalanced = before[0] == before[1] and after[0] != after[1]
    return is_unbalanced or any(new < old for old, new in zip(before, after, strict=True))


def gains_a_sign(pair: Pair) -> bool:
    """Whether the translation has a path, an option or a computer's sign that the source lacks."""
    odd = (word for word in pair.regular_target.split() if not word.rstrip(".,").isalpha() and word not in pair.source)
    literals = (code.text for code in protect(Segment.of(" ".join(odd))).codes if code.kind == "literal")
    return any(each not in pair.source for each in (*_COMPUTER_SIGN.findall(pair.regular_target), *literals))


def ends_otherwise(pair: Pair) -> bool:
    return _ending(pair.regular_source) != _ending(pair.regular_target)


def _ending(text: str) -> str | None:
    ending = _ENDING.search(text[-20:])
    return ending.lastgroup if ending else None


def with_final_stop(source: str, translation: str, source_spelling: Spelling) -> str:
    """If the translation ends in a word, it gets its source's sign. A colon or ellipsis also replaces a stop."""
    ending = _ENDING.search(source_spelling.regular(source))
    stem = translation.removesuffix(".") if ending and not ending["stop"] else translation
    if not ending or not _ENDS_IN_A_WORD.search(stem):
        return translation
    sign = source[slice(*ending.span(ending.lastgroup or 0))]
    if sign in _QUESTION_MARKS:
        return stem + "?"
    if ending["stop"] and sign not in "!！":  # after one or two words it may abbreviate
        return stem + "." * (len(WORD_OR_CHARACTER.findall(source)) > 2)
    return stem + (sign if ending["dots"] else unicodedata.normalize("NFKC", sign))
