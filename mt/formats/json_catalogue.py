"""JSON message catalogues: flat or nested, and the kinds of i18next, Vue, Chrome, FormatJS and ARB."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, Self

from mt.errors import UserError
from mt.formats.document import Edit, File, Place, TextDocument, Unit
from mt.formats.settings import VERBATIM, is_setting
from mt.languages import UNKNOWN, Direction, best_matches, for_flutter
from mt.markup.plurals import CATEGORIES, plural_numbers, plural_sources, singular_serves
from mt.markup.segments import PLAIN, Segment, Syntax, spans_of

Key = tuple[str | int, ...]

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LOCALE_KEY: Key = ("@@locale",)
_NOTE_FIELDS = {"description", "placeholders", "id", "meaning"}
_PLURAL_KEY = re.compile(rf"(.*_|)({'|'.join(CATEGORIES)})")
_COMMA = re.compile(r"\s*,\s*")
_BAR = re.compile(r"(?:(?<! ) +)?\| *(?![^{}]{0,200}\})")
_REFERENCE = re.compile(r"""(?:\$t\( *(?:\\"|')?|@(?:\.\w+)?:)([\w.:-]*\w)""")  # i18next's $t(key) and Vue's @:key
_COUNT = re.compile(r"\{ ?(?:n|count) ?\}|:count|%count%")


class _Object(list[tuple[str, Any]]):
    """An object's members in order, with any repeated keys."""


class _String(NamedTuple):
    """A string that is a value."""

    key: Key
    value: str
    is_note: bool
    start: int
    end: int
    member_start: int  # where its name begins


class _Bars(Syntax):
    """Vue and Laravel put a bar between plural forms."""

    signs = "|"
    quotes_braces = True

    def literal(self) -> Syntax:
        return PLAIN

    def parse(self, string: str) -> Segment:
        segment = Segment.of(string)
        if "|" not in string or re.search(r",\s*(plural|select)", string):
            return segment
        return segment.protect(spans_of(_BAR, segment.text, "break")).sealed()


_BARS = _Bars()


def load_json(file: File, object_pairs_hook: Callable[..., Any] | None = None) -> Any:
    try:
        loaded = json.loads(file.text, object_pairs_hook=object_pairs_hook)
        json.dumps(loaded, ensure_ascii=False).encode()  # JSON can spell half of a surrogate pair, which is not text
    except json.JSONDecodeError as error:
        raise file.error(error.lineno, f"not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise UserError(
            f"{file.path} is nested too deeply, or escapes something that is not text.", "Check the file."
        ) from None
    return loaded


class JsonDocument(TextDocument):
    is_catalogue = has_access_keys = True

    def find_places(self) -> Iterator[Place]:
        root = load_json(self.file, _Object)
        self._tokens = _STRING.finditer(self.file.text)
        self._describes_messages = self.file.path.name == "messages.json" or _is_chrome_like(root)
        self._strings = list(self._walk(root, (), is_note=False, member_start=0))
        for string in self._strings:
            if not string.is_note and string.value.strip():
                in_a_list = any(isinstance(part, int) for part in string.key)
                series = tuple(part for part in string.key if isinstance(part, str)) if in_a_list else None
                line = self.file.line_at(string.start)
                syntax = VERBATIM if is_setting(string.key, string.value) else _BARS
                unit = Unit(None if in_a_list else string.key, string.value, line, syntax, series=series)
                yield Place(string.start, string.end, unit)

    def _walk(self, value: Any, key: Key, is_note: bool, member_start: int) -> Iterator[_String]:
        """The file's strings come in the same order as the parsed ones, which tells where each lies."""
        if isinstance(value, str):
            yield _String(key, value, is_note, *next(self._tokens).span(), member_start)
        elif isinstance(value, _Object):
            names = {name for name, _ in value}
            is_message = "defaultMessage" in names or ("message" in names and self._describes_messages)
            for name, member in value:
                describes = name.startswith(("@", "$")) or (bool(key) and is_message and name in _NOTE_FIELDS)
                yield from self._walk(member, (*key, name), is_note or describes, next(self._tokens).start())
        elif isinstance(value, list):
            for index, item in enumerate(value):
                yield from self._walk(item, (*key, index), is_note, member_start)

    def spelled(self, unit: Unit, text: str) -> str:
        return _quoted(text)

    def remarks(self) -> set[str]:
        return {string.value for string in self._strings if string.is_note and string.key != _LOCALE_KEY}

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        return [(string.value, None) for string in self._strings if string.key == _LOCALE_KEY]

    def prepared(self, earlier: Self | None) -> Self:
        edits = []
        plurals: defaultdict[Key, dict[str, _String]] = defaultdict(dict)
        for string in self._strings:
            name = _PLURAL_KEY.fullmatch(str(string.key[-1])) if string.key and not string.is_note else None
            if string.key == _LOCALE_KEY and self.direction.target_lang != UNKNOWN:
                edits.append(Edit(string.start, string.end, _quoted(self._locale(earlier))))
            elif name:
                plurals[(*string.key[:-1], name[1])][name[2]] = string
            elif not string.is_note and (more := _with_forms_between_bars(string.value, self.direction)):
                edits.append(Edit(string.start, string.end, _quoted(more)))
        for (*_, stem), forms in plurals.items():
            if "other" in forms and ("one" in forms or "{{count}}" in forms["other"].value):
                edits += self._plural_edits(str(stem), forms)
        return self.with_edits(edits)

    def _locale(self, earlier: Self | None) -> str:
        """The earlier output's subtags stay, since Flutter wants those of the file's name."""
        named = [code for code, _ in earlier.declared_languages() if code] if earlier else []
        return for_flutter(next(iter(best_matches(self.direction.target_lang, named)), self.direction.target_lang))

    @cached_property
    def _referred_to(self) -> set[str]:
        """The last names of the keys that other messages take in."""
        return {re.split("[.:]", key)[-1] for key in _REFERENCE.findall(self.file.text)}

    def _plural_edits(self, stem: str, forms: dict[str, _String]) -> Iterator[Edit]:
        """For i18next's keys, such as dog_one and dog_other."""
        text, other = self.file.text, forms["other"]
        values = {category: form.value for category, form in forms.items()}
        sources = plural_sources(values, self.direction, ordinal=stem.endswith("_ordinal_"))
        for category, form in forms.items():
            is_needed = category in sources or form.key[-1] in self._referred_to
            if not is_needed and (comma := _COMMA.match(text, form.end)):
                yield Edit(form.member_start, comma.end(), "")
            elif sources.get(category, category) != category:
                yield Edit(form.start, form.end, _quoted(values[sources[category]]))
        indent = re.search(r"\s*$", text[max(0, other.member_start - 200) : other.member_start])
        for category in (each for each in sources if each not in forms):
            member = f"{_quoted(stem + category)}: {_quoted(other.value)},{indent[0] if indent else ''}"
            yield Edit(other.member_start, other.member_start, member)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _is_chrome_like(root: Any) -> bool:
    """Whether each entry is a `message` with notes for the translator. A single one could as well be two messages."""
    if not isinstance(root, _Object) or not all(isinstance(entry, _Object) for _, entry in root):
        return False
    shapes = [{name for name, _ in entry} for _, entry in root]
    alike = all("message" in names and names - {"message"} <= _NOTE_FIELDS for names in shapes)
    return alike and (len(shapes) > 1 or any("placeholders" in names for names in shapes))


def _with_forms_between_bars(message: str, direction: Direction) -> str | None:
    """For a language with more than two forms. Vue's rules for such languages take the first form for zero."""
    forms, count = _BAR.split(message), _COUNT.search(message)
    needed = [numbers for numbers in plural_numbers(direction.target_lang).values() if numbers]
    if not count or len(forms) not in (2, 3) or len(needed) <= 2 or len(plural_numbers(direction.source_lang)) > 2:
        return None
    *zero, one, other = forms
    if count[0].startswith("{") and not zero:
        zero = [other]
    counted = [
        one if singular_serves(numbers, one, other) else other for numbers in needed if numbers != [0] or not zero
    ]
    bar = _BAR.search(message)
    return (bar[0] if bar else "|").join([*zero, *counted])
