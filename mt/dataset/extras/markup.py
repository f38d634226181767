"""Extra pairs that teach a model where tags and placeholders go.

A corpus seldom has markup. So words that translate each other are wrapped in a pair of marks on both sides, or replaced
by a mark on both sides.
"""

import random
from collections.abc import Iterator, Sequence

from mt.corpus.alignment.words import Link
from mt.dataset.extras.kind import ExtraKind, RealPairs
from mt.dataset.store import Example
from mt.markup import marks
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

_WRAPPED_FRACTION = 0.6  # of the links; the others are replaced


def _marked_examples(real: RealPairs) -> Iterator[Example]:
    """One marked copy of each pair that has no marks yet."""
    tokenizer = real.tokenizer
    mark_ids = {tokenizer.ids[mark] for mark in marks.ALONE + marks.OPENING}
    chance = random.Random(0)
    for (source, target, part, _), links in real.aligned:
        if mark_ids.isdisjoint(source):
            picked = pick_links(links, chance)
            marks_of_links = _choose_marks(len(picked), tokenizer, chance)
            source_slices = [(link.source_start, link.source_end) for link in picked]
            target_slices = [(link.target_start, link.target_end) for link in picked]
            yield Example(
                _marked(list(source), source_slices, marks_of_links, tokenizer),
                _marked(list(target), target_slices, marks_of_links, tokenizer),
                part,
            )


def pick_links(links: list[Link], chance: random.Random) -> list[Link]:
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


MARKUP = ExtraKind(_marked_examples, lambda config: config.training.markup)
