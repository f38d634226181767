"""The log-probability of given pairs."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_BLOCK_LINES = 2000  # enough to fill batches of like lengths


def score_files(
    translator: Translator, source: Path, target: Path, to: str | None, encoding: str
) -> Iterator[tuple[float | None, int]]:
    """For each line the natural logarithm, or None if the pair is too long, and the target's number of tokens."""
    corpus, limit = Corpus((source, target), encoding=encoding), translator.metadata.model.max_length
    if source.is_file() and target.is_file():
        sum(1 for _ in read_pairs(corpus))  # so that unequal files are refused before anything is printed
    pairs = read_pairs(corpus)
    while block := list(islice(pairs, _BLOCK_LINES)):
        encoded = translator.encode_pairs(((pair.source, pair.target) for pair in block), to)
        fitting = [sides for sides in encoded if max(map(len, sides)) <= limit]
        totals = iter(translator.engine.score([sides[0] for sides in fitting], [sides[1] for sides in fitting]))
        for pair, sides in zip(block, encoded, strict=True):
            fits = max(map(len, sides)) <= limit
            if not fits:
                log.warning(f"{pair.file}, line {pair.line}: more than the model's {limit} tokens, so it has no score.")
            yield (next(totals) if fits else None), len(sides[1])
