"""PO and MO files that are read for their texts alone, and never written."""

import re
import struct
from pathlib import Path

import polib

from mt.errors import UserError
from mt.files import plain_name
from mt.formats.bad_units import tolerate
from mt.formats.document import Edit, File, edited
from mt.formats.po import BadSyntax, PoDocument, in_declared_encoding, parse
from mt.languages import Direction

_LANGUAGE_FIELD = re.compile(rb"""(?m)^"?((?:X-Source-)?Language): *([\w@-]*) *(?:\\n"?\r?)?$""")


def read_catalogue(file: File, direction: Direction, tidy_flags: bool) -> tuple[PoDocument, list[int]]:
    """The catalogue, and the lines of the entries that could not be read."""
    if plain_name(file.path).suffix.lower() == ".mo":
        return PoDocument(_decompiled(file), direction), [0] * _system_dependent_entries(file.content)
    try:
        return PoDocument(file, direction, tidy_flags), []
    except BadSyntax as error:
        file = in_declared_encoding(file)
        blocks = list(re.finditer(r"(?m)(?:^.*\S.*\n?)+", file.text))
        bad = [block for block in blocks if not _is_sound(File(file.path, block[0].encode()), tidy_flags)]
        tolerate(error, len(bad), len(blocks))
        text = edited(file.text, (Edit(*block.span(), "\n" * block[0].count("\n")) for block in bad))
        mended = File(file.path, text.encode("utf-8-sig"), file.encoding)  # the mark overrules the header's charset
        return PoDocument(mended, direction, tidy_flags), [file.line_at(block.start()) for block in bad]


def _is_sound(block: File, tidy_flags: bool) -> bool:
    try:
        parse(block, tidy_flags)
    except BadSyntax:
        return False
    return True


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
