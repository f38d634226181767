"""Subtitles: SubRip (SRT) and WebVTT. A unit is the text of a cue."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple, Self

from mt.formats.document import Edit, Place, TextDocument, Unit
from mt.languages import UNKNOWN, for_bcp47
from mt.markup.syntaxes.subtitles import Cue

_TIME = r"(?:(\d{1,4}):)?(\d{1,2}):(\d{1,2})(?:[,.:，](\d{1,4}))?"
_TIMES = re.compile(rf"\s*{_TIME}\s*--?\s?>\s*{_TIME}(?:\s.*)?")
_LANGUAGE = re.compile(r"\A(?:.+\n)*?Language: *([\w-]+)")


class Timing(NamedTuple):
    number: int  # among the cues
    start: float  # in seconds
    end: float


class SrtDocument(TextDocument):
    _SYNTAX = Cue(has_entities=False)
    _EXAMPLE = "00:01:02,300 --> 00:01:04,000"

    def find_places(self) -> Iterator[Place]:
        lines = self.file.text.split("\n")
        timed = {index: match for index, line in enumerate(lines) if (match := _TIMES.fullmatch(line))}
        self._check(lines, list(timed))
        for number, (index, following) in enumerate(zip_longest(timed, list(timed)[1:])):
            start = self.file.line_starts[index + 1]
            end = self.file.line_starts[self._text_end(lines, index, following)]
            if source := self.file.text[start:end].strip():
                start = self.file.text.index(source, start)
                times = _seconds(*timed[index].groups()[:4]), _seconds(*timed[index].groups()[4:])
                unit = Unit(times, source, index + 2, self._SYNTAX, series="cues", origin=Timing(number, *times))
                yield Place(start, start + len(source), unit)

    def _text_end(self, lines: list[str], times_line: int, next_times_line: int | None) -> int:
        """The line after a cue's text. Real files have blank lines within a text, and none between cues."""
        if next_times_line is None:
            return len(lines)
        return next_times_line - 1 if lines[next_times_line - 1].strip().isdigit() else next_times_line

    def _check(self, lines: list[str], times_lines: list[int]) -> None:
        for number, line in enumerate(lines, 1):
            if re.match(r"\s*\d.*-->", line) and not _TIMES.fullmatch(line):
                raise self.file.error(number, "these are not a cue's times.", f"They should be like {self._EXAMPLE}.")
        self._check_start(lines[: times_lines[0]] if times_lines else lines)

    def _check_start(self, lines: list[str]) -> None:
        for number, line in enumerate(lines, 1):
            if line.strip() and not line.strip().isdigit():
                advice = "A cue begins with its number, and has its times on the next line."
                raise self.file.error(number, "this is not SubRip.", advice)


class VttDocument(SrtDocument):
    _SYNTAX = Cue(has_entities=True)
    _EXAMPLE = "00:01:02.300 --> 00:01:04.000"

    def _text_end(self, lines: list[str], times_line: int, next_times_line: int | None) -> int:
        limit = len(lines) if next_times_line is None else next_times_line
        return next((index for index in range(times_line + 1, limit) if not lines[index]), limit)

    def _check_start(self, lines: list[str]) -> None:
        if not lines or not lines[0].startswith("WEBVTT"):
            raise self.file.error(1, "this is not WebVTT.", "Its first line should be WEBVTT.")

    def prepared(self, earlier: Self | None) -> Self:
        declared = _LANGUAGE.match(self.file.text) if self.direction.target_lang != UNKNOWN else None
        return self.with_edits([Edit(*declared.span(1), for_bcp47(self.direction.target_lang))] if declared else [])


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    return 3600 * int(hours or 0) + 60 * int(minutes) + float(f"{seconds}.{fraction or 0}")
