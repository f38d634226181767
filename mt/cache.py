"""Content-addressed folders: work that is done once for given content and settings, and then found again."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pooch
from filelock import FileLock

from mt.files import atomic_folder, remove_partials

# Part of every key. Raise it when the same input should give another result.
_VERSION = 3


def cache_folder(chosen: Path | None) -> Path:
    return (chosen or Path(pooch.os_cache("mt"))).expanduser()


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def cached(parent: Path, key: Any, build: Callable[[Path], None]) -> Path:
    """The folder for `key`. The first process to ask fills it with `build`, while any others wait."""
    home = parent / fingerprint([_VERSION, key])
    if not (home / "ready").exists():
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if not (home / "ready").exists():
                remove_partials(home)
                with atomic_folder(home / "ready") as folder:
                    build(folder)
    return home / "ready"
