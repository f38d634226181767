"""XLIFF 1.2 and 2, with the segments and states that Trados and memoQ add."""

import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lxml import etree

from mt.formats import xml
from mt.formats.document import Document, File, Replacement, Unit
from mt.formats.notes import APPROVED, NOTE, note_for, summary_in
from mt.formats.xml import Element
from mt.languages import UNKNOWN, Direction, for_bcp47
from mt.markup.syntaxes.xliff import Xliff

_UNITS = ("trans-unit", "unit")
_OWN_NOTE = re.compile(rf"(?:Segment \S+: )?{NOTE.pattern}")
_UNCONFIRMED_IN_TRADOS = {"Draft", "RejectedTranslation", "RejectedSignOff"}
_UNCONFIRMED_IN_MEMOQ = {"PreTranslated", "MachineTranslated", "AssembledFromFragments", "Rejected"}


@dataclass(frozen=True)
class Entry:
    """A source and its target: a whole unit, or one sentence of a segmented one."""

    unit: Element
    source: Element
    target: Element | None

    @property
    def languages(self) -> tuple[str | None, str | None]:
        """As the file declares them."""
        return (
            _inherited(self.unit, "source-language", "srcLang"),
            _inherited(self.unit, "target-language", "trgLang"),
        )

    @property
    def name(self) -> str:
        """What tells it from the other sentences of its unit."""
        parent = self.source.getparent()
        if xml.name(parent) == "segment":
            return str(parent.get("id") or 1 + self.unit.findall("{*}segment").index(parent))
        return str(self.source.get("mid", ""))

    @property
    def context(self) -> str | None:
        """The name of the program's resource, which tells equal sources apart."""
        return self.unit.get("resname") or self.unit.get("name") or None

    @property
    def translatable(self) -> bool:
        return _inherited(self.unit, "translate") != "no"

    @property
    def locked(self) -> bool:
        in_trados = self.trados_state is not None and self.trados_state.get("locked") == "true"
        return in_trados or xml.attribute(self.unit, "locked") in ("locked", "true", "yes")

    @property
    def syntax(self) -> Xliff:
        return Xliff(preserves_space=_inherited(self.source, xml.XML_SPACE) == "preserve")

    @property
    def trados_state(self) -> Element | None:
        states = self.unit.iterfind("{*}seg-defs/{*}seg")
        return next((state for state in states if state.get("id") == self.source.get("mid")), None)

    @property
    def fuzzy(self) -> bool:
        """Whether the file says that nobody has vouched for the translation."""
        if self.target is None:
            return False
        state = _inherited(self.target, "state") or ""
        return (
            state.startswith(("new", "needs-", "initial"))
            or (_inherited(self.target, "subState") or "").endswith("needs-review")
            or xml.attribute(self.unit, "status") in _UNCONFIRMED_IN_MEMOQ
            or (self.trados_state is not None and self.trados_state.get("conf") in _UNCONFIRMED_IN_TRADOS)
        )


def _inherited(element: Element, *keys: str) -> str | None:
    values = (each.get(key) for each in (element, *element.iterancestors()) for key in keys)
    return next((value for value in values if value), None)


def read_entries(path: Path) -> Iterator[Entry]:
    """A unit that is not well-formed gives one entry, in which it stands as its own source."""
    for unit in xml.stream_elements(path, "xliff", *_UNITS):
        yield from [Entry(unit, unit, None)] if xml.is_unreadable(unit) else _entries(unit)


def _entries(unit: Element) -> list[Entry]:
    if xml.name(unit) == "unit":
        found = [(each.find("{*}source"), each.find("{*}target")) for each in unit.iterfind("{*}segment")]
    else:
        target = unit.find("{*}target")
        sources, targets = _sentence_marks(unit.find("{*}seg-source")), _sentence_marks(target)
        if sources and (targets or not xml.plain_text(target).strip()):
            found = [(source, targets.get(key)) for key, source in sources.items()]
        else:
            found = [(unit.find("{*}source"), target)]
    return [Entry(unit, source, target) for source, target in found if source is not None]


