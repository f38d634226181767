"""How large a corpus is in tokens, estimated before there is a tokenizer."""

from dataclasses import dataclass

import numpy as np

from mt.config.sections import Config
from mt.corpus.splits import Splits
from mt.dataset.build import part_weights
from mt.text.scripts import UNSPACED

_SAMPLE_PAIRS = 50_000  # enough to hold nearly all the characters of Chinese text


@dataclass(frozen=True)
class CorpusSize:
    tokens: float  # target tokens in an epoch
    source_ratio: float  # source tokens for each target token
    characters: int  # distinct ones
    pair_tokens: float  # target tokens in a pair
    valid_pairs: int
    familiar: bool = False  # the model that training starts from already translates these languages
    dictionary_entries: int = 0


def estimate_tokens(text: str) -> float:
    """A piece is about 4 characters, or 1.4 of a script without spaces."""
    unspaced = len(UNSPACED.findall(text))
    return (len(text) - unspaced) / 4.2 + unspaced / 1.4


def measure_corpus(splits: Splits, config: Config) -> CorpusSize:
    corpus = splits.train
    sample = list(corpus.texts(corpus.sample(_SAMPLE_PAIRS)))
    sources = "\n".join(source for source, _ in sample)
    targets = "\n".join(target for _, target in sample)
    source_tokens = estimate_tokens(sources) + len(sample)  # with the end tokens
    target_tokens = estimate_tokens(targets) + len(sample)

    sizes = np.bincount(corpus.features["part"][corpus.rows()], minlength=len(corpus.parts)).tolist()
    pairs_in_an_epoch = float(np.dot(sizes, part_weights(splits, sizes, config.data.temperature)))
    tokens_per_pair = target_tokens / len(sample)
    return CorpusSize(
        tokens=pairs_in_an_epoch * tokens_per_pair,
        source_ratio=source_tokens / target_tokens,
        characters=len(set(sources + targets)),
        pair_tokens=tokens_per_pair,
        valid_pairs=len(splits.valid),
        dictionary_entries=sum(map(len, splits.dictionary.values())),
    )
