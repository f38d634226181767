"""Which column of a table is the source, and which the target."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from os.path import commonprefix
from typing import NamedTuple

from mt import languages
from mt.errors import OtherLanguages, UserError
from mt.formats.tables import Row, filled

ROWS_THAT_MAY_BE_HEADERS = 10  # a title and a few lines of notes may stand above it
_MOST_TITLES = 2  # rows above a header of codes that look just like pairs. More are pairs, and so is that row.
_SOURCE_HEADINGS = {"source", "src", "source text", "source_text", "original", "input"}
_TARGET_HEADINGS = {"target", "tgt", "trg", "target text", "target_text", "translation", "output"}
_NOTES = re.compile(r"\b(?:comments?|notes?)\b", re.IGNORECASE)  # as in Unity's "English(en) Comments"
_ROW_CODE = re.compile(r" ?[A-Za-z]{2}(?:[-_][A-Za-z]{2,4})?")
_SHARED_BEGINNING = 20  # characters. Sentences hardly all begin alike for longer, but a licence does.
_ADVICE = "Choose with $data.source_column and $data.target_column (a heading, or a number from 1)."


class Wanted(NamedTuple):
    """What is asked of a file with several languages. A column is a heading, or a number from 1."""

    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    exact_script: bool = False  # the targets are a model's output, so zh does not serve for zh-TW
    is_word_list: bool = False  # such as a glossary, whose entries may have notes
    to_fill: bool = False  # the table is to be translated, and may still lack the target's column

    @property
    def codes(self) -> list[str]:
        return [code for code in (self.source_lang, self.target_lang) if code]

    def labels_for(self, code: str, labels: Iterable[str]) -> list[str]:
        """Of a file's labels, those that may mean this one of the two languages."""
        is_exact = self.exact_script and code == self.target_lang
        return languages.best_matches(code, labels) if is_exact else languages.best_labels(code, labels)


class Header(NamedTuple):
    row: Row
    source: int
    target: int  # past the row's end if the column has yet to be added
    labels: list[str | None]  # the language that each column names, if any

    @property
    def key(self) -> int | None:
        """The first column that is no language's, which tells rows with the same source apart."""
        unnamed = (index for index, label in enumerate(self.labels) if not label)
        return next((index for index in unnamed if index not in (self.source, self.target)), None)

    @property
    def other_languages(self) -> list[int]:
        return [index for index, label in enumerate(self.labels) if label and index not in (self.source, self.target)]

    def direction(self, wanted: Wanted) -> languages.Direction:
        return languages.Direction(
            wanted.source_lang or self.labels[self.source] or languages.UNKNOWN,
            wanted.target_lang or self.labels[self.target] or languages.UNKNOWN,
        )


class Columns(NamedTuple):
    source: int
    target: int
    direction: languages.Direction
    header: Row | None
    width: int


def find_header(rows: Iterable[Row], wanted: Wanted, name: str) -> Header | None:
    """The first row that names the source's and the target's column. A table to fill may begin with only the former."""
    for number, row in enumerate(islice(filled(rows), ROWS_THAT_MAY_BE_HEADERS)):
        labels = labels_of(row, wanted.codes)
        sources, targets = _headed_columns(row, labels, wanted)
        if wanted.to_fill and not targets and number == 0 and len(row.cells) > 1:
            targets = [len(row.cells)]
        if not sources or not targets:
            continue
        if len(sources) > 1 or len(targets) > 1 or sources == targets:
            choices = ", ".join(cell for index, cell in enumerate(row.cells) if index in sources + targets)
            raise UserError(
                f"{name}, line {row.line}: cannot tell source and target among the columns {choices}.",
                f"Head the two with the model's own codes: {' and '.join(wanted.codes)}."
                if wanted.to_fill
                else f"Give exact codes with $data.source_lang and $data.target_lang. Or: {_ADVICE}",
            )
        return Header(row, sources[0], targets[0], labels)
    return None


def labels_of(row: Row, expected: Sequence[str]) -> list[str | None]:
    """The language that each cell names, if any."""
    # "id" is Indonesian and "no" Norwegian, but far more often they head a column of row numbers.
    counts_rows = {"id", "no", "nr"} - {code.lower() for code in expected}
    return [
        None if cell.strip().lower() in counts_rows or _NOTES.search(cell) else languages.from_label(cell, expected)
        for cell in row.cells
    ]


def _headed_columns(row: Row, labels: list[str | None], wanted: Wanted) -> tuple[list[int], list[int]]:
    """The columns that may be the source, and those that may be the target, if this row is the header."""
    headings = [cell.strip().casefold() for cell in row.cells]
    are_numbered = all(column and column.isdigit() for column in (wanted.source_column, wanted.target_column))

    def candidates(column: str | None, language: str | None, roles: set[str]) -> list[int]:
        by_role = [index for index, heading in enumerate(headings) if heading in roles]
        if column and column.isdigit() and 0 < int(column) <= len(headings):
            index = int(column) - 1  # every row has such a column, so only its heading can show the header
            return [index] if not are_numbered or labels[index] or index in by_role else []
        if column:
            return [index for index, heading in enumerate(headings) if heading == column.strip().casefold()]
        matches = wanted.labels_for(language, filter(None, labels)) if language else []
        return [index for index, label in enumerate(labels) if label in matches] or by_role

    def left_by(taken: list[int]) -> list[int]:
        """A side that nothing was said about takes a language that the other side leaves."""
        left = [index for index, label in enumerate(labels) if label and index not in taken]
        return left[:1] if not taken and len(left) == 2 else left

    sources = candidates(wanted.source_column, wanted.source_lang, _SOURCE_HEADINGS)
    targets = candidates(wanted.target_column, wanted.target_lang, _TARGET_HEADINGS)
    if not (sources or wanted.source_column or wanted.source_lang):
        sources = left_by(targets)
    if not (targets or wanted.target_column or wanted.target_lang):
        targets = left_by(sources)
    return sources, targets


