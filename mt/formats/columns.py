"""Which column of a table is the source, and which the target."""

from collections import Counter
from collections.abc import Iterable, Sequence
from os.path import commonprefix
from typing import NamedTuple, Protocol

from mt import languages
from mt.errors import OtherLanguages, UserError
from mt.formats.tables import Row

_ROLES = (
    {"source", "src", "source text", "source_text", "original", "input"},
    {"target", "tgt", "trg", "target text", "target_text", "translation", "output"},
)
ROWS_THAT_MAY_BE_HEADERS = 10
_ADVICE = "Choose with $data.source_column and $data.target_column (a heading, or a number from 1)."


class Wanted(Protocol):
    """What the user has said about a table, if anything."""

    @property
    def source_lang(self) -> str | None: ...
    @property
    def target_lang(self) -> str | None: ...
    @property
    def source_column(self) -> str | None: ...
    @property
    def target_column(self) -> str | None: ...

    def labels_for(self, code: str, labels: Iterable[str]) -> list[str]: ...


class Columns(NamedTuple):
    source: int
    target: int
    source_lang: str
    target_lang: str
    header: Row | None
    width: int


def find_columns(head: Sequence[Row], wanted: Wanted, name: str) -> Columns:
    """`head` is the table's first rows that are not blank."""
    wide = [row for row in head if sum(bool(cell.strip()) for cell in row.cells) > 1]
    if not wide:
        raise UserError(
            f"{name} has no row with two columns.",
            "Separate source and target with a tab, or give two aligned files with $source and $target.",
        )
    for row in wide[:ROWS_THAT_MAY_BE_HEADERS]:
        columns = from_header(row, wanted, name)
        if columns and not _is_among_entries(columns, row, wide):
            return columns
    _refuse_header_of_other_languages(wide[0], wanted, name)
    width = Counter(len(row.cells) for row in wide).most_common(1)[0][0]
    source, target = _without_header([row for row in wide if len(row.cells) == width], wanted, name)
    fallback = languages.UNKNOWN
    return Columns(source, target, wanted.source_lang or fallback, wanted.target_lang or fallback, None, width)


def _is_among_entries(columns: Columns, row: Row, wide: Sequence[Row]) -> bool:
    """Whether a row that names two languages is itself an entry, as in a dictionary: those above are just like it."""
    above = [each for each in wide if each.line < row.line]
    if not above or above[-1].line < row.line - 1 or (columns.source, columns.target) != (0, 1):
        return False
    are_names = all(len(cell.strip()) > 3 or not cell.strip().isascii() for cell in row.cells[:2])  # and not codes
    are_roles = row.cells[0].strip().casefold() in _ROLES[0] and len(above) == 1
    return (
        are_names
        and not are_roles
        and all(len(each.cells) == len(row.cells) and not each.cells[0].rstrip().endswith(":") for each in above)
    )


def _labels(row: Row, wanted: Wanted) -> list[str | None]:
    return labels_of(row, [code for code in (wanted.source_lang, wanted.target_lang) if code])


def labels_of(row: Row, expected: Sequence[str]) -> list[str | None]:
    """The language that each cell names, if any."""
    labels = [languages.from_label(cell, expected) for cell in row.cells]
    # "id" is Indonesian and "no" Norwegian, but far more often they head a column of row numbers.
    counts_rows = {"id", "no", "nr"} - {code.lower() for code in expected}
    return [
        None if cell.strip().lower() in counts_rows else label for cell, label in zip(row.cells, labels, strict=True)
    ]


def from_header(row: Row, wanted: Wanted, name: str) -> Columns | None:
    """The columns that this row's headings point to, or None if it is no header."""
    headings = [cell.strip().casefold() for cell in row.cells]
    labels = _labels(row, wanted)
    asked = ((wanted.source_column, wanted.source_lang), (wanted.target_column, wanted.target_lang))
    found = [_candidates(wanted, *asked[side], _ROLES[side], headings, labels) for side in (0, 1)]
    for side in (0, 1):  # a side that nothing was said about takes a language that the other side leaves
        if not found[side] and asked[side] == (None, None):
            left = [index for index, label in enumerate(labels) if label and index not in found[1 - side]]
            found[side] = left[:1] if not found[1 - side] and len(left) == 2 else left
    if not all(found):
        return None
    if all(column and column.isdigit() for column, _ in asked) and not all(
        index < len(labels) and (labels[index] or headings[index] in roles)
        for (index,), roles in zip(found, _ROLES, strict=True)
    ):
        return None
    if any(len(each) > 1 for each in found) or found[0] == found[1]:
        choices = ", ".join(row.cells[index] for index in sorted({*found[0], *found[1]}))
        raise UserError(
            f"{name}, line {row.line}: cannot tell source and target among the columns {choices}.",
            f"Give exact codes with $data.source_lang and $data.target_lang. Or: {_ADVICE}",
        )
    (source,), (target,) = found
    if max(source, target) >= len(labels):
        return None
    source_lang = wanted.source_lang or labels[source] or languages.UNKNOWN
    target_lang = wanted.target_lang or labels[target] or languages.UNKNOWN
    return Columns(source, target, source_lang, target_lang, row, len(row.cells))


def _candidates(
    wanted: Wanted,
    column: str | None,
    language: str | None,
    roles: set[str],
    headings: list[str],
    labels: list[str | None],
) -> list[int]:
    if column:
        named = [index for index, heading in enumerate(headings) if heading == column.strip().casefold()]
        return [int(column) - 1] if column.isdigit() and int(column) > 0 else named
    matches = wanted.labels_for(language, filter(None, labels)) if language else []
    by_language = [index for index, label in enumerate(labels) if label in matches]
    return by_language or [index for index, heading in enumerate(headings) if heading in roles]


def _refuse_header_of_other_languages(row: Row, wanted: Wanted, name: str) -> None:
    if wanted.source_column and wanted.target_column:
        return
    offered = [label for label in _labels(row, wanted) if label]
    codes = [code for code in (wanted.source_lang, wanted.target_lang) if code]
    missing = [code for code in codes if not wanted.labels_for(code, offered)]
    if missing and (len(set(offered)) > 1 or len(missing) < len(codes)):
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
    repeated = len(texts) > 2 and (len(commonprefix(texts)) > 20 or len(set(texts)) == 1)  # noqa: RUF071
    return 2 * len(texts) > len(cells) and not repeated
