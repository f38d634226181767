"""Which translations of an earlier output are kept, for every format. None ever moves to another source."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from itertools import pairwise
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import Levenshtein

from mt.formats.document import Document, Unit
from mt.formats.notes import APPROVED
from mt.formats.record import Entry, Record, group_of, short_hash

T = TypeVar("T")

_ANOTHER_SOURCE = "?"  # no text has this hash


class Earlier(NamedTuple):
    """A translation in the earlier output."""

    place: int  # the index of its unit there
    unit: Unit
    text: str
    source: str | None  # the hash of what it translates, if that is known
    by_machine: bool  # nobody has changed or approved it
    note: str  # what mt said of it
    is_revised: bool = False  # a person's text is new or changed since the record, so it counts as current
    is_uncertain: bool = False  # it and a neighbour were both changed, so only its place tells its source


def earlier_translations(output: Document, record: Record, language: str) -> list[Earlier]:
    texts = {index: text for index, unit in enumerate(output.units) if (text := output.text_of(unit))}
    entries = [entry for entry in record.entries if entry.language in (language, "")]
    entry_of = _matched_entries(output, texts, entries) if entries else {}
    changed = {index for index, entry in entry_of.items() if entry.text != short_hash(texts[index])}
    found = []
    for index, text in texts.items():
        unit, entry = output.units[index], entry_of.get(index)
        source = _ANOTHER_SOURCE if unit.is_guess else short_hash(unit.source) if output.bilingual else None
        old = Earlier(index, unit, text, source, unit.fuzzy and unit.note not in ("", APPROVED), unit.note)
        if entry and index in changed:
            # A correction of mt's text is mostly made at once, so if the source has changed too, that came later.
            is_uncertain = unit.key is None and not changed.isdisjoint((index - 1, index + 1))
            old = old._replace(source=entry.source or None, is_revised=not entry.by_machine, is_uncertain=is_uncertain)
        elif entry:
            by_machine = entry.by_machine and (unit.fuzzy or not output.marks_for_review)
            old = old._replace(source=entry.source or None, by_machine=by_machine, note=entry.note)
        elif source is None:
            old = old._replace(is_revised=True)
        found.append(old)
    return found


def _matched_entries(output: Document, texts: Mapping[int, str], entries: Sequence[Entry]) -> dict[int, Entry]:
    """By group and order. A text whose key is new, because it was renamed or holds a changed source, goes by itself."""
    by_group, entry_of = _grouped(entries, lambda entry: entry.group), {}
    for group, indexes in _grouped(texts, lambda index: group_of(output.units[index])).items():
        own, hashes = by_group.pop(group, []), [short_hash(texts[index]) for index in indexes]
        for then, now in _aligned([entry.text for entry in own], hashes, follow_edits=True):
            entry_of[indexes[now]] = own[then]
    orphans = {entry.text: entry for own in by_group.values() for entry in own}
    for index in texts.keys() - entry_of.keys() if orphans else ():
        if orphan := orphans.get(short_hash(texts[index])):
            entry_of[index] = orphan
    return entry_of


def paired_translations(document: Document, earlier: Sequence[Earlier], by_place: bool) -> dict[int, Earlier]:
    """For the index of a unit, its translation. Units in a series go by source, and the rest by key.

    With `by_place`, where a series has as many texts left over as its source's, they stand for those in order.
    """
    units, paired, taken = document.units, {}, set()
    old_series = _grouped(earlier, lambda old: old.unit.series)
    for series, indexes in _grouped(range(len(units)), lambda index: units[index].series).items():
        if series is None:
            continue
        olds = old_series[series]
        sources = [short_hash(units[index].source) for index in indexes]
        for then, now in _aligned([old.source for old in olds], sources, follow_edits=by_place):
            if olds[then].source == sources[now] or _may_stand_for(olds[then], units[indexes[now]], document):
                paired[indexes[now]] = olds[then]
                taken.add(olds[then].place)

    old_keys = _grouped((old for old in earlier if old.place not in taken), lambda old: old.unit.key)
    waiting = (index for index in range(len(units)) if index not in paired and units[index].key is not None)
    for key, indexes in _grouped(waiting, lambda index: units[index].key).items():
        # A repeated key tells nothing about a text unless it holds the source too, or is repeated as often as before.
        if document.bilingual or len(indexes) == len(old_keys[key]):
            paired.update(zip(indexes, old_keys[key], strict=False))
    return paired


def _may_stand_for(old: Earlier, unit: Unit, document: Document) -> bool:
    """Not a translator's own addition, which was recorded without a source, nor a paragraph for an attribute."""
    is_addition = old.source is None and not old.is_revised
    return not is_addition and (document.is_catalogue or type(old.unit.syntax) is type(unit.syntax))


def paired_across_plurals(document: Document, earlier: Sequence[Earlier]) -> dict[int, Earlier]:
    """A translator may give plural forms to a text that has none, or one text to a plural."""
    by_key, paired = {old.unit.key: old for old in earlier}, {}
    for index, unit in enumerate(document.units):
        if isinstance(unit.key, tuple) and unit.key not in by_key:
            plain = by_key.get(unit.key[:-1]) if unit.is_plural_form else None
            if old := by_key.get((*unit.key, "other")) or plain:
                paired[index] = old if unit.key[-1] == "other" or not plain else old._replace(source=None)
    return paired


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
    if old == new or not old:
        return [(index, index) for index in range(len(old))]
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