def _sentence_marks(element: Element | None) -> dict[str, Element]:
    """The sentences of a segmented XLIFF 1.2 source or target, by id."""
    marks = [] if element is None else element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): mark for mark in marks}


class XliffDocument(Document):
    bilingual = has_notes = marks_for_review = has_access_keys = True

    def __init__(self, file: File, direction: Direction) -> None:
        super().__init__(file, direction)
        self._tree = xml.parse(file)
        xml.require_root(file.path, self._tree.getroot(), "xliff")
        self._entries = _open_entries(self._tree)

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        return list(dict.fromkeys(entry.languages for entry in self._entries))

    @cached_property
    def units(self) -> list[Unit]:
        return [_unit(entry) for entry in self._entries]

    def remarks(self) -> set[str]:
        notes = {each.text or "" for each in self._tree.iter("{*}note", "{*}Comment", "{*}comment", etree.Comment)}
        closed = (entry for entry in _all_entries(self._tree) if entry.locked or not entry.translatable)
        peoples_notes = {note for note in notes if not _OWN_NOTE.fullmatch(note)}
        return peoples_notes | {xml.plain_text(entry.target) for entry in closed} - {""}

    def written(self, replacements: Mapping[int, Replacement]) -> File:
        tree = copy.deepcopy(self._tree)
        entries = _open_entries(tree)
        for index, replacement in replacements.items():
            target = _empty_target(entries[index])
            xml.set_content(target, replacement.text)
            if replacement.kept:
                _copy_state(replacement.kept.origin, entries[index])
                _set_note(entries[index], _note_text(replacement.kept.origin))
            else:
                _mark(entries[index], replacement.is_approved)
                _set_note(entries[index], note_for(replacement.summary or APPROVED, [xml.content(target)]))
        root = tree.getroot()
        holders, name = ([root], "trgLang") if root.get("srcLang") else (root.findall("{*}file"), "target-language")
        for holder in holders:
            if not holder.get(name) and self.direction.target_lang != UNKNOWN:
                holder.set(name, for_bcp47(self.direction.target_lang))
        return self.file.with_text(
            f'<?xml version="1.0" encoding="UTF-8"?>\n{etree.tostring(tree, encoding="unicode")}\n'
        )


def _all_entries(tree: Element) -> list[Entry]:
    return [entry for unit in tree.iter(*(f"{{*}}{name}" for name in _UNITS)) for entry in _entries(unit)]


def _open_entries(tree: Element) -> list[Entry]:
    return [entry for entry in _all_entries(tree) if entry.translatable and not entry.locked]


def _unit(entry: Entry) -> Unit:
    source = xml.content(entry.source)
    files = [(each.get("id"), each.get("original")) for each in entry.unit.iterancestors("{*}file")]
    key = *files, entry.unit.get("id"), entry.name, " ".join(source.split())
    target = "" if entry.target is None or _needs_translation(entry) else xml.content(entry.target)
    note, name = summary_in(_note_text(entry), [target]), entry.context or entry.unit.get("id", "")
    line, context = entry.source.sourceline, entry.context or ""
    return Unit(key, source, line, entry.syntax, target, entry.fuzzy, context, note=note, name=name, origin=entry)


def _note_prefix(entry: Entry) -> str:
    """A unit has one list of notes for all its sentences."""
    is_alone = entry.source.getparent() is entry.unit or len(entry.unit.findall("{*}segment")) == 1
    return "" if is_alone else f"Segment {entry.name}: "


def _note(entry: Entry) -> Element | None:
    """mt's own note. One that a person has written or added to is theirs."""
    own = re.compile(re.escape(_note_prefix(entry)) + NOTE.pattern)
    return next((note for note in entry.unit.iter("{*}note") if own.fullmatch(note.text or "")), None)


def _note_text(entry: Entry) -> str:
    note = _note(entry)
    return "" if note is None else str(note.text).removeprefix(_note_prefix(entry))


