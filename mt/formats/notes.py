"""The note that tells a reviewer where a translation came from, such as "mt: near match 87%; digits (3f9a1c)".

It ends in a hash of the translation, which shows whether anyone has changed that since. The part before is its
summary, which the record holds for a format that has no notes.
"""

import re
from collections.abc import Sequence

from mt.storage.cache import fingerprint

NOTE = re.compile(r"mt: (.*) \(([0-9a-f]{6})\)")
APPROVED = "approved"  # the summary of a text that looks broken, and that a person has approved as it is


def note_for(summary: str, texts: Sequence[str]) -> str:
    return f"mt: {summary} ({_hash(texts)})"


def summary_in(note: str, texts: Sequence[str]) -> str:
    """Empty unless the note was made for these texts."""
    match = NOTE.fullmatch(note)
    return match[1] if match and match[2] == _hash(texts) else ""


def summary_for(origin: str, warnings: Sequence[str], quality: float | None = None, source: str | None = None) -> str:
    parts = [origin, *warnings]
    if quality is not None:
        parts.append(f"quality {quality:.0f}")
    if source is not None:
        parts.append(f"source {_hash([source])}")
    return "; ".join(parts)


def warnings_in(summary: str) -> list[str]:
    """Those of plural forms are joined with commas."""
    return list(dict.fromkeys(re.findall(r"; ([a-z_]+)(?=[;,]|$)", summary)))


def quality_in(summary: str) -> int | None:
    return min(map(int, re.findall(r"; quality (\d+)", summary)), default=None)


def is_own_note(note: str, sources: Sequence[str]) -> bool:
    """Whether it marks mt's translation of one of these sources. msgmerge copies a note along with its guess."""
    if "; source " in note:
        return any(f"; source {_hash([source])}" in note for source in sources)
    return bool(note) and not note.startswith(f"mt: {APPROVED} ")


def _hash(texts: Sequence[str]) -> str:
    return fingerprint(list(texts))[:6]
