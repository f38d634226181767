"""The text of a subtitle cue, in SubRip and WebVTT."""

import html
import re
from dataclasses import dataclass

import regex

from mt.markup.segments import SLOT, Segment, Span, Syntax, spans_of
from mt.markup.syntaxes.html import Tag, partners

_OVERRIDE = re.compile(r"\{\\[^{}]{0,300}\}|\{[A-Za-z]:[^{}]{0,50}\}")
_STYLE_SWITCH = re.compile(r"\{\\([ibus])([01])\}")
_TAG = re.compile(r"<(/?)([A-Za-z]+|(?=\d+:\d))[^<>\n]{0,300}>")
# A speaker's dash or name, after any codes that the line begins with; or a line break where a sentence ends.
_TURN = regex.compile(
    rf"(?:\A|\n){SLOT}*(?:[-–—]+ ?|>> ?|[A-Z][A-Z ]{{1,20}}: )|\n(?=[♪♫\[(])|(?<=[.!?♪♫\])]{SLOT}*)\n"
)
_VOICE = re.compile(r"\n(?=<v[ .])")
_LINE_BREAK = re.compile(r"(?:(?<! ) +)?\n *")


@dataclass(frozen=True)
class Cue(Syntax):
    has_entities: bool  # WebVTT does, and SubRip does not

    signs = "<>{}"

    def parse(self, string: str) -> Segment:
        segment = Segment.of(string)
        segment = segment.protect(spans_of(_VOICE, segment.text, "break"))
        tags = sorted(
            [Tag.of(match, segment.text) for match in _TAG.finditer(segment.text)]
            + [_override(match) for match in _OVERRIDE.finditer(segment.text) if "<" not in match[0]]
        )
        tags = [tag for before, tag in zip([None, *tags], tags, strict=False) if not before or before.end <= tag.start]
        opening_of = {closing: opening for opening, closing in partners(tags).items()}
        segment = segment.protect(
            Span(tag.start, tag.end, "tag")
            if not tag.name
            else Span(tag.start, tag.end, "tag", "closing" if tag.closes else "opening", opening_of.get(index, index))
            for index, tag in enumerate(tags)
        )
        segment = segment.protect(spans_of(_TURN, segment.text, "break"))
        segment = segment.protect(spans_of(_LINE_BREAK, segment.text, "wrap")).sealed()
        return segment.with_text(html.unescape(segment.text)) if self.has_entities else segment

    def render(self, segment: Segment) -> str:
        return segment.spelled(self._escaped)

    def _escaped(self, text: str) -> str:
        return html.escape(text, quote=False) if self.has_entities else text.replace("-->", "->")


def _override(match: re.Match[str]) -> Tag:
    switch = _STYLE_SWITCH.fullmatch(match[0])
    return Tag(*match.span(), f"\\{switch[1]}" if switch else "", bool(switch and switch[2] == "0"), match[0])
