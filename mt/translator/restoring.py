"""From what the model wrote to text that keeps the guarantees, with a note of each repair."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from mt.text import faults, marks
from mt.text.normalization import tidy
from mt.text.spans import Span, find_spans
from mt.translator.splitting import Sentence

_MARK = regex.compile(f"[{marks.ALL}]")
_VISIBLE = regex.compile(r"[\p{L}\p{N}\p{S}\p{P}]")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\ufffd]")
_WORD_BOUNDARY = regex.compile(r"^|(?<=\s)|(?<=\p{Han})|(?=\p{P}*$)")
_SYNTAX = "%{}<>&$\\"
_SYNTAX_KINDS = {"tag", "entity", "named", "printf", "numbered"}
_INEXACT_KINDS = {"term", "unknown"}


class Restored(NamedTuple):
    text: str
    warnings: tuple[str, ...]


class Guard(NamedTuple):
    """What the model may not write of its own accord anywhere in a line."""

    spans: tuple[str, ...]  # since each must come back exactly once
    syntax: bool  # a program will parse the line, so a stray % or < would do harm

    @classmethod
    def of(cls, line: str) -> "Guard":
        spans = [span for span in find_spans(line) if span.kind != "reserved"]
        return cls(tuple({span.text: 0 for span in spans}), any(span.kind in _SYNTAX_KINDS for span in spans))


def restore(sentence: Sentence, written: str, guard: Guard) -> Restored:
    """Whatever `written` is, the result holds each span once, in an order that is valid."""
    warnings = []
    text = tidy(_UNPRINTABLE.sub(lambda match: match[0] if match[0] in sentence.text else "", tidy(written)))
    if faults.loops(sentence.text, text):
        text = faults.break_loops(text)
        warnings.append("loop")
    text = text.upper() if sentence.capitals else text
    placed = _without_inventions(sentence, text, guard)
    if not _VISIBLE.search(placed):
        placed = sentence.text.upper() if sentence.capitals else sentence.text
        warnings.append("untranslated")
    else:
        placed = _in_valid_order(sentence.spans, _with_each_mark_once(sentence, placed))
        warnings += ["repaired"] if placed != text else []
    if faults.changes_numbers(sentence.text, placed):
        warnings.append("digits")
    return Restored(_filled(sentence.spans, placed), tuple(warnings))


def _without_inventions(sentence: Sentence, text: str, guard: Guard) -> str:
    """Remove marks that the source lacks, and anything that would pass for one more protected span."""
    text = _MARK.sub(lambda mark: mark[0] if mark[0] in sentence.spans else "", text)
    banned = [each for each in (*guard.spans, *(_SYNTAX if guard.syntax else "")) if each not in sentence.text]
    while True:
        invented = [span.text for span in find_spans(text) if span.kind in _SYNTAX_KINDS] if guard.syntax else []
        found = next((each for each in (*invented, *banned) if each in text), None)
        if found is None:
            return tidy(text)
        text = text.replace(found, " " + "".join(_MARK.findall(found)))


def _with_each_mark_once(sentence: Sentence, text: str) -> str:
    for mark in sentence.spans:
        before, found, after = text.partition(mark)
        if found:
            text = before + mark + after.replace(mark, "")
            continue
        # A lost mark goes to the word boundary that lies as far into the translation as it lay into the source.
        wanted = sentence.text.index(mark) / len(sentence.text) * len(text)
        place = min((match.start() for match in _WORD_BOUNDARY.finditer(text)), key=lambda place: abs(place - wanted))
        before, after = text[:place], text[place:]
        if mark in marks.CLOSING:
            text = before.rstrip() + mark + before[len(before.rstrip()) :] + after
        elif mark in marks.OPENING:
            text = before + mark + after
        else:
            text = f"{before} {mark}{' ' if after[:1].isalnum() else ''}{after}"
    return tidy(text)


def _in_valid_order(spans: dict[str, Span], text: str) -> str:
    unnumbered = [
        mark for mark, span in spans.items() if span.kind == "printf" or span.text.startswith(("{}", "{:", "{!"))
    ]
    text = _reordered(text, unnumbered)
    tags = [mark for mark, span in spans.items() if span.kind == "tag"]
    # A tag whose partner is in another sentence must keep its place among the tags.
    crossing = any(spans[mark].role == "alone" and not spans[mark].text.endswith("/>") for mark in tags)
    if crossing or _parents([mark for mark in _MARK.findall(text) if mark in tags]) != _parents(tags):
        text = _reordered(text, tags)
    return text


def _reordered(text: str, order: Sequence[str]) -> str:
    """The places of these marks stay, and the marks take them in this order."""
    following = iter(order)
    return _MARK.sub(lambda mark: next(following) if mark[0] in order else mark[0], text)


def _parents(tags: Sequence[str]) -> dict[str, str] | None:
    """The pair that encloses each tag, or None if the pairs do not nest."""
    parents, stack = {}, [""]
    for mark in tags:
        if mark in marks.CLOSING:
            if stack.pop() != marks.OPENING[marks.CLOSING.index(mark)]:
                return None
        else:
            parents[mark] = stack[-1]
            stack += [mark] if mark in marks.OPENING else []
    return parents


def _filled(spans: dict[str, Span], text: str) -> str:
    """Put the spans back. One that would fuse with its neighbours, as a URL with a word, gets spaces."""
    if not spans:
        return text
    for mark, span in spans.items():
        if span.kind in _INEXACT_KINDS | {"emoji", "reserved"}:
            continue
        for before, after in (("", ""), (" ", ""), ("", " "), (" ", " ")):
            spaced = text.replace(mark, before + mark + after)
            start = len(_substituted(spans, spaced[: spaced.index(mark)]))
            if any(each.start == start and each.text == span.text for each in find_spans(_substituted(spans, spaced))):
                break
        text = spaced
    return _substituted(spans, tidy(text))


def _substituted(spans: dict[str, Span], text: str) -> str:
    return _MARK.sub(lambda mark: spans[mark[0]].text, text)
