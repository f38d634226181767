"""Translating a file into the same format. What an earlier output already holds is kept."""

import codecs
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from mt.corpus.readers import PO_SUFFIXES, XLIFF_SUFFIXES
from mt.documents.job import Job
from mt.documents.messages import translate_json
from mt.documents.po import translate_po
from mt.documents.subtitles import translate_subtitles
from mt.documents.xliff import translate_xliff
from mt.errors import UserError
from mt.files import keep_a_copy, open_bytes, output_stream, plain_name, refuse_to_overwrite
from mt.translator.translator import Translator

log = logging.getLogger(__name__)


_TRANSLATORS: dict[str, Callable[[Job], str]] = {
    **dict.fromkeys(PO_SUFFIXES, translate_po),
    **dict.fromkeys(XLIFF_SUFFIXES, translate_xliff),
    ".srt": translate_subtitles,
    ".json": translate_json,
    ".arb": translate_json,
}
# Translated line by line, these would lose their syntax.
_OTHER_FORMATS = {
    ".ass", ".docx", ".odt", ".pdf", ".properties", ".resx", ".strings", ".tmx", ".vtt", ".xlsx", ".yaml", ".yml",
}  # fmt: skip


def is_document(path: Path, output: Path, as_json: bool) -> bool:
    """Whether the input is a localisation file. Refuses other formats, and an output named as another format."""
    suffix, output_suffix = (plain_name(each).suffix.lower() for each in (path, output))
    if suffix in _OTHER_FORMATS:
        raise UserError(
            f"{path}: {suffix} files are not translated. Convert it to PO, XLIFF, SRT or JSON.",
            "If it is plain text, one sentence or paragraph on each line, give it on stdin.",
        )
    kind, output_kind = _TRANSLATORS.get(suffix), _TRANSLATORS.get(output_suffix)
    if output_kind not in (None, kind) and not (as_json and output_suffix == ".json"):
        raise UserError(
            f"{output} is named as a {output_suffix} file, but the output has the input's format.",
            f"Give a {output_suffix} file with -i, or another name with -o.",
        )
    return kind is not None


def translate_document(
    translator: Translator, path: Path, output: Path, to: str | None, encoding: str, ignore_languages: bool
) -> Counter[str]:
    """Write UTF-8 with the input's line ends and byte-order mark. Gives the number of each kind of warning."""
    suffix = plain_name(path).suffix.lower()
    if suffix not in PO_SUFFIXES | XLIFF_SUFFIXES:  # only a bilingual file keeps its source
        refuse_to_overwrite(output, [path])
    with open_bytes(path) as stream:
        head = stream.read(4096)
    has_earlier = output.is_file() and output.stat().st_size > 0 and not output.samefile(path)
    job = Job(translator, path, output if has_earlier else None, encoding, to, ignore_languages)
    text = _TRANSLATORS[suffix](job)
    if b"\r\n" in head.replace(b"\0", b""):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    marked = head.startswith(codecs.BOM_UTF8) and suffix not in PO_SUFFIXES  # gettext refuses the mark
    if job.displaced:
        log.warning(
            f"{output} had {job.displaced:,} translations or comments that {path} has no place for. "
            f"They are kept in {keep_a_copy(output)}."
        )
    with output_stream(output) as stream:
        stream.write(text.encode("utf-8-sig" if marked else "utf-8"))
    log.info(f"{path}: translated {job.translated:,} new texts.")
    return job.warnings
