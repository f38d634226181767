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
_MOST_USES = 10  # examples for each phrase; a corpus of labels has only a few phrases, which must not fill the share
_FIRST, _BETWEEN, _LAST = range(3)  # the place of a phrase in its sentence
# These bound the time and the memory.
_MOST_PAIRS, _MOST_CELLS, _MOST_EXAMPLES = 200_000, 50_000_000, 600_000


def sampled_pairs(source_tokens: float, target_tokens: float) -> float:
    """How many pairs of these mean lengths the phrases can come from."""
    return min(_MOST_PAIRS, _MOST_CELLS / (source_tokens * target_tokens))


def _strung_examples(real: RealPairs) -> Iterator[Example]:
    """Parts of the same direction and origin share their phrases, since a single file may be too short to align."""
    store, tokenizer, random = real.store, real.tokenizer, np.random.default_rng(0)
    sample = store.first_cells(real.shuffled()[:_MOST_PAIRS], _MOST_CELLS)
    weights = np.take(real.weights, store.parts)
    copies = min(_COPIES * real.phrase_share, _MOST_EXAMPLES / weights.sum())
    origins = [(encoder.direction, encoder.synthetic) for encoder in real.encoders]
    for origin in dict.fromkeys(origins):
        is_own = np.array([each == origin for each in origins])[store.parts]
        rows = sample[is_own[sample]]
        if not len(rows):
            continue
        sources, targets = store.source.take(rows), store.target.take(rows)
        phrases = _placed(sources, targets, find_phrases(sources, targets, tokenizer), tokenizer)
        if not len(phrases):
            continue
        # Each example takes its length and its part from a real pair.
        own_weights = weights * is_own
        count = min(int(copies * own_weights.sum()), _MOST_USES * len(phrases))
        patterns = random.choice(len(store), count, p=own_weights / own_weights.sum())
        strung = _strung(sources, targets, phrases, store.target.lengths[patterns], random)
        tags = real.encoders[origins.index(origin)].tags
        for (source, target), part in zip(strung, store.parts[patterns].tolist(), strict=False):
            yield Example([*tags, *source, tokenizer.end], [*target, tokenizer.end], part)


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
        self._may_follow_any_word = (kinds.spaced | kinds.begins_word & kinds.lexical)[ids]  # unlike the 's of it's
        begins, firsts = kinds.begins_word[ids], sentences.lengths.cumsum() - sentences.lengths
        is_inner_sign = ~self._may_follow_any_word & ~np.roll(begins, -1)  # as in l'homme or E-Mail
        is_inner_sign[firsts - 1] = False  # the end of a sentence
        begins &= ~is_inner_sign
        begins[firsts] = True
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


def _placed(sources: Sentences, targets: Sentences, phrases: Places, tokenizer: Tokenizer) -> Places:
    """(phrases, 5): those that are not a whole sentence, with their place in it."""
    borders = [tokenizer.end, *tokenizer.never_written]
    begins = np.isin(sources.ids[phrases[:, 0] - 1], borders) | np.isin(targets.ids[phrases[:, 2] - 1], borders)
    ends = np.isin(sources.ids[phrases[:, 1]], borders) | np.isin(targets.ids[phrases[:, 3]], borders)
    return np.column_stack([phrases, np.select([begins, ends], [_FIRST, _LAST], _BETWEEN)])[~(begins & ends)]


def _strung(
    sources: Sentences, targets: Sentences, phrases: Places, lengths: NDArray[np.int32], random: np.random.Generator
) -> Iterator[tuple[list[int], list[int]]]:
    """Random phrases in a row, with targets of about these lengths.

    One that began or ended its sentence does so again, since it has that place's capital or stop.
    """
    sizes = phrases[:, 3] - phrases[:, 2]
    drawn = random.integers(len(phrases), size=1 + int(lengths.sum() / sizes.mean()))
    cuts = np.unique(np.append(0, sizes[drawn].cumsum().searchsorted(lengths.cumsum())))
    source_ids, target_ids = sources.ids.tolist(), targets.ids.tolist()
    for start, end in pairwise(cuts.tolist()):
        by_place: dict[int, list[list[int]]] = {_FIRST: [], _BETWEEN: [], _LAST: []}
        for *phrase, place in phrases[drawn[start:end]].tolist():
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
