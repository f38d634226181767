"""Extra pairs that teach a model where tags and placeholders go, and how to use a glossary's terms.

A corpus seldom has markup, so words that translate each other are found from the corpus itself. They are then wrapped
in a pair of marks on both sides, or replaced by a mark on both sides. For a term, the translation is shown in the
source (Dinu et al., 2019).
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from mt.corpus.alignment.words import Link, PieceKinds, word_links
from mt.dataset.store import Example, Store
from mt.markup import marks
from mt.text.scripts import UNSPACED
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

_MOST_PAIRS = 50_000
_MOST_CELLS = 3_000_000  # source tokens times target tokens, over all pairs
_WRAPPED_FRACTION = 0.6  # of the links; the others are replaced
_SHORTEST_TERM = 4  # characters; shorter words are mostly articles and the like
_RENAMED_FRACTION = 0.25  # of the terms get another translation, so that the model follows a glossary, not its habit


class Aligned(NamedTuple):
    example: Example
    links: list[Link]


def aligned_sample(store: Store, tokenizer: Tokenizer) -> list[Aligned]:
    """Those pairs of a sample that have a reliable link. The same every time."""
    order = np.random.default_rng(0).permutation(len(store))[:_MOST_PAIRS]
    cells = (store.source.lengths[order].astype(np.int64) * store.target.lengths[order]).cumsum()
    rows = order[: cells.searchsorted(_MOST_CELLS)]
    if not len(rows):
        return []
    sources, targets = store.source.take(rows), store.target.take(rows)
    links = word_links(sources, targets, PieceKinds.of(tokenizer))
    examples = map(Example, sources.lists(), targets.lists(), store.parts[rows].tolist())
    return [Aligned(example, own) for example, own in zip(examples, links, strict=True) if own]


def marked_examples(aligned: Sequence[Aligned], tokenizer: Tokenizer) -> Iterator[Example]:
    """One marked copy of each pair that has no marks yet."""
    mark_ids = {tokenizer.ids[mark] for mark in marks.ALONE + marks.OPENING}
    chance = random.Random(0)
    for (source, target, part), links in aligned:
        if mark_ids.isdisjoint(source):
            picked = _pick(links, chance)
            marks_of_links = _choose_marks(len(picked), tokenizer, chance)
            source_slices = [(link.source_start, link.source_end) for link in picked]
            target_slices = [(link.target_start, link.target_end) for link in picked]
            yield Example(
                _marked(list(source), source_slices, marks_of_links, tokenizer),
                _marked(list(target), target_slices, marks_of_links, tokenizer),
                part,
            )


def term_examples(aligned: Sequence[Aligned], tokenizer: Tokenizer) -> Iterator[Example]:
    """One copy of each pair, in which a few source words are followed by their translation."""
    terms = _Terms(aligned, tokenizer)
    start, end, chance = tokenizer.ids[marks.TERM_START], tokenizer.ids[marks.TERM_END], random.Random(0)
    for example, links in aligned:
        source, target = list(example.source), list(example.target)
        usable = [link for link in links if terms.is_term(target[link.target_start : link.target_end])]
        if not usable:
            continue
        picked = _pick(usable, chance)[:3]
        shown = [terms.usual_form(example, link) for link in picked]
        if chance.random() < _RENAMED_FRACTION:
            index = chance.randrange(len(picked))
            link, shown[index] = picked[index], terms.another_like(shown[index], chance)
            target[link.target_start : link.target_end] = shown[index]
        for link, term in zip(reversed(picked), reversed(shown), strict=True):
            source[link.source_end : link.source_end] = [start, *term, end]
        yield Example(source, target, example.part)


class _Terms:
    """The translations that the links give to each word."""

    def __init__(self, aligned: Sequence[Aligned], tokenizer: Tokenizer) -> None:
        self._pieces = tokenizer.pieces
        self._forms: defaultdict[tuple[int, ...], Counter[tuple[int, ...]]] = defaultdict(Counter)
        for (source, target, _), links in aligned:
            for link in links:
                if self.is_term(form := tuple(target[link.target_start : link.target_end])):
                    self._forms[tuple(source[link.source_start : link.source_end])][form] += 1
        self._by_ending: defaultdict[tuple[bool, str], list[tuple[int, ...]]] = defaultdict(list)
        for form in dict.fromkeys(form for forms in self._forms.values() for form in forms):
            self._by_ending[self._ending(form)].append(form)

    def _spelling(self, ids: Sequence[int]) -> str:
        return "".join(self._pieces[index] for index in ids).replace(WORD_START, " ").strip()

    def _ending(self, ids: Sequence[int]) -> tuple[bool, str]:
        spelling = self._spelling(ids)
        return spelling[:1].isupper(), spelling[-2:] if " " not in spelling and not UNSPACED.match(spelling) else ""

    def is_term(self, ids: Sequence[int]) -> bool:
        spelling = self._spelling(ids)
        return spelling.isalpha() and (len(spelling) >= _SHORTEST_TERM or bool(UNSPACED.match(spelling)))

    def usual_form(self, example: Example, link: Link) -> Sequence[int]:
        """A glossary has a word's plain form, which is taken to be the most frequent one with the same stem."""
        form = example.target[link.target_start : link.target_end]
        spelling = self._spelling(form)
        for other, _ in self._forms[tuple(example.source[link.source_start : link.source_end])].most_common(3):
            usual = self._spelling(other)
            stem = len(commonprefix([spelling, usual]))  # noqa: RUF071
            if stem >= max(_SHORTEST_TERM, len(spelling) - 2, len(usual) - 2):
                return other
        return form

    def another_like(self, form: Sequence[int], chance: random.Random) -> Sequence[int]:
        """A word with the same ending, which mostly has the same gender and so leaves the sentence right."""
        return chance.choice(self._by_ending.get(self._ending(form)) or [tuple(form)])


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
