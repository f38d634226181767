"""Tables with a column for each language. A unit is a row, and only empty cells of the target's column are filled."""

import codecs
import re
import zipfile
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from io import BytesIO
from itertools import islice
from typing import Any, NamedTuple

from lxml import etree

from mt import languages
from mt.errors import UserError
from mt.files import decode_text
from mt.formats import tables, xml
from mt.formats.columns import labels_of
from mt.formats.document import Document, File, Filling, Unit
from mt.formats.tables import Row
from mt.languages import Direction

_ROWS_THAT_MAY_BE_HEADERS = 10
_NOTES = re.compile(r"\b(?:comments?|notes?)\b", re.IGNORECASE)  # as in Unity's "English(en) Comments"
_STARTS_A_FORMULA = "=+-@"
_WORD_JOINER = "\u2060"  # invisible; the sign itself must stay, since it may be that of a number or an option
_ADDED_PART = re.compile(r"(?i)comments|/media/|/charts/")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Header(NamedTuple):
    row: Row
    source: int
    target: int  # past the row's end if the column has yet to be added
    key: int | None  # the first column that is no language's, which tells rows with the same source apart


def find_header(rows: Iterable[Row], direction: Direction, name: str) -> Header | None:
    """The first row that names the source's language, and the target's too unless it is the table's first."""
    filled = (row for row in rows if any(map(str.strip, row.cells)))
    for number, row in enumerate(islice(filled, _ROWS_THAT_MAY_BE_HEADERS)):
        labels = labels_of(row, [code for code in direction if code != languages.UNKNOWN])
        labels = [None if _NOTES.search(cell) else label for cell, label in zip(row.cells, labels, strict=True)]
        headings = [cell.strip().casefold() for cell in row.cells]
        source, target = (
            [index for index, label in enumerate(labels) if label in languages.best_matches(code, filter(None, labels))]
            or [index for index, heading in enumerate(headings) if heading in roles]
            for code, roles in zip(direction, ({"source"}, {"target", "translation"}), strict=True)
        )
        if source and (len(source) > 1 or len(target) > 1):
            choices = ", ".join(row.cells[index] for index in source + target)
            raise UserError(
                f"{name}, line {row.line}: cannot tell source and target among the columns {choices}.",
                "Head the two with the model's own codes: $source and $target.",
                source=direction.source_lang,
                target=direction.target_lang,
            )
        if source and (target or (not number and len(row.cells) > 1)):
            others = (index for index, label in enumerate(labels) if not label and index not in source + target)
            return Header(row, source[0], target[0] if target else len(row.cells), next(others, None))
    return None


class Cell(NamedTuple):
    sheet: str
    line: int
    column: int


