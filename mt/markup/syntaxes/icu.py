"""ICU messages, such as `{count, plural, one {# file} other {# files}}`. They may stand in any format's strings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mt.languages import Direction
from mt.markup.plurals import CATEGORIES, plural_sources
from mt.markup.segments import SLOT, Code, Segment

DEEPEST = 20  # real messages have two or three levels, and the parser recurses

_CHOICE = re.compile(r"\{\s*[\w.]+\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_QUOTED_BRACE = re.compile(r"(?<!\{)'[{}]'(?!\})")
_SELECTOR = re.compile(r"(\s*)([^\s{}]+)(\s*\{)")
_END = re.compile(r"\s*\}")
_QUOTED = re.compile(r"'[{}#](?:[^']|'')*'?")
_ARGUMENT = re.compile(r"\{[^{}]*\}")
_ORDINARY = re.compile(r"[^{}'#]+")
_APOSTROPHE_BY_SYNTAX = re.compile(f"'(?=[{{}}'{SLOT}]|$)|(?<=['}}{SLOT}])'")


class TooDeep(ValueError):
    pass


@dataclass(frozen=True)
class Branch:
    before: str  # white space
    selector: str
    after: str  # up to and with the brace
    message: "Message"


@dataclass(frozen=True)
class Choice:
    head: str
    kind: str
    branches: list[Branch]
    end: str


@dataclass(frozen=True)
class Message:
    segment: Segment  # it has a code for each choice, which bears that choice's name
    choices: dict[str, Choice]
    counted: bool  # it is inside a plural, where # stands for the number

    def segments(self) -> Iterator[Segment]:
        """All that needs translating."""
        yield self.segment
        for choice in self.choices.values():
            for branch in choice.branches:
                yield from branch.message.segments()

    def rendered(self, translations: Iterator[Segment]) -> Segment:
        """Takes a translation for each of `segments`."""
        own = next(translations)
        # An apostrophe next to a brace would quote it, and a # that the model wrote would print the count.
        text = _APOSTROPHE_BY_SYNTAX.sub("''", own.text)
        own = own.with_text(text.replace("#", "") if self.counted else text)
        spelled = {name: _spelled(choice, translations) for name, choice in self.choices.items()}
        return Segment.join(_as_text(part, spelled) if isinstance(part, Code) else part for part in own.parts())

    def with_plural_forms(self, direction: Direction) -> "Message":
        """With the branches that the target language needs."""
        return replace(self, choices={name: _with_forms(choice, direction) for name, choice in self.choices.items()})


def _as_text(code: Code, choices: dict[str, Segment]) -> str | Code | Segment:
    return choices.get(code.name, code.text) if code.name.startswith("icu") else code


def _spelled(choice: Choice, translations: Iterator[Segment]) -> Segment:
    parts: list[str | Segment] = [choice.head]
    for branch in choice.branches:
        parts += [branch.before + branch.selector + branch.after, branch.message.rendered(translations), "}"]
    return Segment.join([*parts, choice.end])


def _with_forms(choice: Choice, direction: Direction) -> Choice:
    branches = [replace(each, message=each.message.with_plural_forms(direction)) for each in choice.branches]
    forms = {branch.selector: branch for branch in branches if branch.selector in CATEGORIES}
    if choice.kind == "select" or "other" not in forms:
        return replace(choice, branches=branches)
    texts = {category: branch.message.segment.spelled() for category, branch in forms.items()}
    sources = plural_sources(texts, direction, ordinal=choice.kind == "selectordinal")
    if sources == {category: category for category in forms}:
        return replace(choice, branches=branches)
    exact = [branch for branch in branches if branch.selector not in CATEGORIES]
    gap = branches[-1].before or " "
    needed = [replace(forms[source], selector=category, before=gap) for category, source in sources.items()]
    return replace(choice, branches=exact + needed)


def parse(segment: Segment, quotes_braces: bool = False) -> Message | None:
    """None unless the segment is a well-formed message with a choice or a quoted brace in it. Raises `TooDeep`."""
    if not (_CHOICE.search(segment.text) or (quotes_braces and _QUOTED_BRACE.search(segment.text))):
        return None
    reader = _Reader(segment)
    try:
        message = reader.message(counted=False, depth=0)
    except _Malformed:
        return None
    return message if reader.place == len(segment.text) else None


class _Malformed(Exception):
    pass


class _Reader:
    def __init__(self, segment: Segment) -> None:
        self._text, self._codes = segment.text, iter(segment.codes)
        self._first_pair = 1 + max((code.pair for code in segment.codes), default=0)
        self.place = 0

    def _take(self, pattern: re.Pattern[str], may_hold_codes: bool = False) -> re.Match[str] | None:
        match = pattern.match(self._text, self.place)
        if match and SLOT in match[0] and not may_hold_codes:
            raise _Malformed
        self.place = match.end() if match else self.place
        return match

    def message(self, counted: bool, depth: int) -> Message:
        """Read up to the brace that closes the branch."""
        parts: list[str | Code | Segment] = []
        choices: dict[str, Choice] = {}
        brace = 0  # the number of the pair that a quoted brace has opened
        while self.place < len(self._text) and self._text[self.place] != "}":
            character = self._text[self.place]
            if head := self._take(_CHOICE):
                name = f"icu {self.place}"
                choices[name] = self._choice(head, counted, depth)
                parts.append(Code("{…}", "placeholder", name=name))
            elif quoted := self._take(_QUOTED):
                if quoted[0] == "'{'":
                    brace = self._first_pair + self.place
                    parts.append(Code(quoted[0], "tag", "opening", brace, name="icu"))
                elif quoted[0] == "'}'" and brace:
                    parts.append(Code(quoted[0], "tag", "closing", brace, name="icu"))
                    brace = 0
                else:
                    parts.append(Code(quoted[0], "literal", name="icu"))
            elif text := self._take(_ARGUMENT) or self._take(_ORDINARY, may_hold_codes=True):
                parts.append(Segment(text[0], tuple(next(self._codes) for _ in range(text[0].count(SLOT)))))
            elif character == "{":
                raise _Malformed
            else:
                parts.append(Code("#", "placeholder", name="icu") if character == "#" and counted else character)
                self.place += 2 if self._text.startswith("''", self.place) else 1
        return Message(Segment.join(parts), choices, counted)

    def _choice(self, head: re.Match[str], counted: bool, depth: int) -> Choice:
        if depth >= DEEPEST:
            raise TooDeep
        branches = []
        while not (end := self._take(_END)):
            selector = self._take(_SELECTOR)
            if not selector:
                raise _Malformed
            message = self.message(counted or head[1] != "select", depth + 1)
            branches.append(Branch(selector[1], selector[2], selector[3], message))
            self.place += len("}")
        return Choice(head[0], head[1], branches, end[0])
