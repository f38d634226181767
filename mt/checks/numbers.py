"""Whether a translation keeps the value and the sign of each number, however its language writes them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

import regex
from unicode_rbnf import RbnfEngine
from unicode_rbnf.engine import FormatPurpose, RbnfError

from mt import languages
from mt.checks.pair import Pair
from mt.text.scripts import UNSPACED

_GROUP_SIGNS = "'’\u00a0\u202f\u2009 ٬"
NUMBER = regex.compile(
    rf"(?P<sign>(?<![^\s(\[=:\p{{Han}}])[-−–+](?=\p{{Sc}}?\d)\p{{Sc}}?)?"
    rf"(?P<digits>\d{{1,3}}+(?:[{_GROUP_SIGNS}]\d{{3}}(?!\d))++(?:[.,٫]\d++)?|\d++(?:[.,٫:/-]\d++)*+)"
)
_GROUPED = regex.compile(
    rf"([1-9]\d{{0,2}}(?:([.,{_GROUP_SIGNS}])(?:\d\d\2)*\d{{3}})(?:\2\d{{3}})*)(?:(?!\2)[.,٫](\d+))?"
)
_AFTERNOON = regex.compile(r"(?i)\s?p\.? ?m\b")
_DIGIT = regex.compile(r"\d")
_DECIMAL = regex.compile(r"(\d+)([.,٫])(\d+)")
_MYRIADS = {"百": 10**2, "千": 10**3, "万": 10**4, "萬": 10**4, "만": 10**4, "億": 10**8, "亿": 10**8, "억": 10**8}
_SUM_OF_MYRIADS = regex.compile(
    rf"(?<![\d.,])(?:(\d{{1,4}})([{''.join(_MYRIADS)}])(?=\d)){{1,4}}(\d{{1,4}})([{''.join(_MYRIADS)}])?"
)
_LARGEST_AS_A_WORD = 10**12  # nobody spells out a larger number
_MOST_AS_WORDS = 100  # in one text; looking for each takes a pass over the whole of it
_LONGEST = 30  # digits; a longer number is compared only as it is spelled


class _Number(NamedTuple):
    spelling: str
    readings: list[Hashable]  # two numbers are the same if they have one in common: their digits, or a value
    pieces: list[str]  # the whole numbers that it is made of, as the three of a date


def loses_a_number(pair: Pair) -> bool | None:
    source_lang, target_lang = pair.direction
    if not _DIGIT.search(pair.regular_source):
        return None
    return bool(missing_numbers(pair.regular_source, source_lang, pair.target, target_lang))


def gains_a_number(pair: Pair) -> bool | None:
    """A changed number counts only as lost, and one that the source has too is only a repeat."""
    source_lang, target_lang = pair.direction
    if not _DIGIT.search(pair.regular_target) or loses_a_number(pair):
        return None
    gained = missing_numbers(pair.regular_target, target_lang, pair.source, source_lang)
    return any(missing_numbers(each, target_lang, pair.source, source_lang) for each in gained)


def missing_numbers(text: str, language: str, other: str, other_language: str) -> list[str]:
    """The numbers of `text` that `other` has neither in digits nor in words."""
    if not _DIGIT.search(text):
        return []
    wanted = list(_numbers(text, language))
    offered = list(_numbers(other, other_language))
    having: defaultdict[Hashable, list[int]] = defaultdict(list)
    for index, number in enumerate(offered):
        for reading in number.readings:
            having[reading].append(index)
    unseen = {reading: iter(indexes) for reading, indexes in having.items()}  # so that none is looked at twice
    taken: set[int] = set()
    unmatched = []
    for number in wanted:
        free = (index for reading in number.readings for index in unseen.get(reading, ()) if index not in taken)
        if (twin := next(free, None)) is None:
            unmatched.append(number)
        else:
            taken.add(twin)

    # A date or a range may be written in other pieces: 10-15 as "10 to 15".
    pieces = Counter(piece for index, number in enumerate(offered) if index not in taken for piece in number.pieces)
    missing, may_be_words = [], len(unmatched) <= _MOST_AS_WORDS
    for number in unmatched:
        if number.pieces and all(pieces[piece] >= count for piece, count in Counter(number.pieces).items()):
            pieces.subtract(number.pieces)
        elif not (may_be_words and any(_is_spelled_out(each, other, other_language) for each in number.readings)):
            missing.append(number.spelling)
    return missing


def _numbers(text: str, language: str) -> Iterator[_Number]:
    if not text.isascii():
        text = _DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0], 0)), text)
        text = _SUM_OF_MYRIADS.sub(_total, text)
    for match in NUMBER.finditer(text):
        sign, digits = -1 if match["sign"] and match["sign"][0] != "+" else 1, match["digits"]
        groups = regex.findall(r"\d+", digits)
        readings: list[Hashable] = [(sign, *groups)]
        value = _value(digits, language) if len(digits) <= _LONGEST else None
        if value is not None:
            readings.append(sign * value)
            if factor := _factor(text[match.end() : match.end() + 20], language):
                readings.append(sign * value * factor)
        if _AFTERNOON.match(text, match.end()) and len(groups[0]) <= 2:  # 3:30 pm is also 15:30
            hour = int(groups[0]) % 12 + 12
            readings += [(sign, str(hour), *groups[1:]), (sign, str(hour), *(groups[1:] or ["00"]))]
        pieces = [group.lstrip("0") if len(group) <= 2 else group for group in groups]
        pieces[0] = f"-{pieces[0]}" if sign < 0 else pieces[0]
        has_pieces = len(groups) == 1 or value is None or " " in digits
        yield _Number(match[0], readings, pieces if has_pieces else [])


def _value(digits: str, language: str) -> Decimal | None:
    """None for what has no single value: a date, a time, or a code with leading zeros."""
    if digits.isdigit():
        return None if digits[0] == "0" and len(digits) > 2 else Decimal(digits)
    decimal, grouped = _DECIMAL.fullmatch(digits), _GROUPED.fullmatch(digits)
    if decimal and (not grouped or decimal[2] == _decimal_sign(language)):
        return Decimal(f"{decimal[1]}.{decimal[3]}")
    if grouped:
        return Decimal(regex.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "0"))
    return None


def _total(match: regex.Match[str]) -> str:
    """12000 for 1万2000."""
    terms = zip(match.captures(1), match.captures(2), strict=True)
    return str(sum(int(count) * _MYRIADS[unit] for count, unit in terms) + int(match[3]) * _MYRIADS.get(match[4], 1))


@cache
def _decimal_sign(language: str) -> str:
    locale = languages.locale(language)
    return locale.number_symbols["latn"]["decimal"] if locale else ""


def _factor(following: str, language: str) -> int | None:
    """What the word after a number multiplies it by: a million, लाख or 万."""
    following = following.lstrip().casefold()
    return next((factor for word, factor in _large_numbers(language) if following.startswith(word)), None)


@cache
def _large_numbers(language: str) -> list[tuple[str, int]]:
    """The longest word first."""
    words = dict(_MYRIADS)
    locale = languages.locale(language)
    for lengths in locale.compact_decimal_formats.values() if locale else ():
        for patterns in lengths.values():
            for size, pattern in patterns.items():
                word = pattern.pattern.strip("0 \u00a0").replace("'", "").casefold()
                if word and pattern.pattern.count("0") == 1:
                    words.setdefault(word, int(size))
    return sorted(words.items(), key=lambda item: -len(item[0]))


def _is_spelled_out(value: Hashable, text: str, language: str) -> bool:
    if not isinstance(value, Decimal) or not 0 <= value <= _LARGEST_AS_A_WORD or value % 1:
        return False
    folded = text.casefold()
    return any(
        word in folded if UNSPACED.match(word) else regex.search(rf"\b{regex.escape(word)}", folded)
        for word in _words_for(int(value), language)
    )


@lru_cache(4096)
def _words_for(number: int, language: str) -> set[str]:
    """In every gender and case, as an ordinal and a year too, and as the name of that month."""
    words: set[str] = set()
    if engine := _speller(language):
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR):
            with suppress(RbnfError, ValueError):  # the language has no such words
                words.update(engine.format_number(number, purpose).text_by_ruleset.values())
    if 1 <= number <= 12 and (locale := languages.locale(language)):
        words.update(locale.months[context]["wide"][number] for context in ("format", "stand-alone"))
    return {word.casefold().replace("\u00ad", "") for word in words if not regex.search(r"\d", word)}


@cache
def _speller(language: str) -> RbnfEngine | None:
    tag = languages.parse(language)
    names = f"{tag.language}_{tag.script}", tag.language, "no" if tag.language == "nb" else ""
    name = next((name for name in names if name in RbnfEngine.get_supported_languages()), None)
    return RbnfEngine.for_language(name) if name else None
