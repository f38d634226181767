"""The note that tells a reviewer where a translation came from, such as "mt: near match 87%; digits (3f9a1c)".

It ends in a hash of the translation, which shows whether anyone has changed that since.
"""

import re
from collections.abc import Sequence

from mt.storage.cache import fingerprint

NOTE = re.compile(r"mt: .* \(([0-9a-f]{6})\)")


def note_for(summary: str, texts: Sequence[str]) -> str:
    return f"mt: {summary} ({_hash(texts)})"


def is_note_for(note: str, texts: Sequence[str]) -> bool:
    match = NOTE.fullmatch(note)
    return bool(match and match[1] == _hash(texts))


def _hash(texts: Sequence[str]) -> str:
    return fingerprint(list(texts))[:6]
