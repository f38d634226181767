"""`checksums.json`, by which each file of a model or of the cache is checked. It finds damage, and not forgery."""

import json
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from mt.storage.atomic import stamp, write_atomically

CHECKSUMS = "checksums.json"

# For each file, the pairs of size and CRC-32 that it may have: one, or two while the file is being replaced.
Checksums = dict[str, list[tuple[int, int]]]


def seal(folder: Path) -> None:
    """Note the checksum of each file in the folder, but for hidden ones."""
    names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    _write(folder, {name: [_checksum(folder / name)] for name in names if name != CHECKSUMS and "/." not in f"/{name}"})


def replace_file(folder: Path, name: str, content: bytes) -> None:
    """Write one file. If the folder is sealed it stays so at each moment, for a reader and after a kill."""
    checksums, new = read_checksums(folder), (len(content), zlib.crc32(content))
    if checksums:
        _write(folder, checksums | {name: [*checksums.get(name, []), new]})
    write_atomically(folder / name, content)
    if checksums:
        _write(folder, checksums | {name: [new]})


def changed_files(folder: Path, only: Collection[str] | None = None) -> list[str]:
    """The names of the files that are missing or do not have their checksums. A folder that is not sealed has none."""
    while (folder / CHECKSUMS).exists():
        checksums = read_checksums(folder)
        if not checksums:
            return [CHECKSUMS]
        names = (name for name in checksums if only is None or name in only)
        changed = [name for name in names if not has_checksum(folder / name, checksums[name])]
        if not changed or read_checksums(folder) == checksums:  # or else a run has just saved a better model
            return changed
    return []


def has_checksum(path: Path, allowed: Collection[tuple[int, int]]) -> bool:
    return stamp(path) is not None and any(each in allowed for each in checksums_of(path))


def checksums_of(path: Path) -> Iterator[tuple[int, int]]:
    """Of the file as it is, and as it was before a checkout gave it CRLF line ends, where those change no meaning."""
    yield _checksum(path)
    if path.suffix in (".json", ".yaml"):
        content = path.read_bytes().replace(b"\r\n", b"\n")
        yield len(content), zlib.crc32(content)


def read_checksums(folder: Path) -> Checksums:
    """Nothing if the file is missing or damaged."""
    with suppress(FileNotFoundError, ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        stored = json.loads((folder / CHECKSUMS).read_bytes())
        return {name: [(int(size), int(crc)) for size, crc in allowed] for name, allowed in stored.items()}
    return {}


def _write(folder: Path, checksums: Checksums) -> None:
    write_atomically(folder / CHECKSUMS, json.dumps(checksums, sort_keys=True) + "\n")


def _checksum(path: Path) -> tuple[int, int]:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            crc = zlib.crc32(block, crc)
        return file.tell(), crc
