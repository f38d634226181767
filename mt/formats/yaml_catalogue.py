"""YAML message catalogues, as Rails and Hugo have them. Only the texts change, so comments and anchors stay."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import regex
import yaml

from mt import languages
from mt.formats.document import Edit, File, Place, TextDocument, Unit
from mt.formats.settings import VERBATIM, is_setting
from mt.markup.plurals import CATEGORIES, plural_sources
from mt.markup.segments import PLAIN

Key = tuple[str | int, ...]

_DEEPEST = 100  # far more than any catalogue has; the parser is quadratic in the depth
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+(?:#.*\s+)*)*")  # an anchor and a tag
_NEEDS_AN_ESCAPE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_MAY_BE_PLAIN = re.compile(r"(?!.*(?:: | #|[: ]$))(?:[^\W\d_].|\d+ \w)")
_FOLDED_BREAK = regex.compile(r"\n(?<=^\S.*\n)(?=\n*\S)", regex.MULTILINE)
_LOCALE = re.compile(r"([a-z]{2,3})(?:[-_]\w+)*")
_COUNT = re.compile(r"%\{count\}|\{\{ *\.(?:Count|PluralCount)? *\}\}")
_REST_OF_A_MEMBER = re.compile(r"(?: *,)?(?: +#.*)?")
_HUGO_NOTES = {"id", "description", "hash", "leftDelim", "rightDelim"}
_RAILS_SETTINGS = {("date", "order"), ("format", "round_mode")}


class Scalar(NamedTuple):
    """A value, or an alias, which has an empty one."""

    key: Key
    value: str
    is_text: bool  # and not a number, a truth value, or one of Ruby's symbols
    has_anchor: bool
    in_flow: bool  # between brackets or braces
    key_start: int
    start: int  # with its quotes, or the header of its block
    end: int


def scalars(file: File, start: int = 0, end: int | None = None) -> Iterator[Scalar]:
    """Of the YAML between `start` and `end`. Raises `yaml.YAMLError`."""
    text = file.text[start:end]
    path: list[str | int | None] = []  # for each open collection: an index, a key, or None where a key comes next
    flows: list[bool] = []
    key_start = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        mark: Any = event.start_mark
        if isinstance(event, yaml.CollectionStartEvent):
            if path[-1:] == [None] or len(path) > _DEEPEST:
                raise yaml.MarkedYAMLError(problem="nested too deeply, or in a key", problem_mark=mark)
            path.append(None if isinstance(event, yaml.MappingStartEvent) else 0)
            flows.append(bool(event.flow_style))
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            del path[-1], flows[-1]
        elif isinstance(event, yaml.NodeEvent) and path[-1:] == [None]:
            path[-1], key_start = getattr(event, "value", "*"), start + mark.index
            continue
        elif isinstance(event, yaml.NodeEvent):
            key = tuple(part for part in path if part is not None)
            yield _scalar(event, text, start, key, any(flows), key_start)
        if path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None


def _scalar(event: Any, text: str, offset: int, key: Key, in_flow: bool, key_start: int) -> Scalar:
    first, value = event.start_mark.index, getattr(event, "value", "")
    spelling = text[first : event.end_mark.index].rstrip()
    start, end = first + len(_PROPERTIES.findall(spelling)[0]), first + len(spelling)
    is_text = bool(value) and event.tag in (None, "!") and (bool(event.style) or _reads_as_text(value))
    return Scalar(key, value, is_text, bool(event.anchor), in_flow, key_start, offset + start, offset + end)


def _reads_as_text(plain: str) -> bool:
    tag = yaml.resolver.Resolver().resolve(yaml.ScalarNode, plain, (True, False))
    return bool(tag.endswith(":str")) and not plain.startswith(":")


def place_of(scalar: Scalar, file: File, key: Any, series: Key | None = None) -> Place:
    """Of a block only the lines are replaced, so its header stays."""
    start, source = scalar.start, scalar.value
    if file.text[start] in "|>":
        start, source = scalar.end - len(file.text[start : scalar.end].partition("\n")[2].lstrip()), source.strip()
    syntax = PLAIN if scalar.is_text else VERBATIM
    return Place(start, scalar.end, Unit(key, source, file.line_at(scalar.start), syntax, series=series, origin=scalar))


def spelled_like(scalar: Scalar, file: File, text: str) -> str:
    """In the scalar's own style if that can hold the text, and otherwise in double quotes."""
    style = file.text[scalar.start]
    if style in "|>":
        start = place_of(scalar, file, None).start
        indent = file.text[file.text.rindex("\n", 0, start) + 1 : start]
        lines = (_FOLDED_BREAK.sub("\n\n", text) if style == ">" else text).strip().split("\n")
        return re.sub(r"\n(?=.)", "\n" + indent, "\n".join(_NEEDS_AN_ESCAPE.sub(" ", line) for line in lines))
    if style == '"' or _NEEDS_AN_ESCAPE.search(text):
        return _double_quoted(text)
    if style == "'":
        return "'" + text.replace("'", "''") + "'"
    ends_early = scalar.in_flow and re.search(r"[][{},:?]", text)
    return text if _MAY_BE_PLAIN.match(text) and _reads_as_text(text) and not ends_early else _double_quoted(text)


def _double_quoted(text: str) -> str:
    return _NEEDS_AN_ESCAPE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(text, ensure_ascii=False))