def _set_note(entry: Entry, text: str) -> None:
    """In XLIFF 1.2 a note follows the target. In XLIFF 2, the unit's notes follow its modules and precede all else."""
    note, unit = _note(entry), entry.unit
    namespace = xml.namespace(unit)
    if note is None and text and xml.name(unit) == "trans-unit":
        note = _add_after(unit.find("{*}target"), unit.makeelement(f"{namespace}note", {"from": "mt"}))
    elif note is None and text:
        notes = unit.find("{*}notes")
        if notes is None:
            first = next(child for child in unit if xml.name(child) and xml.namespace(child) == namespace)
            first.addprevious(notes := unit.makeelement(f"{namespace}notes"))
            notes.tail = unit.text
        note = etree.SubElement(notes, f"{namespace}note", category="mt")
    if note is not None and text:
        note.text = _note_prefix(entry) + text


def _needs_translation(entry: Entry) -> bool:
    """The target is empty though its source is not, or is a copy of the source that is marked as still to do."""
    target = entry.target
    if target is not None and (text := xml.plain_text(target).strip()):
        state = target.get("state") or target.getparent().get("state")
        return state in ("new", "needs-translation", "initial") and text == xml.plain_text(entry.source).strip()
    return bool(xml.plain_text(entry.source).strip()) or (len(entry.source) > 0 and (target is None or not len(target)))


def _empty_target(entry: Entry) -> Element:
    """The element to hold the translation, made if it is missing."""
    target = entry.target
    if target is None and xml.name(entry.source) == "mrk":
        target = _sentence_mark(entry.unit, entry.source)
    elif target is None:
        segmented = entry.source.getparent().find("{*}seg-source")
        target = _add_target(entry.source if segmented is None else segmented)
    target[:], target.text = [], None
    return target


def _add_target(source: Element) -> Element:
    """A target right after this source."""
    target = source.makeelement(xml.namespace(source) + "target")
    if space := source.get(xml.XML_SPACE):
        target.set(xml.XML_SPACE, space)
    return _add_after(source, target)


def _add_after(element: Element, new: Element) -> Element:
    """Indented as `element` is."""
    before = element.getprevious()
    new.tail, element.tail = element.tail, element.getparent().text if before is None else before.tail
    element.addnext(new)
    return new


def _sentence_mark(unit: Element, source: Element) -> Element:
    """A segmented target has the marks of its source, and all that stands between them."""
    segmented, target = unit.find("{*}seg-source"), unit.find("{*}target")
    target = _add_target(segmented) if target is None else target
    if not _sentence_marks(target):
        target[:], target.text = copy.deepcopy(segmented)[:], segmented.text
        for mark in _sentence_marks(target).values():
            mark[:], mark.text = [], None
    marks = _sentence_marks(target)
    return (
        marks[source.get("mid")] if source.get("mid") in marks else etree.SubElement(target, source.tag, source.attrib)
    )


def _state_holders(entry: Entry) -> list[Element | None]:
    in_version_2 = xml.name(entry.unit) == "unit"
    return [entry.source.getparent() if in_version_2 else entry.unit.find("{*}target"), entry.trados_state, entry.unit]


def _mark(entry: Entry, is_approved: bool) -> None:
    """As approved, or else for review."""
    holder, trados, unit = _state_holders(entry)
    assert holder is not None and unit is not None
    if is_approved:
        for key in ("subState", "state-qualifier"):
            holder.attrib.pop(key, None)
        if holder.get("state"):
            holder.set("state", "reviewed" if xml.name(holder) == "segment" else "translated")
    elif xml.name(holder) == "segment":
        holder.attrib.update({"state": "translated", "subState": "mt:needs-review"})
    elif trados is None:
        holder.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
    if trados is not None:
        trados.attrib.update({"conf": "Translated"} if is_approved else {"conf": "Draft", "origin": "mt"})
    for key in (key for key in unit.attrib if key.endswith("}status")):
        unit.set(key, "ManuallyConfirmed" if is_approved else "MachineTranslated")
    if unit.get("approved"):
        unit.set("approved", "yes" if is_approved else "no")


def _copy_state(earlier: Entry, entry: Entry) -> None:
    """A reviewer may have given the earlier output's translation a state."""
    for old, new in zip(_state_holders(earlier), _state_holders(entry), strict=True):
        if old is not None and new is not None:
            new.attrib.update(old.attrib)
