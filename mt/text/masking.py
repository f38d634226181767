"""Replacing protected spans with marks, so that a model only has to place them."""

from collections.abc import Sequence

from mt.text import marks
from mt.text.spans import Span, find_spans


def fits(spans: Sequence[Span]) -> bool:
    """Whether there are marks enough."""
    roles = [span.role for span in spans]
    return roles.count("alone") <= len(marks.ALONE) and roles.count("opening") <= len(marks.OPENING)


def assign_marks(spans: Sequence[Span]) -> dict[str, Span]:
    """A mark for each span, in order. `spans` must fit, and hold both tags of each pair."""
    alone, opening = iter(marks.ALONE), iter(marks.OPENING)
    closing_at: dict[int, str] = {}
    by_mark = {}
    for span in spans:
        mark = closing_at[span.start] if span.role == "closing" else next(alone if span.role == "alone" else opening)
        if span.role == "opening":
            closing_at[span.partner] = marks.CLOSING[marks.OPENING.index(mark)]
        by_mark[mark] = span
    return by_mark


def mask_pair(source: str, target: str) -> tuple[str, str]:
    """A training pair as the model will meet its like: spans that both sides share become the same marks."""
    spans = find_spans(source)
    if not spans:
        return source, target
    unused = find_spans(target)
    twins = {}
    for span in spans:
        twin = next((other for other in unused if other.text == span.text), None)
        if twin:
            twins[span.start] = twin
            unused.remove(twin)
    shared = [span for span in spans if span.start in twins and (span.role == "alone" or span.partner in twins)]
    if not fits(shared):
        return source, target
    by_mark = assign_marks(shared)
    return _replace(source, by_mark), _replace(target, {mark: twins[span.start] for mark, span in by_mark.items()})


def _replace(text: str, by_mark: dict[str, Span]) -> str:
    for mark, span in sorted(by_mark.items(), key=lambda item: -item[1].start):
        text = text[: span.start] + mark + text[span.end :]
    return text
