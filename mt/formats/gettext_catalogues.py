"""PO and MO files that are read for their texts alone, and never written."""

import re
import struct
from pathlib import Path

import polib

from mt.errors import UserError
from mt.files import plain_name
from mt.formats.document import File
from mt.formats.po import PoDocument
from mt.formats.po_entries import in_declared_encoding
from mt.languages import Direction

_LANGUAGE_FIELD = re.compile(rb"""(?m)^"?((?:X-Source-)?Language): *([\w@-]*) *(?:\\n"?\r?)?$""")


def read_catalogue(file: File, direction: Direction) -> tuple[PoDocument, list[int]]:
    """The catalogue, and the lines of the entries that could not be read."""
    if plain_name(file.path).suffix.lower() == ".mo":
        return PoDocument(_decompiled(file), direction), [0] * _system_dependent_entries(file.content)
    catalogue = PoDocument(file, direction, skips_bad_entries=True)
    return catalogue, catalogue.bad_lines


def _decompiled(file: File) -> File:
    try:
        catalogue = polib.mofile(file.content, encoding=in_declared_encoding(file).encoding, wrapwidth=0)
        return File(file.path, str(catalogue).encode("utf-8-sig"))
    except (OSError, ValueError, struct.error) as error:
        raise UserError(f"{file.path} is not a whole MO file ({error}).", "Compile it again with msgfmt.") from None


def _system_dependent_entries(content: bytes) -> int:
    """Those with a macro such as PRIdMAX lie in a table of their own, which polib does not read."""
    order = "<" if content.startswith(b"\xde") else ">"
    _, revision, *_, count = struct.unpack_from(f"{order}10I", content.ljust(40, b"\0"))
    return min(count, len(content) // 8) if revision & 0xFFFF else 0


def language_fields(path: Path) -> dict[str, str]:
    """Of a PO or MO file's header. Reading no more is quick enough for a folder with a hundred languages."""
    content = File.read(path).content
    return {name.decode(): code.decode() for name, code in reversed(_LANGUAGE_FIELD.findall(content))}
