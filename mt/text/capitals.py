"""Capitals by a language's own rules, where those differ from Unicode's general ones."""

import unicodedata

from mt import languages
from mt.text.scripts import WORD

_DOTTED_I = {"tr", "az", "crh", "gag"}  # i and İ are one letter, ı and I another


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


def loses_first_capital(source: str, translation: str) -> bool:
    """Whether only the source begins with a capital.

    A first word that has a later capital (iPhone, Zulu's uMongameli), or that the source has too (npm), needs none.
    """
    first = WORD.match(translation)
    if not (source[:1].isupper() and first and translation[0].islower() and translation.split()[0].islower()):
        return False
    return first[0] not in WORD.findall(source.lower())
