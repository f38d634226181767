"""Bringing a translated catalogue up to date in its own layout, so that only the entries that differ are touched."""

import json
import re
from bisect import bisect_left
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from lxml import etree

from mt.formats import xml
from mt.formats.android import AndroidDocument
from mt.formats.document import Document, Edit, File, TextDocument, edited
from mt.formats.json_catalogue import JsonDocument
from mt.formats.po import PoDocument
from mt.formats.xliff import XliffDocument
from mt.markup.syntaxes.xml import Node, parse_nodes

_JSON_NAME = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*+")\s*:\s*')
_LINE = re.compile(r"^( *)(?![ \t]*(?:$|[#!]|/[/*]))((?:\\.|[^:=\n])*).*", re.MULTILINE)  # but no comment


class Member(NamedTuple):
    """An entry of a catalogue, or a group of entries."""

    name: Hashable
    start: int
    end: int
    texts: Sequence[Hashable]  # it needs no update if these are the same
    members: Sequence["Member"] = ()


def updated(old: Document, new: Document) -> File | None:
    """`old` with each entry that `new` adds or changes. None for a format whose entries cannot be told apart.

    The caller must read the result back, since an unusual layout may mislead this.
    """
    if isinstance(new, XliffDocument):
        return _with_own_units(old.file, new.file)
    (old_text, old_members), (new_text, new_members) = _members(old), _members(new)
    if not any(member.texts for member in old_members):
        return None
    separator = "," if isinstance(old, JsonDocument) else "\n" if isinstance(old, PoDocument) else ""

    def edits(olds: Sequence[Member], news: Sequence[Member]) -> Iterator[Edit]:
        by_name = {member.name: member for member in olds}
        neighbour, follows = next(member for member in olds if member.texts), False
        for member in (member for member in news if member.texts):
            twin = by_name.get(member.name)
            neighbour, follows = twin or neighbour, follows or bool(twin)
            gap = _gap_before(old_text, neighbour) or ("" if separator == "," else "\n")
            text, own_gap = new_text[member.start : member.end], _gap_before(new_text, member)
            text = text.replace(own_gap, gap) if "\n" in own_gap and "\n" in gap else text
            if not twin and follows:
                yield Edit(neighbour.end, neighbour.end, separator + gap + text)
            elif not twin:
                yield Edit(neighbour.start, neighbour.start, text + separator + gap)
            elif twin.texts and twin.members and member.members:
                yield from edits(twin.members, member.members)
            elif twin.texts and (_is_plural(twin) or _is_plural(member)):
                continue  # a translator may vary by number where the source does not, or the other way round
            elif twin.texts != member.texts or twin.members or member.members:
                yield Edit(twin.start, twin.end, text)

    return old.file.with_text(edited(old_text, edits(old_members, new_members)))


def _with_own_units(old: File, new: File) -> File:
    """XLIFF takes its source's layout, and the units that only the translation has come last."""
    tree, names = xml.parse(new), ("{*}trans-unit", "{*}unit")
    twins = {(file.get("id"), file.get("original")): file for file in tree.iter("{*}file")}
    for file in xml.parse(old).findall("{*}file"):
        twin = twins.get((file.get("id"), file.get("original")))
        if twin is None:
            tree.getroot().append(file)
            continue
        ids = {unit.get("id") for unit in twin.iter(*names)}
        next(twin.iter("{*}body"), twin).extend([unit for unit in file.iter(*names) if unit.get("id") not in ids])
    return new.with_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(tree, encoding="unicode")}\n')


def _is_plural(member: Member) -> bool:
    return any(each.name == "other" for each in member.members)


def _gap_before(text: str, member: Member) -> str:
    """Its indentation, with the line break before that."""
    before = text[max(0, member.start - 200) : member.start]
    return before[len(before.rstrip(" \t").removesuffix("\n")) :]


def _members(document: Document) -> tuple[str, list[Member]]:
    if isinstance(document, PoDocument):
        text, entries = document.entries_with_states()
        return text, [Member(entry.key, entry.start, entry.end - 1, state) for entry, state in entries]
    if not isinstance(document, TextDocument) or not document.is_catalogue:
        return "", []
    finder = _MemberFinder(document)
    if isinstance(document, JsonDocument):
        return finder.text, list(finder.in_json(0))
    if isinstance(document, AndroidDocument):
        return finder.text, list(finder.in_xml(parse_nodes(finder.text)))
    return finder.text, finder.by_indentation()


class _MemberFinder:
    """A list is one member, since its items have no names."""

    def __init__(self, document: TextDocument) -> None:
        self.text, self._places = document.file.text, document.places

    def _within(self, start: int, end: int) -> slice:
        return slice(*(bisect_left(self._places, each, key=lambda place: place.start) for each in (start, end)))

    def _member(self, name: Hashable, start: int, end: int, members: Sequence[Member] = ()) -> Member:
        return Member(
            name, start, end, [place.unit.source for place in self._places[self._within(start, end)]], members
        )

    def in_json(self, place: int) -> Iterator[Member]:
        while name := _JSON_NAME.match(self.text, place):
            value, place = json.JSONDecoder().raw_decode(self.text, name.end())
            members = list(self.in_json(name.end())) if value and isinstance(value, dict) else []
            yield self._member(json.loads(name[1]), name.start(1), place, members)

    def in_xml(self, parent: Node) -> Iterator[Member]:
        for node in (child for child in parent.children if child.name):
            name = node.name, *map(node.attributes.get, ("name", "product", "quantity"))
            yield self._member(name, node.start, node.end, list(self.in_xml(node)) if node.name == "plurals" else [])

    def by_indentation(self) -> list[Member]:
        """For formats with a key at the start of each line. A line without a text holds those indented below it."""
        lines, end = [], 0
        while line := _LINE.search(self.text, end):
            places = self._places[self._within(*line.span())]
            end = max(line.end(), self.text.find("\n", places[-1].end) if places else 0, *(each.end for each in places))
            name = self.text[line.start(2) : min([line.end(2), *(each.start for each in places)])].strip("\"' \t")
            lines.append((len(line[1]) + name.startswith("-"), name, line.start(2), end, bool(places)))
        later: list[tuple[int, Member]] = []  # those below this line that have no group yet, with their depths
        for depth, name, start, end, has_text in reversed(lines):
            inner = []
            while later and later[-1][0] > depth and not has_text:
                inner.append(later.pop()[1])
            is_list = any(str(each.name)[:1] in ("-", "") for each in inner)  # or a text that begins below its key
            later.append((depth, self._member(name, start, inner[-1].end if inner else end, [] if is_list else inner)))
        return [member for _, member in reversed(later)]
