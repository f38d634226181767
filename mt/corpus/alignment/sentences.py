"""Which sentences of two documents translate each other.

As in Moore (2002), lengths and equal spellings give the first sure pairs, those give a lexicon, and that a better
alignment. A group's score is the logarithm of how much likelier its two sides are as a translation than by chance.
The constants were chosen on the dev set of Text+Berg, and its F1 depends little on any one of them.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import gammaln

from mt.corpus.alignment.lattice import LARGEST, SHAPES, Band, Floats, Group, likely_groups
from mt.corpus.alignment.lexicon import Lexicon, TextPairs

Document = tuple[Sequence[str], Sequence[str]]  # its sentences, and those of its translation. None is blank.

# For each round, the score of a sentence in a passage that only one side has. At first weak evidence must do, since
# nothing is learned without pairs. In the end the score is that of chance, by which either side may come next.
_GAPS = (-1.5, -1.0, float(np.log(0.5)))
_SURE = 0.8  # the probability from which a group is learned from
_WORDS = 0.6  # the weight of the words, since each link is counted from both of its sides
_LONGEST = 10  # times the length that a tenth of the sentences exceed. A pasted table would distort the ratio.
_TAILS = 8  # degrees of freedom of Student's t, since a free translation may be far off in length
# What is assumed until the documents show their own, and how many groups that assumption is worth.
_SPREAD, _FURTHER_SENTENCE, _SKIP, _ASSUMED_GROUPS = 1.5, 0.2, 0.04, 30
# A translation has evidence of 3 to 5 for each group, and an unrelated text under 1. A few lines show too little.
_LEAST_EVIDENCE, _BENEFIT_OF_DOUBT = 1, 3


def align_sentences(documents: Sequence[Document], known: TextPairs = ()) -> list[list[Group]]:
    """The groups of each document. `known` has more translations to learn from: of sentences, or of single words."""
    aligner = _Aligner(documents, known)
    found: list[list[Group]] = [[] for _ in documents]
    for gap in _GAPS:
        aligner.learn(found)
        results = [aligner.align(number, groups, gap) for number, groups in enumerate(found)]
        found = [groups for groups, _ in results]
    return [
        groups if evidence + _BENEFIT_OF_DOUBT > _LEAST_EVIDENCE * len(groups) else [] for groups, evidence in results
    ]


class _Aligner:
    """Each side's documents lie end to end, after some padding, so that every cell has sentences before it."""

    def __init__(self, documents: Sequence[Document], known: TextPairs) -> None:
        self._texts = [["."] * LARGEST + [text for document in documents for text in document[side]] for side in (0, 1)]
        self._starts = np.cumsum([(LARGEST, LARGEST), *((len(one), len(other)) for one, other in documents)], axis=0)
        self._lexicon = Lexicon(self._texts[0], self._texts[1], known)

    def learn(self, found: list[list[Group]]) -> None:
        """The words, the ratio and spread of the lengths, and how common each shape of group is."""
        sure = [
            (self._joined(0, number, group.sources), self._joined(1, number, group.targets))
            for number, groups in enumerate(found)
            for group in groups
            if group.probability > _SURE
        ]
        self._lexicon.learn(sure)
        self._priors = _shape_priors(found)
        sources, targets = (np.array(list(map(len, texts)), float) for texts in self._texts)
        source, target = (np.array([len(pair[side]) for pair in sure]) for side in (0, 1))
        ratio = (source.sum() + _usual(sources).mean()) / (target.sum() + _usual(targets).mean())
        deviations = np.abs(source - ratio * target) / np.sqrt((source + ratio * target) / 2)
        self._spread = (deviations.sum() + _ASSUMED_GROUPS * _SPREAD) / (len(sure) + _ASSUMED_GROUPS)
        self._lengths, self._chances = zip(_group_lengths(sources), _group_lengths(ratio * targets), strict=True)

    def align(self, number: int, earlier: list[Group], gap: float) -> tuple[list[Group], float]:
        start, end = self._starts[number : number + 2]
        anchors = [(group.sources.start, group.targets.start) for group in earlier if group.probability > _SURE]
        anchors += self._lexicon.anchors(slice(start[0], end[0]), slice(start[1], end[1]))
        band = Band(end[0] - start[0], end[1] - start[1], anchors)
        return likely_groups(band, partial(self._scores, *start), self._priors[0, 1], gap)

    def _joined(self, side: int, number: int, sentences: range) -> str:
        return " ".join(self._texts[side][self._starts[number, side] + index] for index in sentences)

    def _scores(self, first_source: int, first_target: int, rows: range, columns: range) -> Floats:
        """(shapes, rows, columns), for the groups that end in these cells of a document."""
        sources = slice(first_source + rows.start - LARGEST, first_source + rows.stop - 1)
        targets = slice(first_target + columns.start - LARGEST, first_target + columns.stop - 1)
        of_sources = self._lexicon.evidence(0, sources, targets)
        of_targets = self._lexicon.evidence(1, targets, sources).transpose(0, 2, 1)
        last = LARGEST - 1  # in those two, the last sentence of the groups that end in the first cell
        i, j = slice(sources.start + last, sources.stop), slice(targets.start + last, targets.stop)
        scores = np.full((len(SHAPES), len(rows), len(columns)), self._priors[1, 0])
        for shape, (a, b) in enumerate(SHAPES[1:], start=1):
            source_words = sum(of_sources[b - 1, last - back :, last:][: len(rows)] for back in range(a))
            target_words = sum(of_targets[a - 1, last:, last - back :][:, : len(columns)] for back in range(b))
            lengths = self._length_density(self._lengths[0][a - 1, i, None], self._lengths[1][b - 1, j])
            chance = (self._chances[0][a - 1, i, None] + self._chances[1][b - 1, j]) / 2
            scores[shape] = self._priors[a, b] + _WORDS * (source_words + target_words) + lengths - chance
        return scores

    def _length_density(self, source: Floats, target: Floats) -> Floats:
        """Its logarithm. As in Gale and Church (1993), the variance grows with the length."""
        variance = self._spread**2 * (source + target) / 2
        deviation = (_TAILS + 1) * np.log1p((source - target) ** 2 / (variance * _TAILS))
        return np.asarray(-(deviation + np.log(2 * np.pi * variance)) / 2)