def find_columns(head: Sequence[Row], wanted: Wanted, name: str) -> Columns:
    """Of a corpus, which need not have a header. `head` is its first rows that are not blank."""
    wide = [row for row in head if sum(bool(cell.strip()) for cell in row.cells) > 1]
    if not wide:
        raise UserError(
            f"{name} has no row with two columns.",
            "Separate source and target with a tab, or give two aligned files with $source and $target.",
        )
    header = find_header(wide, wanted, name)
    if header and not _is_among_entries(header, wide):
        return Columns(header.source, header.target, header.direction(wanted), header.row, len(header.row.cells))
    _refuse_header_of_other_languages(wide[0], wanted, name)
    width = Counter(len(row.cells) for row in wide).most_common(1)[0][0]
    rows = [row for row in wide if len(row.cells) == width]
    if wanted.is_word_list and 4 * sum(_extent(row) == 2 for row in wide) > len(wide):  # what many lack is a note
        rows = [Row(row.line, row.cells[:2]) for row in wide]
        if not name.lower().endswith(".csv"):  # where one more cell may come of a comma in a term
            width = max(len(row.cells) for row in wide)
    source, target = _without_header(rows, wanted, name)
    direction = languages.Direction(wanted.source_lang or languages.UNKNOWN, wanted.target_lang or languages.UNKNOWN)
    return Columns(source, target, direction, None, width)


def names_languages_in_each_row(head: Sequence[Row]) -> bool:
    """As DeepL's glossaries do: dog,Hund,EN,DE."""
    return all(len(row.cells) == 4 and all(map(_ROW_CODE.fullmatch, row.cells[2:])) for row in head) and all(
        labels_of(head[0], head[0].cells[2:])[2:]
    )


def _is_among_entries(header: Header, wide: Sequence[Row]) -> bool:
    """Whether a row that names two languages is itself an entry, as in a dictionary: those above are just like it."""
    row = header.row
    above = [each for each in wide if each.line < row.line]
    if not above or above[-1].line < row.line - 1 or (header.source, header.target) != (0, 1):
        return False
    are_names = all(len(cell.strip()) > 3 or not cell.strip().isascii() for cell in row.cells[:2])  # and not codes
    are_roles = row.cells[0].strip().casefold() in _SOURCE_HEADINGS and len(above) == 1
    are_alike = all(_extent(each) == _extent(row) and not each.cells[0].rstrip().endswith(":") for each in above)
    return (are_names or len(above) > _MOST_TITLES) and are_alike and not are_roles


def _extent(row: Row) -> int:
    """The number of cells up to the last that has text."""
    return max(number for number, cell in enumerate(row.cells, start=1) if cell.strip())


def _refuse_header_of_other_languages(row: Row, wanted: Wanted, name: str) -> None:
    if wanted.source_column and wanted.target_column:
        return
    offered = [label for label in labels_of(row, wanted.codes) if label]
    missing = [code for code in wanted.codes if not wanted.labels_for(code, offered)]
    if missing and (len(set(offered)) > 1 or len(missing) < len(wanted.codes)):
        raise OtherLanguages(
            f"{name}, line {row.line}: no column is headed {' or '.join(missing)}. "
            f"The headings are: {', '.join(filter(None, row.cells))}.",
            f"Correct $data.source_lang and $data.target_lang. Or: {_ADVICE}",
        )


def _without_header(rows: Sequence[Row], wanted: Wanted, name: str) -> tuple[int, int]:
    width = len(rows[0].cells)
    given = wanted.source_column, wanted.target_column
    for column in filter(None, given):
        if not column.isdigit() or not 1 <= int(column) <= width:
            raise UserError(f"{name} has no column {column}. Its first row is: {' | '.join(rows[0].cells)}", _ADVICE)
    taken = [int(column) - 1 for column in given if column]
    free = [
        index
        for index in range(width)
        if index not in taken and (width == 2 or _holds_sentences([row.cells[index] for row in rows]))
    ]
    if len(set(taken)) < 2 and len(set(taken)) + len(free) != 2:
        raise UserError(f"{name} has {width} columns and no header that names the languages.", _ADVICE)
    source, target = (int(column) - 1 if column else free.pop(0) for column in given)
    return source, target


def _holds_sentences(cells: Sequence[str]) -> bool:
    """False for numbers, for a mostly empty column, and for a licence or a label that every row repeats."""
    texts = [cell.strip() for cell in cells if any(character.isalpha() for character in cell)]
    are_alike = len(commonprefix(texts)) > _SHARED_BEGINNING or len(set(texts)) == 1  # noqa: RUF071
    return 2 * len(texts) > len(cells) and not (len(texts) > 2 and are_alike)