class _Table(Document):
    bilingual = has_access_keys = True

    @abstractmethod
    def _read_sheets(self) -> dict[str, list[Row]]: ...

    @abstractmethod
    def _with_cells(self, texts: Mapping[Cell, str]) -> File: ...

    @cached_property
    def _sheets(self) -> dict[str, list[Row]]:
        return self._read_sheets()

    @cached_property
    def _headers(self) -> dict[str, Header]:
        found = {title: find_header(rows, self.direction, str(self.file.path)) for title, rows in self._sheets.items()}
        if not any(found.values()):
            raise UserError(
                f"{self.file.path} has no header that names the languages.",
                "Head two columns $source and $target. If it is no table, set $format to text.",
                source=self.direction.source_lang if languages.is_known(self.direction.source_lang) else "source",
                target=self.direction.target_lang if languages.is_known(self.direction.target_lang) else "target",
            )
        return {title: header for title, header in found.items() if header}

    @cached_property
    def units(self) -> list[Unit]:
        found = []
        for title, header in self._headers.items():
            for line, cells in self._sheets[title]:
                if line <= header.row.line or cells == header.row.cells:
                    continue
                if any(map(str.strip, cells[len(header.row.cells) :])):
                    raise UserError(
                        f"{self.file.path}, line {line}: more cells than headings, so the columns may be off.",
                        "Give each column a heading. In a CSV file, put a text that holds the delimiter in quotes.",
                    )
                cells = [*cells, *[""] * (1 + max(header.source, header.target, header.key or 0) - len(cells))]
                source, target = cells[header.source], cells[header.target]
                if source.strip():
                    name, cell = "" if header.key is None else cells[header.key], Cell(title, line, header.target)
                    target = target if target.strip() else ""
                    found.append(Unit((title, name, source), source, line, target=target, origin=cell))
        return found

    def remarks(self) -> set[str]:
        """All cells but those of the units."""
        targets = {unit.origin for unit in self.units}
        own = targets | {cell._replace(column=self._headers[cell.sheet].source) for cell in targets}
        return {
            text
            for title, rows in self._sheets.items()
            for row in rows
            for column, text in enumerate(row.cells)
            if text.strip() and Cell(title, row.line, column) not in own
        }

    def written(self, fillings: Mapping[int, Filling]) -> File:
        texts = {self.units[index].origin: self._safe(self.units[index], each) for index, each in fillings.items()}
        heading = self.direction.target_lang if languages.is_known(self.direction.target_lang) else "target"
        for title, header in self._headers.items():
            if header.target == len(header.row.cells):
                lines = (row.line for row in self._sheets[title] if row.cells == header.row.cells)  # it may be repeated
                texts |= {Cell(title, line, header.target): heading for line in lines}
        return self._with_cells(texts) if texts else self.file

    def _safe(self, unit: Unit, filling: Filling) -> str:
        return filling.text


class CsvDocument(_Table):
    @cached_property
    def _lines(self) -> list[str]:
        """With their own ends, since a spreadsheet ends rows with CRLF and the lines within a cell with LF."""
        return re.findall(r"[^\n]*\n|[^\n]+", decode_text(self.file.content, str(self.file.path), self.file.encoding))

    def _read_sheets(self) -> dict[str, list[Row]]:
        return {"": list(tables.csv_rows(iter(self._lines), self.file.path))}

    def _safe(self, unit: Unit, filling: Filling) -> str:
        """A spreadsheet would run a cell as a formula if it began with one of these signs."""
        if filling.kept or filling.text.lstrip()[:1] == unit.source.lstrip()[:1]:
            return filling.text
        starts_a_formula = filling.text.lstrip().startswith(tuple(_STARTS_A_FORMULA))
        return _WORD_JOINER + filling.text if starts_a_formula else filling.text

    def _with_cells(self, texts: Mapping[Cell, str]) -> File:
        starts = [row.line for row in self._sheets[""]]
        by_line = {cell.line: (cell.column, text) for cell, text in texts.items()}
        delimiter, rows = self._delimiter(), []
        for start, end in zip(starts, [*starts[1:], len(self._lines) + 1], strict=True):
            raw = "".join(self._lines[start - 1 : end - 1])
            if start in by_line:
                column, text = by_line[start]
                cells = self._raw_cells(body := raw.rstrip("\r\n"), delimiter)
                cells += [""] * (column + 1 - len(cells))
                cells[column] = self._spelled(
                    text, delimiter, all_quoted=all(cell.startswith('"') for cell in cells if cell)
                )
                raw = delimiter.join(cells) + raw[len(body) :]
            rows.append(raw)
        is_marked = (
            self.file.content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE)) or self.file.encoding != "utf-8"
        )
        return File(self.file.path, "".join(rows).encode("utf-8-sig" if is_marked else "utf-8"))  # as Excel needs

    def _delimiter(self) -> str:
        return tables.find_delimiter(self._lines[: tables.HEAD_LINES])

    def _raw_cells(self, row: str, delimiter: str) -> list[str]:
        sign = re.escape(delimiter)
        return re.findall(rf'( *"(?:[^"]|"")*+"|[^{sign}]*){sign}', row + delimiter)

    def _spelled(self, text: str, delimiter: str, all_quoted: bool) -> str:
        if all_quoted or text != text.strip() or any(sign in text for sign in (delimiter, '"', "\n", "\r")):
            return '"' + text.replace('"', '""') + '"'
        return text


