"""A translation that repeats its source, or repeats itself although its source does not."""

import re

import regex

from mt.checks.pair import Pair
from mt.text.scripts import UNSPACED_SCRIPTS, WORD_OR_CHARACTER

# A word or phrase four times in a row; in a script without spaces, any short stretch five times.
# On a long line of like words, `regex` would take quadratic time over this, and `re` does not.
_LOOP = re.compile(r"(?<!\S)([^\s\d].{0,60}?)(?: \1){3,}(?!\w)|([^\s\d]{1,20}?)\2{4,}")
_DOUBLED = re.compile(r"(?<!\S)([^\W\d](?:\S+|\S*(?: \S+){1,4})) \1(?!\S)")
_DOUBLED_IN_PROSE = re.compile(r"(?i)(?<![\w'’])([^\W\d]\S*(?: \S+){0,4})(?:,? \1(?![\w'’]))+")
_PLAIN_WORD = regex.compile(
    rf"[{UNSPACED_SCRIPTS}]{{2}}|(?<!\S)\p{{L}}[\p{{Ll}}\p{{Lo}}\p{{M}}]{{2,}}+(?=\p{{P}}*+(?!\S))"
)
_LONGEST_SHORT_WORD = 4  # letters, as in the articles and pronouns that grammar may put side by side


def copies_the_source(pair: Pair) -> bool | None:
    """A single word is often the same in both languages, so this applies from two."""

    def letters(text: str) -> str:
        return (text if text.isupper() else text.casefold()).rstrip(" .")

    return letters(pair.source) == letters(pair.target) if len(_PLAIN_WORD.findall(pair.regular_source)) > 1 else None


def loops(source: str, translation: str) -> bool:
    return bool(_LOOP.search(translation)) and not _LOOP.search(source) and not _LOOP.search(_words(source))


def break_loops(text: str) -> str:
    while _LOOP.search(text):
        text = _LOOP.sub(r"\1\2", text)
    return text


def _words(text: str) -> str:
    """A hyphen joins, as in the Indonesian plural orang-orang."""
    return " ".join(WORD_OR_CHARACTER.findall(text.lower().replace("-", "")))


def doubles_a_phrase(pair: Pair) -> bool:
    return any(len(each) > _LONGEST_SHORT_WORD or " " in each for each in _doubled(pair))


def doubles_a_short_word(pair: Pair) -> bool:
    return any(len(each) <= _LONGEST_SHORT_WORD for each in _doubled(pair))


def _doubled(pair: Pair) -> list[str]:
    """The words and phrases that the translation has twice in a row, unless the source has such a one too."""
    found = _DOUBLED.findall(_words(pair.regular_target))
    return [] if found and _DOUBLED.search(_words(pair.regular_source)) else found


def without_doubling(text: str) -> str:
    return _DOUBLED_IN_PROSE.sub(r"\1", text)


def stutters(source: str, translation: str) -> bool:
    """Whether the translation repeats at least two more word triples than the source does."""

    def repeats(text: str) -> int:
        words = text.lower().split()
        triples = list(zip(words, words[1:], words[2:], strict=False))
        return len(triples) - len(set(triples))

    return repeats(translation) >= repeats(source) + 2
