"""Reading, merging and checking settings."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mt.config.presets import PRESETS
from mt.config.sections import Config
from mt.errors import UserError
from mt.files import read_text

Settings = dict[str, Any]
SectionT = TypeVar("SectionT", bound=BaseModel)


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the sections to convert, so that `no` is Norwegian and `1e-3` a number."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        is_a_tab = error.problem_mark and text[error.problem_mark.index :].startswith("\t")
        advice = "Indent with spaces, not tabs." if is_a_tab else "Correct the YAML there."
        raise UserError(f"{origin}{line}: {error.problem}.", advice) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{origin} is not valid YAML: {error}") from None


def read_yaml(path: Path) -> Settings:
    settings = parse_yaml(read_text(path), str(path))
    if not isinstance(settings, dict | None):
        raise UserError(f"{path} holds no settings.", "It should hold `key: value` lines, such as `preset: tiny`.")
    return {key: value for key, value in (settings or {}).items() if value is not None}


def to_yaml(settings: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(settings), sort_keys=False, allow_unicode=True)


def merge(*layers: Mapping[str, Any]) -> Settings:
    """Later layers win. Mappings merge key by key; lists are replaced whole."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def nest(dotted: Mapping[str, Any]) -> Settings:
    """{"a.b": 1} becomes {"a": {"b": 1}}."""
    layers = []
    for key, value in dotted.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        layers.append(value)
    return merge(*layers)


def flatten(settings: Mapping[str, Any], prefix: str = "") -> Settings:
    """The inverse of `nest`."""
    flat: Settings = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) and value else {prefix + key: value}
    return flat


def without(settings: Mapping[str, Any], keys: Collection[str]) -> Settings:
    """`keys` are dotted."""
    return nest({key: value for key, value in flatten(settings).items() if key not in keys})


@dataclass(frozen=True)
class UserSettings:
    """What the user asked for. The recipe may choose only what `given` leaves open."""

    given: Settings

    @cached_property
    def config(self) -> Config:
        """With the defaults in place of what is left open."""
        return build_config(self.given)

    def over(self, beneath: Mapping[str, Any]) -> Config:
        """With `beneath` in place of what is left open."""
        return build_config(self.given, beneath)

    def changed(self, changes: Mapping[str, Any]) -> "UserSettings":
        return UserSettings(merge(self.given, changes))


def build_config(settings: Mapping[str, Any], beneath: Mapping[str, Any] | None = None) -> Config:
    """The user's settings over their preset, over `beneath`, over the defaults."""
    preset = check(Config, settings).preset
    return check(Config, merge(beneath or {}, PRESETS[preset] if preset else {}, settings))


def revise(section: SectionT, changes: Mapping[str, Any]) -> SectionT:
    """A checked copy of a section with some of its settings changed."""
    return check(type(section), merge(section.model_dump(), changes))


def check(section: type[SectionT], settings: Mapping[str, Any], file: Path | None = None) -> SectionT:
    try:
        return section.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        cause, advice = _explain(section, problem)
        raise UserError(_place(file, problem["loc"]) + cause, advice) from None


def _place(file: Path | None, location: tuple[int | str, ...]) -> str:
    """The file and line of a key, or nothing if it came from a flag."""
    if file is None:
        return ""
    node, line = yaml.compose(read_text(file), _Loader), 0
    for part in location:
        if isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
        elif isinstance(part, str):
            entries = node.value if isinstance(node, yaml.MappingNode) else []
            found = [(value, key.start_mark.line) for key, value in entries if key.value == part]
            if not found:
                return ""
            node, line = found[0]
    return f"{file}, line {line + 1}: "


def _explain(section: type[BaseModel], problem: ErrorDetails) -> tuple[str, str]:
    """The cause, and any advice that it does not imply."""
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        return f"unknown key `{key}`.", f"The nearest known one is `{_nearest(key, known_keys(section))}`."
    if problem["type"] == "missing":
        return f"`{key}` is missing.", ""
    if problem["type"] == "model_type":
        return f"`{key}` should hold `key: value` lines, not {problem['input']!r}.", ""
    if problem["type"] == "string_pattern_mismatch":
        return f"`{key}` is {problem['input']!r}, but should be a language code such as en or zh-TW.", ""
    allowed = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f"`{key}` is {problem['input']!r}, but {allowed}.", ""


def _nearest(key: str, known: list[str]) -> str:
    def likeness(candidate: str) -> float:
        whole = difflib.SequenceMatcher(None, key.lower(), candidate).ratio()
        last = difflib.SequenceMatcher(None, key.lower().rpartition(".")[2], candidate.rpartition(".")[2]).ratio()
        return whole + 2 * last

    return max(known, key=likeness)


def inner_section(annotation: Any) -> type[BaseModel] | None:
    """The section that a field holds, alone or in a list."""
    kinds = (annotation, *get_args(annotation))
    return next((kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)), None)


def known_keys(section: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in section.model_fields.items():
        inner = inner_section(field.annotation)
        keys += [name, *(f"{name}.{key}" for key in (known_keys(inner) if inner else []))]
    return keys
