"""Java's `.properties` files."""

import re
from collections.abc import Iterator

import javaproperties

from mt.formats.document import Place, TextDocument, Unit
from mt.formats.format_strings import syntax_by_flags
from mt.formats.settings import VERBATIM, is_setting
from mt.markup.segments import PLAIN, Syntax

_KEY_AND_SEPARATOR = re.compile(r"[ \t\f]*(?:[^\\=: \t\f\n]|\\.)*+[ \t\f]*[=:]?[ \t\f]*", re.DOTALL)
_ARGUMENT = re.compile(r"(?<!')\{\d+[,}]|(?<='')\{\d+[,}]")
_SPELLINGS = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\f": "\\f"})


class _Icu(Syntax):
    """ICU's parser takes care of the apostrophes."""

    quotes_braces = True


_ICU = _Icu()


def _syntax_of(key: str, value: str) -> Syntax:
    """Only a message with an argument or a quoted brace goes through MessageFormat, be it Java's or ICU's."""
    if is_setting(key, value):
        return VERBATIM
    has_quoted_braces = "'{'" in value or "'}'" in value
    if not has_quoted_braces and not _ARGUMENT.search(value):
        return PLAIN
    syntax = syntax_by_flags(["java-format"], value)
    return _ICU if syntax is PLAIN and has_quoted_braces else syntax


class PropertiesDocument(TextDocument):
    is_catalogue = has_access_keys = True

    def find_places(self) -> Iterator[Place]:
        self._escapes_all_but_ascii = self.file.text.isascii()  # as Java before version 9 needs
        place = 0
        try:
            for entry in javaproperties.parse(self.file.text):
                head = _KEY_AND_SEPARATOR.match(entry.source)
                if isinstance(entry, javaproperties.KeyValue) and entry.value.strip() and head:
                    unit = Unit(entry.key, entry.value, self.file.line_at(place), _syntax_of(entry.key, entry.value))
                    yield Place(place + head.end(), place + len(entry.source.rstrip("\r\n")), unit)
                place += len(entry.source)
        except javaproperties.InvalidUEscapeError as error:
            advice = "Write four hexadecimal digits after \\u, or double the backslash."
            raise self.file.error(self.file.line_at(place), f"{error}.", advice) from None

    def spelled(self, unit: Unit, text: str) -> str:
        text = re.sub(r"^[ =:]", r"\\\g<0>", text.translate(_SPELLINGS))
        if self._escapes_all_but_ascii:
            return text.encode("ascii", "javapropertiesreplace").decode()
        return text
