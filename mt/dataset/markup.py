"""Extra pairs with marks in them, which teach a model where tags and placeholders go.

A corpus seldom has markup, so words that translate each other are found from the corpus itself. They
are then wrapped in a pair of marks on both sides, or replaced by a mark on both sides.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt.dataset.store import Example, Sentences, Store

_MOST_CELLS = 3_000_000
_ITERATIONS = 4
_LEAST_CERTAINTY = 0.5


@dataclass(frozen=True)
class Alphabet:
    """What this module needs to know about the vocabulary."""

    begins_word: NDArray[np.bool_]  # (vocabulary,) False for a piece that continues the word before it
    spaced: NDArray[np.bool_]  # the piece has a space in front
    lexical: NDArray[np.bool_]  # the piece has a letter or a digit
    space: int
    alone: Sequence[int]
    opening: Sequence[int]
    closing: Sequence[int]


class Link(NamedTuple):
    """Source tokens and target tokens that translate each other, as slices."""

    source_start: int
    source_end: int
    target_start: int
    target_end: int


def marked_examples(store: Store, alphabet: Alphabet) -> Iterator[Example]:
    """One marked copy of each pair, in a sample, that has a reliable link. The same every time."""
    order = np.random.default_rng(0).permutation(len(store))[:50_000]
    cells = (store.source.lengths[order].astype(np.int64) * store.target.lengths[order]).cumsum()
    rows = order[: cells.searchsorted(_MOST_CELLS)]
    if not len(rows):
        return
    sources, targets = store.source.take(rows), store.target.take(rows)
    chance = random.Random(0)
    marks = {*alphabet.alone, *alphabet.opening}
    for row, source, target, links in zip(
        rows, _lists(sources), _lists(targets), _word_links(sources, targets, alphabet), strict=True
    ):
        if links and marks.isdisjoint(source):
            yield Example(*_mark(source, target, _pick(links, chance), alphabet, chance), int(store.parts[row]))


def _lists(sentences: Sentences) -> list[list[int]]:
    ids, ends = sentences.ids.tolist(), sentences.lengths.cumsum().tolist()
    return [ids[start:end] for start, end in zip([0, *ends], ends, strict=False)]


class _Words:
    """The words of some sentences. A word's type is its tokens' hash."""

    def __init__(self, sentences: Sentences, alphabet: Alphabet) -> None:
        ids, lengths = sentences
        sentence_starts = lengths.cumsum() - lengths
        begins = alphabet.begins_word[ids]
        begins[1:] |= ~alphabet.lexical[ids[:-1]] & ~alphabet.spaced[ids[:-1]]
        begins[sentence_starts] = True
        first = np.flatnonzero(begins)
        self.sentence = np.repeat(np.arange(len(lengths)), lengths)[first]
        self.counts = np.bincount(self.sentence)
        self.offsets = self.counts.cumsum() - self.counts
        self.start = first - sentence_starts[self.sentence]
        self.end = self.start + np.diff(first, append=len(ids))
        self.place = (np.arange(len(first)) - self.offsets[self.sentence] + 0.5) / self.counts[self.sentence]
        self.lexical = np.logical_or.reduceat(alphabet.lexical[ids], first)
        depth = np.arange(len(ids)) - first[begins.cumsum() - 1]
        hashes = np.add.reduceat((ids.astype(np.uint64) + 1) * np.uint64(1_000_003) ** depth.astype(np.uint64), first)
        self.type = np.unique(hashes, return_inverse=True)[1]


def _word_links(sources: Sentences, targets: Sentences, alphabet: Alphabet) -> list[list[Link]]:
    """IBM model 1 in both directions, trained to agree (Liang et al., 2006), with a pull to the diagonal."""
    source, target = _Words(sources, alphabet), _Words(targets, alphabet)
    # One cell for each source word against each target word of its pair.
    partners = target.counts[source.sentence]
    i = np.repeat(np.arange(len(partners)), partners)
    j = np.arange(len(i)) - np.repeat(partners.cumsum() - partners - target.offsets[source.sentence], partners)
    types, cell_type = np.unique(source.type[i] * len(target.type) + target.type[j], return_inverse=True)
    source_type, target_type = np.divmod(types, len(target.type))
    prior = np.exp(-2 * np.abs(source.place[i] - target.place[j]))
    certainty = prior
    for _ in range(_ITERATIONS):
        counts = np.bincount(cell_type, certainty) + 1e-9
        # The added count keeps a rare word from claiming all that its few sentences leave unexplained.
        forward = prior * (counts / (np.bincount(source_type, counts) + 1)[source_type])[cell_type]
        backward = prior * (counts / (np.bincount(target_type, counts) + 1)[target_type])[cell_type]
        certainty = forward / np.bincount(j, forward)[j] * backward / np.bincount(i, backward)[i]
    sure = (certainty > _LEAST_CERTAINTY) & source.lexical[i] & target.lexical[j]
    i, j = i[sure], j[sure]
    links: list[list[Link]] = [[] for _ in sources.lengths]
    columns = source.sentence[i], source.start[i], source.end[i], target.start[j], target.end[j]
    for sentence, *link in np.stack(columns, axis=1).tolist():
        links[sentence].append(Link(*link))
    return links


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


def _mark(
    source: list[int], target: list[int], links: list[Link], alphabet: Alphabet, chance: random.Random
) -> tuple[list[int], list[int]]:
    alone, pairs = iter(alphabet.alone), zip(alphabet.opening, alphabet.closing, strict=True)
    marks = [next(pairs) if chance.random() < 0.6 else (next(alone),) for _ in links]

    def marked(ids: list[int], slices: list[tuple[int, ...]]) -> list[int]:
        for (start, end), mark in sorted(zip(slices, marks, strict=True), reverse=True):
            if len(mark) == 2:
                ids[start:end] = [mark[0], *ids[start:end], mark[1]]
            else:
                ids[start:end] = [alphabet.space, *mark] if alphabet.spaced[ids[start]] else mark
        return ids

    return marked(source, [link[:2] for link in links]), marked(target, [link[2:] for link in links])
