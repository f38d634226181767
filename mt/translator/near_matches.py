"""Taking a near match's wording, but not its meaning."""

from collections.abc import Callable, Mapping, Sequence

from rapidfuzz.distance import Indel, Levenshtein

from mt.engines.protocol import Hypothesis
from mt.tokenizer.tokenizer import Tokenizer
from mt.translator.prompt import Prompt, ShownMatch

Word = tuple[int, ...]
Score = Callable[[Sequence[tuple[list[int], list[int]]]], list[float]]
"""The log-probability of each pair of a source and a translation."""

# These are fitted on held-out software messages, and on such messages with a negation put in or taken out.
_WORDING_BONUS, _NO_BONUS_SIMILARITY = 5.0, 0.3  # the bonus grows with the match's similarity, from 0.3
_LONGEST_LABEL = 2  # words; in so few, a swap tends to leave half of a compound
_MOST_FORCED = 12.0  # a rewording whose log-probability is this much lower has joined parts that do not fit
_LEAST_SHARE_OF_LOSS, _TOLERANCE = 0.5, 0.5  # how much less a faithful translation may mind a difference


def wording_bonus(match: ShownMatch, translation: Sequence[int]) -> float:
    """Added to each token's log-probability, since a small model gives up approved wording too readily."""
    kept = Indel.normalized_similarity(translation, match.target)
    return _WORDING_BONUS * (match.similarity - _NO_BONUS_SIMILARITY) * kept


def reworded(
    score: Score, tokenizer: Tokenizer, prompts: Sequence[Prompt], answers: Mapping[Word, list[Hypothesis]]
) -> list[list[Hypothesis]]:
    """For each prompt, its match's translation, and the model's own with and without the match in that wording."""
    drafts = []
    for prompt in prompts:
        match = prompt.match
        assert match
        aided, unaided, habitual = (answers[tuple(ids)][0].ids for ids in (prompt.ids, match.sentence, match.source))
        sides = ((each, match.target, habitual) for each in (aided, unaided))
        drafts.append([match.target, *(with_approved_wording(*map(tokenizer.words, each)) for each in sides)])
    totals = iter(score([(prompt.ids, ids) for prompt, own in zip(prompts, drafts, strict=True) for ids in own]))
    kept = []
    for prompt, own in zip(prompts, drafts, strict=True):
        best = answers[tuple(prompt.ids)][0]
        scored = [Hypothesis(ids, next(totals)) for ids in own]
        # The model would doubt an approved word that is new to it, so a swap of word for word is not held against one.
        if len(tokenizer.decode(own[1]).split()) == len(tokenizer.decode(best.ids).split()) > _LONGEST_LABEL:
            scored[1] = Hypothesis(own[1], max(best.log_probability, scored[1].log_probability))
        kept.append([each for each in scored if each.log_probability > best.log_probability - _MOST_FORCED])
    return kept


def with_approved_wording(translation: list[Word], approved: list[Word], habitual: list[Word]) -> list[int]:
    """The match's translation, with only those of a translation's departures from it that are not the model's habit.

    `habitual` is the model's own translation of the match's source. Where that departs just as `translation` does, the
    difference between the two sources cannot be the cause.
    """
    words, habits = list(approved), _departures(approved, habitual)
    for start, end, instead in reversed(_departures(approved, translation)):
        if (start, end, instead) not in habits:
            words[start:end] = instead
    return [index for word in words for index in word]


def _departures(approved: list[Word], written: list[Word]) -> list[tuple[int, int, list[Word]]]:
    """The start and end of each stretch of the approved words that is changed, and what stands in its place."""
    departures = []
    for step in Levenshtein.opcodes(approved, written):
        instead = written[step.dest_start : step.dest_end]
        if step.tag == "replace":
            departures += [(place, place + 1, [word]) for place, word in enumerate(instead, step.src_start)]
        elif step.tag != "equal":
            departures.append((step.src_start, step.src_end, instead))
    return departures


def are_faithful(score: Score, cases: Sequence[tuple[ShownMatch, list[int], list[int]]]) -> list[bool]:
    """Whether each translation heeds every difference between its sentence and the match's source.

    A case is a match, a translation made with it, and one made without. The model scores both without the match. If
    undoing a difference makes the second less likely, as taking out a "not" does, it must do so to the first too.
    """
    pairs = [(source, each) for match, *both in cases for each in both for source in (match.sentence, *match.undone)]
    scores = iter(score(pairs))

    def losses(match: ShownMatch) -> list[float]:
        as_it_is = next(scores)
        return [as_it_is - next(scores) for _ in match.undone]

    def heeds(aided: float, unaided: float) -> bool:
        return aided > _LEAST_SHARE_OF_LOSS * max(0, unaided) - _TOLERANCE

    return [all(map(heeds, losses(match), losses(match))) for match, *_ in cases]
