"""POD's formatting codes, such as B<bold> and C<code>. po4a also writes the fonts of manual pages this way."""

import re
from collections.abc import Iterator

import regex

from mt.markup.segments import Span, pair_spans

# After a capital, the letter only ends a name, such as that of the type UI<T>. The other form is C<< $a->b >>.
_TOKEN = re.compile(r"(?P<opening>(?:(?<![A-Z_])(?:CW|[BCFILRSXZ])|E)<(?:<+\s+)?)|>")
_BEGINS_AS_PROSE = regex.compile(r"""["(]?(?:\p{L}[\p{L}\p{M}'’-]*[.,:!?]?(?:\s|$)|[BI]<)""")
# One bold word is what a user types, as in B<ls> or B<PATH>, unless it has a first capital or is plainly stressed.
_TYPED_WORD = re.compile(r"(?!(?:not|no|never|must|only)$)(?:[a-z][\w-]*|[A-Z_-]+)")
_MANUAL_SECTION = re.compile(r"\(\d\w{0,4}\)")


def inline_spans(text: str) -> Iterator[Span]:
    """Two tags around prose, and one span for any other code with all that it holds."""
    opaque = range(0)  # the last stretch that is no prose
    for start, first, last, end in sorted(_codes(text)):
        if start in opaque:
            continue
        letter, content, section = text[start], text[first:last], _MANUAL_SECTION.match(text, end)
        if letter == "L" and (label := re.match(r"[^|<]+(?=\|)", content)):
            opaque = range(first + label.end(), end)
            yield from pair_spans((start, first), (opaque.start, end))
        elif _is_prose(letter, content) and not section:
            yield from pair_spans((start, first), (last, end))
        else:
            opaque = range(start, section.end() if section else end)
            yield Span(start, opaque.stop, "sign" if letter in "EXZ" else "literal")


def _codes(text: str) -> Iterator[tuple[int, int, int, int]]:
    """Where each starts, where its content starts and ends, and where it ends."""
    unclosed: list[re.Match[str]] = []
    for token in _TOKEN.finditer(text):
        if token["opening"]:
            unclosed.append(token)
        elif unclosed:
            brackets = unclosed[-1][0].count("<")
            closing = ">" if brackets == 1 else " " + ">" * brackets
            if text.endswith(closing, unclosed[-1].end(), token.end()):
                yield *unclosed.pop().span(), token.end() - len(closing), token.end()


def _is_prose(letter: str, content: str) -> bool:
    is_typed = letter == "B" and _TYPED_WORD.fullmatch(content)
    return letter in "BIRS" and not is_typed and bool(_BEGINS_AS_PROSE.match(content))
