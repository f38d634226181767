"""One spelling for text that differs only by accident."""

import re
import unicodedata
from functools import cache
from hashlib import blake2b

from mt.config.data import NormalizationConfig

# Line breaks of every kind and tabs, but not the no-break and ideographic spaces that typography needs.
_BLANKS = re.compile(r"[ \t-\r\x1c-\x1f\x85\u2028\u2029]+")


def tidy(text: str) -> str:
    """One line with single spaces. A byte-order mark left by joining files is removed."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    return _BLANKS.sub(" ", text.replace("\ufeff", "")).strip()


def normalize(text: str, config: NormalizationConfig) -> str:
    return tidy(respelled(text, config))


def respelled(text: str, config: NormalizationConfig) -> str:
    if config.nfc:
        text = unicodedata.normalize("NFC", text)
    if config.characters:
        text = _any_of(tuple(config.characters)).sub(lambda match: config.characters[match[0]], text)
    return text


@cache
def _any_of(spellings: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))))


def joined_surrogates(text: str) -> str:
    """Formats that escape UTF-16 spell an emoji as two halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def text_hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest())
