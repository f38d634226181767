"""The flags of `mt train`, `mt data` and `mt tokenizer`, and the YAML keys that they stand for."""

import os
from typing import Any

from mt.errors import UserError

_KEYS = {
    **{name: name for name in ("out", "preset", "device", "threads")},
    **{name: f"data.{name}" for name in ("source_lang", "target_lang", "source_column", "target_column", "encoding")},
    **{name: f"data.{name}" for name in ("align", "both_directions", "letters")},
    **{name: f"training.{name}" for name in ("time", "steps", "epochs", "seed", "near_matches")},
}


def expand_shorthand(**flags: Any) -> dict[str, Any]:
    """Dotted keys and their values. Flags that are None were not given."""
    flags = {name: value for name, value in flags.items() if value is not None}
    settings: dict[str, Any] = {}
    if flags.get("teacher") and flags.get("source") and not flags.get("target"):  # the teacher makes the targets
        flags["monolingual"] = [*_paths(flags.pop("source")), *_paths(flags.get("monolingual", []))]
    for key, prefix in (("train", ""), ("valid", "valid_"), ("test", "test_")):
        sources, targets, files = (_paths(flags.pop(prefix + name, [])) for name in ("source", "target", "corpus"))
        if len(sources) != len(targets):
            raise UserError(
                f"the sources and targets of data.{key} do not pair up.",
                f"Give one ${prefix}target for each ${prefix}source, or one file with both languages in $data.{key}.",
            )
        aligned = [{"source": source, "target": target} for source, target in zip(sources, targets, strict=True)]
        if aligned or files:
            settings[f"data.{key}"] = [*aligned, *files]
    for name, key in (("teacher", "teacher"), ("monolingual", "data.monolingual"), ("dictionary", "data.dictionary")):
        if paths := _paths(flags.pop(name, [])):
            settings[key] = paths
    for name in flags.keys() & {"init", "reverse"}:
        settings[name] = os.fspath(flags.pop(name))
    for name, value in flags.items():
        if name not in _KEYS:
            raise UserError(
                f"unknown option `{name}`.", "Give other settings as a dict, such as {'model': {'width': 256}}."
            )
        settings[_KEYS[name]] = value
    return settings


def _paths(value: Any) -> list[str]:
    return [os.fspath(each) for each in ([value] if isinstance(value, str | os.PathLike) else value)]
