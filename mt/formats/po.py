"""gettext PO and POT catalogues."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polib

from mt.errors import UserError
from mt.files import open_bytes, read_text


@dataclass(frozen=True)
class Catalogue:
    text: str
    encoding: str
    header: dict[str, str]
    entries: list[Any]  # polib's, in the file's order

    @property
    def languages(self) -> tuple[str | None, str | None]:
        """As the header declares them."""
        return self.header.get("X-Source-Language") or None, self.header.get("Language") or None


def read_catalogue(path: Path, encoding: str = "utf-8") -> Catalogue:
    """The header's charset serves unless another `encoding` is asked for."""
    if encoding == "utf-8":
        with open_bytes(path) as stream:
            encoding = polib.detect_encoding(stream.read(1 << 16).decode("ascii", "ignore").replace("\0", ""))
    text = read_text(path, encoding)
    # Given text instead of a file, polib would also break lines at U+2028 and its like.
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy.po")
        copy.write_bytes(text.encode())
        try:
            parsed = polib.pofile(str(copy), encoding="utf-8")
        except (OSError, ValueError) as error:
            line = re.search(r"\(line (\d+)\)(: .*)?", str(error))
            where, cause = (f", line {line[1]}", line[2] or "") if line else ("", "")
            raise UserError(f"{path}{where}: not valid PO syntax{cause}.", "Correct it there.") from None
    return Catalogue(text, encoding, dict(parsed.metadata), list(parsed))


def translations(entry: Any) -> list[tuple[str, str]]:
    """An entry's source and target. With plural forms: the singular and the first plural."""
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [""]
    if len(forms) == 1:
        return [(entry.msgid_plural, forms[0])]
    return [(entry.msgid, forms[0]), (entry.msgid_plural, forms[1])]
