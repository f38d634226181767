"""One JSON object on each line: flat, or with Hugging Face's `translation` field."""

import json
from collections.abc import Iterator
from pathlib import Path

from mt.errors import UserError
from mt.files import read_lines


def read_records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and text fields of each object."""
    for number, line in enumerate(read_lines(path, encoding), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
            if not isinstance(record, dict):
                raise ValueError("it is not an object")
            fields = record["translation"] if isinstance(record.get("translation"), dict) else record
            texts = {key: value or "" for key, value in fields.items() if isinstance(value, str | None)}
            "".join(texts.values()).encode()  # JSON can spell half of a surrogate pair, which is not text
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", None) or getattr(error, "reason", error)
            raise UserError(
                f"{path}, line {number}: {cause}.", 'Each line should be like {"en": "Hello", "de": "Hallo"}.'
            ) from None
        yield number, texts
