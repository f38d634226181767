"""Giving a near match's approved wording back to a translation in which the model fell into its own habit.

The model also translates the match's source. Where that departs from the match just as the sentence's translation
does, the difference between the two sources cannot be the cause, and the departure is undone.
"""

from collections.abc import Sequence

from rapidfuzz.distance import Indel, Levenshtein

from mt.engines.protocol import Hypothesis
from mt.text.tokenizer import Tokenizer
from mt.translator.aids import Prompt

_WORDING_BONUS = 1.7

Word = tuple[int, ...]
Departure = tuple[int, int, tuple[Word, ...]]
"""The start and end of a stretch of the match's words, and what stands in its place."""


def by_wording(prompt: Prompt, hypotheses: list[Hypothesis], length_penalty: float) -> list[Hypothesis]:
    """Ranked again, with a bonus for keeping the match's wording, which a small model too often gives up."""
    if prompt.similarity is None or not prompt.match_ids:
        return hypotheses
    bonus = _WORDING_BONUS * (prompt.similarity - 0.5)

    def merit(each: Hypothesis) -> float:
        score = each.log_probability / float((len(each.ids) + 1) ** length_penalty)
        return score + bonus * Indel.normalized_similarity(each.ids, prompt.match_ids)

    return sorted(hypotheses, key=merit, reverse=True)


def without_habits(
    prompt: Prompt, hypotheses: list[Hypothesis], habitual: list[int], tokenizer: Tokenizer
) -> list[Hypothesis]:
    """The best comes first, without its habits. One that only its habits tell from the match is as outdated."""
    reworded = [
        each._replace(ids=with_approved_wording(each.ids, prompt.match_ids, habitual, tokenizer)) for each in hypotheses
    ]
    fresh = [
        (new, old)
        for new, old in zip(reworded, hypotheses, strict=True)
        if prompt.outdated is None or new.ids != prompt.match_ids
    ]
    return [fresh[0][0], *(old for _, old in fresh)] if fresh else reworded[:1]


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
