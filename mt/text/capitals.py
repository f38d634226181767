"""Capitals by a language's own rules, where those differ from Unicode's general ones."""

import unicodedata

import regex

from mt import languages
from mt.text.scripts import WORD

_DOTTED_I = {"tr", "az", "crh", "gag"}  # i and İ are one letter, ı and I another
_SYMBOL = regex.compile(r"[µß]|\p{Greek}(?!.*\p{Greek}{2})")  # its capital would mean something else
_SHORTEST_STEM = 3  # letters; a shorter beginning matches some word of the source by chance
_LONGEST_ENDING = 4  # enough for a case ending with its linking vowel, as in vimissä


def upper(text: str, language: str) -> str:
    code = languages.parse(language).language
    if code in _DOTTED_I:
        return text.replace("i", "İ").upper()
    if code == "el":  # Greek capitals carry no accent
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text.upper()).replace("\u0301", ""))
    return text.upper()


def lower(text: str, language: str) -> str:
    if languages.parse(language).language in _DOTTED_I:
        text = text.replace("I", "ı").replace("İ", "i")
    return text.lower()


def capitalised(text: str, language: str) -> str:
    """With a first capital, which keeps its accent in Greek. Georgian has none."""
    code = languages.parse(language).language
    if text.startswith("i") and code in _DOTTED_I:
        return "İ" + text[1:]
    if text.startswith("ij") and code == "nl":
        return "IJ" + text[2:]
    return text[:1].title() + text[1:]


def capitalised_in_any_language(text: str) -> set[str]:
    return {capitalised(text, language) for language in ("en", "tr", "nl")}


def loses_first_capital(source: str, translation: str) -> bool:
    """Whether only the source begins with a capital.

    A symbol needs none, nor does a first word with a later capital (iPhone, Zulu's uMongameli) or one that is copied.
    """
    first = WORD.match(translation)
    if not (source[:1].isupper() and first and translation.split()[0].islower()):
        return False
    has_a_capital = translation[0].title() != translation[0]
    return has_a_capital and not _SYMBOL.match(translation) and not _is_copied(first[0], source)


def _is_copied(word: str, source: str) -> bool:
    """As it is (npm), or with an ending (Finnish vimin)."""
    stems = {word[:-ending] for ending in range(1, _LONGEST_ENDING + 1) if len(word) - ending >= _SHORTEST_STEM}
    return not {word, *stems}.isdisjoint(WORD.findall(source))
