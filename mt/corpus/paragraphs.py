"""A pair of paragraphs as pairs of sentences."""

from mt.corpus.pairs import Pair
from mt.text.sentences import split_sentences

_MOST_DISPROPORTION = 1.5
_SLACK = 15  # characters, since short sentences differ freely


def sentence_pairs(pair: Pair) -> list[Pair]:
    """Nothing unless both sides have as many sentences, and each is about as long as its partner leads one to expect.

    The lengths show where a translator has joined two sentences and divided another.
    """
    sources, targets = split_sentences(pair.source, pair.source_lang), split_sentences(pair.target, pair.target_lang)
    if len(sources) != len(targets) or len(sources) == 1:
        return []
    ratio = len(pair.source) / len(pair.target)
    for source, target in zip(sources, targets, strict=True):
        shorter, longer = sorted((len(source) + _SLACK, len(target) * ratio + _SLACK))
        if longer > _MOST_DISPROPORTION * shorter:
            return []
    return [
        pair._replace(source=source, target=target, tagged=None)
        for source, target in zip(sources, targets, strict=True)
    ]
