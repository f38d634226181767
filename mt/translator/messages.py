"""A string as the segments to translate, and their translations as a string again."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from mt.languages import Direction
from mt.markup.layout import with_value_names
from mt.markup.plurals import example_number, plural_numbers
from mt.markup.segments import PLAIN, SLOT, Code, Segment, Syntax
from mt.markup.syntaxes import icu


class Text(NamedTuple):
    """A string to translate, as its format spells it."""

    string: str
    syntax: Syntax = PLAIN
    context: str | None = None  # for a unit of a file: what tells it from the same string elsewhere, as msgctxt does
    form: int | None = None  # which of gettext's plural forms is wanted
    number: int | None = None  # for a plural form of any format, a number that takes it


class Message:
    """Most strings are one segment. The branches of an ICU message, and a tag's `alt`, are further ones."""

    def __init__(self, string: str, syntax: Syntax, direction: Direction) -> None:
        """Raises `icu.TooDeep`."""
        self._syntax, self._forms = syntax, plural_numbers(direction.target_lang)
        self._segment = with_value_names(syntax.parse(string))
        message = icu.parse(self._segment, syntax.quotes_braces)
        self._icu = message and message.with_plural_forms(direction)
        self._inner = {
            code: [Message(code.text[start:end], inner_syntax, direction) for start, end, inner_syntax in code.inner]
            for code in self._segment.codes
            if code.inner
        }

    def segments(self, number: int | None = None) -> list[tuple[Segment, Syntax, int | None]]:
        """Each with a number that takes it, if it is a plural form."""
        own = zip(self._icu.segments(), self._numbers(self._icu, number), strict=True) if self._icu else None
        inner = [each for messages in self._inner.values() for message in messages for each in message.segments()]
        return [(segment, self._syntax, count) for segment, count in own or [(self._segment, number)]] + inner

    def _numbers(self, message: icu.Message, number: int | None) -> Iterator[int | None]:
        yield number
        for choice in message.choices.values():
            for branch in choice.branches:
                own = example_number(list(self._forms.values()), self._forms.get(branch.selector, []))
                yield from self._numbers(branch.message, {"plural": own, "select": number}.get(choice.kind))

    def rendered(self, translations: Iterator[Segment]) -> str | None:
        """Takes a translation for each of `segments`. None if no spelling of it reads back with the same codes."""
        segment = self._icu.rendered(translations) if self._icu else next(translations)
        respelled = {code: _with_inner(code, messages, translations) for code, messages in self._inner.items()}
        parts = (respelled.get(part, part) if isinstance(part, Code) else part for part in segment.parts())
        segment = Segment.join(parts)
        if self._syntax is PLAIN:
            return segment.spelled()
        for attempt in (segment, _with_spaces_around_codes(segment)):
            string = self._syntax.render(attempt)
            if _spellings(self._syntax.parse(string)) == _spellings(attempt):
                return string
        return None


def _with_inner(code: Code, messages: list[Message], translations: Iterator[Segment]) -> Code | str:
    pieces, done_until = [], 0
    for (start, end, _), message in zip(code.inner, messages, strict=True):
        pieces += [code.text[done_until:start], message.rendered(translations) or code.text[start:end]]
        done_until = end
    text = "".join(pieces) + code.text[done_until:]
    if code.kind == "word":  # the name of an option's value, which is no code of the format
        return text if text.isalpha() else code.text
    return replace(code, text=text)


def _spellings(segment: Segment) -> Counter[str]:
    return Counter(code.text for code in segment.codes if code.kind != "wrap")


def _with_spaces_around_codes(segment: Segment) -> Segment:
    """Markup such as Markdown's depends on its neighbours, and is safe with a space on its outer side."""
    first, *rest = segment.text.split(SLOT)
    text = first
    for code, after in zip(segment.codes, rest, strict=True):
        if code.kind not in ("break", "wrap"):
            text += " " if code.role != "closing" and text[-1:].strip() else ""
            after = " " + after if code.role != "opening" and after[:1].strip() else after
        text += SLOT + after
    return segment.with_text(text)
