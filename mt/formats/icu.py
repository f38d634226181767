"""ICU messages, such as `{count, plural, one {# file} other {# files}}`."""

import re
from collections.abc import Callable
from typing import NamedTuple

_CHOICE = re.compile(r"\{\s*[\w.]+\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_SELECTOR = re.compile(r"\s*[^\s{}]+\s*\{")
_END = re.compile(r"\s*\}")
_QUOTED = re.compile(r"'[{}#](?:[^']|'')*'?")
_SIMPLE = re.compile(r"\{[^{}]*\}")
_STAND_IN = re.compile(r"\{icu_(\d+)\}")
_DEEPEST = 20


class Message(NamedTuple):
    """Text in which `{icu_N}` stands for `parts[N]`: pieces of syntax with the branches between them."""

    text: str
    parts: list[list["str | Message"]]

    def texts(self) -> list[str]:
        """All that needs translating."""
        branches = (piece for part in self.parts for piece in part if isinstance(piece, Message))
        return [self.text, *(text for branch in branches for text in branch.texts())]

    def rendered(self, translate: Callable[[str], str], counted: bool = False) -> str:
        def expand(stand_in: re.Match[str]) -> str:
            part = self.parts[int(stand_in[1])]
            head = _CHOICE.match(str(part[0]))
            inside = counted or bool(head and head[1] != "select")
            return "".join(piece if isinstance(piece, str) else piece.rendered(translate, inside) for piece in part)

        # An apostrophe before a brace would quote it, and a # that the model wrote would print the count.
        text = re.sub(r"'(?=[{}']|$)|(?<=['}])'", "''", translate(self.text))
        return _STAND_IN.sub(expand, text.replace("#", "") if counted else text)


def parse(text: str) -> Message | None:
    """None unless the text is a well-formed message with a plural or a select in it."""
    if not _CHOICE.search(text) or _STAND_IN.search(text):
        return None
    try:
        message, end = _message(text, 0, counted=False, depth=0)
    except ValueError:
        return None
    return message if end == len(text) else None


def _message(text: str, place: int, counted: bool, depth: int) -> tuple[Message, int]:
    """Read up to the brace that closes the branch."""
    plain = ""
    parts: list[list[str | Message]] = []
    while place < len(text) and text[place] != "}":
        part: list[str | Message] = []
        if choice := _CHOICE.match(text, place):
            part, place = _choice(text, choice, counted, depth)
        elif quoted := _QUOTED.match(text, place):
            part, place = [quoted[0]], quoted.end()
        elif text[place] == "#" and counted:
            part, place = ["#"], place + 1
        elif simple := _SIMPLE.match(text, place):
            plain, place = plain + simple[0], simple.end()
        else:
            plain, place = plain + text[place], place + (2 if text.startswith("''", place) else 1)
        if part:
            plain += f"{{icu_{len(parts)}}}"
            parts.append(part)
    return Message(plain, parts), place


def _choice(text: str, head: re.Match[str], counted: bool, depth: int) -> tuple[list[str | Message], int]:
    pieces: list[str | Message] = [head[0]]
    place = head.end()
    while not (end := _END.match(text, place)):
        selector = _SELECTOR.match(text, place)
        if not selector or depth > _DEEPEST:
            raise ValueError
        branch, place = _message(text, selector.end(), counted or head[1] != "select", depth + 1)
        pieces, place = [*pieces, selector[0], branch, "}"], place + 1
    return [*pieces, end[0]], end.end()
