"""Extra pairs that are strung together from the corpus's aligned phrases, for a run that repeats its corpus.

A model that sees a sentence again and again learns its rare words by heart, from whatever stands around them. Among
ever new neighbours, a phrase can be predicted only from its own source. Phrases are cut out as in Koehn et al. (2003).
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from mt.corpus.alignment.ibm1 import align_numbered
from mt.corpus.alignment.words import PieceKinds
from mt.dataset.extras.kind import ExtraKind, RealPairs
from mt.dataset.store import Example, Sentences
from mt.markup import marks
from mt.tokenizer.tokenizer import Tokenizer

Places = NDArray[np.intp]

_LEAST_CERTAINTY = 0.35  # of a link. A wrong one mostly just rules a phrase out, so they need not be sure.
_MOST_LINKS = 6  # from a phrase's first source word to its last
_COPIES = 12  # as many times an epoch's share are made, so that few recur within a run
_FIRST, _BETWEEN, _LAST = range(3)  # the place of a phrase in its sentence
# These bound the time and the memory.
MOST_PAIRS = 200_000
_MOST_EXAMPLES = 600_000
_CELLS_AT_A_TIME = 30_000_000  # source tokens times target tokens, over the pairs that are aligned together


def _strung_examples(real: RealPairs) -> Iterator[Example]:
    store, random = real.store, np.random.default_rng(0)
    sample = random.permutation(len(store))[:MOST_PAIRS]
    copies = min(_COPIES * real.phrase_share, _MOST_EXAMPLES / len(sample))
    for part, encoder in enumerate(real.encoders):
        own = sample[store.parts[sample] == part]
        if not len(own):
            continue
        cells = store.source.lengths[own].astype(np.int64) @ store.target.lengths[own]
        tags, end = encoder.tags, real.tokenizer.end
        for rows in np.array_split(own, 1 + cells // _CELLS_AT_A_TIME):
            sources, targets = store.source.take(rows), store.target.take(rows)
            phrases = find_phrases(sources, targets, real.tokenizer)
            lengths = random.choice(targets.lengths, int(copies * len(rows)))
            for source, target in _strung(sources, targets, phrases, lengths, real.tokenizer, random):
                yield Example([*tags, *source, end], [*target, end], part)


def find_phrases(sources: Sentences, targets: Sentences, tokenizer: Tokenizer) -> Places:
    """(phrases, 4): the start and end of each among the sources' ids, and among the targets'.

    A phrase is whole words. It begins and ends with a linked word on both sides, and no link leaves it.
    """
    links = align_numbered(sources, targets)
    i, j = links.source_places, links.target_places
    usable = np.flatnonzero(links.certainties > _LEAST_CERTAINTY)
    usable = usable[np.argsort(i[usable], kind="stable")]
    kinds = PieceKinds.of(tokenizer)
    special = [tokenizer.end, *tokenizer.never_written, *(tokenizer.ids[mark] for mark in marks.ALL)]
    source, target = _Side(sources, i[usable], kinds, special), _Side(targets, j[usable], kinds, special)

    # The links are in the order of the source. A phrase reaches from the word of its `first` to that of a later one.
    found, word_starts = [], source.word_starts[source.linked]
    first = np.unique(word_starts, return_index=True)[1]
    for count in range(_MOST_LINKS):
        first = first[first + count < len(usable)]
        start, end = word_starts[first], source.word_ends[source.linked[first + count]]
        inside = source.links_within(start, end)
        # `reduceat` takes the stretch between each two bounds, so every second result is a phrase's.
        bounds = np.stack([first, first + inside], axis=1).ravel()
        lowest, highest = (each.reduceat(np.append(target.linked, 0), bounds)[::2] for each in (np.minimum, np.maximum))
        target_start, target_end = target.word_starts[lowest], target.word_ends[highest]

        length, target_length = end - start, target_end - target_start
        is_closed = target.links_within(target_start, target_end) == inside
        is_well_linked = (2 * inside >= np.minimum(length, target_length)) & (
            np.abs(length - target_length) <= 2 + length // 2
        )
        is_plain = source.is_plain(start, end) & target.is_plain(target_start, target_end)
        found.append(np.stack([start, end, target_start, target_end], axis=1)[is_closed & is_well_linked & is_plain])
    phrases = np.concatenate(found)
    return phrases[np.unique(phrases[:, 0] * len(sources.ids) + phrases[:, 1], return_index=True)[1]]


class _Side:
    """Sentences end to end. Their methods take the starts and ends of stretches of tokens."""

    def __init__(self, sentences: Sentences, linked: Places, kinds: PieceKinds, special: list[int]) -> None:
        """linked: (links,) each one's token. No phrase may have a `special` piece."""
        ids = sentences.ids
        begins = kinds.begins_word[ids]
        self._may_follow_any_word = (kinds.spaced | kinds.begins_word & kinds.lexical)[ids]  # unlike the 's of it's
        begins[sentences.lengths.cumsum() - sentences.lengths] = True
        starts, word = np.flatnonzero(begins), begins.cumsum() - 1
        self.word_starts, self.word_ends = starts[word], np.append(starts[1:], len(ids))[word]  # (tokens,)
        self.linked = linked
        self._links_before = np.append(0, np.bincount(linked, minlength=len(ids)).cumsum())
        self._specials_before = np.append(0, np.isin(ids, special).cumsum())

    def links_within(self, starts: Places, ends: Places) -> Places:
        return np.asarray(self._links_before[ends] - self._links_before[starts])

    def is_plain(self, starts: Places, ends: Places) -> NDArray[np.bool_]:
        """It may stand anywhere: it has no sentence's end, no tag, and no mark that another phrase might have too."""
        has_no_specials = self._specials_before[ends] == self._specials_before[starts]
        return np.asarray(has_no_specials & self._may_follow_any_word[starts])


