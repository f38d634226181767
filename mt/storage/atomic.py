"""Files and folders that appear whole or not at all, and the locks of those who write them."""

import os
import secrets
import shutil
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock
from xopen import xopen

from mt.errors import UserError
from mt.files import plain_name

# What is being written, and its lock. The name is hidden and has no format's suffix, so that no build reads it.
PARTIALS = ".partial-[0-9]*-*"


def stamp(path: Path) -> list[int] | None:
    """What changes when a file is saved. None if there is no file."""
    with suppress(OSError):
        status = path.stat()
        return [status.st_ino, status.st_size, status.st_mtime_ns]
    return None


@contextmanager
def _claim(partial: Path, wait: bool = True) -> Iterator[Path]:
    """The right to a name, which ends when the process dies. Afterwards nothing of that name is left."""
    lock = Path(f"{partial}.lock")
    with FileLock(lock, blocking=wait, thread_local=False):
        try:
            yield partial
        finally:
            shutil.rmtree(partial, ignore_errors=True)
            for path in (partial, lock):
                with suppress(OSError):
                    path.unlink()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other command is changing `path`, and keep them from it."""
    with _claim(path.with_name(f".partial-{zlib.crc32(os.fsencode(path.name))}-turn")):
        yield


def remove_abandoned(partials: Iterable[Path]) -> None:
    """Of these, delete what killed writers left behind. What is claimed, or is another user's, stays."""
    for partial in {Path(str(path).removesuffix(".lock")) for path in partials}:
        with suppress(OSError), _claim(partial, wait=False):
            pass


@contextmanager
def partial_beside(path: Path) -> Iterator[Path]:
    """An unused name in the folder of `path`. An error in writing there is told as one of `path`."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(path.parent.glob(f"{PARTIALS}.lock"))  # a file without a lock may be the user's
        with _claim(path.with_name(f".partial-{secrets.randbits(64)}-mt")) as partial:
            yield partial
    except OSError as error:
        if not error.filename or ".partial-" in str(error.filename):
            error.filename = str(path)
        raise


@contextmanager
def new_file(path: Path, like: Path, compressed: bool = False) -> Iterator[BinaryIO]:
    """A stream into a new file, which is on disk afterwards, and is never more readable than `like`, if that exists.

    With `compressed`, the suffix of `like` chooses a compression.
    """
    has_original = like.exists()
    compression: Any = like.suffix.lower()[1:] if compressed and plain_name(like) != like else None
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if has_original else 0o666)
    try:
        with xopen(path, "wb", threads=0, format=compression) as stream:
            yield stream
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
    if like.exists():
        _copy_access(like, path)


def _copy_access(original: Path, path: Path) -> None:
    """Give `path` the owner, group, mode and access list of `original`, as far as this user may."""
    status = original.stat()
    for owner in ({"group": status.st_gid}, {"user": status.st_uid}):
        with suppress(OSError, AttributeError):  # Windows has no owners
            shutil.chown(path, **owner)
    with suppress(PermissionError):  # some mounted file systems have no modes
        shutil.copystat(original, path)
        os.utime(path)
        if path.stat().st_gid != status.st_gid:
            path.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A stream that replaces one of mt's own files once it is whole. For a user's file there is `Output`."""
    path = path.resolve()
    with partial_beside(path) as partial:
        with new_file(partial, like=path, compressed=True) as stream:
            yield stream
        partial.replace(path)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears at `path` only once it is whole. `path` must be absent or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists and is not an empty folder.", "Choose another $out.")
    path = path.resolve()
    with partial_beside(path) as partial:
        partial.mkdir()
        if path.is_dir():
            _copy_access(path, partial)
        yield partial
        if path.is_dir():
            path.rmdir()  # Windows does not rename onto a folder, even an empty one
        partial.replace(path)


def link_folder(source: Path, destination: Path) -> None:
    """A copy that takes no room, where the file system has hard links. `source` must have no subfolders."""
    with atomic_folder(destination) as partial:
        for path in source.iterdir():
            try:
                (partial / path.name).hardlink_to(path)
            except OSError:
                shutil.copy(path, partial)
