"""Translating a file into the same format. What an earlier output already holds is kept."""

import codecs
import logging
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from mt.corpus.readers import PO_SUFFIXES, XLIFF_SUFFIXES
from mt.documents.job import Job
from mt.documents.po import translate_po
from mt.documents.subtitles import translate_subtitles
from mt.documents.xliff import translate_xliff
from mt.files import open_bytes, output_stream, plain_name, refuse_to_overwrite
from mt.formats.json_catalogue import LOCALE_KEY, read_json_catalogue
from mt.translator.translator import Translator

log = logging.getLogger(__name__)


def _translate_json(job: Job) -> str:
    catalogue = read_json_catalogue(job.path, job.encoding)
    earlier = read_json_catalogue(job.earlier, "utf-8") if job.earlier else None
    job.check_languages(catalogue.language, earlier.language if earlier else None)
    kept = {key: text for key, text in earlier.messages.items() if text} if earlier else {}
    new = {key: text for key, text in catalogue.messages.items() if key not in kept}
    done = job.translate(new.values())
    return catalogue.rewritten(kept | {key: done[text] for key, text in new.items()} | {LOCALE_KEY: job.target_lang})


_TRANSLATORS: dict[str, Callable[[Job], str]] = {
    **dict.fromkeys(PO_SUFFIXES, translate_po),
    **dict.fromkeys(XLIFF_SUFFIXES, translate_xliff),
    ".srt": translate_subtitles,
    ".json": _translate_json,
    ".arb": _translate_json,
}


def is_document(path: Path) -> bool:
    return plain_name(path).suffix.lower() in _TRANSLATORS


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
    with output_stream(output) as stream:
        stream.write(text.encode("utf-8-sig" if marked else "utf-8"))
    log.info(f"{path}: translated {job.translated:,} new texts.")
    return job.warnings
