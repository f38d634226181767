"""JSON message catalogues: flat or nested, and the Chrome, FormatJS and ARB kinds."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mt.errors import UserError
from mt.files import read_text

Key = tuple[str | int, ...]

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_MESSAGE_FIELDS = {"message", "defaultMessage"}
_NOTE_FIELDS = {"description", "placeholders", "id", "meaning"}
LOCALE_KEY: Key = ("@@locale",)


class _Object(list[tuple[str, Any]]):
    """An object's members in order, with any repeated keys."""


@dataclass(frozen=True)
class JsonCatalogue:
    text: str
    strings: list[tuple[Key | None, str]]  # every string of the file in order, with its key if it is a value to change

    @property
    def messages(self) -> dict[Key, str]:
        return {key: value for key, value in self.strings if key is not None and key != LOCALE_KEY}

    @property
    def language(self) -> str | None:
        return next((value for key, value in self.strings if key == LOCALE_KEY), None)

    def rewritten(self, values: Mapping[Key, str]) -> str:
        """The same text, down to its white space, with other values."""
        strings = iter(self.strings)

        def replace(token: re.Match[str]) -> str:
            key, old = next(strings)
            return (
                token[0] if key is None or values.get(key, old) == old else json.dumps(values[key], ensure_ascii=False)
            )

        return _STRING.sub(replace, self.text)


def read_json_catalogue(path: Path, encoding: str) -> JsonCatalogue:
    text = read_text(path, encoding)
    try:
        strings = list(_strings(json.loads(text, object_pairs_hook=_Object), ()))
        "".join(value for _, value in strings).encode()
    except json.JSONDecodeError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid JSON: {error.msg}.", "Correct it there.") from None
    except (RecursionError, ValueError):
        raise UserError(
            f"{path} is nested too deeply, or escapes something that is not text.", "Check the file."
        ) from None
    return JsonCatalogue(text, strings)


def _strings(value: Any, key: Key | None) -> Iterator[tuple[Key | None, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, _Object):
        names = {name for name, _ in value}
        annotated = bool(key) and names & _MESSAGE_FIELDS and names <= _MESSAGE_FIELDS | _NOTE_FIELDS
        for name, member in value:
            note = (name.startswith(("@", "$")) and (name,) != LOCALE_KEY) or (annotated and name in _NOTE_FIELDS)
            yield None, name
            yield from _strings(member, None if key is None or note else (*key, name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _strings(item, None if key is None else (*key, index))
