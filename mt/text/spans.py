"""Stretches of text that a translation must carry over unchanged."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from mt.text import marks

_PRINTF_BODY = r"[-+#0']*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?(?:hh|ll|[hlLqjzt])?"
_ADDRESS_TAIL = r"""(?:[^\s<>"()\[\]{}\p{Han}\u3000-\u303f\uff00-\uffef]|\([^\s<>"()]{0,200}\))*(?<![.,;:!?'’”»…])"""
# Without a scheme or a path, only a common top-level domain tells an address from a missing space.
_DOMAINS = "com|org|net|edu|gov|int|info|biz|io|dev|app|ai|co|eu|uk|de|fr|es|it|nl|ch|ru|cn|tw|jp|kr|br|py|ca|au|tv|ly"
_EMOJI = r"(?:[\p{Extended_Pictographic}\p{Regional_Indicator}]|[#*0-9]\ufe0f?\u20e3)"
_WORD_BEGINS = r"(?<![A-Za-z0-9_.+-])"

_KINDS = {
    "tag": r"<!--.{0,2000}?-->|<script\b(?s:.){0,5000}?</script>|<style\b(?s:.){0,5000}?</style>"
    + r"""|</?[A-Za-z0-9][\w:.-]*+(?:\s(?:"[^"<>]*+"|'[^'<>]*+'|[^<>]){0,2000}+)?/?>""",
    "entity": r"&(?:[A-Za-z][A-Za-z0-9]{1,31}|#\d{1,7}|#[xX][0-9A-Fa-f]{1,6});",
    "email": _WORD_BEGINS + r"(?:mailto:)?[A-Za-z0-9_.+-]++@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)++",
    "url": _WORD_BEGINS
    + rf"(?:(?:[A-Za-z][A-Za-z0-9+.-]{{1,20}}://|www\.(?=\w)){_ADDRESS_TAIL}"
    + rf"|(?:[A-Za-z0-9-]++\.){{1,8}}(?:(?:{_DOMAINS})(?![A-Za-z0-9])|[a-z]{{2,12}}(?=/\w))"
    + rf"(?::\d+)?(?:[/?#]{_ADDRESS_TAIL})?)",
    "named": rf"%(?:\([^()\s][^()]{{0,100}}\)|\d+\$){_PRINTF_BODY}[A-Za-z@]|%%|%\{{\w+\}}|%<PRI\w+>"
    + r"|\{\{\{?[^{}]{1,200}\}\}\}?|\{%[^{}]{1,200}%\}|\$\{[^{}]{1,200}\}|\$t\([^()]{1,200}\)"
    + r"|\$[A-Za-z_]\w*+(?:\$(?![\w{]))?"
    + r"|@(?:\.[a-z]+)?:\w++(?:\.\w++)*|(?<![^\s(\p{Han}]):[a-z][a-z_]++(?![\w:])"
    + r"|\{[\w.\[\]]{0,100}(?:[!:,](?:[^{}]|\{\w*\}){1,100})?\}",
    # The space flag counts only where no word could be meant: "% d" but not "50% done".
    "printf": rf"%{_PRINTF_BODY}[A-Za-z@]|(?<!\d ?)% {_PRINTF_BODY}[diefgEG](?!\w)",
    "numbered": r"%L?\d{1,2}(?!\d)",
    "identifier": _WORD_BEGINS
    + r"(?:[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"
    + r"|_*+[A-Za-z0-9]++(?:_++[A-Za-z0-9]++)++_*"
    + r"|(?=[A-Za-z0-9]{8})(?:[A-Za-z]++[0-9]|[0-9]++[A-Za-z]++[0-9])[A-Za-z0-9]*+"
    + r"|(?=[A-Za-z]{10})[a-z]{2,}+(?:[A-Z][a-z]++)++(?!\w))",
    "number": r"\d{5,}",
    "emoji": rf"{_EMOJI}(?:{_EMOJI}|[\ufe0f\u200d\p{{Emoji_Modifier}}\U000e0020-\U000e007f])*",
    "reserved": f"[{marks.ALL}]+",
}
_SPAN = regex.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
# Most sentences have none of these, and are done after this much cheaper search. It is fast only in `re`, and only
# because it begins with one set of characters. The ranges hold every emoji.
_SIGNS = rf"<&@%{{$_\d{marks.ALL}©®\u203c-\u2bff\u3030\u303d\u3297\u3299\U00010000-\U0001ffff"
_HINT = re.compile(rf"[{_SIGNS}.:A-Z-](?:(?<=[{_SIGNS}])|(?<=[.:])[\w/]|(?<=[a-z][A-Z])|(?<=-)[A-Fa-f]{{4}}-)")
_TAG_NAME = regex.compile(r"<(/?)([\w:.-]+)")


class Span(NamedTuple):
    start: int
    end: int
    text: str  # what the translation must hold
    kind: str
    role: Literal["alone", "opening", "closing"] = "alone"
    partner: int = -1  # where the other tag of a pair starts


def find_spans(text: str) -> list[Span]:
    """In order, without overlap. Tags that nest properly know their partners."""
    if not _HINT.search(text):
        return []
    spans = [Span(match.start(), match.end(), match[0], str(match.lastgroup)) for match in _SPAN.finditer(text)]
    for first, second in list(_tag_pairs(spans)):
        opening, closing = spans[first], spans[second]
        spans[first] = opening._replace(role="opening", partner=closing.start)
        spans[second] = closing._replace(role="closing", partner=opening.start)
    return spans


def _tag_pairs(spans: list[Span]) -> Iterator[tuple[int, int]]:
    names: list[str] = []
    places: list[int] = []
    for place, span in enumerate(spans):
        tag = _TAG_NAME.match(span.text) if span.kind == "tag" and not span.text.endswith("/>") else None
        if tag and not tag[1]:
            names.append(tag[2].lower())
            places.append(place)
        elif tag and tag[2].lower() in names:
            while names.pop() != tag[2].lower():  # those opened since then were like <br>, and never close
                places.pop()
            yield places.pop(), place
