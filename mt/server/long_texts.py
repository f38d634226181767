"""Cutting a long text between sentences, and joining the parts' translations."""

from collections.abc import Sequence
from typing import NamedTuple

from mt import languages
from mt.text.sentences import sentence_starts

_CHARACTERS_IN_A_PART = 1500  # half a round of the batcher; a part goes on to the end of its sentence
_BRACKETS = ("{", "}"), ("[", "]"), ("<", ">"), ("<code", "</code"), ("<pre", "</pre")


class Part(NamedTuple):
    text: str
    after: str  # what follows its translation


def in_parts(text: str, direction: languages.Direction) -> list[Part]:
    if len(text) <= 2 * _CHARACTERS_IN_A_PART:
        return [Part(text, "")]
    parts, start = [], 0
    for end in sentence_starts(text, direction.source_lang):
        stretch = text[start:end]
        if len(stretch) >= _CHARACTERS_IN_A_PART and _closes_its_markup(stretch):
            core = stretch.rstrip()
            gap = stretch[len(core) :]
            parts.append(Part(core, gap if gap.strip(" ") else languages.sentence_separator(direction.target_lang)))
            start = end
    return [*parts, Part(text[start:], "")]


def _closes_its_markup(text: str) -> bool:
    return text.count("`") % 2 == 0 and all(text.count(left) <= text.count(right) for left, right in _BRACKETS)


def joined(parts: Sequence[Part], translations: Sequence[list[str]]) -> list[str]:
    """Each part has its own translations, best first. A part with too few repeats its last."""
    return [
        "".join(own[min(rank, len(own) - 1)] + part.after for part, own in zip(parts, translations, strict=True))
        for rank in range(max(map(len, translations)))
    ]
