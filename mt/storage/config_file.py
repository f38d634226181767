"""A user's config file, flags and `--set` options, merged in that order and checked."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mt.config.loading import Settings, check, merge, nest, parse_yaml, read_yaml
from mt.config.sections import Config
from mt.errors import UserError
from mt.storage import migrate


def gather(file: Path | None, flags: Mapping[str, Any], assignments: Iterable[str] = ()) -> Settings:
    """What the user asked for. `flags` maps dotted keys to values; those that are None were not given."""
    layers = [migrate.settings(read_yaml(file))] if file else []
    layers = [{key: value for key, value in layer.items() if key != "project"} for layer in layers]  # read by itself
    layers.append(nest({key: value for key, value in flags.items() if value is not None}))
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UserError(
                f"the setting {assignment} has no value.", "Write it as key=value, such as training.dropout=0.2."
            )
        layers.append(nest({key.strip(): parse_yaml(value, f"the setting {key}")}))
    settings = merge(*layers)
    check(Config, settings, file)
    return settings
