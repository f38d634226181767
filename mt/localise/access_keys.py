"""The mark before a menu's access key, as in "_Open" and "Chil&dren". It moves to a letter of the translation."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from mt.markup.protection import protect
from mt.markup.segments import SLOT, Code, Segment, Syntax
from mt.text.scripts import UNSPACED

_LONGEST_LABEL = 100  # characters; a longer text is no menu item
_LEAST_USE = 0.02  # the fraction of a file's texts that must plainly have a mark, for it to count as one there
_KEYED_WORD = regex.compile(
    rf"""(?<![^\s"'(“„{SLOT}/-])(?P<before>\p{{L}}*+)(?P<mark>[_&])(?P<after>[\p{{L}}\d][\p{{L}}\p{{M}}]*+)(?![\w;=]|\.\w)"""
)
_PLAIN_WORD = regex.compile(r"""(?<![^\s"'(“„«])[\p{L}\p{M}]++(?:-[\p{L}\p{M}]++)*(?=[-.…:,?!)"'”“»]*(?:\s|$))""")
_ENDING = regex.compile(r"[.…:：]*\s*$")


def _key_place(text: str, mark: str) -> regex.Match[str] | None:
    """The word with the access key, in a label with one such mark.

    "R&D", "MAX_SIZE" and the "_id" of a sentence have no key.
    """
    if len(text) > _LONGEST_LABEL or text.replace(mark * 2, "").count(mark) != 1:
        return None
    word = next((match for match in _KEYED_WORD.finditer(text) if match["mark"] == mark), None)
    if word is None:
        return None
    before, after = word["before"], word["after"]
    if before.isupper() and after.isupper():
        is_abbreviation = len(after) == 1 if mark == "&" else len(before) > 1 and len(after) > 1
        return None if is_abbreviation else word
    is_sentence = text.rstrip().endswith(".") and not text.rstrip().endswith("...")
    in_lower_case = (before + after).islower()
    may_be_a_name = mark == "_" and in_lower_case and (is_sentence or "%" in text) and (before or len(after) <= 2)
    return None if may_be_a_name else word


def marks_in_use(texts: Sequence[str]) -> str:
    """A program without menus has underscores only in names, and a program with menus uses one of the two marks."""

    def plainly_has(text: str, mark: str) -> bool:
        word = _key_place(text, mark)
        return bool(word and (mark == "&" or not word["before"].islower()))

    return "".join(mark for mark in "_&" if sum(plainly_has(text, mark) for text in texts) > _LEAST_USE * len(texts))


@dataclass(frozen=True)
class WithAccessKey(Syntax):
    """A format's own syntax, for one label. The model sees the label without its mark."""

    inner: Syntax
    mark: str
    letter: str

    def literal(self) -> Syntax:
        return self.inner.literal()

    def parse(self, string: str) -> Segment:
        segment = self.inner.parse(string)
        return segment.with_text(regex.sub(rf"(?<!{self.mark}){self.mark}(?=[^\W_])", "", segment.text, count=1))

    def render(self, segment: Segment) -> str:
        """The key goes before the same letter, or else another, in a word that is only letters; or else in brackets."""
        text, protected = segment.text, protect(segment)
        prose = protected.masked(lambda code: SLOT * len(_covered_text(code)))
        prose = prose if len(prose) == len(text) else text
        words = _PLAIN_WORD.finditer(prose.replace(SLOT, "%"))
        places = [place for word in words for place in range(*word.span()) if _can_be_typed(text[place])]
        if places:
            place = min(places, key=lambda each: (text[each].lower() != self.letter.lower(), not text[each].isascii()))
            text = text[:place] + self.mark + text[place:]
        else:
            text = _ENDING.sub(lambda ending: f"({self.mark}{self.letter.upper()}){ending[0]}", text, count=1)
        return self.inner.render(segment.with_text(text))


def _covered_text(code: Code) -> str:
    return code.covers.unprotected().text if code.covers else SLOT


def _can_be_typed(letter: str) -> bool:
    """With one key: so not in Chinese, Japanese or Korean."""
    return letter.isalpha() and not UNSPACED.match(letter) and not regex.match(r"\p{Hangul}", letter)


def with_access_key(source: str, syntax: Syntax, marks: str) -> Syntax:
    text = syntax.literal().parse(source).text if marks else ""
    word = next((word for mark in marks if (word := _key_place(text, mark))), None)
    return WithAccessKey(syntax, word["mark"], word["after"][0]) if word else syntax
