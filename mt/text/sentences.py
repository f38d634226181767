"""Where a line may be cut."""

import regex
import sentencex

from mt import languages
from mt.text.spelling import STOP, USUAL, Spelling

_MORE_AFTER_AN_END = regex.compile(r"\p{Sentence_Terminal}.*\p{L}")
_PAUSES = (regex.compile(r"[;:；：.!?]\s|[；：。！？]"), regex.compile(r"[,–—]\s|[，、]"), regex.compile(r"\s"))
# Letters with a stop each, as in "a.m.", or a short word without a vowel, as "Ms.".
_ENDS_IN_AN_ABBREVIATION = regex.compile(
    r"(?<![\w'’])(?:(?:\p{L}\.){2,}|[B-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,3}\.)\s*$"
)
_BURMESE_PAUSES = "၊", "၏"  # a comma and a possessive particle, which the library takes for stops
_WINDOW = 5000  # characters; far more than any sentence, and few enough for the splitter to be quick
_CONTEXT = 200  # characters, about one long sentence


def sentence_starts(text: str, language: str, spelling: Spelling = USUAL) -> list[int]:
    """Where the second and later sentences begin."""
    text = spelling.regular(text)
    starts: list[int] = []
    if not _MORE_AFTER_AN_END.search(text[:_WINDOW]) and len(text) <= _WINDOW:
        return starts
    begin = 0
    while begin < len(text):  # in windows, which keeps the time linear for very long lines
        window, position, found = text[begin : begin + _WINDOW], 0, []
        for sentence in filter(None, map(str.strip, sentencex.segment(languages.parse(language).language, window))):
            place = window.find(sentence, position)
            if place >= 0:
                found += [begin + place] if position and not _inside_a_sentence(window, place) else []
                position = place + len(sentence)
        starts += found
        begin = found[-1] if found and begin + _WINDOW < len(text) else begin + _WINDOW
    return starts


def split_sentences(text: str, language: str) -> list[str]:
    starts = sentence_starts(text, language)
    return [text[start:end].strip() for start, end in zip([0, *starts], [*starts, len(text)], strict=True)]


def _inside_a_sentence(text: str, place: int) -> bool:
    """After an abbreviation the text goes on in lower case, or without a space, or the word before shows it.

    Lower case says nothing after a stop that abbreviates nothing, nor after a whole clause without any capital.
    """
    before = text[max(0, place - _CONTEXT) : place]
    if before[-1].isascii() and not before[-1].isspace():
        return True
    if before.rstrip().endswith(_BURMESE_PAUSES):
        return True
    is_a_clause = len(before.split()) > 2 and not any(map(str.isupper, text[: place + _CONTEXT][-2 * _CONTEXT :]))
    if text[place].islower() and not before.rstrip().endswith(STOP) and not is_a_clause:
        return True
    return bool(_ENDS_IN_AN_ABBREVIATION.search(text[max(0, place - 12) : place]))


def middle_pause(text: str) -> int:
    """Where to halve an overlong sentence: at the strongest pause near its middle."""
    middle = len(text) // 2
    for pause in _PAUSES:
        places = [match.end() for match in pause.finditer(text, middle // 2, middle + middle // 2)]
        if places:
            return min(places, key=lambda place: abs(place - middle))
    return middle
