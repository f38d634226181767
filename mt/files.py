"""Reading plain and compressed files, so that no line is lost or shifted."""

import hashlib
import lzma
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
