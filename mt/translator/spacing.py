"""The spaces around codes, which a model that sees only marks cannot know."""

import regex

from mt.markup.segments import Code
from mt.text.normalization import tidy
from mt.text.scripts import SPACED_LETTER, UNSPACED_SCRIPTS
from mt.translator.split import Sentence

_ALPHANUMERIC = regex.compile(r"[\p{L}\p{M}\p{N}]")
# Korean's particles and the scripts without spaces touch a name or a placeholder.
_NEEDS_A_SPACE = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}\p{{Hangul}}ー]]")
_PUNCTUATION = regex.compile(r"\p{P}+")
_JOINS_A_LITERAL = regex.compile(r"[-/=:.&?+@#~%]")
_WORD = rf"{SPACED_LETTER}+"


def spaced_like_the_source(sentence: Sentence, text: str) -> str:
    """Tags hold whole words, and a code does not fuse with a word that it did not touch in the source."""
    if not sentence.codes:
        return text
    tags = "".join(mark for mark, code in sentence.codes.items() if code.kind == "tag")
    text = _with_tags_around_words(sentence, text, tags)
    for mark, code in sentence.codes.items():
        if code.text == "…" and sentence.text.endswith(mark) and mark in text:  # the model may not know it as an end
            text = text.replace(mark, "").rstrip(" .") + mark
        if code.kind == "word" and _PUNCTUATION.fullmatch(code.text):  # a sign that the model never saw
            before, after = _neighbours(sentence.text, mark, "")
            text = text.replace(f" {mark}", mark) if before[-1:].isalnum() else text
            text = text.replace(f"{mark} ", mark) if after[:1].isalnum() else text
        elif code.apart or code.kind in ("placeholder", "literal"):
            text = _set_apart(text, mark, code, sentence, "" if code.apart else tags)
    return tidy(text)


def _neighbours(text: str, mark: str, transparent: str) -> tuple[str, str]:
    """The text before and after a mark, without any `transparent` marks next to it."""
    before, _, after = text.partition(mark)
    return before.rstrip(transparent), after.lstrip(transparent)


def _with_tags_around_words(sentence: Sentence, text: str, tags: str) -> str:
    opening, closing = "", ""  # those that stand right before and right after a whole word in the source
    for mark in tags:
        before, after = _neighbours(sentence.text, mark, tags)
        inside_a_word = _NEEDS_A_SPACE.match(before[-1:]) and _NEEDS_A_SPACE.match(after[:1])
        role = sentence.codes[mark].role
        opening += mark if role == "opening" and after[:1].strip() and not inside_a_word else ""
        closing += mark if role == "closing" and before[-1:].strip() and not inside_a_word else ""
    if opening and closing:  # a pair that lost its words takes the next one, or else the last
        empty = f"([{opening}]+) ?([{closing}]+)"
        text = regex.sub(rf"(?V1){empty} ?({_WORD}|[^\s{tags}])", r" \1\3\2", text)
        text = regex.sub(rf"(?V1)({_WORD}|[^\s{tags}]) ?{empty}", r"\2\1\3", text)
    if opening:
        text = regex.sub(f"([{opening}]+) ", r" \1", text)
        text = regex.sub(rf"(?V1)(?<!{SPACED_LETTER})({_WORD})([{opening}]+)(?={SPACED_LETTER})", r"\2\1", text)
    if closing:
        text = regex.sub(f" ([{closing}]+)", r"\1 ", text)
        text = regex.sub(rf"(?<={_NEEDS_A_SPACE.pattern})([{closing}]+)({_NEEDS_A_SPACE.pattern}+)", r"\2\1", text)
        text = regex.sub(rf"([{closing}]) (?=[.,;:!?](?: |$))", r"\1", text)
    return text


def _set_apart(text: str, mark: str, code: Code, sentence: Sentence, transparent: str) -> str:
    def fuses(beside: str, in_source: str) -> bool:
        """Both run outward from the mark."""
        first, source_first = beside[:1], in_source[:1]
        if not first or _ALPHANUMERIC.match(source_first) or source_first in sentence.codes:
            return False
        if first in sentence.codes:
            return sentence.codes[first].kind != "tag"
        if first == "-" and not code.text.startswith("-") and "/" not in code.text:
            return False  # a compound, such as "robots.txt-Datei"
        if code.kind == "literal" and not code.apart and _JOINS_A_LITERAL.match(first) and first != source_first:
            return bool(_NEEDS_A_SPACE.match(beside[1:2]))
        return bool((_ALPHANUMERIC if code.apart else _NEEDS_A_SPACE).match(first))

    before, after = _neighbours(text, mark, transparent)
    source_before, source_after = _neighbours(sentence.text, mark, transparent)
    middle = text[len(before) : len(text) - len(after)]
    if code.role != "closing" and fuses(before[:-3:-1], source_before[-1:]):
        before = before.removesuffix("-") + " "
    if code.role != "opening" and fuses(after[:2], source_after[:1]):
        after = " " + after.removeprefix("-")
    return before + middle + after