class YamlDocument(TextDocument):
    is_catalogue = True

    def find_places(self) -> Iterator[Place]:
        try:
            found = list(scalars(self.file))
        except yaml.YAMLError as error:
            mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", "a control character")
            line = mark.line + 1 if mark else self.file.line_at(getattr(error, "position", 0))
            raise self.file.error(line, f"not valid YAML: {problem}.") from None
        self._members: defaultdict[Key, dict[str | int, Scalar]] = defaultdict(dict)
        self._earlier_spellings: dict[tuple[Key, str], str] = {}
        for scalar in found:
            if scalar.key:
                self._members[scalar.key[:-1]][scalar.key[-1]] = scalar
            elif scalar.value:
                raise self.file.error(1, "this is no catalogue of keys and texts.", "For lines, set $format to text.")
        self._locale = self._rails_locale(found)
        for scalar in found:
            # An empty text is a missing one, but an empty delimiter of digits is a language's choice.
            is_of_numbers = scalar.key[1:2] == ("number",) and self._spelling(scalar) in ('""', "''", '" "', "' '")
            if (scalar.value.strip() not in ("", "~") or is_of_numbers) and not self._is_note(scalar.key):
                yield self._place(scalar)

    def _rails_locale(self, found: list[Scalar]) -> str | None:
        """The one key at the top. Many ids of three letters, such as nav, are some language's code too."""
        roots = list(dict.fromkeys(str(scalar.key[0]) for scalar in found if scalar.key))
        named = {*self.direction, *self.file.path.stem.split(".")}
        codes = [code for code in map(_LOCALE.fullmatch, roots) if code and not self._is_message((code[0],))]
        locales = [code[0] for code in codes if code[0] in named or (len(code[1]) == 2 and languages.is_known(code[0]))]
        if locales != roots or any(scalar.value for scalar in self._members[()].values()):
            return None
        if len(locales) > 1:
            raise self.file.error(1, f"it holds {', '.join(locales)}.", "Give each language a file of its own.")
        return next(iter(locales), None)

    def _is_message(self, key: Key) -> bool:
        """Whether it has only plural forms, and Hugo's notes on them."""
        return "other" in self._members[key] and self._members[key].keys() <= {*CATEGORIES, *_HUGO_NOTES}

    def _is_note(self, key: Key) -> bool:
        return not self._locale and key[-1] in _HUGO_NOTES and (self._is_message(key[:-1]) or bool(self._id(key)))

    def _id(self, key: Key) -> str | None:
        """Hugo's older files are a list, of which each item has an `id` and a `translation`."""
        item = self._members[key[:1]]
        return item["id"].value if isinstance(key[0], int) and "id" in item else None

    def _own_key(self, scalar: Scalar) -> Key:
        """What is the same in each language's file."""
        if not self._locale and (name := self._id(scalar.key)):
            return name, *(part for part in scalar.key[1:] if part != "translation")
        return scalar.key[1:] if self._locale else scalar.key

    def _place(self, scalar: Scalar) -> Place:
        key = self._own_key(scalar)
        names = tuple(part for part in key if isinstance(part, str))
        if names[-2:] in _RAILS_SETTINGS or is_setting(key, scalar.value):
            scalar = scalar._replace(is_text=False)
        has_a_fixed_place = key == names or names[:1] == ("date",)  # as the days of the week have in their list
        return place_of(scalar, self.file, key) if has_a_fixed_place else place_of(scalar, self.file, None, names)

    def _spelling(self, scalar: Scalar) -> str:
        return self.file.text[scalar.start : scalar.end]

    def spelled(self, unit: Unit, text: str) -> str:
        """A translator's own quotes stay, and with them a number stays a number."""
        earlier = self._earlier_spellings.get((self._own_key(unit.origin), text))
        fits = earlier and self._spelling(unit.origin)[0] not in "|>" and not (unit.origin.in_flow and "," in text)
        return earlier if earlier and fits else spelled_like(unit.origin, self.file, text)

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        return [(self._locale, None)] if self._locale else []

    def prepared(self, earlier: Self | None) -> Self:
        edits = [edit for key in list(self._members) if self._is_message(key) for edit in self._plural_edits(key)]
        if self._locale and self.direction.target_lang != languages.UNKNOWN:
            own = languages.best_matches(self.direction.target_lang, [earlier._locale or ""] if earlier else [])
            code = own[0] if own else languages.for_bcp47(self.direction.target_lang)
            if root := re.search(rf"""^[ {{]*(["']?)({self._locale})\1 *:""", self.file.text, re.MULTILINE):
                edits.append(Edit(*root.span(2), code if root[1] or _reads_as_text(code) else f'"{code}"'))
        prepared = self.with_edits(edits)
        prepared._earlier_spellings = earlier._one_line_spellings() if earlier else {}
        return prepared

    def _one_line_spellings(self) -> dict[tuple[Key, str], str]:
        spellings = {(self._own_key(unit.origin), unit.source): self._spelling(unit.origin) for unit in self.units}
        return {text: spelling for text, spelling in spellings.items() if "\n" not in spelling}

    def _plural_edits(self, key: Key) -> Iterator[Edit]:
        forms = {str(name): form for name, form in self._members[key].items() if name in CATEGORIES}
        other, text = forms["other"], self.file.text
        if "one" not in forms and not _COUNT.search(other.value):
            return
        sources = plural_sources({category: form.value for category, form in forms.items()}, self.direction)
        for category, form in forms.items():
            if category not in sources and not form.has_anchor and (rest := _REST_OF_A_MEMBER.match(text, form.end)):
                line_start = text.rfind("\n", 0, form.key_start)
                is_first_in_line = not text[line_start + 1 : form.key_start].strip()
                yield Edit(line_start if is_first_in_line else form.key_start, rest.end(), "")
            elif sources.get(category, category) != category and form.value:
                yield Edit(form.start, form.end, self._spelling(other))
        gap = ", " if other.in_flow else "\n" + " " * (other.key_start - text.rfind("\n", 0, other.key_start) - 1)
        for category in (each for each in sources if each not in forms):
            yield Edit(other.key_start, other.key_start, f"{category}: {self._spelling(other)}{gap}")
