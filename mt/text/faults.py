"""Faults that can be seen by comparing a translation with its source, without knowing either language."""

import unicodedata
from collections import Counter

import regex

from mt.text.spans import find_spans

# A word or phrase four times in a row; in a script without spaces, any short stretch five times.
_LOOP = regex.compile(r"(?<!\S)(\S.{0,60}?)(?: \1){3,}(?!\w)|([^\s\d]{1,20}?)\2{4,}")
_NUMBER = regex.compile(r"\d+(?:[.,'\u00a0\u202f ]\d{3}(?!\d))*")


def loops(source: str, translation: str) -> bool:
    """Whether the translation repeats itself although the source does not."""
    return bool(_LOOP.search(translation)) and not _LOOP.search(source)


def break_loops(text: str) -> str:
    while _LOOP.search(text):
        text = _LOOP.sub(r"\1\2", text)
    return text


def _numbers(text: str) -> Counter[str]:
    return Counter(
        "".join(str(unicodedata.digit(character)) for character in number if character.isdigit()).lstrip("0")
        for number in _NUMBER.findall(text)
    )


def changes_numbers(source: str, translation: str) -> bool:
    """Whether a number of the source is missing. Thousands separators and the digits' script do not count."""
    wanted = _numbers(source)
    return bool(wanted and wanted - _numbers(translation))


def loses_spans(source: str, translation: str) -> bool:
    """Whether a placeholder, tag, address or the like is missing. Numbers are judged by `changes_numbers`."""
    wanted = Counter(span.text for span in find_spans(source) if span.kind != "number")
    return any(translation.count(text) < count for text, count in wanted.items())
