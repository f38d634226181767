"""One JSON object on each line: flat, or with Hugging Face's `translation` field."""

import json
from collections.abc import Iterator
from pathlib import Path

from mt.errors import UserError
from mt.files import read_lines
from mt.formats.bad_units import tolerate

_LINES_THAT_SHOW_THE_KIND = 100


def read_records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str] | None]]:
    """The line number and text fields of each object. A line that holds none has None."""
    first_error, bad, count = None, 0, 0
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        count += 1
        try:
            texts = _texts(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", None) or getattr(error, "reason", error)
            advice = 'Each line should be like {"en": "Hello", "de": "Hallo"}.'
            first_error = first_error or UserError(f"{path}, line {number}: {cause}.", advice)
            bad += 1
            if bad == count == _LINES_THAT_SHOW_THE_KIND:
                raise first_error from None
            texts = None
        yield number, texts
    if first_error:
        tolerate(first_error, bad, count)


def _texts(line: str) -> dict[str, str]:
    record = json.loads(line, parse_int=str, parse_float=str)
    if not isinstance(record, dict):
        raise ValueError("it is not an object")
    fields = record["translation"] if isinstance(record.get("translation"), dict) else record
    texts = {key: value or "" for key, value in fields.items() if isinstance(value, str | None)}
    "".join(texts.values()).encode()  # JSON can spell half of a surrogate pair, which is not text
    return texts
