"""Which format a file has. A new format is one module, and one row here."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mt.errors import UserError
from mt.files import open_bytes, plain_name
from mt.formats.android import AndroidDocument
from mt.formats.apple_strings import StringsDocument
from mt.formats.document import Document
from mt.formats.html import HtmlDocument
from mt.formats.json_catalogue import JsonDocument
from mt.formats.markdown import MarkdownDocument
from mt.formats.po import PoDocument
from mt.formats.properties import PropertiesDocument
from mt.formats.spreadsheets import CsvDocument, TsvDocument, XlsxDocument, find_header
from mt.formats.subtitles import SrtDocument, VttDocument
from mt.formats.tables import read_tsv
from mt.formats.xcstrings import XcstringsDocument
from mt.formats.xliff import XliffDocument
from mt.languages import Direction


class Format(NamedTuple):
    document: type[Document]
    suffixes: tuple[str, ...]


TEXT = "text"  # plain lines, which are streamed
FORMATS = {
    "po": Format(PoDocument, (".po", ".pot")),
    "xliff": Format(XliffDocument, (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")),
    "json": Format(JsonDocument, (".json", ".arb")),
    "android": Format(AndroidDocument, (".xml",)),
    "strings": Format(StringsDocument, (".strings",)),
    "xcstrings": Format(XcstringsDocument, (".xcstrings",)),
    "properties": Format(PropertiesDocument, (".properties",)),
    "markdown": Format(MarkdownDocument, (".md", ".markdown")),
    "html": Format(HtmlDocument, (".html", ".htm", ".xhtml")),
    "srt": Format(SrtDocument, (".srt",)),
    "vtt": Format(VttDocument, (".vtt",)),
    "csv": Format(CsvDocument, (".csv",)),
    "tsv": Format(TsvDocument, (".tsv",)),
    "xlsx": Format(XlsxDocument, (".xlsx", ".xlsm")),
}

# Translated line by line, these would lose their syntax. Each can be converted to a format that is translated.
_CONVERSIONS = {
    "to XLIFF with Qt's lconvert": ".ts .qm",
    "to XLIFF with Xcode's Export Localizations": ".stringsdict .plist .storyboard .xib",
    "to XLIFF with Okapi's Tikal": ".docx .doc .odt .pptx .rtf .idml .epub .dita .svg .xaml .resx .resw .tmx .tbx",
    "to PO with Translate Toolkit's converters": ".yaml .yml .toml .ini .php .rc .ftl .dtd .js .json5 .jsonc .jsonl",
    "to PO with po4a or sphinx-build -b gettext": ".rst .adoc .tex .mdx .ipynb",
    "to PO with msgunfmt": ".mo",
    "to SRT with ffmpeg": ".ass .ssa .sub .sbv .ttml .dfxp",
    "to xlsx with a spreadsheet program": ".xls .ods .numbers",
    "to text with pdftotext": ".pdf",
}
_SIGNATURES = {b"<?xml": "XML", b"<!doctype": "HTML or XML", b"%pdf-": "PDF", b"{\\rtf": "RTF", b"webvtt\n": "WebVTT"}
_OVERRULE = "If it is plain text, one sentence or paragraph on each line, set $format to text."


def by_suffix(path: Path) -> str | None:
    suffix = plain_name(path).suffix.lower()
    return next((name for name, format in FORMATS.items() if suffix in format.suffixes), None)


def format_of(path: Path, asked: str | None, encoding: str, direction: Callable[[], Direction]) -> str:
    """The name of a file's format. Refuses a structured file that is not translated.

    The direction is asked for only if it is needed, since a file may choose among a model's languages.
    """
    if asked:
        if asked not in (TEXT, *FORMATS):
            raise UserError(f"there is no format {asked}.", f"$format is one of {', '.join((TEXT, *FORMATS))}.")
        return asked
    name, suffix = by_suffix(path), plain_name(path).suffix.lower()
    if name == "tsv":  # which may as well be lines with tabs in them
        return name if path.is_file() and find_header(read_tsv(path, encoding), direction(), str(path)) else TEXT
    if name == "android" and b"<xliff " in _head(path):
        return "xliff"
    if name:
        return name
    if conversion := next((way for way, suffixes in _CONVERSIONS.items() if suffix in suffixes.split()), None):
        raise UserError(f"{path}: {suffix} files are not translated.", f"Convert it {conversion}. {_OVERRULE}")
    if kind := next((kind for signature, kind in _SIGNATURES.items() if _head(path).startswith(signature)), None):
        raise UserError(
            f"{path} begins as {kind} does, but its name does not say its format.",
            f"Name the format with $format, or convert it to XLIFF with Okapi's Tikal. {_OVERRULE}",
        )
    return TEXT


def refuse_other_output(name: str, output: Path, as_json: bool) -> None:
    """An output that is named as another format is a slip, and may be someone's work."""
    named = by_suffix(output)
    lines_may_go_there = named in ("markdown", "html", "android", "csv", "tsv") or (as_json and named == "json")
    if (
        named not in (None, name)
        and not (name == TEXT and lines_may_go_there)
        and (name, named) != ("xliff", "android")
    ):
        raise UserError(
            f"{output} is named as a {plain_name(output).suffix} file, but the output has the input's format.",
            "Give the output another name.",
        )


def _head(path: Path) -> bytes:
    """A file's first bytes in lower case, in any common encoding. A pipe is not touched: it can be read only once."""
    if not path.is_file():
        return b""
    with open_bytes(path) as stream:
        return stream.read(1000).translate(None, b"\0\r").lstrip(b"\xef\xbb\xbf\xff\xfe \t\n").lower()
