"""Faults that can be seen by comparing a translation with its source, without knowing either language."""

import re
from collections import Counter
from collections.abc import Iterator

from mt.languages import UNKNOWN
from mt.text.names import NAME, shared_names
from mt.text.numbers import missing_numbers
from mt.text.protection import protect
from mt.text.segments import Code, Segment

# A word or phrase four times in a row; in a script without spaces, any short stretch five times.
# On a long line of like words, `regex` would take quadratic time over this, and `re` does not.
_LOOP = re.compile(r"(?<!\S)(\S.{0,60}?)(?: \1){3,}(?!\w)|([^\s\d]{1,20}?)\2{4,}")
_ARGUMENT_NUMBER = re.compile(r"%\d{1,2}\$")  # a translator may write %2$s for %s, to change the order
_FEW_CODES = 100


def loops(source: str, translation: str) -> bool:
    """Whether the translation repeats itself although the source does not."""
    return bool(_LOOP.search(translation)) and not _LOOP.search(source)


def break_loops(text: str) -> str:
    while _LOOP.search(text):
        text = _LOOP.sub(r"\1\2", text)
    return text


def stutters(reference: str, translation: str) -> bool:
    """Whether the translation repeats at least two more word triples than the reference does."""

    def repeats(text: str) -> int:
        words = text.lower().split()
        triples = list(zip(words, words[1:], words[2:], strict=False))
        return len(triples) - len(set(triples))

    return repeats(translation) >= repeats(reference) + 2


def loses_names(source: str, reference: str, translation: str) -> bool:
    """Whether it lacks a capitalised word of four letters or more that both the source and the reference have."""
    return bool(shared_names(source, reference) - set(NAME.findall(translation)))


def changes_numbers(source: str, reference: str, translation: str, target_lang: str) -> bool:
    """Whether it lacks a number of the source that the reference has. Separators and scripts do not count."""
    # "Fehler 7 in einer Datei" has a word for 1, but not in place of the 1 of "Error 1 in a file".
    has_a_new_number = missing_numbers(translation, UNKNOWN, f"{source}; {reference}", UNKNOWN)
    lost = Counter(missing_numbers(source, UNKNOWN, translation, UNKNOWN if has_a_new_number else target_lang))
    return bool(lost and lost - Counter(missing_numbers(source, UNKNOWN, reference, target_lang)))


def loses_codes(source: str, translation: str) -> bool:
    """Whether a placeholder, tag, address or the like is missing. Numbers are judged by `changes_numbers`."""
    source, translation = (_ARGUMENT_NUMBER.sub("%", text) for text in (source, translation))
    wanted = _count_codes(source)
    if len(wanted) > _FEW_CODES:  # a search for each would take quadratic time
        found = _count_codes(translation)
        wanted = Counter({text: count for text, count in wanted.items() if found[text] < count})
    return any(translation.count(text) < count for text, count in wanted.items())


def _count_codes(text: str) -> Counter[str]:
    return Counter(code.text for code in smallest_codes(protect(Segment.of(text))) if code.kind != "word")


def smallest_codes(segment: Segment) -> Iterator[Code]:
    """With the placeholders of %H:%M one by one, since a translator may join them differently."""
    for code in segment.codes:
        if code.kind == "placeholder" and code.covers and code.covers.codes:
            yield from smallest_codes(code.covers)
        else:
            yield code
