"""What a corpus's translators do, which tells how far the translator's guesses and checks hold for its model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mt.checks.checker import Checker
from mt.checks.names import NAME_OR_ACRONYM, KnownWords, folded, is_plain_first_word, lost_names
from mt.config.loading import revise
from mt.corpus.cleaned import CleanedCorpus
from mt.corpus.splits import Splits
from mt.languages import Direction
from mt.markup.masking import mask_pair
from mt.storage.model_folder import ModelMetadata
from mt.text.capitals import loses_first_capital
from mt.text.scripts import WORD
from mt.translator.title_case import is_title

Pairs = Sequence[Sequence[str]]

_SAMPLE_PAIRS = 3000  # for each direction; a rate is then known to within about 0.01
_FEWEST_CASES = 20  # a direction with fewer in the sample has no say
_MOST_LOST_CAPITALS = 0.1  # it is 0.04 in talks, and under 0.005 in news and software
_LEAST_TITLES = 0.1  # it is 0.15 in software, and under 0.06 in news and talks
_MOST_PAIRS = 300_000  # a larger corpus has enough names to teach copying
_FEWEST_RARE_NAMES = 50  # with fewer, chance would decide how many are kept
_LEAST_KEPT_NAMES = 0.3  # it is 0.5 to 0.8 from English into German or Swahili, and 0.1 from German
_LONGEST_ENDING = 2  # letters; with more, unrelated words would pass for forms of a name
_MOST_NEW_FIRST_WORDS = 0.025  # that are no names; in software it is 0.02 from English, and 0.05 from German


def measure_conventions(
    splits: Splits, metadata: ModelMetadata, parent: ModelMetadata | None
) -> tuple[ModelMetadata, KnownWords | None]:
    """The metadata with what each of the corpus's directions bears out, and its words if it keeps names."""
    corpus, rows = splits.train, splits.train.rows()
    # A parent has seen other words too.
    naming, words = _naming(_by_direction(corpus, rows)) if len(rows) <= _MOST_PAIRS and not parent else ({}, None)
    if words:
        words = words.including(
            folded(word)
            for entries in splits.dictionary.values()
            for source, target in entries
            for word in WORD.findall(source)
            if word not in target
        )
    sample = _by_direction(corpus, corpus.sample(_SAMPLE_PAIRS * len(corpus.directions)))
    rates = _failure_rates(sample, metadata, words)
    titles = fmean(is_title(source) for pairs in sample.values() for source, _ in pairs)
    capitals = {
        "keeps_first_capital": rates.pop("first_capital", 1) <= _MOST_LOST_CAPITALS,
        "reads_titles": titles >= _LEAST_TITLES,
    }
    return revise(
        metadata, naming | capitals | {"failure_rates": (parent.failure_rates if parent else {}) | rates}
    ), words


def _by_direction(corpus: CleanedCorpus, rows: NDArray[np.intp]) -> dict[Direction, list[list[str]]]:
    by_direction = defaultdict(list)
    for part, pair in zip(corpus.features["part"][rows].tolist(), corpus.texts(rows), strict=True):
        by_direction[corpus.parts[part].direction].append(pair)
    return by_direction


def _failure_rates(
    by_direction: dict[Direction, list[list[str]]], metadata: ModelMetadata, words: KnownWords | None
) -> dict[str, float]:
    """Of the pairs that a check applies to, the fraction that fails it, in the direction where that is highest."""
    rates: dict[str, float] = {}
    for direction, pairs in by_direction.items():
        source_spelling, target_spelling = map(metadata.spelling_of, direction)
        checker, failures = Checker(direction, source_spelling, target_spelling, words), defaultdict(list)
        for source, target in pairs:
            source, target = mask_pair(source, target, source_spelling)
            for check, fails in checker.failures(source, target):
                failures[check].append(fails)
            if source[:1].isupper():
                failures["first_capital"].append(loses_first_capital(source, target))
        for check, cases in failures.items():
            if len(cases) >= _FEWEST_CASES:
                rates[check] = max(rates.get(check, 0), round(fmean(cases), 3))
    return rates


def _naming(by_direction: dict[Direction, list[list[str]]]) -> tuple[dict[str, Any], KnownWords | None]:
    """A corpus keeps names if its translations often have a capitalised word that occurs in only one source.

    They do not if they transliterate, or if the source's language capitalises its nouns. They keep no first words if
    that language has so many forms that most first words are rare.
    """
    counts = _word_counts(source for pairs in by_direction.values() for source, _ in pairs)
    endings, keeps_first_words = [], True
    copies: Counter[str] = Counter()
    for pairs in by_direction.values():
        names = [(name, target) for source, target in pairs for name in NAME_OR_ACRONYM.finditer(source)]
        copies.update(folded(name[0]) for name, target in names if name[0] in target)
        rare = [(name, target) for name, target in names if counts[folded(name[0])] == 1]
        kept = [
            [not lost_names([name[0]], name.string, target, ending) for name, target in rare]
            for ending in range(_LONGEST_ENDING + 1)
        ]
        # The shortest ending that explains nine in ten of the names that are kept at all.
        ending = next(length for length, own in enumerate(kept) if sum(own) >= 0.9 * sum(kept[-1]))
        if not _often(kept[ending]):
            return {}, None
        endings.append(ending)
        first_words = [each for each, (name, _) in zip(kept[ending], rare, strict=True) if is_plain_first_word(name)]
        are_few = first_words.count(False) <= _MOST_NEW_FIRST_WORDS * sum(
            is_plain_first_word(name) for name, _ in names
        )
        keeps_first_words &= are_few or _often(first_words)
    words = KnownWords.of(word for word, count in counts.items() if copies[word] < count)
    return {"keeps_names": True, "keeps_first_words": keeps_first_words, "name_ending": max(endings)}, words


def _often(kept: Sequence[bool]) -> bool:
    return len(kept) >= _FEWEST_RARE_NAMES and fmean(kept) >= _LEAST_KEPT_NAMES


def _word_counts(texts: Iterable[str]) -> Counter[str]:
    """What stands between spaces is counted first, since searching each such string once is far quicker."""
    counts: Counter[str] = Counter()
    for string, count in Counter(chain.from_iterable(map(str.split, texts))).items():
        for word in WORD.findall(folded(string.replace("_", ""))):
            counts[word] += count
    return counts
