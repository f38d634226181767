"""Apple's `.strings` files."""

import re
from collections.abc import Iterator

from mt.formats.document import Place, TextDocument, Unit
from mt.formats.settings import VERBATIM, is_setting
from mt.markup.segments import PLAIN
from mt.text.normalization import joined_surrogates

_SKIPPED = r"(?:\s|/\*.*?\*/|//[^\n]*)*+"
_STRING = r'"(?:[^"\\]|\\.)*+"|[\w.$:/-]+'
_BETWEEN = re.compile(_SKIPPED, re.DOTALL)
_ENTRY = re.compile(rf"({_STRING}){_SKIPPED}(?:={_SKIPPED}({_STRING}){_SKIPPED})?;", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:[Uu]([0-9A-Fa-f]{4})|([0-7]{3})|(.))", re.DOTALL)
_LETTERS = {"n": "\n", "t": "\t", "r": "\r"}
_SPELLINGS = str.maketrans({"\\": "\\\\", '"': '\\"', **{sign: "\\" + letter for letter, sign in _LETTERS.items()}})


class StringsDocument(TextDocument):
    is_catalogue = True

    def find_places(self) -> Iterator[Place]:
        text, place = self.file.text, 0
        while (skipped := _BETWEEN.match(text, place)) and skipped.end() < len(text):
            line, entry = self.file.line_at(skipped.end()), _ENTRY.match(text, skipped.end())
            if not entry:
                raise self.file.error(line, "not a valid entry.", 'Write it as "key" = "text";')
            if entry[2]:
                key, value = _unquoted(entry[1]), _unquoted(entry[2])
                yield Place(*entry.span(2), Unit(key, value, line, VERBATIM if is_setting(key, value) else PLAIN))
            place = entry.end()

    def spelled(self, unit: Unit, text: str) -> str:
        return f'"{text.translate(_SPELLINGS)}"'


def _unquoted(string: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        hexadecimal, octal, letter = escape.groups()
        return _LETTERS.get(letter, letter) if letter else chr(int(hexadecimal, 16) if hexadecimal else int(octal, 8))

    return joined_surrogates(_ESCAPE.sub(meaning, string[1:-1])) if string.startswith('"') else string
