"""Giving a near match's approved wording back to a translation in which the model fell into its own habit.

The model also translates the match's source. Where that departs from the match just as the sentence's translation
does, the difference between the two sources cannot be the cause, and the departure is undone.
"""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from mt.text.tokenizer import Tokenizer

Word = tuple[int, ...]
Departure = tuple[int, int, tuple[Word, ...]]
"""The start and end of a stretch of the match's words, and what stands in its place."""


def with_approved_wording(
    translation: Sequence[int], approved: Sequence[int], habitual: Sequence[int], tokenizer: Tokenizer
) -> list[int]:
    """`approved` is the match's translation, and `habitual` the model's own translation of the match's source."""
    words = tokenizer.words(approved)
    habits = _departures(words, tokenizer.words(habitual))
    for start, end, instead in reversed(_departures(words, tokenizer.words(translation))):
        if (start, end, instead) not in habits:
            words[start:end] = instead
    return [index for word in words for index in word]


def _departures(approved: list[Word], written: list[Word]) -> list[Departure]:
    departures: list[Departure] = []
    for step in Levenshtein.opcodes(approved, written):
        instead = tuple(written[step.dest_start : step.dest_end])
        if step.tag == "replace":
            departures += [(place, place + 1, (word,)) for place, word in enumerate(instead, step.src_start)]
        elif step.tag != "equal":
            departures.append((step.src_start, step.src_end, instead))
    return departures
