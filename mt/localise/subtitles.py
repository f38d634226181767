"""A sentence that runs over several cues is translated whole, and then dealt out over them again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import regex

from mt.formats.document import Unit
from mt.markup.segments import Code, Segment, Syntax
from mt.translator.messages import Text
from mt.translator.texts import Translation

_ENDS_A_SENTENCE = regex.compile(r"[\p{Sentence_Terminal}…♪)\]][\"'’”»」]*$")
_MOST_CUES = 4  # bounds a sentence in subtitles that have no stops
_LONGEST_PAUSE_SECONDS = 2  # after a longer one, a new sentence begins
_NEXT_CUE = "\0"  # which no file's text holds

Translate = Callable[[Sequence[Text]], list[Translation]]


@dataclass(frozen=True)
class _Cues(Syntax):
    """The texts of several cues in a row. Where one ends is a wrap, like any line break in them."""

    cue: Syntax
    signs = "<>{}"

    def parse(self, string: str) -> Segment:
        first, *others = map(self.cue.parse, string.split(_NEXT_CUE))
        return Segment.join([first, *(part for other in others for part in (Code(_NEXT_CUE, "wrap"), other))])

    def render(self, segment: Segment) -> str:
        return self.cue.render(segment)


def translate_cues(cues: Sequence[Unit], translate: Translate) -> list[Translation]:
    groups = _sentences(cues)
    texts = (Text(_NEXT_CUE.join(cues[at].source for at in group), _Cues(cues[group[0]].syntax)) for group in groups)
    done: dict[int, Translation] = {}
    for group, translation in zip(groups, translate(list(texts)), strict=True):
        parts = translation.text.split(_NEXT_CUE)
        if len(parts) == len(group) and all(map(str.strip, parts)):
            done |= {at: replace(translation, text=part, warnings=()) for at, part in zip(group, parts, strict=True)}
            done[group[0]] = replace(translation, text=parts[0])
    too_short = [index for index in range(len(cues)) if index not in done]  # to give each cue a word
    one_by_one = translate([Text(cues[index].source, cues[index].syntax) for index in too_short])
    done.update(zip(too_short, one_by_one, strict=True))
    return [done[index] for index in range(len(cues))]


def _sentences(cues: Sequence[Unit]) -> list[list[int]]:
    """Groups of neighbouring cues."""
    groups: list[list[int]] = []
    for index, cue in enumerate(cues):
        if groups and len(groups[-1]) < _MOST_CUES and _continues(cues[index - 1], cue):
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def _continues(before: Unit, cue: Unit) -> bool:
    """A cue with several speakers or with markup stays alone, and so do two that are shown at once."""
    pause = cue.origin.start - before.origin.end
    follows = cue.origin.number == before.origin.number + 1 and -0.2 < pause < _LONGEST_PAUSE_SECONDS
    is_plain = all(code.kind == "wrap" for each in (before, cue) for code in each.syntax.parse(each.source).codes)
    return follows and is_plain and not _ENDS_A_SENTENCE.search(before.source)
