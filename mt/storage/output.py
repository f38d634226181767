"""The one way in which a command writes a user's file.

The new content is written beside the file. Then, under a lock, the file is looked at again. If it is still as it was,
it is replaced, after a copy if it holds anything of a person's. A hidden record tells the next command what was mt's.
"""

import errno
import glob
import hashlib
import itertools
import json
import logging
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from mt.errors import Failure, UserError
from mt.files import STANDARD_STREAM, digest
from mt.storage.atomic import locked, new_file, partial_beside, stamp

log = logging.getLogger(__name__)


class Changed(Failure):
    """Someone has saved the file since the command looked at it."""


class Output:
    """A file to write, as it is when this is made. It may also be `-`, a pipe or a device, which is only written to."""

    def __init__(self, path: Path) -> None:
        self.path, self.is_stream = path, _is_stream(path)
        self._file = Path(os.path.realpath(path))  # a link stays a link
        if not self.is_stream:
            _refuse_unwritable(path, self._file)
        self._seen = None if self.is_stream else self._digest()

    @property
    def has_content(self) -> bool:
        return self._seen is not None

    def is_also(self, other: Path) -> bool:
        return self.has_content and other != STANDARD_STREAM and other.exists() and self._file.samefile(other)

    def refuse_inputs(self, inputs: Iterable[Path | None]) -> None:
        if any(path and self.is_also(path) for path in inputs):
            raise UserError(f"{self.path} is also an input, and would be overwritten.", "Choose another output path.")

    def record(self) -> Path | None:
        return record_of(self.path) if self.has_content else None

    @contextmanager
    def replaced(self) -> Iterator[BinaryIO]:
        """A stream for content that takes nothing from the old file, which is copied unless mt wrote all of it."""
        if self.is_stream:
            with self._opened_stream() as stream:
                yield stream
            return
        is_foreign = self.has_content and not self._is_as_recorded()
        with self._workspace() as folder:
            with new_file(folder / "content", self._file, compressed=True) as stream:
                yield stream
            written = digest(folder / "content")
            needs_copy = is_foreign and written != self._seen
            try:
                self._commit(folder, _record_of_whole(written), "text that mt did not write" if needs_copy else None)
            except Changed as error:
                with locked(self._file):
                    aside = (folder / "content").replace(self._unused_name())
                raise Changed(error.cause, "The new output is in $aside.", aside=aside) from None

    def write_merged(self, content: bytes, record: bytes | None, displaced: str | None) -> None:
        """Write content that was made from the old file. `displaced` says what that had and this lacks.

        Raises `Changed`, upon which the caller can merge again.
        """
        if self.is_stream:
            with self._opened_stream() as stream:
                stream.write(content)
            return
        with self._workspace() as folder:
            with new_file(folder / "content", self._file, compressed=True) as stream:
                stream.write(content)
            self._commit(folder, record, displaced)

    @contextmanager
    def _opened_stream(self) -> Iterator[BinaryIO]:
        if self.path == STANDARD_STREAM:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        else:
            with self.path.open("ab") as stream:  # the shell's >> may stand behind /dev/stdout
                yield stream

    @contextmanager
    def _workspace(self) -> Iterator[Path]:
        with partial_beside(self._file) as folder:
            folder.mkdir(0o700)
            yield folder

    def _commit(self, folder: Path, record: bytes | None, displaced: str | None) -> None:
        """All that takes time or room comes first, so that only renames follow the last look at the file."""
        if record is not None:
            with new_file(folder / "record", folder / "content") as stream:
                stream.write(record)
        with locked(self._file):
            self._restrict_copies()
            before = stamp(self._file)
            copy = self._unused_name() if displaced and before else None
            if copy:
                with self._file.open("rb") as old, new_file(folder / "copy", self._file) as stream:
                    shutil.copyfileobj(old, stream)
            if (before and self._digest() != self._seen) or stamp(self._file) != before:
                raise Changed(f"{self.path} was changed while mt ran, and is left as it is.", "Run the command again.")
            if copy:
                (folder / "copy").replace(copy)
            (folder / "content").replace(self._file)
            if record is not None:  # if a kill comes first, the old record makes mt's new texts count as a person's
                (folder / "record").replace(_hidden(self._file, "mt"))
        if copy:
            shown = copy if self.path.is_symlink() else self.path.with_name(copy.name)
            log.warning(f"{self.path} had {displaced}. The old file is kept in {shown}.")

    def _is_as_recorded(self) -> bool:
        """Whether mt wrote all of the file. A checkout may have changed its line ends since."""
        with suppress(OSError):
            if record := self.record():
                digests = itertools.chain([self._seen], (_digest_with(end, self._file) for end in (b"\n", b"\r\n")))
                return record.read_bytes().strip() in (_record_of_whole(each).strip() for each in digests)
        return False

    def _restrict_copies(self) -> None:
        """The file may have been made private since they were made."""
        for copy in self._file.parent.glob(f".{glob.escape(self._file.name)}.~[0-9]*~"):
            with suppress(OSError):  # it may be another user's
                if not copy.is_symlink():
                    copy.chmod(copy.stat().st_mode & (self._file.stat().st_mode | 0o700) & 0o777)

    def _digest(self) -> str | None:
        """None if there is nothing to lose."""
        return digest(self._file) if self._file.is_file() and self._file.stat().st_size else None

    def _unused_name(self) -> Path:
        names = (_hidden(self._file, f"~{number}~") for number in itertools.count(1))
        return next(name for name in names if not os.path.lexists(name))


def record_of(path: Path) -> Path | None:
    """Where the command that last wrote a file noted what it wrote. That may also be beside a link."""
    paths = (_hidden(each, "mt") for each in (Path(os.path.realpath(path)), path))
    return next((each for each in paths if each.is_file()), None)


def _hidden(path: Path, ending: str) -> Path:
    """Build tools read each file that has a format's suffix, and Android's refuse any other that is not hidden."""
    return path.with_name(f".{path.name}.{ending}")


def _digest_with(line_end: bytes, path: Path) -> str:
    sha256 = hashlib.sha256()
    with path.open("rb") as file:
        for line in file:
            sha256.update(line.replace(b"\r\n", b"\n").replace(b"\n", line_end))
    return sha256.hexdigest()


def _record_of_whole(sha256: str | None) -> bytes:
    return json.dumps({"format": 1, "sha256": sha256}).encode() + b"\n"


def _is_stream(path: Path) -> bool:
    """/dev/stdout and its like are streams even when they lead to a file."""
    if path == STANDARD_STREAM:
        return True
    if not path.exists() or path.is_dir():
        return False
    if not path.is_file() or path.parent.resolve() == Path("/dev/fd").resolve():
        return True
    return path.is_symlink() and _is_stream(path.parent / path.readlink())


def _refuse_unwritable(path: Path, file: Path) -> None:
    """Before any work. Renaming would replace even a file that its owner has made read-only."""
    if file.is_dir():
        raise UserError(f"{path} is a folder.", "Give the path of a file to write.")
    folder = next(parent for parent in file.parents if parent.exists())
    for each in (folder, file):
        if each.exists() and not os.access(each, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(each))
