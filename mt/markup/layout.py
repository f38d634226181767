"""What arranges text on the page: line breaks, the gaps between columns, and the marks of lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import regex

from mt.markup.segments import PLAIN, SLOT, Code, Inner, Kind, Segment, Span

_LIST_MARK = r"(?:[-–—•·‣]|\(?(?:\d{1,3}|[a-z])\)|\d{1,2}(?:\.\d{1,2})*\.|\[[ xX]\]) +"
# A speaker's dash, a footnote's star, or a subtitle's dots. A model would take them for a part of the next word.
_LEAD_IN = r"[-–—*](?=\p{Lu}\p{Ll})|(?:\.{3}|…)(?=\p{L})"
_LINE_START = regex.compile(rf"(?:{SLOT}+(?=[-–—•] ))?(?:{_LIST_MARK})*+(?:{_LEAD_IN})?")
_OPTION_WITH_A_VALUE = regex.compile(
    r"^ *+(?:-[^\s,]{1,40}+,? ++){0,4}?--?[A-Za-z][\w-]*+\[?=(\p{Lu}{2,}+)\]?(?= {2}|$)", regex.MULTILINE
)
# Two spaces are often a slip, or follow a full stop. After an option or the like they are a gap.
_GAP = re.compile(rf"\A\s+|(?<!\s)(?:\s+\Z|\s*?[\t\n]\s*| {{3,}}|(?<={SLOT})  )")
_MAY_HAVE_LAYOUT = re.compile(r"[\t\n]|  ")
_FULL_LINE = 40  # characters; a shorter line was ended on purpose
_WRAP_PLACE = regex.compile(r" |(?<=[\p{Han}\p{Hiragana}，、。])(?=[\p{Han}\p{Katakana}])")


def with_value_names(segment: Segment) -> Segment:
    """In a table of options, each FILE of --input=FILE is the same code, and so gets the same translation."""
    names = _OPTION_WITH_A_VALUE.findall(segment.text) if "=" in segment.text else []
    found = regex.finditer(rf"(?<!\w)(?:{'|'.join(names)})(?!\w)", segment.text) if names else ()
    pieces = segment.cut(place for name in found for place in name.span())
    return Segment.join(
        Code(piece.text, "word", inner=(Inner(0, len(piece.text), PLAIN),)) if index % 2 else piece
        for index, piece in enumerate(pieces)
    )


def layout_spans(text: str) -> Iterator[Span]:
    """Breaks, and the line breaks that only wrap a sentence."""
    if text[:2].isalpha() and not text[-1].isspace() and not _MAY_HAVE_LAYOUT.search(text):
        return
    gaps = [match.span() for match in _GAP.finditer(text)]
    if not text[:1].isspace():
        gaps.insert(0, (0, 0))  # where a list mark may follow
    line_start, done_until = 0, 0
    for start, end in gaps:
        begins_a_line = start == 0 or "\n" in text[start:end]
        kind: Kind = "wrap" if begins_a_line and _wraps(text, line_start, start, end) else "break"
        if begins_a_line:
            line_start = text.rfind("\n", start, end) + 1
        if begins_a_line and kind == "break" and (list_marks := _LINE_START.match(text, end)):
            end = list_marks.end()
        if (start := max(start, done_until)) < end:
            yield Span(start, end, kind)
            done_until = end


def with_menu_items_apart(segment: Segment) -> Segment:
    """Several links with no words between them are a menu, not a sentence."""
    links = {code.pair for code in segment.codes if code.role == "opening" and code.text.startswith(("<a ", "["))}
    if len(links) < 2:
        return segment
    depth = 0
    for part in segment.parts():
        if isinstance(part, Code) and part.pair in links:
            depth += 1 if part.role == "opening" else -1
        elif isinstance(part, str) and not depth and any(map(str.isalpha, part)):
            return segment
    codes = (replace(code, kind="break") if code.pair in links else code for code in segment.codes)
    return Segment(segment.text, tuple(codes))


def _wraps(text: str, line_start: int, start: int, end: int) -> bool:
    """Whether a full line goes on in lower case, with nothing in the next line to say that it is a row."""
    if start - line_start < _FULL_LINE or text.count("\n", start, end) != 1 or text[start - 1] in ".!?:;":
        return False
    next_line = text[end : end + 200].partition("\n")[0]
    return next_line[:1].islower() and not re.search(r"\t|\S {2,}\S|^\S+:\s", next_line)


def without_wraps(segment: Segment) -> tuple[Segment, list[tuple[float, Code]]]:
    """The segment on one line, and each wrap with the fraction of the text that stood before it."""
    if not any(code.kind == "wrap" for code in segment.codes):
        return segment, []
    wraps = [
        (place / len(segment.text), code)
        for place, code in zip(segment.places(), segment.codes, strict=True)
        if code.kind == "wrap"
    ]
    text = segment.masked(lambda code: " " if code.kind == "wrap" else SLOT)
    return Segment(text, tuple(code for code in segment.codes if code.kind != "wrap")), wraps


def with_wraps(segment: Segment, wraps: Sequence[tuple[float, Code]]) -> Segment:
    """Wrap between words, at about the same fractions. With too few words, the last wraps are left out."""
    inside = [match.span() for match in _WRAP_PLACE.finditer(segment.text)] if wraps else []
    chosen: list[tuple[int, int]] = []
    first = 0
    for index, (fraction, _) in enumerate(wraps):
        if first >= len(inside):
            break
        last = max(first, len(inside) - (len(wraps) - index))  # which leaves a place for each later wrap
        wanted = fraction * len(segment.text)
        while first < last and abs(inside[first + 1][0] - wanted) < abs(inside[first][0] - wanted):
            first += 1
        chosen.append(inside[first])
        first += 1
    pieces = segment.cut(place for span in chosen for place in span)[::2]
    parts: list[Segment | Code] = [pieces[0]]
    for (_, code), piece in zip(wraps, pieces[1:], strict=False):
        parts += [code, piece]
    return Segment.join(parts)
