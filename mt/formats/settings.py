"""Values in a catalogue that a program reads and no user sees, such as `ltr`, `false`, a locale or a date's pattern.

They are units like any other, so that a translator's `rtl` is kept. But a model only copies them.
"""

import re
from collections.abc import Hashable

import regex

from mt import languages
from mt.markup.prose import is_date_pattern
from mt.markup.segments import Code, Segment, Syntax

_KEYWORDS = {"true", "false", "null", "ltr", "rtl"}
_LOCALE = re.compile(r"[a-z]{2,3}([-_][A-Z][a-z]{3})?([-_](?:[A-Z]{2}|\d{3}))?")
# Each field repeats one letter, as in "d MMM" and PHP's "F j, Y". The others are Moment's, and Go's example date.
_FIELDS = regex.compile(r"(?:([A-Za-z])\1*+(?![A-Za-z])|Do|LTS?|Mon(?:day)?|Jan(?:uary)?|[\W\d])++")
_WORD_OF_A_KEY = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


class _Verbatim(Syntax):
    def parse(self, string: str) -> Segment:
        return Segment.join([Code(string, "literal")])


VERBATIM = _Verbatim()


def is_setting(key: Hashable, value: str) -> bool:
    """Where the value alone could be a word, such as `no` or `red`, its key has to say that it is none."""
    if value in _KEYWORDS or is_date_pattern(value):
        return True
    is_a_name = re.fullmatch(r"[a-z][\w-]*", value)
    if not is_a_name and not _FIELDS.fullmatch(value):
        return False
    names = [part for part in (key if isinstance(key, tuple) else [key]) if isinstance(part, str)]
    words = [word.lower() for word in _WORD_OF_A_KEY.findall(" ".join(names))] or [""]
    if (locale := _LOCALE.fullmatch(value)) and languages.is_known(value):
        return bool(locale.lastindex) or not {"locale", "lang", "language"}.isdisjoint(words[-2:])
    if _FIELDS.fullmatch(value):
        return not {"format", "formats", "pattern"}.isdisjoint(words)
    return words[-1] in ("icon", "color") and value not in (*words, "colour")
