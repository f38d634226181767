"""The checks of a sentence's translation. Training runs them on the corpus's own pairs, to see which hold for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from mt.checks import names, numbers, punctuation, repetition
from mt.checks.pair import Pair
from mt.languages import Direction
from mt.text.spelling import Spelling


class Check(NamedTuple):
    fails: Callable[[Pair], bool | None]  # None if the check does not apply to the pair
    warning: str | None
    cost: float  # a hypothesis that fails it wins only if its log-probability is higher by more than this
    limit: float  # if the corpus's translators fail it more often, it does not hold for the model
    is_assumed: bool = True  # it holds for a model whose corpus was not measured


# The first five apply only to some sentences, so even a high rate of failure means few false alarms. Those
# that cost nothing only warn, since the hypotheses that pass them are no better.
CHECKS = {
    "numbers": Check(numbers.loses_a_number, "digits", 10, 0.4),
    "new_numbers": Check(numbers.gains_a_number, "digits", 3, 0.4),
    "brackets": Check(punctuation.loses_a_bracket, "signs", 3, 0.4),
    "acronyms": Check(names.loses_an_acronym, "names", 0, 0.4),
    "copy": Check(repetition.copies_the_source, "untranslated", 0, 0.4),
    "new_signs": Check(punctuation.gains_a_sign, "signs", 4, 0.05),
    "ending": Check(punctuation.ends_otherwise, None, 2, 0.2),
    # This costs most because each repeated token is nearly certain, which raises the score of the whole.
    "stutter": Check(lambda pair: repetition.stutters(pair.source, pair.target), "repeated", 14, 0.05),
    "doubling": Check(repetition.doubles_a_phrase, "repeated", 4, 0.05),
    # Many languages have this: "die die", "nous nous".
    "short_doubling": Check(repetition.doubles_a_short_word, "repeated", 4, 0.01, is_assumed=False),
}


@dataclass(frozen=True)
class Checker:
    direction: Direction
    source_spelling: Spelling
    target_spelling: Spelling
    known_words: names.KnownWords | None

    def failures(self, source: str, translation: str) -> Iterator[tuple[str, bool]]:
        """Each of `CHECKS` that applies, and whether the translation fails it. Both texts have marks for codes."""
        regular = self.source_spelling.regular(source), self.target_spelling.regular(translation)
        pair = Pair(source, translation, *regular, self.direction, self.known_words or ())
        for name, check in CHECKS.items():
            if (fails := check.fails(pair)) is not None:
                yield name, fails
