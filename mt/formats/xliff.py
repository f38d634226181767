"""XLIFF 1.2 and 2, with the segments and states that Trados and memoQ add."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mt.formats import xml
from mt.formats.xml import Element

UNITS = ("trans-unit", "unit")
_UNCONFIRMED_IN_TRADOS = {"Draft", "RejectedTranslation", "RejectedSignOff"}
_UNCONFIRMED_IN_MEMOQ = {"PreTranslated", "MachineTranslated", "AssembledFromFragments", "Rejected"}


@dataclass(frozen=True)
class Segment:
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
    def translatable(self) -> bool:
        return _inherited(self.unit, "translate") != "no"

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


def read_segments(path: Path) -> Iterator[Segment]:
    for unit in xml.stream_elements(path, "xliff", *UNITS):
        yield from segments(unit)


def segments(unit: Element) -> list[Segment]:
    if xml.name(unit) == "unit":
        found = [(each.find("{*}source"), each.find("{*}target")) for each in unit.iterfind("{*}segment")]
    else:
        target = unit.find("{*}target")
        sources, targets = segment_marks(unit.find("{*}seg-source")), segment_marks(target)
        if sources and (targets or not xml.plain_text(target).strip()):
            found = [(source, targets.get(key)) for key, source in sources.items()]
        else:
            found = [(unit.find("{*}source"), target)]
    return [Segment(unit, source, target) for source, target in found if source is not None]


def segment_marks(element: Element | None) -> dict[str, Element]:
    """The sentences of a segmented XLIFF 1.2 source or target, by id."""
    marks = [] if element is None else element.iterfind(".//{*}mrk[@mtype='seg']")
    return {mark.get("mid"): mark for mark in marks}