def _usual(padded_lengths: Floats) -> Floats:
    lengths = padded_lengths[LARGEST:]
    return np.asarray(lengths[lengths <= _LONGEST * np.quantile(lengths, 0.9, method="lower")])


def _group_lengths(lengths: Floats) -> tuple[Floats, Floats]:
    """(LARGEST, sentences): the length of the 1, 2, ... sentences that end with each, and its log density by chance."""
    sums = np.cumsum([np.roll(lengths, back) for back in range(LARGEST)], axis=0)
    scale = 1 + lengths.var() / lengths.mean()  # of a gamma distribution
    shape = np.arange(1, LARGEST + 1)[:, None] * lengths.mean() / scale
    return sums, (shape - 1) * np.log(sums) - sums / scale - gammaln(shape) - shape * np.log(scale)


def _shape_priors(found: list[list[Group]]) -> dict[tuple[int, int], float]:
    """The log probability of each number of sources and targets in a group."""
    counts = Counter((len(group.sources), len(group.targets)) for groups in found for group in groups)
    for one, other in (neighbours for groups in found for neighbours in pairwise(groups)):
        sources, targets = other.sources.start - one.sources.stop, other.targets.start - one.targets.stop
        if sources + targets <= 2:  # more are a passage, which has a score of its own
            counts.update({(1, 0): sources, (0, 1): targets})
    assumed = {(a, b): _FURTHER_SENTENCE ** (a + b - 2) if a and b else _SKIP for a, b in [*SHAPES, (0, 1)]}
    weights = {shape: counts[shape] + _ASSUMED_GROUPS * each / sum(assumed.values()) for shape, each in assumed.items()}
    return {shape: float(np.log(weight / sum(weights.values()))) for shape, weight in weights.items()}
