"""Training pairs with a near match beside their source, which teach a model to use a translation memory.

After Bulté and Tezcan (2019). Each match is another pair of the same corpus.
"""

import random
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Indel

from mt.dataset.store import Example, Store
from mt.memory.index import LEAST_SIMILARITY, Index
from mt.text.encoding import Encoder
from mt.text.tokenizer import WORD_START

Ids = Sequence[int]

_BLOCK = 2000
_WITHHELD = 0.3  # of the matches, so that the model can still translate without one
_REWORDED = 0.3  # of the rest, so that it follows a match's wording rather than its own habit


def with_near_matches(store: Store, encoders: Sequence[Encoder], max_length: int) -> Iterator[list[Example]]:
    """The store's pairs in blocks, some with a match. `encoders` has one for each part that holds real pairs."""
    matches = _choose_matches(store, encoders)
    chance = random.Random(0)
    for start in range(0, len(store), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(store)))
        block = _examples(store, rows)
        others = [example.target for example in block]
        for index, match in enumerate(_examples(store, np.maximum(matches[rows], 0))):
            if matches[start + index] < 0 or chance.random() < _WITHHELD:
                continue
            source, target, part = block[index]
            match_target = match.target
            if chance.random() < _REWORDED:
                target, match_target = _reworded(target, match_target, chance.choice(others), encoders[part], chance)
            source = encoders[part].beside_match(source, match.source, match_target)
            if max(len(source), len(target)) <= max_length:
                block[index] = Example(source, target, part)
        yield block


def _examples(store: Store, rows: NDArray[np.intp]) -> list[Example]:
    sides = store.source.take(rows).lists(), store.target.take(rows).lists()
    return list(map(Example, *sides, store.parts[rows].tolist()))


def _choose_matches(store: Store, encoders: Sequence[Encoder]) -> NDArray[np.intp]:
    """For each row that of its nearest match in the same target language, or -1. Machine-made pairs have none."""
    matches = np.full(len(store), -1)
    for target_lang in {encoder.target_lang for encoder in encoders}:
        parts = [part for part, each in enumerate(encoders) if each.target_lang == target_lang and not each.synthetic]
        rows = np.flatnonzero(np.isin(store.parts, parts))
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
    ours, theirs, spare = (_words(ids, encoder) for ids in (target, match_target, other))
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


def _words(ids: Ids, encoder: Encoder) -> list[tuple[int, ...]]:
    pieces = encoder.tokenizer.pieces
    starts = [place for place, index in enumerate(ids) if not place or not pieces[index][0].isalpha()]
    return [tuple(ids[start:end]) for start, end in pairwise([*starts, len(ids)])]
