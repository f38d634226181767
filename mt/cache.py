"""Content-addressed folders: work that is done once for given content and settings, and then found again."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pooch
from filelock import FileLock

from mt.files import atomic_folder, remove_partials, write_atomically

log = logging.getLogger(__name__)

_SIZES = "sizes.json"  # beside the folder, so that this holds only what was built

# Part of every key. Raise it when the same input should give another result.
_VERSION = 8


def cache_folder(chosen: Path | None) -> Path:
    return (chosen or Path(pooch.os_cache("mt"))).expanduser()


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def cached(parent: Path, key: Any, build: Callable[[Path], None]) -> Path:
    """The folder for `key`. The first process to ask fills it with `build`, while any others wait.

    It is built again if one of its files is gone or has another size.
    """
    home = parent / fingerprint([_VERSION, key])
    ready = home / "ready"
    if _is_whole(home):
        return ready
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / "lock"):
        if _is_whole(home):
            return ready
        if ready.exists():
            log.warning(f"{ready} is incomplete, and is built again.")
            shutil.rmtree(ready)
        remove_partials(home)
        with atomic_folder(ready) as folder:
            build(folder)
            sizes = {str(path.relative_to(folder)): path.stat().st_size for path in folder.rglob("*") if path.is_file()}
            write_atomically(home / _SIZES, json.dumps(sizes))
    return ready


def _is_whole(home: Path) -> bool:
    try:
        sizes = json.loads((home / _SIZES).read_bytes())
        return all((home / "ready" / name).stat().st_size == size for name, size in sizes.items())
    except (OSError, ValueError):
        return False