class TsvDocument(CsvDocument):
    """A quote is a character like any other."""

    def _read_sheets(self) -> dict[str, list[Row]]:
        return {"": [Row(number, line.rstrip("\r\n").split("\t")) for number, line in enumerate(self._lines, 1)]}

    def _delimiter(self) -> str:
        return "\t"

    def _raw_cells(self, row: str, delimiter: str) -> list[str]:
        return row.split("\t")

    def _spelled(self, text: str, delimiter: str, all_quoted: bool) -> str:
        return re.sub(r"[\t\r\n]", " ", text)


class XlsxDocument(_Table):
    """Only the sheets' own XML changes, since a library that loads and saves a workbook drops what it does not know."""

    def _read_sheets(self) -> dict[str, list[Row]]:
        sheets = tables.xlsx_sheets(BytesIO(self.file.content), self.file.path)
        return {title: list(rows) for title, rows, is_hidden in sheets if not is_hidden}

    def remarks(self) -> set[str]:
        """With the comments, pictures and hidden sheets, each by its checksum."""
        workbook = zipfile.ZipFile(BytesIO(self.file.content))
        hidden = {part for title, part in self._sheet_parts(workbook).items() if title not in self._sheets}
        added = (each for each in workbook.infolist() if each.filename in hidden or _ADDED_PART.search(each.filename))
        return super().remarks() | {str(member.CRC) for member in added}

    def _with_cells(self, texts: Mapping[Cell, str]) -> File:
        original, content = zipfile.ZipFile(BytesIO(self.file.content)), BytesIO()
        part_of = self._sheet_parts(original)
        changes: defaultdict[str, dict[Cell, str]] = defaultdict(dict)
        for cell, text in texts.items():
            changes[part_of[cell.sheet]][cell] = text
        with zipfile.ZipFile(content, "w") as written:
            for member in original.infolist():
                part = original.read(member)
                if member.filename in changes:
                    part = _filled_sheet(xml.parse(File(self.file.path, part)), changes[member.filename])
                written.writestr(member, part)
        return File(self.file.path, content.getvalue())

    def _sheet_parts(self, workbook: zipfile.ZipFile) -> dict[str, str]:
        """The name of each sheet's XML within the archive, by the sheet's title."""
        book, relations = (
            xml.parse(File(self.file.path, workbook.read(name)))
            for name in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
        )
        targets = {each.get("Id"): each.get("Target") for each in relations.iter("{*}Relationship")}
        parts = {sheet.get("name"): targets[xml.attribute(sheet, "id")] for sheet in book.iter("{*}sheet")}
        return {title: part[1:] if part.startswith("/") else f"xl/{part}" for title, part in parts.items()}


def _filled_sheet(sheet: Any, texts: Mapping[Cell, str]) -> bytes:
    """Each new cell is typed as text, so that it is never a formula or a date."""
    from openpyxl.utils import get_column_letter

    rows = dict(_numbered(sheet.find("{*}sheetData")))
    for (_, line, column), text in texts.items():
        row = rows[line]
        namespace, cells = row.tag.removesuffix("row"), dict(_numbered(row))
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
        value.text = _NOT_IN_XML.sub(lambda character: f"_x{ord(character[0]):04X}_", text)
    for size in sheet.findall("{*}dimension"):  # it is optional, and a new column would make it wrong
        sheet.getroot().remove(size)
    return bytes(etree.tostring(sheet, xml_declaration=True, encoding="UTF-8", standalone=True))


def _numbered(elements: Sequence[Any]) -> Iterable[tuple[int, Any]]:
    """Rows or cells with their numbers from 1. One that does not give its place follows the one before."""
    from openpyxl.utils import column_index_from_string

    number = 0
    for element in elements:
        place = element.get("r", "")
        letters = place.rstrip("0123456789")
        number = column_index_from_string(letters) if letters else int(place or number + 1)
        yield number, element
