"""Content-addressed folders: work that is done once for given content and settings, and then found again.

The cache holds users' text. So only its owner can read it, and it keeps nothing of a file that has changed or is gone.
"""

import atexit
import glob
import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import pooch

from mt.storage.atomic import PARTIALS, atomic_folder, locked, partial_beside, remove_abandoned, stamp, write_atomically
from mt.storage.checksums import CHECKSUMS, changed_files, seal

log = logging.getLogger(__name__)

MAX_CACHE_BYTES = 20_000_000_000
_KINDS = ("corpora", "memories", "models")  # their folders hold the entries, and what is made of one lies within it
_SOURCES = "sources.json"  # what an entry was made from. Its time is that of the last use.
_MOST_HELD = 32  # each takes an open file, and no run reads as many entries

# Part of every key. Raise it when the same input should give another result.
_VERSION = 11

Sources = Mapping[Path, str]  # the user's files, each with its digest

_held: dict[Path, ExitStack] = {}  # this process's claims on the entries that it used last, which no other may drop


def cache_folder(chosen: Path | None) -> Path:
    """A folder that the user has chosen may hold other things, so only what mt makes in it is private."""
    root = (chosen or Path(pooch.os_cache("mt"))).expanduser()
    with suppress(OSError):  # it may be read-only, and is then only read
        for folder in (root, *(root / name for name in (("corpora", "downloads") if chosen else _KINDS))):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        if not chosen:
            root.chmod(root.stat().st_mode & 0o700)
    return root


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def cached(parent: Path, key: Any, build: Callable[[Path], None], sources: Sources | None = None) -> Path:
    """The folder for `key`. The first process to ask fills it with `build`, while any others wait.

    It is built again if one of its files is damaged, and dropped once one of its `sources` has changed.
    """
    home = parent / fingerprint([_VERSION, key])
    ready = home / "ready"
    is_entry = parent.name in _KINDS and os.access(parent, os.W_OK)
    if is_entry:
        _hold(home, sources or {})
        drop_outdated(parent.parent, sources or {})
    if _is_whole(ready):
        return ready
    home.mkdir(parents=True, exist_ok=True)
    with locked(ready):
        if _is_whole(ready):
            return ready
        if ready.exists():
            log.warning(f"{ready} is damaged, and is built again.")
            shutil.rmtree(ready)
        with atomic_folder(ready) as folder:
            build(folder)
            seal(folder)
            with suppress(PermissionError):  # some mounted file systems have no modes
                for path in [folder, *folder.rglob("*")]:
                    path.chmod(0o700 if path.is_dir() else 0o600)
    if is_entry:
        _keep_within_limit(parent.parent)
    return ready


def _is_whole(ready: Path) -> bool:
    return (ready / CHECKSUMS).is_file() and not changed_files(ready)


def _hold(home: Path, sources: Sources) -> None:
    with locked(home):
        claim = _held.pop(home, None) or ExitStack()
        claim.close()
        home.mkdir(0o700, exist_ok=True)
        claim.enter_context(partial_beside(home / "ready"))
        _held[home] = claim
        write_atomically(home / _SOURCES, json.dumps({str(path.resolve()): own for path, own in sources.items()}))
    if len(_held) > _MOST_HELD:
        _held.pop(next(iter(_held))).close()


@atexit.register
def _release_entries() -> None:
    while _held:
        _held.popitem()[1].close()


def drop_outdated(root: Path, current: Sources) -> None:
    """Drop the entries of other versions of the `current` files, those of files that are gone, and unfinished ones."""
    digests = {str(path.resolve()): own for path, own in current.items()}
    for home in _entries(root):
        try:
            sources = json.loads((home / _SOURCES).read_bytes())
            is_replaced = any(digests.get(path, then) != then for path, then in sources.items())
            is_lost = not all(path.exists() for path in (home / "ready", *map(Path, sources)))
        except (OSError, ValueError, AttributeError):
            is_replaced, is_lost = False, True
        if is_replaced and home in _held:
            _held.pop(home).close()
        if is_replaced or is_lost:
            _drop(home)


def _keep_within_limit(root: Path) -> None:
    """Those that were used longest ago go first. The limit grows with the largest, which a long run may resume from."""
    sizes = {home: sum(_size_and_time(path)[0] for path in _files_in(home)) for home in _entries(root)}
    total, limit = sum(sizes.values()), max(MAX_CACHE_BYTES, 2 * max(sizes.values(), default=0))
    for home in sorted(sizes, key=lambda home: _size_and_time(home / _SOURCES)[1]):
        if total > limit and _drop(home):
            total -= sizes[home]


def _entries(root: Path) -> list[Path]:
    """By what they hold, since a folder of the user's may have such a name too."""
    name = "[0-9a-f]" * len(fingerprint(None))
    patterns = [f"{kind}/{name}/{part}" for kind in _KINDS for part in ("ready", _SOURCES, PARTIALS)]
    return list({Path(root, each).parent for pattern in patterns for each in glob.glob(pattern, root_dir=root)})  # noqa: PTH207


def _files_in(folder: Path) -> list[Path]:
    """Unlike `rglob`, this bears that another process deletes a folder meanwhile."""
    return [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]


def _size_and_time(path: Path) -> list[int]:
    return (stamp(path) or [0, 0, 0])[1:]


def _drop(home: Path) -> bool:
    """Gives whether it was dropped, which it is not while a process uses it."""
    with suppress(OSError), locked(home):
        remove_abandoned(home.glob(PARTIALS))
        if not any(home.glob(PARTIALS)):
            shutil.rmtree(home)
            return True
    return False
