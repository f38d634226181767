"""What each kind of extra example is made from, and what it must say about itself."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt.config.sections import Config
from mt.corpus.alignment.words import Link, PieceKinds, word_links
from mt.dataset.store import Example, Store
from mt.languages import Direction
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.tokenizer import Tokenizer

# These two keep the aligning of words to a few seconds.
_MOST_PAIRS = 50_000
_MOST_CELLS = 3_000_000


class Aligned(NamedTuple):
    example: Example
    links: list[Link]


@dataclass(frozen=True)
class RealPairs:
    store: Store
    encoders: Sequence[Encoder]  # one for each part of the corpus
    weights: Sequence[float]  # likewise: how often an epoch has each of its pairs
    directions: Sequence[Direction] = ()  # likewise, as the corpus spells them
    dictionary: Mapping[Direction, Sequence[tuple[str, str]]] = field(default_factory=dict)
    phrase_share: float = 0  # `training.phrases`, which decides how many such examples are made

    @property
    def tokenizer(self) -> Tokenizer:
        return self.encoders[0].tokenizer

    def shuffled(self, seed: int = 0) -> NDArray[np.intp]:
        """All rows, in a random order that begins with a sample of an epoch: a part's weight brings it forward."""
        rows = np.random.default_rng(seed).permutation(len(self.store))
        places = np.arange(1, len(rows) + 1) / np.take(self.weights, self.store.parts[rows])
        return rows[np.argsort(places, kind="stable")]

    @cached_property
    def aligned(self) -> list[Aligned]:
        """Those pairs of a sample that have a reliable link between words. The same every time."""
        store = self.store
        rows = store.first_cells(self.shuffled()[:_MOST_PAIRS], _MOST_CELLS)
        if not len(rows):
            return []
        links = word_links(store.source.take(rows), store.target.take(rows), PieceKinds.of(self.tokenizer))
        return [Aligned(example, own) for example, own in zip(store.examples(rows), links, strict=True) if own]


@dataclass(frozen=True)
class ExtraKind:
    examples: Callable[[RealPairs], Iterator[Example]]
    share: Callable[[Config], float]  # how many an epoch has, as a fraction of the real pairs; 0 for none
    is_share_of_its_own: bool = False  # the fraction is of these examples instead
    suits_published_models: bool = False  # it needs none of the marks that only our own tokenizers have
    # The translator's limits of length come from the examples that are like its input.
    has_usual_length_ratio: bool = True
    has_usual_sources: bool = True
