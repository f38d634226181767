"""What a language's texts spell with and end their sentences with, beyond what Unicode calls letters and stops."""

from functools import cache

import regex

from mt.config.fields import Section
from mt.text.scripts import SPACED_LETTER

# No pattern for code or markup matches these two.
_LETTER, STOP = "ŋ", "。"
# The stops of other scripts, and the signs that people type for them on a Latin keyboard. ។ល។ is etc., and ၊ a comma.
USUAL_STOPS = (
    r"(?![\x00-\x7f၊]|។ល។|(?<=។ល)។)[\p{Sentence_Terminal}។៕\u037e]|፡፡|[།༎](?: [།༎])*"
    r"|(?<=\p{Greek}{2}[\p{M} ]?);|(?<=\p{Ethiopic} ?)::|(?<=\p{Armenian}):"
)
# In a text that does not end in one, a bar parts the items of a menu.
_ENDS_IN_A_TYPED_DANDA = regex.compile(r"[\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}] ?\|\|?\s*$")


class Spelling(Section):
    letters: str = ""  # signs and digits that are letters where they touch one, as + is in Wixarika
    stops: tuple[str, ...] = ()

    def regular(self, text: str) -> str:
        """The text with an ordinary letter or stop for each of these, so that any rule for prose can read it.

        Each character keeps its place.
        """
        if self.stops or not text.isascii():
            stops = (*self.stops, "|", "||") if _ENDS_IN_A_TYPED_DANDA.search(text[-6:]) else self.stops
            text = _any_stop(stops).sub(lambda stop: STOP * len(stop[0]), text)
        if self.letters:
            text = _in_a_word(self.letters).sub(lambda signs: _LETTER * len(signs[0]), text)
        return text

    def __or__(self, other: "Spelling") -> "Spelling":
        letters, stops = dict.fromkeys(self.letters + other.letters), dict.fromkeys(self.stops + other.stops)
        return Spelling(letters="".join(letters), stops=tuple(stops))


USUAL = Spelling()


@cache
def _any_stop(stops: tuple[str, ...]) -> regex.Pattern[str]:
    own = (rf"{regex.escape(stop)}(?![\p{{L}}\p{{N}}])" if stop.isascii() else regex.escape(stop) for stop in stops)
    return regex.compile("|".join([*sorted(own, key=len, reverse=True), USUAL_STOPS]))


@cache
def _in_a_word(letters: str) -> regex.Pattern[str]:
    sign, letter = f"[{regex.escape(letters, special_only=False)}]", rf"[{SPACED_LETTER}--\p{{N}}]"
    return regex.compile(rf"(?V1)(?<={letter}){sign}++|(?<!{sign}){sign}++(?={letter})")
