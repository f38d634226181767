"""From what the model wrote to a segment that keeps the guarantees, with a warning for each damage."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from mt.languages import Direction
from mt.text import capitals, faults, marks
from mt.text.normalization import tidy
from mt.text.numbers import missing_numbers
from mt.text.placeholders import keeps_its_order
from mt.text.protection import protect
from mt.text.segments import SLOT, Code, Segment, Syntax
from mt.translator.spacing import spaced_like_the_source, with_the_sources_ending
from mt.translator.splitting import Sentence, with_first_term_capitalised

_MARK = regex.compile(f"[{marks.ALL}]")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}]")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\ufffd]")
_WORD_BOUNDARY = regex.compile(r"^|(?<=\s)|(?<=\p{Han})|(?=\p{P}*$)")
# A model that has learned from software writes these by habit: in "_Datei" and "&Datei", say.
_STRAY_SIGN = regex.compile(r"[_{}<>|\\]|(?<!\p{L})[*`]|[*`](?!\p{L})|(?<!\p{Lu})&(?=\w)|&(?=\p{Ll})")
_SIGNS_OF_PLACEHOLDERS = "%&$"
_SIGNS_OF_MARKUP = "*`[]"
_BRACKETS = ("(（", ")）", "[［【", "]］】", "_")
_ANY_BRACKET = regex.compile(f"[{regex.escape(''.join(_BRACKETS))}]")


class Restored(NamedTuple):
    segment: Segment
    warnings: tuple[str, ...]
    loses_numbers: bool = False  # of all that "digits" warns of, this can be mended by protecting the numbers
    misplaces_marks: bool = False  # of all that "repaired" warns of, this may be mended by a wider beam


class Guard(NamedTuple):
    """What the model may not write of its own accord anywhere in a segment."""

    codes: frozenset[str]  # since each must come back exactly once
    signs: str  # a program will parse the text, so a stray % or * would do harm

    @classmethod
    def of(cls, protected: Segment, syntax: Syntax) -> "Guard":
        kinds = {code.kind for code in protected.codes}
        signs = syntax.signs
        if kinds & {"placeholder", "tag"}:
            signs += _SIGNS_OF_PLACEHOLDERS
        if any(code.apart or code.role != "alone" for code in protected.codes):
            signs += _SIGNS_OF_MARKUP
        return cls(frozenset(code.text for code in protected.codes if code.kind not in ("break", "wrap")), signs)


def restore(sentence: Sentence, written: str, guard: Guard, direction: Direction) -> Restored:
    """Whatever `written` is, the result holds each code once, in an order that is valid."""
    warnings = []
    text = tidy(_UNPRINTABLE.sub(lambda match: match[0] if match[0] in sentence.text else "", tidy(written)))
    if faults.loops(sentence.text, text):
        text = faults.break_loops(text)
        warnings.append("loop")
    if sentence.capitals:
        text = capitals.upper(text, direction.target_lang)
    placed, added = _without_inventions(sentence, text, guard)
    if not _WORD_CHARACTER.search(placed):
        return untranslated(sentence, direction)
    if sentence.codes:
        placed = _in_valid_order(sentence.codes, _with_each_mark_once(sentence, placed))
    misplaces_marks = _MARK.findall(placed) != [mark for mark in _MARK.findall(text) if mark in sentence.codes]
    if misplaces_marks or added == "repaired":
        warnings.append("repaired")
    placed = with_the_sources_ending(sentence.text, spaced_like_the_source(sentence, placed))

    source_lang, target_lang = direction
    lost = missing_numbers(sentence.text, source_lang, placed, target_lang)
    gained = missing_numbers(placed, target_lang, sentence.text, source_lang)
    # One that the source has too is only a repeat.
    invents_a_number = any(missing_numbers(number, target_lang, sentence.text, source_lang) for number in gained)
    if lost or invents_a_number:
        warnings.append("digits")
    if added == "signs" or _loses_brackets(sentence.text, placed):
        warnings.append("signs")
    codes = tuple(sentence.codes[mark] for mark in _MARK.findall(placed))
    segment = with_first_term_capitalised(Segment(_MARK.sub(SLOT, placed), codes), sentence.segment, target_lang)
    return Restored(segment, tuple(warnings), bool(lost), misplaces_marks)


def untranslated(sentence: Sentence, direction: Direction) -> Restored:
    segment = sentence.segment
    if sentence.capitals:
        segment = segment.with_text(capitals.upper(segment.text, direction.source_lang))
    return Restored(segment, ("untranslated",))


def _without_inventions(sentence: Sentence, text: str, guard: Guard) -> tuple[str, str | None]:
    """Remove what would pass for a code that the source lacks. Gives the text, and a warning if one is due.

    A stray sign is no loss. A made-up path or option stays, since the sentence around it needs a word there.
    """
    warning = None
    text = _MARK.sub(lambda mark: mark[0] if mark[0] in sentence.codes else "", text)
    banned = {ord(sign): None for sign in guard.signs if sign not in sentence.text}
    while True:
        new = [code for code in protect(Segment.of(text)).codes if code.covers and code.text not in sentence.text]
        if invented := [code for code in new if _is_harmful(code, guard)]:
            warning = "repaired"
            cleaned = text.replace(invented[0].text, " " + "".join(_MARK.findall(invented[0].text)))
        else:
            cleaned = _STRAY_SIGN.sub(lambda sign: sign[0] if sign[0] in sentence.text else "", text).translate(banned)
        if cleaned == text:
            return tidy(text), warning or ("signs" if any(code.kind == "literal" for code in new) else None)
        text = cleaned


def _is_harmful(code: Code, guard: Guard) -> bool:
    if code.kind in ("placeholder", "tag", "break"):
        is_turkish_percentage = code.text[0] == "%" and code.text[1:].isdigit()
        return "%" in guard.signs or not is_turkish_percentage
    return any(own in code.text for own in guard.codes if len(own) > 2 or own == code.text)


def _loses_brackets(source: str, translation: str) -> bool:
    """Whether a bracket or an access key is gone, or a bracket has no partner although all had one."""
    if not _ANY_BRACKET.search(source + translation):
        return False
    before, after = ([sum(map(text.count, forms)) for forms in _BRACKETS] for text in (source, translation))
    is_lost = any(new < old for old, new in zip(before, after, strict=True))
    return is_lost or (before[0] == before[1] and after[0] != after[1])


def _with_each_mark_once(sentence: Sentence, text: str) -> str:
    for mark in sentence.codes:
        before, found, after = text.partition(mark)
        if found:
            text = before + mark + after.replace(mark, "")
            continue
        # A lost mark goes to the word boundary that lies as far into the translation as it lay into the source.
        wanted = sentence.text.index(mark) / len(sentence.text) * len(text)
        place = min((match.start() for match in _WORD_BOUNDARY.finditer(text)), key=lambda place: abs(place - wanted))
        before, after = text[:place], text[place:]
        if sentence.codes[mark].role != "alone":
            text = before + mark + after
        else:
            text = f"{before} {mark}{' ' if after[:1].isalnum() else ''}{after}"
    return tidy(text)


def _in_valid_order(codes: dict[str, Code], text: str) -> str:
    in_order = [mark for mark, code in codes.items() if keeps_its_order(code)]
    tags = [mark for mark, code in codes.items() if code.kind == "tag"]
    if any(mark in tags for mark in in_order):
        return _reordered(text, [mark for mark in codes if mark in tags or mark in in_order])
    text = _reordered(text, in_order)
    # A tag whose partner is in another sentence must keep its place among the tags.
    crossing = any(codes[mark].role != "alone" and mark in marks.ALONE for mark in tags)
    nesting = _parents([mark for mark in _MARK.findall(text) if mark in tags])
    return _reordered(text, tags) if crossing or nesting is None or nesting != _parents(tags) else text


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
