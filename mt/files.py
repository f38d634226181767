"""Reading lines and writing files, so that neither a line nor an older file is ever lost."""

import hashlib
import itertools
import lzma
import os
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import BinaryIO, cast

import webencodings
from xopen import xopen

from mt.errors import UserError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

MAX_LINE_CHARACTERS = 1_000_000
COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
STANDARD_STREAM = Path("-")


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


def _partial(path: Path) -> Path:
    """An unused name beside `path`, which keeps its suffix."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".partial-{os.getpid()}-{path.name}")


def remove_partials(folder: Path) -> None:
    """Delete what killed writers left behind. The caller must hold the folder's lock."""
    for path in list(folder.rglob(".partial-*")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A stream that replaces `path` only once it is whole and on disk. The suffix chooses compression."""
    if path.is_dir():
        raise UserError(f"{path} is a folder.", "Give the path of a file to write.")
    if path.exists() and not path.is_file():  # /dev/stdout or a pipe, which must not be replaced
        with path.open("wb") as device:
            yield device
        return
    path = path.resolve()
    partial = _partial(path)
    try:
        with xopen(partial, "wb", threads=0) as stream:
            yield stream
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with atomic_file(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


def keep_a_copy(path: Path) -> Path:
    """Copy a file to the first free name of the form de.po.~1~, and give that."""
    copy = next(
        each for number in itertools.count(1) if not (each := path.with_name(f"{path.name}.~{number}~")).exists()
    )
    write_atomically(copy, path.read_bytes())
    return copy


@contextmanager
def atomic_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears at `path` only once it is whole. `path` must be absent or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} already exists and is not an empty folder.", "Choose another $out.")
    partial = _partial(path.resolve())
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    try:
        yield partial
        if path.is_dir():
            path.resolve().rmdir()  # Windows does not rename onto a folder, even an empty one
        partial.replace(path.resolve())
    finally:
        shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def output_stream(path: Path) -> Iterator[BinaryIO]:
    """Stdout for `-`, and otherwise an atomic file."""
    if path == STANDARD_STREAM:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        with atomic_file(path) as stream:
            yield stream


def refuse_to_overwrite(output: Path, inputs: Iterable[Path]) -> None:
    if output.is_file() and any(path.exists() and output.samefile(path) for path in inputs):
        raise UserError(f"{output} is also an input, and would be overwritten.", "Choose another output path.")


def link_folder(source: Path, destination: Path) -> None:
    """A copy that takes no room, where the file system has hard links. `source` must have no subfolders."""
    with atomic_folder(destination) as partial:
        for path in source.iterdir():
            try:
                (partial / path.name).hardlink_to(path)
            except OSError:
                shutil.copy(path, partial)
