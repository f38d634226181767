"""Replacing codes with marks, so that a model only has to place them."""

from collections import Counter
from collections.abc import Sequence

from mt.markup import marks
from mt.markup.protection import protect
from mt.markup.segments import Code, Segment
from mt.text.spelling import USUAL, Spelling


def whole_pairs(codes: Sequence[Code]) -> set[int]:
    """The numbers of the pairs that both open and close among these codes."""
    opened = {code.pair for code in codes if code.role == "opening"}
    return {code.pair for code in codes if code.role == "closing" and code.pair in opened}


def assign_marks(codes: Sequence[Code]) -> list[str] | None:
    """A mark for each code, or None if there are too many. A code whose partner is absent stands alone."""
    pairs = whole_pairs(codes)
    if len(pairs) > len(marks.OPENING) or len(codes) - 2 * len(pairs) > len(marks.ALONE):
        return None
    alone = iter(marks.ALONE)
    number_of_pair: dict[int, int] = {}
    assigned = []
    for code in codes:
        if code.role == "alone" or code.pair not in pairs:
            assigned.append(next(alone))
        else:
            number = number_of_pair.setdefault(code.pair, len(number_of_pair))
            assigned.append(marks.OPENING[number] if code.role == "opening" else marks.CLOSING[number])
    return assigned


def twins(source: Sequence[Code], target: Sequence[Code]) -> dict[int, int]:
    """For the index of each source code that the target has too, its index there. A pair counts only whole."""
    unused: dict[tuple[str, str], list[int]] = {}
    for index, code in reversed(list(enumerate(target))):
        unused.setdefault(_identity(code), []).append(index)
    found = {index: free.pop() for index, code in enumerate(source) if (free := unused.get(_identity(code)))}
    halves = Counter(source[index].pair for index in found)
    pairs = whole_pairs(source)
    return {
        index: twin
        for index, twin in found.items()
        if source[index].pair not in pairs or halves[source[index].pair] == 2
    }


def _identity(code: Code) -> tuple[str, str]:
    return (code.name, code.role) if code.name else (code.text, code.role)


def mask_pair(source: str, target: str, spelling: Spelling = USUAL) -> tuple[str, str]:
    """Replace each code that both sides have with the same mark, as the translator does with a source's codes."""
    own = protect(Segment.of(source), spelling=spelling)
    if not own.codes:
        return source, target
    other = protect(Segment.of(target))
    shared = twins(own.codes, other.codes)
    assigned = assign_marks([own.codes[index] for index in shared])
    if assigned is None:
        return source, target
    return (
        _with_stand_ins(own, dict(zip(shared, assigned, strict=True))),
        _with_stand_ins(other, dict(zip(shared.values(), assigned, strict=True))),
    )


def as_tagged_text(source: Segment, target: Segment) -> tuple[str, str]:
    """A pair with a format's own codes as plain strings, in which `protect` finds the same codes again.

    A code that only one side has is left out.
    """
    shared = twins(source.codes, target.codes)
    pairs = whole_pairs([source.codes[index] for index in shared])
    tags = {}
    for index in shared:
        code = source.codes[index]
        if code.role != "alone" and code.pair in pairs:
            tags[index] = f"<g{code.pair}>" if code.role == "opening" else f"</g{code.pair}>"
        else:
            tags[index] = f"{{x{index}}}" if code.kind in ("placeholder", "literal") else f"<x{index}/>"
    twin_tags = {shared[index]: tag for index, tag in tags.items()}
    return _with_stand_ins(source, tags, keep_others=False), _with_stand_ins(target, twin_tags, keep_others=False)


def _with_stand_ins(segment: Segment, stand_ins: dict[int, str], keep_others: bool = True) -> str:
    indexes = iter(range(len(segment.codes)))

    def spelled(code: Code) -> str:
        left_out = "" if code.kind == "tag" else " "
        return stand_ins.get(next(indexes), code.text if keep_others else left_out)

    return segment.masked(spelled)
