"""Rows of TSV, CSV and xlsx files."""

import csv
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from mt.errors import UserError
from mt.files import MAX_LINE_CHARACTERS, open_bytes, read_lines

MAX_WORKBOOK_BYTES = 1_000_000_000
HEAD_LINES = 200  # from which the delimiter and the columns are found
_DELIMITERS = "\t;,|"


class Row(NamedTuple):
    line: int
    cells: list[str]


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row.cells)))


def read_tsv(path: Path, encoding: str) -> Iterator[Row]:
    """A quote is a character like any other."""
    for number, line in enumerate(read_lines(path, encoding), start=1):
        yield Row(number, line.split("\t"))


def read_csv(path: Path, encoding: str) -> Iterator[Row]:
    return csv_rows((line + "\n" for line in read_lines(path, encoding)), path)


def csv_rows(lines: Iterator[str], path: Path) -> Iterator[Row]:
    head = list(islice(lines, HEAD_LINES))
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    reader = csv.reader(chain(head, lines), delimiter=find_delimiter(head), skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield Row(start, cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {start}: a quoted field does not close properly ({error}).",
            'Put the whole field in quotes, and write each quote inside it as "".',
        ) from None


def find_delimiter(head: list[str]) -> str:
    """The one that cuts the most rows into the same number of cells. A comma is in much text, so it loses ties.

    `csv.Sniffer` and CleverCSV each misjudge about one table of sentences in ten, such as one with a title.
    """

    def regular_rows(delimiter: str) -> int:
        rows = csv.reader((line.replace("\r", " ") for line in head), delimiter=delimiter, skipinitialspace=True)
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    return max(_DELIMITERS, key=regular_rows)


class Sheet(NamedTuple):
    title: str
    rows: Iterable[Row]
    is_hidden: bool


def read_xlsx(path: Path) -> Iterator[Sheet]:
    with open_bytes(path) as stream:
        return xlsx_sheets(BytesIO(stream.read(MAX_WORKBOOK_BYTES + 1)), path)


def xlsx_sheets(content: BytesIO, path: Path) -> Iterator[Sheet]:
    """A formula gives its stored result."""
    import openpyxl

    try:
        if sum(member.file_size for member in zipfile.ZipFile(content).infolist()) > MAX_WORKBOOK_BYTES:
            raise UserError(f"{path} unpacks to more than the limit of 1 GB.", "Save it as CSV, which has none.")
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(content, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise UserError(f"{path} is not an xlsx workbook ({error}).", "Save it again as xlsx or CSV.") from None
    for sheet in workbook.worksheets:
        sheet.reset_dimensions()  # some programs store a wrong size, which would cut rows off
        yield Sheet(sheet.title, _sheet_rows(path, sheet.iter_rows(values_only=True)), sheet.sheet_state != "visible")


def _sheet_rows(path: Path, rows: Iterable[tuple[object, ...]]) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    try:
        for number, values in enumerate(rows, start=1):
            yield Row(number, ["" if value is None else unescape(str(value)) for value in values])
    except (zipfile.BadZipFile, SyntaxError, ValueError) as error:
        raise UserError(f"{path} is damaged ({error}).", "Save it again as xlsx or CSV.") from None
