"""Capitals by a language's own rules, where those differ from Unicode's general ones."""

import unicodedata

from mt import languages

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
    if text.startswith("i") and languages.parse(language).language in _DOTTED_I:
        return "İ" + text[1:]
    return text[:1].title() + text[1:]
