"""Training pairs with a near match beside their source, which teach a model to use a translation memory.

After Bulté and Tezcan (2019). Each match is another pair of the same corpus.
"""

import random
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from mt.dataset.extras.kind import ExtraKind, RealPairs
from mt.dataset.store import Example, Store
from mt.memory.index import Index
from mt.memory.memory import LEAST_SIMILARITY
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.tokenizer import WORD_START

Ids = Sequence[int]

_BLOCK = 2000  # pairs that are held as lists at a time
_MATCHED = 0.3  # of the pairs with a near match come with it too, in an epoch; more costs plain translation
_REWORDED = 0.3  # of the examples, so that the model follows a match's wording rather than its own habit


def _match_examples(real: RealPairs) -> Iterator[Example]:
    """One copy of each pair that has a near match."""
    store, encoders = real.store, real.encoders
    matches = _choose_matches(store, encoders)
    matched, chance = np.flatnonzero(matches >= 0), random.Random(0)
    for start in range(0, len(matched), _BLOCK):
        rows = matched[start : start + _BLOCK]
        block = store.examples(rows)
        for (source, target, part, _), match in zip(block, store.examples(matches[rows]), strict=True):
            encoder, match_target = encoders[part], match.target
            if chance.random() < _REWORDED:
                target, match_target = _reworded(target, match_target, chance.choice(block).target, encoder, chance)
            yield Example(encoder.beside_match(source, match.source, match_target), target, part)


def _choose_matches(store: Store, encoders: Sequence[Encoder]) -> NDArray[np.intp]:
    """For each row that of its nearest match in the same target language, or -1. Machine-made pairs have none."""
    matches = np.full(len(store), -1)
    for target_lang in {encoder.direction.target_lang for encoder in encoders}:
        is_chosen = [each.direction.target_lang == target_lang and not each.synthetic for each in encoders]
        rows = np.flatnonzero(np.take(is_chosen, store.parts))
        tokenizer = encoders[0].tokenizer
        sources = [
            tokenizer.decode(ids)
            for start in range(0, len(rows), _BLOCK)
            for ids in store.source.take(rows[start : start + _BLOCK]).lists()
        ]
        nearest, similarities = Index.of(sources).nearest(sources, sources.__getitem__, skip_equal=True)
        is_near = similarities >= LEAST_SIMILARITY
        matches[rows[is_near]] = rows[nearest[is_near]]
    return matches


def _reworded(target: Ids, match_target: Ids, other: Ids, encoder: Encoder, chance: random.Random) -> tuple[Ids, Ids]:
    """Replace one word that both targets have with the same other word."""
    ours, theirs, spare = map(encoder.tokenizer.words, (target, match_target, other))
    pieces = encoder.tokenizer.pieces

    def is_a_word(ids: tuple[int, ...]) -> bool:
        spelling = "".join(pieces[index] for index in ids)
        return len(spelling) > 4 and spelling[0] == WORD_START and spelling[1:].isalpha()

    common = [
        (block.a + step, block.b + step)
        for block in Indel.opcodes(ours, theirs).as_matching_blocks()
        for step in range(block.size)
        if is_a_word(ours[block.a + step])
    ]
    new_words = list(filter(is_a_word, spare))
    if common and new_words:
        own, their = chance.choice(common)
        ours[own] = theirs[their] = chance.choice(new_words)
    return [index for word in ours for index in word], [index for word in theirs for index in word]


NEAR_MATCHES = ExtraKind(
    _match_examples,
    lambda config: _MATCHED if config.training.near_matches else 0,
    is_share_of_its_own=True,
    suits_published_models=True,
    has_usual_sources=False,
)
