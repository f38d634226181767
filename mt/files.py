"""Reading lines and writing files, so that neither a line nor an older file is ever lost."""

import hashlib
import lzma
import os
import secrets
import shutil
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any, BinaryIO, cast

import webencodings
from filelock import FileLock
from xopen import xopen

from mt.errors import UserError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

MAX_LINE_CHARACTERS = 1_000_000
COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
STANDARD_STREAM = Path("-")
# What is being written, and its lock. The name is hidden and has no format's suffix, so that no build reads it.
PARTIALS = ".partial-[0-9]*-*"


def plain_name(path: Path) -> Path:
    """The path without its compression suffix: train.de for train.de.gz."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a plain or compressed file, and turn any failure to read it into a message."""
    try:
        with xopen(path, "rb", threads=0) as stream:
            yield stream
    except FileNotFoundError:
        raise UserError(f"{path} does not exist.", "Check the path.") from None
    except IsADirectoryError:
        raise UserError(f"{path} is a folder.", "Give the path of a file.") from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error, ZstdError) as error:
        raise UserError(f"{path} cannot be read: {error}.", "Check that the file is whole.") from None


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a file, or of stdin for `-`, without their ends. Only a line feed ends a line."""
    for block in read_line_blocks(path, encoding):
        yield from block


def read_line_blocks(path: Path, encoding: str = "utf-8") -> Iterator[list[str]]:
    """Lines in the groups in which they arrive, so that a pipe or a terminal is answered at once."""
    if path == STANDARD_STREAM:
        yield from _split_lines(_decode(sys.stdin.buffer, "stdin", encoding), "stdin")
    else:
        with open_bytes(path) as stream:
            yield from _split_lines(_decode(stream, str(path), encoding), str(path))


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """A whole file, with its line ends as they are."""
    with open_bytes(path) as stream:
        return "".join(_decode(stream, str(path), encoding))


def decode_text(content: bytes, name: str, encoding: str) -> str:
    return "".join(_decode(BytesIO(content), name, encoding))


def _decode(stream: BinaryIO, name: str, encoding: str) -> Iterator[str]:
    """Text in pieces. A byte-order mark overrules `encoding`."""
    if webencodings.lookup(encoding) is None:
        raise UserError(f"the encoding {encoding} is unknown.", "Examples: utf-8, utf-16, windows-1252, big5, gbk.")
    advice = "Save it as UTF-8, or name its encoding with $data.encoding (such as windows-1252 or utf-16)."
    chunks = iter(lambda: cast(BufferedIOBase, stream).read1(1 << 18), b"")
    line = 1
    try:
        for text in webencodings.iter_decode(chunks, encoding, errors="strict")[0]:
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise UserError(f"{name}, line {line}: a NUL byte, so this is not {encoding} text.", advice)
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise UserError(f"{name}, line {line}: this is not {encoding} text.", advice) from None


def _split_lines(pieces: Iterable[str], name: str) -> Iterator[list[str]]:
    count, rest = 0, ""
    for piece in pieces:
        *lines, rest = (rest + piece).split("\n")
        if len(first := lines[0] if lines else rest) > MAX_LINE_CHARACTERS:
            _refuse_carriage_return_ends(first, name)
            raise UserError(
                f"{name}, line {count + 1}: longer than the limit of {MAX_LINE_CHARACTERS:,} characters.",
                "Put each sentence or paragraph on a line of its own.",
            )
        count += len(lines)
        if lines:
            yield [line.rstrip("\r") for line in lines]
    if rest:
        if count == 0:
            _refuse_carriage_return_ends(rest, name)
        yield [rest.rstrip("\r")]


def _refuse_carriage_return_ends(text: str, name: str) -> None:
    if "\r" in text.rstrip("\r"):
        raise UserError(
            f"{name} ends its lines with a carriage return (CR) alone.", "Save it with LF or CRLF line ends."
        )


def digest(path: Path) -> str:
    """The SHA-256 of a file's bytes as stored."""
    if not path.is_file():
        with open_bytes(path):
            raise UserError(f"{path} is a pipe or a device, and must be read twice.", "Save it to a file first.")
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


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
