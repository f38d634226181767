"""A segment is text with inline codes: the tags, placeholders and other stretches that are not to be translated."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, cast

import regex

from mt.markup import marks

SLOT = marks.ALONE[0]
_SLOT = regex.compile(SLOT)
_RESERVED = regex.compile(f"([{marks.ALL}])")

Kind = Literal[
    "tag",  # markup that takes no room in the sentence: <b>, the ** of Markdown, a colour code
    "placeholder",  # a program puts a value here
    "literal",  # an option, a path, an address, a piece of code
    "sign",  # an emoji, or a symbol that stands by itself
    "word",  # a term, a number, or a word that the model cannot spell
    "break",  # it ends a sentence: a block element, a tab, a list mark
    "wrap",  # a line break inside a sentence
]
Role = Literal["alone", "opening", "closing"]


class Inner(NamedTuple):
    """A text inside a code that is translated by itself, such as the `alt` of an image."""

    start: int
    end: int
    syntax: "Syntax"


@dataclass(frozen=True)
class Code:
    text: str  # its exact spelling
    kind: Kind
    role: Role = "alone"
    pair: int = 0  # an opening code and its closing one have the same number
    apart: bool = False  # it works only if no letter touches its outer side
    name: str = ""  # what the same code is called in a translation, if its spelling may differ there
    inner: tuple[Inner, ...] = ()
    covers: "Segment | None" = None  # for a code that was found in the text: what it turns back into


class Span(NamedTuple):
    """A stretch of a segment's text that is to become a code."""

    start: int
    end: int
    kind: Kind
    role: Role = "alone"
    pair: int = 0
    apart: bool = False


def spans_of(pattern: re.Pattern[str] | regex.Pattern[str], text: str, kind: Kind | None = None) -> list[Span]:
    """A span for each match. Without `kind`, the name of the group that has matched gives it."""
    return [Span(*match.span(), kind or cast(Kind, match.lastgroup)) for match in pattern.finditer(text) if match[0]]


def pair_spans(opening: tuple[int, int], closing: tuple[int, int], apart: bool = False) -> list[Span]:
    """Two tags that enclose words."""
    return [Span(*opening, "tag", "opening", opening[0], apart), Span(*closing, "tag", "closing", opening[0], apart)]


@dataclass(frozen=True)
class Segment:
    text: str = ""  # with a SLOT for each code
    codes: tuple[Code, ...] = ()

    @staticmethod
    def of(text: str) -> "Segment":
        """Plain text. Any of the characters that we reserve become codes, so that they come through."""
        if text.isascii() or not _RESERVED.search(text):
            return Segment(text)
        return Segment(_RESERVED.sub(SLOT, text), tuple(Code(each, "sign") for each in _RESERVED.findall(text)))

    @staticmethod
    def join(parts: Iterable["str | Code | Segment"]) -> "Segment":
        texts: list[str] = []
        codes: list[Code] = []
        for part in parts:
            if isinstance(part, Code):
                part = Segment(SLOT, (part,))
            elif isinstance(part, str):
                part = Segment.of(part)
            texts.append(part.text)
            codes += part.codes
        return Segment("".join(texts), tuple(codes))

    def parts(self) -> Iterator[str | Code]:
        """The stretches of text and the codes between them, in order."""
        first, *rest = self.text.split(SLOT)
        yield first
        for code, text in zip(self.codes, rest, strict=True):
            yield code
            yield text

    def places(self) -> list[int]:
        """Where in the text each code stands."""
        return [match.start() for match in _SLOT.finditer(self.text)] if self.codes else []

    def spelled(self, escape: Callable[[str], str] = str) -> str:
        """As one string, with `escape` applied to the text between the codes."""
        return "".join(escape(part) if isinstance(part, str) else part.text for part in self.parts())

    def masked(self, stand_in: Callable[[Code], str]) -> str:
        """The text with something else in each slot."""
        return "".join(part if isinstance(part, str) else stand_in(part) for part in self.parts())

    def with_text(self, text: str) -> "Segment":
        """`text` must have as many slots."""
        return Segment(text, self.codes)

    def cut(self, places: Iterable[int]) -> list["Segment"]:
        """The pieces between these places of the text, which must be in order."""
        pieces, start, first_code = [], 0, 0
        for end in (*places, len(self.text)):
            text = self.text[start:end]
            last_code = first_code + text.count(SLOT)
            pieces.append(Segment(text, self.codes[first_code:last_code]))
            start, first_code = end, last_code
        return pieces

    def stripped(self) -> list["Segment"]:
        """The white space before, the rest, and the white space after."""
        end = len(self.text.rstrip())
        return self.cut([end - len(self.text.strip()), end])

    def protect(self, spans: Iterable[Span]) -> "Segment":
        """Make a code of each span. They must not overlap each other, but may cover codes."""
        ordered = sorted(spans)
        if not ordered:
            return self
        pieces = self.cut(place for span in ordered for place in (span.start, span.end))
        pairs_in_use = 1 + max((code.pair for code in self.codes), default=0)
        parts: list[Code | Segment] = [pieces[0]]
        for span, covered, after in zip(ordered, pieces[1::2], pieces[2::2], strict=True):
            pair = 0 if span.role == "alone" else pairs_in_use + span.pair
            parts += [Code(covered.spelled(), span.kind, span.role, pair, span.apart, covers=covered), after]
        return Segment.join(parts)

    def unprotected(self) -> "Segment":
        """With what `protect` has covered as text again."""
        if not any(code.covers for code in self.codes):
            return self
        return Segment.join(
            part.covers.unprotected() if isinstance(part, Code) and part.covers else part for part in self.parts()
        )

    def sealed(self) -> "Segment":
        """With all codes as the format's own, which `unprotected` leaves alone."""
        return Segment(self.text, tuple(replace(code, covers=None) for code in self.codes))


class Syntax:
    """How a format spells a segment as a string. This one is plain text."""

    signs = ""  # they mean something here, so a translation may have them only if its source does
    finds_all_placeholders = False  # what `parse` leaves as text is none, however much it looks like one
    quotes_braces = False  # '{' is a brace in its strings, as in ICU's, and not a brace between quotation marks

    def parse(self, string: str) -> Segment:
        return Segment.of(string)

    def render(self, segment: Segment) -> str:
        return segment.spelled()

    def literal(self) -> "Syntax":
        """The same, but leaving in the text what a memory's entries have in theirs, such as an access key."""
        return self


PLAIN = Syntax()
