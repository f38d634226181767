"""Whether a corpus's translations begin with a capital where their sources do."""

from collections import defaultdict
from statistics import fmean

from mt.corpus.cleaned import CleanedCorpus
from mt.text.capitals import loses_first_capital

_SAMPLE_PAIRS = 5000
_FEWEST_PAIRS = 20  # a direction with fewer in the sample has no say
_MOST_LOST_FRACTION = 0.1  # it is 0.04 in talks, and under 0.005 in news and software


def keeps_first_capital(corpus: CleanedCorpus) -> bool:
    """In each direction of a sample. A corpus whose sources have no such capital does not."""
    lost = defaultdict(list)
    for pair in corpus.pairs(corpus.sample(_SAMPLE_PAIRS)):
        if pair.source[:1].isupper():
            lost[pair.source_lang, pair.target_lang].append(loses_first_capital(pair.source, pair.target))
    fractions = [fmean(each) for each in lost.values() if len(each) >= _FEWEST_PAIRS]
    return bool(fractions) and max(fractions) <= _MOST_LOST_FRACTION
