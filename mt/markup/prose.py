"""What prose is. Whatever stands between spaces and is not prose is protected: options, paths, names in code.

Prose is words and numbers in any script, with punctuation around them. Inside a word it has only the signs that
languages spell with, such as hyphens and apostrophes. Of ASCII's signs, the others belong to computers.
"""

import re
from collections.abc import Iterator

import regex

from mt.markup.segments import SLOT, Segment, Span
from mt.text.scripts import UNSPACED_SCRIPTS

_IN_A_CHUNK = rf"[^\s{UNSPACED_SCRIPTS}\u3000-\u303f\uff00-\uffef—–…«»“”„‹›]"
# Most chunks are a short word, a stop or both. Passing over those here is far quicker than judging them.
_CHUNK = regex.compile(rf"(?:(?:\p{{L}}{{1,8}}+[.,;:!?]?|[.,;:!?])(?:\s|$))++(*SKIP)(*FAIL)|{_IN_A_CHUNK}+")
_PAUSE = regex.compile(r"(?<=[\p{Latin}\p{Cyrillic}\d)\]])-{2,3}(?=\w)|\.{3,}")  # a dash or an ellipsis, typed in ASCII
_OPENERS, _CLOSERS, _BRACKETS = "\"'`‘’‚¿¡", "\"'‘’.,;:!?،؛؟।॥", {"(": ")", "[": "]"}

_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}\p{{Cf}}{SLOT}]"
# Every sign of prose, each with the places where prose has it.
_PROSE_SIGNS = [
    r"""[-'",;!?.:()&/´¨°]|(?![\x00-\x7f])[\p{P}\p{Sk}]""",
    r"[\p{Sc}%](?![A-Za-z])|(?<=\d)[\p{Sc}%]",
    r"(?<=[\p{L}'])[`~^](?=\p{L})",  # stand-ins for an apostrophe or an accent
    r"(?<=\p{L})\*(?=in)",  # German's Lehrer*innen
    r"(?<=\d)×|(?<=\p{L})\+(?=[\p{Lu}\d])",  # 3×4, Ctrl+Click
]
_PROSE = regex.compile(rf"(?:{_WORD}++|{'|'.join(_PROSE_SIGNS)})++")
_LETTER = f"[A-Za-z{SLOT}]"
_DATE_FIELD = "(?:[yY]{2,4}|M{1,4}|[dD]{1,2}|[hH]{1,2}|mm|ss)"
# Made of the signs of prose, and yet not prose.
_NOT_PROSE = regex.compile(
    "|".join(
        [
            rf"^--{_LETTER}|^-(?:[A-Za-z][A-Z0-9]*|[a-z]{{2,4}}|[a-z]+[\d-][a-z\d-]*|\?)$",  # an option
            rf"^\.{{0,2}}/\w|^\.{{0,2}}/{SLOT}|^[a-z0-9.{SLOT}-]+/(?:[a-z0-9.{SLOT}-]+/|$)(?<![\d/]{{4}})",  # a path
            rf"(?:^|[A-Za-z0-9]{{2}}|{SLOT})\.[a-z][a-z0-9]",  # a file or a host
            r"^[a-z]{3,}\.[a-z]$|\w\w\.[A-Z]{3}$|^\w\.[a-z]{3}",  # main.c, README.TXT, a.txt
            r"\w::\w|\w\(\d?\)$",  # C++'s scope, a call or a manual's page
            r"^v?\d+\.\d{1,2}(?:\.\d{1,3})+$|^(?:\d{1,3}\.){3}\d{1,2}$",  # a version or an IP address
            r"^(?=[A-Za-z0-9]{8})(?:[A-Za-z]+\d|\d+[A-Za-z]+\d)[A-Za-z0-9]*$|^[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}",
            r"^(?=[A-Za-z]{10})[a-z]{2,}(?:[A-Z][a-z]+)+$",  # camelCase
            r"^(?:[A-Z][a-z]{2,}){3,}$|^[a-z]+(?:[A-Z][a-z]+)+\(\w\w+\)$",  # IllegalAccessException, onMessage(text)
            rf"^(?=.*(?:yy|YY|MM|dd|DD|mm))(?:{_DATE_FIELD}[-/.:]){{1,5}}{_DATE_FIELD}$",  # a date's pattern
        ]
    )
)
_DATE_FIELD_OR_NAME = "(?:[yY]{2,4}|M{1,4}|[dD]{1,4}|Do|E{1,4}|[hH]{1,2}|mm|ss|[aAzZ])"
_DATE_PATTERN = re.compile(rf"(?:{_DATE_FIELD_OR_NAME}[-/.:, ]{{1,3}}){{1,9}}{_DATE_FIELD_OR_NAME}")
_ONLY_IN_DATE_PATTERNS = re.compile("yy|YY|MMM|EEE|:mm")
# In a label, one underscore marks the access key: "_Open", "Chil_dren", "Save _as".
_KEYED_WORD = regex.compile(r"_\p{L}[\p{L}'’-]*|\p{Lu}[\p{Ll}-]*_\p{Ll}[\p{Ll}'’-]*")
_BULLET = regex.compile(r"(?<=\s)[•·‣⁃](?=\s)")  # it parts texts that are translated each by itself
_STARRED_WORD = regex.compile(r"\*(?P<word>(?![a-z]{1,6}$)\p{L}+)|(?P<word>\p{Lu}\p{L}*)\*")  # but *args is code
_FOOTNOTE = regex.compile(r"(?:\[\d{1,3}\])+")
_JOINED_CODES = regex.compile(rf"{SLOT}(?:(?:[^\w\s{SLOT}]*+|[A-Za-z_]){SLOT})+|{SLOT}%(?!\w)")
_EMPTY_STRING = regex.compile(r"""(?<!["'])(?:""|'')(?!["'])""")
_LONG_NUMBER = regex.compile(r"(?<![\d.,])\d{5,}+(?![.,]\d)")
# A true minus sign is a symbol, and takes its number with it.
_SYMBOLS = regex.compile(
    r"(?P<number>(?<![^\s(])−\d++(?:[.,]\d++)*+)|"
    r"(?:(?![\x00-\x7f°×\uff00-\uffef])[\p{So}\p{Sm}])+|(?<=\d ?)[µμ][A-Za-z]\b"
)
_ALPHANUMERIC = regex.compile(rf"[\p{{L}}\p{{N}}{SLOT}]")


