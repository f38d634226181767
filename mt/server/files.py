"""Translating an uploaded file, and holding the result until it is fetched."""

import asyncio
import secrets
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import regex
from starlette.exceptions import HTTPException

from mt.errors import UserError
from mt.formats.document import File
from mt.formats.suffixes import FORMATS, TEXT, format_of
from mt.localise.document import Options, translate_document
from mt.localise.lines import translate_lines
from mt.server.fields import Limits, Upload
from mt.storage.output import Output
from mt.translator.messages import Text
from mt.translator.translator import Translator

SUFFIXES = [".txt", *(suffix for format in FORMATS.values() for suffix in format.suffixes)]
_MOST_UNPACKED = 100  # times its own size. An ordinary workbook unpacks to about ten times.
_MOST_UNPACKED_BYTES = 50_000_000
_LONGEST_NAME = 100  # characters, so that its address stays short
_SECONDS_HELD = 1800  # as in LibreTranslate
_MOST_HELD, _MOST_HELD_BYTES = 256, 200_000_000


@dataclass(frozen=True, eq=False)
class FileWork:
    """For the batcher. It has a round to itself, since only `mt translate`'s own steps keep a file's structure."""

    upload: Upload
    translator: Translator
    to: str
    limits: Limits

    def __call__(self, _: Sequence[Text]) -> list[bytes]:
        suffix = Path(self.upload.name).suffix.lower()
        if suffix not in SUFFIXES:
            raise HTTPException(400, f"The file's name must end in one of: {' '.join(SUFFIXES)}.")
        with tempfile.TemporaryDirectory() as folder:
            path, out = Path(folder, f"upload{suffix}"), Path(folder, f"translation{suffix}")
            path.write_bytes(self.upload.content)
            try:
                self._translate(path, out)
            except UserError as error:
                raise HTTPException(400, error.cause.replace(str(path), self.upload.name)) from None
            return [out.read_bytes()]

    def _translate(self, path: Path, out: Path) -> None:
        text_bytes = path.stat().st_size
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # a damaged one is refused by its reader
            if sum(member.file_size for member in archive.infolist()) > min(
                _MOST_UNPACKED * text_bytes, _MOST_UNPACKED_BYTES
            ):
                raise HTTPException(413, f"The file unpacks to over {_MOST_UNPACKED} times its size, or 50 MB.")
            text_bytes = sum(member.compress_size for member in archive.infolist() if member.filename.endswith(".xml"))
        if text_bytes > self.limits.text_bytes:
            raise HTTPException(413, f"Without its pictures, a file may have {self.limits.text_bytes:,} bytes.")
        name, file = format_of(path, None, "utf-8"), File(path, self.upload.content)
        if name == TEXT:
            self._refuse_long(len(file.text))
            translate_lines(self.translator, path, Output(out), self.to, "utf-8", as_json=False, is_plain=False)
        else:
            document = FORMATS[name].document(file, self.translator.metadata.direction(self.to)).prepared(None)
            self._refuse_long(sum(len(unit.source) for unit in document.units if not unit.target))
            translate_document(self.translator, FORMATS[name].document, path, out, Options(self.to))

    def _refuse_long(self, characters: int) -> None:
        if characters > self.limits.characters:
            raise HTTPException(
                413, f"The limit is {self.limits.characters:,} characters to translate. Send it in parts."
            )


def hold(held: dict[str, bytes], upload: Upload, to: str, content: bytes) -> str:
    """Gives the key, which nobody can guess: a token, a dot, and the name to save the file under."""
    name = Path(regex.sub(r"[^\w.-]", "_", upload.name[-_LONGEST_NAME:]))  # to `re`, a vowel sign is no letter
    key = f"{secrets.token_urlsafe()}.{name.stem}_{to}{'.po' if name.suffix.lower() == '.pot' else name.suffix}"
    held[key] = content
    asyncio.get_running_loop().call_later(_SECONDS_HELD, held.pop, key, None)
    while len(held) > _MOST_HELD or sum(map(len, held.values())) > _MOST_HELD_BYTES:
        del held[next(iter(held))]
    return key
