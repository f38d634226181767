"""Java's `.properties` files."""

import re
from collections.abc import Iterator

import javaproperties

from mt.errors import UserError
from mt.formats.document import Place, TextDocument, Unit
from mt.text.segments import PLAIN, Segment, Span, Syntax

_KEY_AND_SEPARATOR = re.compile(r"[ \t\f]*(?:[^\\=: \t\f\n]|\\.)*+[ \t\f]*[=:]?[ \t\f]*", re.DOTALL)
_ARGUMENT = re.compile(r"(?<!')\{\d+[,}]|(?<='')\{\d+[,}]")
# {0,choice,0#no files|1#one file|1<{0} files}
_LIMIT = r" *-?[\d.∞]+ *[#<≤]"
_CHOICE = re.compile(rf"(\{{\d+, *choice *,{_LIMIT})(?:[^{{}}]|\{{[^{{}}]*\}})*+(\}})")
_NEXT_CHOICE = re.compile(rf"\|{_LIMIT}")
_SPELLINGS = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\f": "\\f"})


class _MessageFormat(Syntax):
    """In a message with arguments, Java takes a single apostrophe for a quote and drops it."""

    def parse(self, string: str) -> Segment:
        return Segment.of(string.replace("''", "'"))

    def render(self, segment: Segment) -> str:
        return segment.spelled().replace("'", "''")


class _Choices(_MessageFormat):
    """Each choice is translated by itself."""

    signs = "#<|"

    def parse(self, string: str) -> Segment:
        segment = super().parse(string)
        spans = []
        for choice in _CHOICE.finditer(segment.text):
            limits = [limit.span() for limit in _NEXT_CHOICE.finditer(segment.text, *choice.span())]
            spans += [Span(*span, "break") for span in (choice.span(1), *limits, choice.span(2))]
        return segment.protect(spans).sealed()

    def render(self, segment: Segment) -> str:
        # Java reads a choice once or twice, depending on its content. A curly apostrophe is safe either way.
        return segment.spelled().replace("'", "’")


class _WithQuotedBraces(Syntax):
    """ICU's parser takes care of the apostrophes."""

    quotes_braces = True


_MESSAGE_FORMAT, _CHOICES, _WITH_QUOTED_BRACES = _MessageFormat(), _Choices(), _WithQuotedBraces()


def _syntax_of(value: str) -> Syntax:
    if "'{'" in value or "'}'" in value:
        return _WITH_QUOTED_BRACES
    if not _ARGUMENT.search(value):
        return PLAIN
    return _CHOICES if _CHOICE.search(value) else _MESSAGE_FORMAT


class PropertiesDocument(TextDocument):
    has_access_keys = True

    def find_places(self) -> Iterator[Place]:
        self._escapes_all_but_ascii = self.file.text.isascii()  # as Java before version 9 needs
        place = 0
        try:
            for entry in javaproperties.parse(self.file.text):
                head = _KEY_AND_SEPARATOR.match(entry.source)
                if isinstance(entry, javaproperties.KeyValue) and entry.value.strip() and head:
                    unit = Unit(entry.key, entry.value, self.file.line_at(place), _syntax_of(entry.value))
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