def _strung(
    sources: Sentences,
    targets: Sentences,
    phrases: Places,
    lengths: NDArray[np.int32],
    tokenizer: Tokenizer,
    random: np.random.Generator,
) -> Iterator[tuple[list[int], list[int]]]:
    """Random phrases in a row, with targets of about these lengths.

    One that began or ended its sentence does so again, since it has that place's capital or stop.
    """
    borders = [tokenizer.end, *tokenizer.never_written]
    begins = np.isin(sources.ids[phrases[:, 0] - 1], borders) | np.isin(targets.ids[phrases[:, 2] - 1], borders)
    ends = np.isin(sources.ids[phrases[:, 1]], borders) | np.isin(targets.ids[phrases[:, 3]], borders)
    is_part = ~(begins & ends)
    phrases, places = phrases[is_part], np.select([begins, ends], [_FIRST, _LAST], _BETWEEN)[is_part]
    if not len(phrases):
        return
    sizes = phrases[:, 3] - phrases[:, 2]
    drawn = random.integers(len(phrases), size=1 + int(lengths.sum() / sizes.mean()))
    cuts = np.unique(np.append(0, sizes[drawn].cumsum().searchsorted(lengths.cumsum())))
    source_ids, target_ids = sources.ids.tolist(), targets.ids.tolist()
    for start, end in pairwise(cuts.tolist()):
        by_place: dict[int, list[list[int]]] = {_FIRST: [], _BETWEEN: [], _LAST: []}
        for phrase, place in zip(phrases[drawn[start:end]].tolist(), places[drawn[start:end]].tolist(), strict=True):
            by_place[place].append(phrase)
        in_order = by_place[_FIRST][:1] + by_place[_BETWEEN] + by_place[_LAST][:1]
        source, target = [], []
        for source_start, source_end, target_start, target_end in in_order:
            source += source_ids[source_start:source_end]
            target += target_ids[target_start:target_end]
        yield source, target


PHRASES = ExtraKind(
    _strung_examples, lambda config: config.training.phrases, has_usual_length_ratio=False, has_usual_sources=False
)
