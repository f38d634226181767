"""Which translations of an earlier output are kept, for every format. None ever moves to another source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Sized
from itertools import pairwise
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import Levenshtein

from mt.formats.document import Document, Unit
from mt.localise.record import Entry, Record, group_of, short_hash

T = TypeVar("T")


class Earlier(NamedTuple):
    """A translation in the earlier output."""

    unit: Unit
    text: str
    source: str | None  # the hash of what it translates, if the record tells
    by_machine: bool  # the record shows that nobody has changed it
    is_a_guess: bool = False  # it and a neighbour were both changed, so only its place tells its source


def earlier_translations(output: Document, record: Record) -> list[Earlier]:
    if output.bilingual:
        untouched = record.untouched()
        return [
            Earlier(unit, unit.target, short_hash(unit.source), is_by_machine(unit, untouched))
            for unit in output.units
            if unit.target
        ]
    entries, entry_of = _grouped(record.entries, lambda entry: entry.group), {}
    for group, indexes in _grouped(range(len(output.units)), lambda index: group_of(output.units[index])).items():
        texts = [short_hash(output.units[index].source) for index in indexes]
        for then, now in _aligned([entry.text for entry in entries[group]], texts, follow_edits=True):
            entry_of[indexes[now]] = entries[group][then]
    found = [_with_entry(unit, entry_of.get(index)) for index, unit in enumerate(output.units)]
    changed = {index for index, entry in entry_of.items() if entry.text != short_hash(found[index].text)}
    return [
        old._replace(is_a_guess=True)
        if index in changed and not changed.isdisjoint((index - 1, index + 1)) and old.unit.key is None
        else old
        for index, old in enumerate(found)
    ]


def is_by_machine(unit: Unit, untouched: set[tuple[str, str]]) -> bool:
    """For a file of two languages, by its own note or by the record."""
    return unit.by_machine or (group_of(unit), short_hash(unit.target)) in untouched


def _with_entry(unit: Unit, entry: Entry | None) -> Earlier:
    if entry is None:
        return Earlier(unit, unit.source, None, False)
    return Earlier(unit, unit.source, entry.source, entry.by_machine and entry.text == short_hash(unit.source))


def kept_translations(document: Document, earlier: Sequence[Earlier]) -> dict[int, Earlier]:
    """For the index of a unit, the translation that it keeps. Units in a series go by source, and the rest by key."""
    units, kept, taken = document.units, {}, set()
    old_series = _grouped(range(len(earlier)), lambda index: earlier[index].unit.series)
    for series, indexes in _grouped(range(len(units)), lambda index: units[index].series).items():
        if series is None:
            continue
        old_sources = [earlier[index].source for index in old_series[series]]
        for then, now in _aligned(old_sources, [short_hash(units[index].source) for index in indexes]):
            kept[indexes[now]] = earlier[old_series[series][then]]
            taken.add(old_series[series][then])

    old_keys = _grouped((each for index, each in enumerate(earlier) if index not in taken), lambda each: each.unit.key)
    waiting = (index for index in range(len(units)) if index not in kept and units[index].key is not None)
    for key, indexes in _grouped(waiting, lambda index: units[index].key).items():
        # A repeated key tells nothing about a text unless it holds the source too, or is repeated as often as before.
        if document.bilingual or len(indexes) == len(old_keys[key]):
            for index, old in zip(indexes, old_keys[key], strict=False):
                if not (old.by_machine and is_outdated(old, units[index])):
                    kept[index] = old
    return {index: old for index, old in kept.items() if not units[index].target}


def is_outdated(old: Earlier, unit: Unit) -> bool:
    """Whether the source under its key has changed since it was translated."""
    return old.source not in (None, short_hash(unit.source))


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> defaultdict[Hashable, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _aligned(old: Sequence[Hashable], new: Sequence[Hashable], follow_edits: bool = False) -> list[tuple[int, int]]:
    """Pairs of indexes: of equal items in the same order, and then of equal items that have moved.

    With `follow_edits`, also of items that were changed where they stand: as many new ones between the same neighbours.
    """
    in_order = _equal_in_order(old, new)
    pairs = dict(in_order)
    unpaired = _grouped((then for then in reversed(range(len(old))) if then not in pairs), old.__getitem__)
    placed = set(pairs.values())
    for now, item in enumerate(new):
        if now not in placed and unpaired[item]:
            pairs[unpaired[item].pop()] = now
            placed.add(now)
    for old_gap, new_gap in _gaps(in_order, old, new) if follow_edits else ():
        before = [then for then in old_gap if then not in pairs]
        after = [now for now in new_gap if now not in placed]
        if len(before) == len(after):
            pairs.update(zip(before, after, strict=True))
    return list(pairs.items())


def _equal_in_order(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """As in a patience diff, the items that occur once on each side are paired first, and then those between them."""
    numbers = {item: number for number, item in enumerate(dict.fromkeys((*old, *new)))}
    old_counts, new_counts = Counter(old), Counter(new)

    def matched(thens: Sequence[int], nows: Sequence[int]) -> list[tuple[int, int]]:
        sides = [numbers[old[then]] for then in thens], [numbers[new[now]] for now in nows]
        blocks = Levenshtein.editops(*sides, score_hint=1).as_matching_blocks()
        return [(thens[each.a + step], nows[each.b + step]) for each in blocks for step in range(each.size)]

    def single(items: Sequence[Hashable]) -> list[int]:
        return [index for index, item in enumerate(items) if old_counts[item] == new_counts[item] == 1]

    anchors = matched(single(old), single(new))
    return sorted([*anchors, *(pair for gap in _gaps(anchors, old, new) for pair in matched(*gap))])


def _gaps(pairs: list[tuple[int, int]], old: Sized, new: Sized) -> Iterator[tuple[range, range]]:
    """The stretches between the pairs in which both sides have items."""
    for (then, now), (next_then, next_now) in pairwise([(-1, -1), *pairs, (len(old), len(new))]):
        if then + 1 < next_then and now + 1 < next_now:
            yield range(then + 1, next_then), range(now + 1, next_now)
