"""Giving XLIFF segments a target, with the source's inline codes in the translation's places."""

import copy
import re
from itertools import count

from lxml import etree

from mt.formats import xliff, xml
from mt.formats.xliff import Segment
from mt.formats.xml import Element

_STARTS, _ENDS = {"bpt", "bx", "sc", "sm"}, {"ept", "ex", "ec", "em"}


class Tagged:
    """A source as a string in which each inline code is a plain tag, which the translator knows how to place."""

    def __init__(self, source: Element) -> None:
        whole = "".join(source.itertext())
        self._prefix = next(prefix for number in count() if (prefix := f"c{number}x") not in whole)
        self._codes: dict[str, Element] = {}
        self._started: dict[str, str] = {}
        self.text = self._flatten(source)

    def _flatten(self, element: Element) -> str:
        text: str = element.text or ""
        for child in element:
            name, tag = xml.name(child), f"{self._prefix}{len(self._codes)}"
            key = child.get("rid") or child.get("startRef") or child.get("id") if name else None
            if _encloses_text(child):
                text += self._code(f"<{tag}>", child) + self._flatten(child) + self._code(f"</{tag}>", child)
            elif name in _STARTS and key:
                self._started[key] = tag
                text += self._code(f"<{tag}>", child)
            elif name in _ENDS and key in self._started:
                text += self._code(f"</{self._started.pop(key)}>", child)
            else:
                text += self._code(f"<{tag}/>", child)
            text += child.tail or ""
        return text

    def _code(self, tag: str, element: Element) -> str:
        self._codes[tag] = element
        return tag

    def build(self, target: Element, translation: str) -> None:
        """Fill an empty element with the translation."""
        stack = [target]
        for part in re.split(rf"(</?{self._prefix}\d+/?>)", translation):
            parent, code = stack[-1], self._codes.get(part)
            if code is None:
                text = re.sub("[\ufffe\uffff]", "", part)  # XML cannot hold these
                if len(parent):
                    parent[-1].tail = text
                else:
                    parent.text = text
            elif not _encloses_text(code):
                parent.append(copy.deepcopy(code))
            elif part.startswith("</"):
                stack = stack[:-1] or stack
            else:
                stack.append(etree.SubElement(parent, code.tag, code.attrib))


def _encloses_text(element: Element) -> bool:
    return (
        xml.name(element) in xml.ENCLOSING and element.get("mtype") != "protected" and element.get("translate") != "no"
    )


def needs_translation(segment: Segment) -> bool:
    """The target is empty though its source is not, or is a copy of the source that is marked as still to do."""
    target = segment.target
    if not segment.translatable:
        return False
    if target is not None and (text := xml.plain_text(target).strip()):
        state = target.get("state") or target.getparent().get("state")
        return state in ("new", "needs-translation", "initial") and text == xml.plain_text(segment.source).strip()
    return bool(xml.plain_text(segment.source).strip()) or (
        len(segment.source) > 0 and (target is None or not len(target))
    )


def empty_target(segment: Segment) -> Element:
    """The element to hold the translation, made if it is missing."""
    target = segment.target
    if target is None and xml.name(segment.source) == "mrk":
        target = _segment_mark(segment.unit, segment.source)
    elif target is None:
        target = _add_target(segment.source)
    target[:], target.text = [], None
    return target


def _add_target(source: Element) -> Element:
    """A target right after this source, indented as it is."""
    target = source.makeelement(source.tag.removesuffix(xml.name(source)) + "target")
    if space := source.get(xml.XML_SPACE):
        target.set(xml.XML_SPACE, space)
    before = source.getprevious()
    target.tail, source.tail = source.tail, source.getparent().text if before is None else before.tail
    source.addnext(target)
    return target


def _segment_mark(unit: Element, source: Element) -> Element:
    """A segmented target has the marks of its source, and all that stands between them."""
    segmented, target = unit.find("{*}seg-source"), unit.find("{*}target")
    target = _add_target(segmented) if target is None else target
    if not xliff.segment_marks(target):
        target[:], target.text = copy.deepcopy(segmented)[:], segmented.text
        for mark in xliff.segment_marks(target).values():
            mark[:], mark.text = [], None
    marks = xliff.segment_marks(target)
    return (
        marks[source.get("mid")] if source.get("mid") in marks else etree.SubElement(target, source.tag, source.attrib)
    )


def _state_holders(segment: Segment) -> list[Element | None]:
    in_version_2 = xml.name(segment.unit) == "unit"
    return [
        segment.source.getparent() if in_version_2 else segment.unit.find("{*}target"),
        segment.trados_state,
        segment.unit,
    ]


def mark_for_review(segment: Segment) -> None:
    holder, trados, unit = _state_holders(segment)
    assert holder is not None and unit is not None
    if xml.name(holder) == "segment":
        holder.attrib.update({"state": "translated", "subState": "mt:needs-review"})
    elif trados is not None:
        trados.attrib.update({"conf": "Draft", "origin": "mt"})
    else:
        holder.attrib.update({"state": "needs-review-translation", "state-qualifier": "mt-suggestion"})
    for key in unit.attrib:
        if key.endswith("}status"):
            unit.set(key, "MachineTranslated")
    if unit.get("approved") == "yes":
        unit.set("approved", "no")


def copy_translation(earlier: Segment, segment: Segment) -> None:
    """Take over a translation from an earlier output, with the state that a reviewer may have given it."""
    assert earlier.target is not None
    target = empty_target(segment)
    target[:], target.text = copy.deepcopy(earlier.target)[:], earlier.target.text
    for old, new in zip(_state_holders(earlier), _state_holders(segment), strict=True):
        if old is not None and new is not None:
            new.attrib.update(old.attrib)
