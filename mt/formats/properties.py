"""Java's `.properties` files."""

import re
from collections.abc import Iterator

import javaproperties

from mt.errors import UserError
from mt.formats.document import Place, TextDocument, Unit
from mt.text.segments import PLAIN, Segment, Syntax

_KEY_AND_SEPARATOR = re.compile(r"[ \t\f]*(?:[^\\=: \t\f\n]|\\.)*+[ \t\f]*[=:]?[ \t\f]*", re.DOTALL)
_ARGUMENT = re.compile(r"(?<!')\{\d+[,}]|(?<='')\{\d+[,}]")
_SPELLINGS = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\f": "\\f"})


class _MessageFormat(Syntax):
    """In a message with arguments, Java takes a single apostrophe for a quote and drops it."""

    def parse(self, string: str) -> Segment:
        return Segment.of(string.replace("''", "'"))

    def render(self, segment: Segment) -> str:
        return segment.spelled().replace("'", "''")


_MESSAGE_FORMAT = _MessageFormat()


class PropertiesDocument(TextDocument):
    has_access_keys = True

    def find_places(self) -> Iterator[Place]:
        self._escapes_all_but_ascii = self.file.text.isascii()  # as Java before version 9 needs
        place = 0
        try:
            for entry in javaproperties.parse(self.file.text):
                head = _KEY_AND_SEPARATOR.match(entry.source)
                if isinstance(entry, javaproperties.KeyValue) and entry.value.strip() and head:
                    has_quotes = "'{'" in entry.value or "'}'" in entry.value  # which ICU's parser takes care of
                    syntax = _MESSAGE_FORMAT if _ARGUMENT.search(entry.value) and not has_quotes else PLAIN
                    unit = Unit(entry.key, entry.value, self.file.line_at(place), syntax)
                    yield Place(place + head.end(), place + len(entry.source.rstrip("\r\n")), unit)
                place += len(entry.source)
        except javaproperties.InvalidUEscapeError as error:
            raise UserError(
                f"{self.file.path}, line {self.file.line_at(place)}: {error}.",
                "Write four hexadecimal digits after \\u, or double the backslash.",
            ) from None

    def spelled(self, unit: Unit, text: str) -> str:
        text = re.sub(r"^[ =:]", r"\\\g<0>", text.translate(_SPELLINGS))
        if self._escapes_all_but_ascii:
            return text.encode("ascii", "javapropertiesreplace").decode()
        return text
