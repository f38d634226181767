"""Which format a file has. A new format is one module, and one row here."""

import csv
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mt.errors import UserError
from mt.files import open_bytes, plain_name
from mt.formats.android import AndroidDocument
from mt.formats.apple_strings import StringsDocument
from mt.formats.document import Document
from mt.formats.docx import DocxDocument
from mt.formats.html import HtmlDocument
from mt.formats.json_catalogue import JsonDocument
from mt.formats.markdown import MarkdownDocument
from mt.formats.mdx import MdxDocument
from mt.formats.po import PoDocument
from mt.formats.properties import PropertiesDocument
from mt.formats.spreadsheets import CsvDocument, TsvDocument, find_header
from mt.formats.subtitles import SrtDocument, VttDocument
from mt.formats.tables import HEAD_LINES, Row, read_tsv
from mt.formats.workbooks import XlsxDocument
from mt.formats.xcstrings import XcstringsDocument
from mt.formats.xliff import XliffDocument
from mt.formats.yaml_catalogue import YamlDocument
from mt.languages import Direction


class Format(NamedTuple):
    document: type[Document]
    suffixes: tuple[str, ...]


TEXT = "text"  # plain lines, which are streamed
FORMATS = {
    "po": Format(PoDocument, (".po", ".pot")),
    "xliff": Format(XliffDocument, (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")),
    "json": Format(JsonDocument, (".json", ".arb")),
    "yaml": Format(YamlDocument, (".yml", ".yaml")),
    "android": Format(AndroidDocument, (".xml",)),
    "strings": Format(StringsDocument, (".strings",)),
    "xcstrings": Format(XcstringsDocument, (".xcstrings",)),
    "properties": Format(PropertiesDocument, (".properties",)),
    "markdown": Format(MarkdownDocument, (".md", ".markdown")),
    "mdx": Format(MdxDocument, (".mdx",)),
    "docx": Format(DocxDocument, (".docx",)),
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
    "to XLIFF with Okapi's Tikal": ".doc .odt .pptx .rtf .idml .epub .dita .svg .xaml .resx .resw .tmx .tbx",
    "to PO with Translate Toolkit's converters": ".toml .ini .php .rc .ftl .dtd .js .json5 .jsonc .jsonl",
    "to PO with po4a or sphinx-build -b gettext": ".rst .adoc .asciidoc .tex .texi .pod .rmd .qmd .ipynb",
    "to lines of verses with a USFM parser, such as usfm-grammar": ".sfm .usfm .usx",
    "to PO with msgunfmt": ".mo",
    "to SRT with ffmpeg": ".ass .ssa .sub .sbv .ttml .dfxp",
    "to xlsx with a spreadsheet program": ".xls .ods .numbers",
    "to text with pdftotext": ".pdf",
    "to text, or to a format that is translated": ".ndjson .tab .lrc .vue .jsx .tsx .zip .parquet .ppt .odp",
}
_BEGINNINGS = {
    "XML or HTML": r"\A\s*<(?:\?xml|!doctype|html\b|resources\b|xliff\b)",
    "PDF": r"\A%PDF-",
    "RTF": r"\A\{\\rtf",
    "LaTeX": r"^\\documentclass\b",
    "subtitles": r"\A\s*(?:WEBVTT\b|\d+\n\d\d:\d\d:\d\d[,.]\d+ -->)",
    "USFM": r"\A\s*\\id \w{3}\b|^\\v \d",
    "PO": r'^msgid ".*\n(?:".*\n)*msg(?:str|id_plural) "',
    "JSON": r'\A\s*(?:[{[]\s*\n\s*["{]|\{\s*"[^"\n]*"\s*:.*\}$)',
    "Markdown": r"\A---\n\w+: |^```\w*\n(?:.*\n)+?```$",
    "YAML": r"\A(?:(?:#.*|---)?\n)*(?-i:[a-z])[\w-]*: *\n(?: +\w[\w.-]*:(?: .*)?$\n*){2}",
}
_LONGEST_HEADER = 1000  # characters; a longer first line is a paragraph
_HEADING = re.compile(r"(?:[A-Za-z][\w.-]*(?<!\.)(?: [\w()-]+){0,2})?")  # in prose, a space follows a comma
_FEWEST_ROWS = 3  # two lines of prose often have as many commas by chance
_SAMPLED_ROWS = 10
_MAY_HOLD_LINES = ".md .markdown .mdx .html .htm .xml .csv .tsv .yaml .yml .rst .adoc .tex .sfm .usfm"
_OVERRULE = "If it is plain text, one sentence or paragraph on each line, set $format to text."


def by_suffix(path: Path) -> str | None:
    return next((name for name, format in FORMATS.items() if _suffix(path) in format.suffixes), None)


def format_of(path: Path, asked: str | None, encoding: str, overrule: str = _OVERRULE) -> str:
    """The name of a file's format. Refuses a structured file that is not translated, with `overrule` as a way out."""
    if asked:
        if asked not in (TEXT, *FORMATS):
            raise UserError(f"there is no format {asked}.", f"$format is one of {', '.join((TEXT, *FORMATS))}.")
        return asked
    name = by_suffix(path)
    if name == "tsv" and path.is_file():  # with one column, it is plain lines
        rows = list(islice(read_tsv(path, encoding), HEAD_LINES))
        return name if any(len(row.cells) > 1 for row in rows) else TEXT
    if name == "android" and b"<xliff " in _head(path):
        return "xliff"
    if not name and (conversion := _conversion(_suffix(path))):
        raise UserError(f"{path}: {_suffix(path)} files are not translated.", f"Convert it {conversion}. {overrule}")
    return name or TEXT


def refuse_structured_lines(lines: Sequence[str], name: str, direction: Direction) -> None:
    """For the first lines of an input whose name does not say its format."""
    head = "\n".join(lines[:HEAD_LINES])
    kind = next((kind for kind, start in _BEGINNINGS.items() if re.search(start, head, re.I | re.M)), None)
    cells = re.split(r"\t|[,;](?! )", lines[0][:_LONGEST_HEADER])
    header = find_header([Row(1, cells)], direction, name) if len(cells) > 1 else None
    if kind or (header and header.target < len(cells)) or _has_columns(lines[:HEAD_LINES]):
        raise UserError(
            f"{name} looks like {kind or 'a table'}, but its name does not say its format.",
            f"Name the format with $format, or convert it to one that is translated. {_OVERRULE}",
        )


def _has_columns(lines: Sequence[str]) -> bool:
    """Whether the first line has only short headings, and those below it have as many cells."""
    for delimiter in ",;\t":
        with suppress(csv.Error):
            rows = list(islice(filter(None, csv.reader(lines, delimiter=delimiter)), _SAMPLED_ROWS))
            is_even = len(rows) >= _FEWEST_ROWS and all(len(row) == len(rows[0]) > 1 for row in rows)
            has_header = is_even and len(lines[0]) < _LONGEST_HEADER and all(map(_HEADING.fullmatch, rows[0]))
            if has_header and rows[0][-1] and any(rows[0][:-1] + rows[1][:-1]):  # lines may begin or end with one
                return True
    return False


def refuse_other_output(
    output: Path, input: Path, name: str, is_asked: bool, as_json: bool, codes: Sequence[str]
) -> None:
    """`name` is the format that will be written, and with `is_asked` the user has named it. `codes` are the model's."""
    if as_json:
        refuse_other_suffix(output, (".jsonl", ".ndjson", ".json", ".txt"), "--json writes JSON Lines")
    elif name != TEXT:
        own = [*FORMATS[name].suffixes, _suffix(input), *([".xml"] if name == "xliff" else [])]
        refuse_other_suffix(output, [*own, ".txt"] if is_asked else own, f"the output has the input's format, {name}")
    elif _suffix(output) in _MAY_HOLD_LINES.split() and _suffix(output) != _suffix(input):
        if not is_asked:
            raise UserError(
                f"{output} is named as a {_suffix(output)} file, but the input would be translated as plain lines.",
                f"Name the input's format with $format. {_OVERRULE}",
            )
    else:  # Tsonga's code is also Qt's suffix
        refuse_other_suffix(
            output, (".txt", _suffix(input), *(f".{code}" for code in codes)), "the output is plain lines"
        )


def refuse_other_suffix(output: Path, own: Collection[str], fact: str) -> None:
    """An output that is named as another format is a slip, and may be someone's work. Any unknown suffix will do."""
    suffix = _suffix(output)
    if suffix not in own and (suffix == ".txt" or by_suffix(output) or _conversion(suffix)):
        raise UserError(f"{output} is named as a {suffix} file, but {fact}.", "Give the output another name.")


def _suffix(path: Path) -> str:
    return plain_name(path).suffix.lower()


def _conversion(suffix: str) -> str | None:
    return next((way for way, suffixes in _CONVERSIONS.items() if suffix in suffixes.split()), None)


def _head(path: Path) -> bytes:
    """A file's first bytes in lower case, in any common encoding. A pipe is not touched: it can be read only once."""
    if not path.is_file():
        return b""
    with open_bytes(path) as stream:
        return stream.read(1000).translate(None, b"\0\r").lstrip(b"\xef\xbb\xbf\xff\xfe \t\n").lower()
