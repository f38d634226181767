"""From what the model wrote to a segment that has each of its codes once, and the warnings for its repairs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import regex

from mt.checks.checker import Checker
from mt.checks.repetition import break_loops, loops
from mt.markup import marks
from mt.markup.placeholders import keeps_its_order
from mt.markup.protection import protect
from mt.markup.segments import SLOT, Code, Segment, Syntax
from mt.text import capitals
from mt.text.normalization import tidy
from mt.text.spelling import Spelling
from mt.translator.spacing import spaced_like_the_source
from mt.translator.split import LETTER, Sentence, as_written, is_term

_MARK = regex.compile(f"[{marks.ALL}]")
_WORD_CHARACTER = regex.compile(r"[\p{L}\p{N}]")
_UNPRINTABLE = regex.compile(r"[\p{Cc}\ufffd]")
_WORD_BOUNDARY = regex.compile(r"^|(?<=\s)|(?<=\p{Han})|(?=\p{P}*$)")
_TO_ESCAPE = regex.compile(r"%+|&(?!#?\w+;)")
# Not %NAME%, nor the %n and %L1 of Qt.
_PRINTF_DIRECTIVE = regex.compile(r"%(?!\w+%$|L?n$|L\d)(?:\([^()]+\)|\d+\$)?[-+ #0'*.\d]*[A-Za-z@%]")


class Constraints(NamedTuple):
    """What the translation of a segment, and so of each of its sentences, must not have or must escape."""

    codes: frozenset[str]  # the model may not write these of its own accord, since each must come back exactly once
    signs: str  # nor these, which a program that reads the text would trip over
    escapes: dict[str, str]  # for the signs of codes that were found in plain text; a format escapes its own

    @classmethod
    def of(cls, protected: Segment, syntax: Syntax) -> "Constraints":
        codes = [code for code in protected.codes if code.kind not in ("break", "wrap")]
        found = (code.text for code in codes if code.covers and code.kind == "placeholder")
        has_tags = any(code.covers and code.text.startswith("<") for code in protected.codes)
        signs = syntax.signs + "{}" + "<>" * has_tags + "*_`[]" * any(code.apart for code in codes)
        escapes = {"%": "%%"} if any(map(_PRINTF_DIRECTIVE.match, found)) else {}
        escapes |= {"&": "&amp;"} if has_tags else {}
        escapes = {sign: escape for sign, escape in escapes.items() if sign not in protected.text}
        return cls(frozenset(code.text for code in codes), signs, escapes)


def repaired(sentence: Sentence, written: str, constraints: Constraints, checker: Checker) -> tuple[Segment, list[str]]:
    """Whatever is `written`, the result holds each code once, in an order that is valid. Also gives the repairs."""
    (source_lang, target_lang), repairs = checker.direction, []
    if not LETTER.search(sentence.text):
        return _with_capitals(sentence.segment, sentence, target_lang), []
    text = tidy(_UNPRINTABLE.sub(lambda match: match[0] if match[0] in sentence.text else "", tidy(written)))
    if loops(sentence.text, text):
        text = break_loops(text)
        repairs.append("loop")
    text = _MARK.sub(lambda mark: mark[0] if mark[0] in sentence.codes else "", text)
    placed = _without_inventions(sentence, text, constraints, checker.target_spelling)
    if not _WORD_CHARACTER.search(placed):
        return _with_capitals(sentence.segment, sentence, source_lang), ["untranslated"]
    if sentence.codes:
        placed = _in_valid_order(sentence.codes, _with_each_mark_once(sentence, placed))
    if placed != tidy(text):
        repairs.append("repaired")
    placed = _TO_ESCAPE.sub(lambda sign: constraints.escapes.get(sign[0][0], sign[0]), placed)
    placed = spaced_like_the_source(sentence, placed)
    segment = Segment(_MARK.sub(SLOT, placed), tuple(sentence.codes[mark] for mark in _MARK.findall(placed)))
    return _with_capitals(segment, sentence, target_lang), repairs


def _without_inventions(sentence: Sentence, text: str, constraints: Constraints, spelling: Spelling) -> str:
    """Remove what would pass for a code that the source lacks."""
    banned = {ord(sign): None for sign in constraints.signs if sign not in sentence.text}
    while True:
        codes = protect(Segment.of(text), spelling=spelling).codes
        new = (code for code in codes if code.covers and code.text not in sentence.text)
        if invented := next((code.text for code in new if _is_harmful(code, constraints)), None):
            text = text.replace(invented, " " + "".join(_MARK.findall(invented)))
        elif (cleaned := text.translate(banned)) != text:
            text = cleaned
        else:
            return tidy(text)


def _is_harmful(code: Code, constraints: Constraints) -> bool:
    """A made-up path or option is not, since the sentence around it needs a word there."""
    if code.kind in ("placeholder", "tag", "break"):
        is_turkish_percentage = code.text[0] == "%" and code.text[1:].isdigit()
        return not is_turkish_percentage or any(regex.fullmatch(r"%L?\d+", own) for own in constraints.codes)
    return any(own in code.text for own in constraints.codes if len(own) > 2 or own == code.text)


def _with_capitals(translation: Segment, sentence: Sentence, language: str) -> Segment:
    """In ALL CAPS if the sentence was. A term that comes first gets its capital, unless it is kept, as npm is."""
    text = capitals.upper(translation.text, language) if sentence.capitals else translation.text
    codes = translation.codes
    if text.startswith(SLOT) and is_term(term := codes[0]) and term.text.islower() and term.text != term.name.lower():
        has_capital = as_written(sentence.segment).text[:1].isupper()
        spelled = capitals.capitalised(term.text, language) if has_capital else term.text
        codes = replace(term, text=spelled, covers=Segment.of(spelled)), *codes[1:]
    return Segment(text, codes)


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
