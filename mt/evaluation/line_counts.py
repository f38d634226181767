"""What each line adds to a score, for test sets that are too large for sacreBLEU to hold.

Its public interface gives these counts for BLEU and TER. Those of chrF are made here, from its n-grams.
"""

import string
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric
from sacrebleu.metrics.helpers import extract_all_char_ngrams, extract_word_ngrams


def line_counts(metric: Metric, lines: Sequence[str], references: Sequence[Sequence[str]]) -> NDArray[np.float64]:
    """(lines, counts)"""
    return np.stack(
        [np.array(_counts(metric, line, own), float) for line, *own in zip(lines, *references, strict=True)]
    )


def score_of_counts(metric: Metric, totals: NDArray[np.float64]) -> float:
    counts = totals.tolist()
    if isinstance(metric, CHRF):
        return _f_score(counts, metric.beta)
    if isinstance(metric, BLEU):
        *ngrams, length, reference_length = map(int, counts)
        return float(metric.compute_bleu(ngrams[:4], ngrams[4:], length, reference_length, metric.smooth_method).score)
    edits, length = counts
    return float(100 * (edits / length if length else edits > 0))


def _counts(metric: Metric, line: str, references: Sequence[str]) -> list[int]:
    if isinstance(metric, CHRF):
        own = _ngrams(metric, line)
        each = (_overlaps(own, _ngrams(metric, reference)) for reference in references)
        return max(each, key=lambda counts: _f_score(counts, metric.beta))
    score = metric.corpus_score([line], [[reference] for reference in references])
    if isinstance(metric, BLEU):
        return [*score.counts, *score.totals, score.sys_len, score.ref_len]
    return [score.num_edits, score.ref_length]


def _ngrams(metric: CHRF, line: str) -> list[Counter[str]]:
    words = [part for word in line.split() for part in _without_punctuation(word)] if metric.word_order else []
    of_words = (extract_word_ngrams(words, order + 1) for order in range(metric.word_order))
    return [*extract_all_char_ngrams(line, metric.char_order), *of_words]


def _without_punctuation(word: str) -> list[str]:
    """chrF++ splits off one mark, from the end or else from the start."""
    if len(word) > 1 and word[-1] in string.punctuation:
        return [word[:-1], word[-1]]
    return [word[0], word[1:]] if len(word) > 1 and word[0] in string.punctuation else [word]


def _overlaps(hypothesis: Sequence[Counter[str]], reference: Sequence[Counter[str]]) -> list[int]:
    """For each order: the n-grams of the hypothesis, those of the reference, and those of both."""
    counts = []
    for own, wanted in zip(hypothesis, reference, strict=True):
        shared = sum(min(own[ngram], wanted[ngram]) for ngram in own.keys() & wanted.keys())
        counts += [own.total() if wanted else 0, wanted.total(), shared]
    return counts


def _f_score(counts: Sequence[int], beta: int) -> float:
    orders = [counts[start : start + 3] for start in range(0, len(counts), 3)]
    fractions = [(shared / own, shared / wanted) for own, wanted, shared in orders if own and wanted]
    precision, recall = map(fmean, zip(*fractions or [(0, 0)], strict=True))
    return 100 * (1 + beta**2) * precision * recall / (beta**2 * precision + recall) if precision else 0.0