def is_date_pattern(text: str) -> bool:
    """Whether the whole text is one, such as "EEE, MMM d". Within a sentence, its fields could be words."""
    return bool(_DATE_PATTERN.fullmatch(text) and _ONLY_IN_DATE_PATTERNS.search(text))


def non_prose_spans(segment: Segment) -> Iterator[Span]:
    """A placeholder counts as a word, so the signs that join placeholders are protected with them: %H:%M."""
    text = segment.masked(lambda code: SLOT if code.kind in ("placeholder", "literal", "word") else " ")
    for symbols in _SYMBOLS.finditer(text):
        yield Span(*symbols.span(), "word" if symbols["number"] else "sign")
    text = _SYMBOLS.sub(_blank, _PAUSE.sub(_blank, text))
    is_label = text.count("_") == 1 and (not text.rstrip().endswith(".") or regex.search(r"_\p{Lu}\p{Ll}", text))
    for chunk in _CHUNK.finditer(text):
        if _FOOTNOTE.fullmatch(chunk[0]):
            yield Span(*chunk.span(), "sign")
            continue
        start, end = _without_punctuation(text, *chunk.span())
        core = text[start:end]
        if not core and (empty := _EMPTY_STRING.search(chunk[0])):
            yield Span(chunk.start() + empty.start(), chunk.start() + empty.end(), "literal")
        if not core or core == SLOT or (is_label and _KEYED_WORD.fullmatch(core)):
            continue
        if core == "|" or _BULLET.match(text, start):
            yield Span(start, end, "break")
            continue
        if not _PROSE.fullmatch(core) or _NOT_PROSE.search(core):
            yield Span(start, end, "literal" if _ALPHANUMERIC.search(core) else "sign")
            continue
        for joined in _JOINED_CODES.finditer(text, start, end):
            yield Span(*joined.span(), "placeholder")
        for number in _LONG_NUMBER.finditer(text, start, end):
            is_negative = number.start() == start + 1 and text[start] == "-"
            yield Span(start if is_negative else number.start(), number.end(), "word")


def _blank(match: regex.Match[str]) -> str:
    return " " * len(match[0])


def _without_punctuation(text: str, start: int, end: int) -> tuple[int, int]:
    """Leave out the quotes, stops and brackets that belong to the sentence around a chunk."""
    surplus = {left: text.count(left, start, end) - text.count(right, start, end) for left, right in _BRACKETS.items()}
    opener_of = {right: left for left, right in _BRACKETS.items()}
    while start < end:
        first, last = text[start], text[end - 1]
        if last in _CLOSERS and text[start:end] != "-?":
            end -= 1
        elif first in _OPENERS:
            start += 1
        elif surplus.get(first, 0) > 0:
            start, surplus[first] = start + 1, surplus[first] - 1
        elif last in opener_of and surplus[opener_of[last]] < 0:
            end, surplus[opener_of[last]] = end - 1, surplus[opener_of[last]] + 1
        elif _BRACKETS.get(first) == last:
            start, end = start + 1, end - 1
        elif starred := _STARRED_WORD.fullmatch(text, start, end):
            start, end = starred.span("word")
            break
        else:
            break
    return start, end
