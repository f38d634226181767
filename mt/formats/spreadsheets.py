"""Tables with a column for each language. A unit is a row, and only empty cells of the target's column are filled."""

import codecs
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from mt import languages
from mt.errors import UserError
from mt.files import decode_text
from mt.formats import columns, tables
from mt.formats.columns import Header
from mt.formats.document import Document, File, Replacement, Unit
from mt.formats.formulas import as_text, text_of
from mt.formats.tables import Row
from mt.languages import Direction


def find_header(rows: Iterable[Row], direction: Direction, name: str) -> Header | None:
    return columns.find_header(rows, columns.Wanted(*direction, exact_script=True, to_fill=True), name)


class Cell(NamedTuple):
    sheet: str
    line: int
    column: int


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


class Table(Document):
    bilingual = has_access_keys = True

    @cached_property
    @abstractmethod
    def _sheets(self) -> dict[str, list[Row]]: ...

    @abstractmethod
    def _with_cells(self, texts: Mapping[Cell, str]) -> File: ...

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
                source, target = text_of(cells[header.source]), cells[header.target]
                if source.strip():
                    name, cell = "" if header.key is None else cells[header.key], Cell(title, line, header.target)
                    target = target if target.strip() else ""
                    found.append(Unit((title, name, source), source, line, target=target, origin=cell))
        return found

    def prepared(self, earlier: Self | None) -> Self:
        """With what the earlier output has in other languages, so that several can fill one output."""
        texts = dict(self._cells_of_other_languages(earlier)) if earlier else {}
        return type(self)(self._with_cells(texts), self.direction) if texts else self

    def _cells_of_other_languages(self, earlier: Self) -> Iterable[tuple[Cell, str]]:
        """Those that this table leaves empty. A column that it lacks is added."""
        old_lines = defaultdict(list)
        for unit in reversed(earlier.units):
            old_lines[unit.key].append(unit.line)
        matches = [(unit.origin, old_lines[unit.key].pop()) for unit in self.units if old_lines[unit.key]]
        for title in self._headers.keys() & earlier._headers.keys():
            header, old_header = self._headers[title], earlier._headers[title]
            rows, old_rows = dict(self._sheets[title]), dict(earlier._sheets[title])
            headings = list(header.row.cells)
            # In the earlier order, and with the target's own column, so that a rerun moves none.
            for old_column in sorted([*old_header.other_languages, old_header.target]):
                heading = _cell(old_header.row.cells, old_column)
                is_target = old_column == old_header.target
                if heading and heading not in headings and not (is_target and header.target < len(header.row.cells)):
                    lines = (line for line, cells in rows.items() if cells == header.row.cells)
                    yield from ((Cell(title, line, len(headings)), heading) for line in lines)
                    headings.append(heading)
                for cell, old_line in matches if not is_target else ():
                    column = headings.index(heading)
                    text = _cell(old_rows[old_line], old_column) if cell.sheet == title else ""
                    if text.strip() and not _cell(rows[cell.line], column).strip():
                        yield cell._replace(column=column), text

    def remarks(self) -> set[str]:
        """All cells but the units' translations."""
        own = {unit.origin for unit in self.units}
        return {
            text
            for title, rows in self._sheets.items()
            for row in rows
            for column, text in enumerate(row.cells)
            if text.strip() and Cell(title, row.line, column) not in own
        }

    def written(self, replacements: Mapping[int, Replacement]) -> File:
        texts = {
            self.units[index].origin: each.text if each.kept else self._as_cell(each.text)
            for index, each in replacements.items()
        }
        heading = self.direction.target_lang if languages.is_known(self.direction.target_lang) else "target"
        for title, header in self._headers.items():
            if header.target == len(header.row.cells):
                lines = (row.line for row in self._sheets[title] if row.cells == header.row.cells)  # it may be repeated
                texts |= {Cell(title, line, header.target): heading for line in lines}
        return self._with_cells(texts) if texts else self.file

    def _as_cell(self, translation: str) -> str:
        return translation


class CsvDocument(Table):
    @cached_property
    def _lines(self) -> list[str]:
        """With their own ends, since a spreadsheet ends rows with CRLF and the lines within a cell with LF."""
        return re.findall(r"[^\n]*\n|[^\n]+", decode_text(self.file.content, str(self.file.path), self.file.encoding))

    @cached_property
    def _sheets(self) -> dict[str, list[Row]]:
        return {"": list(tables.csv_rows(iter(self._lines), self.file.path))}

    def _as_cell(self, translation: str) -> str:
        return as_text(translation, is_verbatim=isinstance(self, TsvDocument))

    def _with_cells(self, texts: Mapping[Cell, str]) -> File:
        starts = [row.line for row in self._sheets[""]]
        by_line = defaultdict(list)
        for cell, text in texts.items():
            by_line[cell.line].append((cell.column, text))
        delimiter, rows = self._delimiter(), []
        for start, end in zip(starts, [*starts[1:], len(self._lines) + 1], strict=True):
            raw = "".join(self._lines[start - 1 : end - 1])
            for column, text in by_line.get(start, ()):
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

    @cached_property
    def _sheets(self) -> dict[str, list[Row]]:
        return {"": [Row(number, line.rstrip("\r\n").split("\t")) for number, line in enumerate(self._lines, 1)]}

    def _delimiter(self) -> str:
        return "\t"

    def _raw_cells(self, row: str, delimiter: str) -> list[str]:
        return row.split("\t")

    def _spelled(self, text: str, delimiter: str, all_quoted: bool) -> str:
        return re.sub(r"[\t\r\n]", " ", text)
