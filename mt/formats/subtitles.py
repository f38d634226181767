"""SubRip (SRT) subtitles."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import srt

from mt.errors import UserError
from mt.files import read_text


def read_cues(path: Path, encoding: str) -> list[Any]:
    """The `srt` library's cues, with line feeds inside their text."""
    text = read_text(path, encoding).replace("\r\n", "\n")
    try:
        cues = list(srt.parse(text))
    except srt.SRTParseError as error:
        line = text.count("\n", 0, error.expected_start) + 1
        raise UserError(f"{path}, line {line}: expected a cue's number, and its times on the next line.") from None
    for cue in cues:  # the library takes a cue with broken times for more text of the cue before
        if broken := next(
            (line for line in cue.content.split("\n") if "-->" in line and line.strip()[:1].isdigit()), None
        ):
            line = text.count("\n", 0, text.index(broken)) + 1
            raise UserError(f"{path}, line {line}: times should be like 00:01:02,300 --> 00:01:04,000.")
    return cues


def compose(cues: Sequence[Any], contents: Sequence[str]) -> str:
    """The same numbers and times around other text."""
    return "".join(
        srt.Subtitle(number if cue.index is None else cue.index, cue.start, cue.end, content, cue.proprietary).to_srt()
        for number, (cue, content) in enumerate(zip(cues, contents, strict=True), start=1)
    )
