"""Excel's workbooks, as tables to fill."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from typing import Any

from lxml import etree

from mt.formats import tables, xml
from mt.formats.document import File
from mt.formats.spreadsheets import Cell, Table
from mt.formats.tables import Row

_ADDED_PART = re.compile(r"(?i)comments|/media/|/charts/")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class XlsxDocument(Table):
    """Only the sheets' own XML changes, since a library that loads and saves a workbook drops what it does not know."""

    @cached_property
    def _sheets(self) -> dict[str, list[Row]]:
        sheets = tables.xlsx_sheets(BytesIO(self.file.content), self.file.path)
        return {title: list(rows) for title, rows, is_hidden in sheets if not is_hidden}

    def remarks(self) -> set[str]:
        """With the comments, pictures and hidden sheets, each by its checksum."""
        workbook = zipfile.ZipFile(BytesIO(self.file.content))
        hidden = {part for title, part in self._sheet_parts(workbook).items() if title not in self._sheets}
        added = (each for each in workbook.infolist() if each.filename in hidden or _ADDED_PART.search(each.filename))
        return super().remarks() | {str(member.CRC) for member in added}

    def _with_cells(self, texts: Mapping[Cell, str]) -> File:
        original = zipfile.ZipFile(BytesIO(self.file.content))
        part_of = self._sheet_parts(original)
        changes: defaultdict[str, dict[Cell, str]] = defaultdict(dict)
        for cell, text in texts.items():
            changes[part_of[cell.sheet]][cell] = text
        sheets = {
            name: _filled_sheet(xml.parse(File(self.file.path, original.read(name))), cells)
            for name, cells in changes.items()
        }
        return with_parts(self.file, sheets)

    def _sheet_parts(self, workbook: zipfile.ZipFile) -> dict[str, str]:
        """The name of each sheet's XML within the archive, by the sheet's title."""
        book, relations = (
            xml.parse(File(self.file.path, workbook.read(name)))
            for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        targets = {each.get("Id"): each.get("Target") for each in relations.iter("{*}Relationship")}
        parts = {sheet.get("name"): targets[xml.attribute(sheet, "id")] for sheet in book.iter("{*}sheet")}
        return {title: part[1:] if part.startswith("/") else f"xl/{part}" for title, part in parts.items()}


def with_parts(archive: File, parts: Mapping[str, bytes]) -> File:
    """The zip archive with these members replaced."""
    original, content = zipfile.ZipFile(BytesIO(archive.content)), BytesIO()
    with zipfile.ZipFile(content, "w") as written:
        for member in original.infolist():
            written.writestr(member, parts.get(member.filename) or original.read(member))
    return File(archive.path, content.getvalue())


def _filled_sheet(sheet: Any, texts: Mapping[Cell, str]) -> bytes:
    """Each new cell is typed as text, so that it is never a formula or a date."""
    from openpyxl.utils import get_column_letter

    rows = dict(_numbered(sheet.find("{*}sheetData")))
    for (_, line, column), text in texts.items():
        row = rows[line]
        namespace, cells = xml.namespace(row), dict(_numbered(row))
        cell = cells.get(column + 1)
        if cell is None:
            cell = row.makeelement(f"{namespace}c", r=f"{get_column_letter(column + 1)}{line}")
            row.insert(sum(number <= column for number in cells), cell)
            row.attrib.pop("spans", None)
        elif cell.find("{*}f") is not None:  # a formula whose result is empty
            continue
        cell[:] = []
        cell.set("t", "inlineStr")
        value = etree.SubElement(etree.SubElement(cell, f"{namespace}is"), f"{namespace}t", {xml.XML_SPACE: "preserve"})
        value.text = _escaped(text)
    for size in sheet.findall("{*}dimension"):  # it is optional, and a new column would make it wrong
        sheet.getroot().remove(size)
    return bytes(etree.tostring(sheet, xml_declaration=True, encoding="UTF-8", standalone=True))


def _escaped(text: str) -> str:
    return _NOT_IN_XML.sub(lambda character: f"_x{ord(character[0]):04X}_", text)


def new_workbook(widths: Mapping[str, int], rows: Iterable[Sequence[str]]) -> bytes:
    """`widths` has the headings. Each cell is typed as text, and stays so when it is edited."""
    import openpyxl
    from openpyxl.styles import Alignment

    workbook, content = openpyxl.Workbook(), BytesIO()
    sheet, wrapped = workbook.active, Alignment(wrap_text=True, vertical="top")
    for line, row in enumerate([list(widths), *rows], start=1):
        for column, text in enumerate(row, start=1):
            cell = sheet.cell(line, column, _escaped(text))
            cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
    for cell, width in zip(sheet[1], widths.values(), strict=True):
        sheet.column_dimensions[cell.column_letter].width = width
    sheet.freeze_panes = "A2"
    workbook.save(content)
    return content.getvalue()


def _numbered(elements: Sequence[Any]) -> Iterable[tuple[int, Any]]:
    """Rows or cells with their numbers from 1. One that does not give its place follows the one before."""
    from openpyxl.utils import column_index_from_string

    number = 0
    for element in elements:
        place = element.get("r", "")
        letters = place.rstrip("0123456789")
        number = column_index_from_string(letters) if letters else int(place or number + 1)
        yield number, element
