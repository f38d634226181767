"""Extra pairs with marks in them, which teach a model where tags and placeholders go.

A corpus seldom has markup, so words that translate each other are found from the corpus itself. They
are then wrapped in a pair of marks on both sides, or replaced by a mark on both sides.
"""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from mt.alignment.words import Link, PieceKinds, word_links
from mt.dataset.store import Example, Store
from mt.text import marks
from mt.text.tokenizer import WORD_START, Tokenizer

_MOST_PAIRS = 50_000
_MOST_CELLS = 3_000_000  # source tokens times target tokens, over all pairs
_WRAPPED_FRACTION = 0.6  # of the links; the others are replaced


def marked_examples(store: Store, tokenizer: Tokenizer) -> Iterator[Example]:
    """One marked copy of each pair, in a sample, that has a reliable link. The same every time."""
    order = np.random.default_rng(0).permutation(len(store))[:_MOST_PAIRS]
    cells = (store.source.lengths[order].astype(np.int64) * store.target.lengths[order]).cumsum()
    rows = order[: cells.searchsorted(_MOST_CELLS)]
    if not len(rows):
        return
    sources, targets, kinds = store.source.take(rows), store.target.take(rows), PieceKinds.of(tokenizer)
    mark_ids = {tokenizer.ids[mark] for mark in marks.ALONE + marks.OPENING}
    chance = random.Random(0)
    pairs = zip(rows, sources.lists(), targets.lists(), word_links(sources, targets, kinds), strict=True)
    for row, source, target, links in pairs:
        if links and mark_ids.isdisjoint(source):
            picked = _pick(links, chance)
            marks_of_links = _choose_marks(len(picked), tokenizer, chance)
            source_slices = [(link.source_start, link.source_end) for link in picked]
            target_slices = [(link.target_start, link.target_end) for link in picked]
            yield Example(
                _marked(source, source_slices, marks_of_links, tokenizer),
                _marked(target, target_slices, marks_of_links, tokenizer),
                int(store.parts[row]),
            )


def _pick(links: list[Link], chance: random.Random) -> list[Link]:
    """A few links that do not overlap, in source order. Some grow into phrases."""
    picked: list[Link] = []
    for _ in range(chance.choice((1, 1, 1, 2, 2, 3, 5))):
        index = chance.randrange(len(links))
        link = links[index]
        for following in links[index + 1 : index + chance.choice((1, 1, 1, 2, 3, 4))]:
            touches = following.target_start == link.target_end or following.target_end == link.target_start
            if following.source_start != link.source_end or not touches:
                break
            link = Link(
                link.source_start, following.source_end,
                min(link.target_start, following.target_start), max(link.target_end, following.target_end),
            )  # fmt: skip
        if all(link.source_end <= other.source_start or other.source_end <= link.source_start for other in picked):
            picked.append(link)
    return sorted(picked)


def _choose_marks(count: int, tokenizer: Tokenizer, chance: random.Random) -> list[list[int]]:
    """For each link the ids of two marks that wrap it, or of one that replaces it."""
    alone, pairs = iter(marks.ALONE), zip(marks.OPENING, marks.CLOSING, strict=True)
    chosen = [next(pairs) if chance.random() < _WRAPPED_FRACTION else [next(alone)] for _ in range(count)]
    return [[tokenizer.ids[mark] for mark in each] for each in chosen]


def _marked(
    ids: list[int], slices: Sequence[tuple[int, int]], marks_of_slices: Sequence[list[int]], tokenizer: Tokenizer
) -> list[int]:
    for (start, end), own in sorted(zip(slices, marks_of_slices, strict=True), reverse=True):
        if len(own) == 2:
            ids[start:end] = [own[0], *ids[start:end], own[1]]
        elif tokenizer.pieces[ids[start]].startswith(WORD_START):
            ids[start:end] = [tokenizer.ids[WORD_START], *own]
        else:
            ids[start:end] = own
    return ids
