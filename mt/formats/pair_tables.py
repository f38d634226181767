"""Writing pairs as a table that a spreadsheet shows as text, and that reads back as the same pairs."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO

from mt.errors import UserError
from mt.files import plain_name
from mt.formats.columns import ROWS_THAT_MAY_BE_HEADERS, Wanted, find_columns
from mt.formats.formulas import WORD_JOINER, as_text
from mt.formats.tables import Row

TABLE_SUFFIXES = (".tsv", ".csv", ".jsonl", ".ndjson", ".txt")


def write_table(
    stream: BinaryIO, path: Path, header: Sequence[str], rows: Iterable[Sequence[str]], bare_tsv: bool = False
) -> None:
    """In the format that the suffix names, or else as TSV, which with `bare_tsv` has no header. A text is one line."""
    suffix = plain_name(path).suffix.lower()
    file = TextIOWrapper(stream, "utf-8", errors="replace", newline="")
    try:
        if suffix in (".jsonl", ".ndjson"):
            file.writelines(json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)
        elif suffix == ".csv":
            file.write("\ufeff")  # without which Excel does not read UTF-8
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(header)
            writer.writerows(_cells(rows, header, is_verbatim=False))
        elif bare_tsv:
            file.writelines("\t".join(row) + "\n" for row in _bare_cells(iter(rows), header))
        else:
            file.writelines("\t".join(row) + "\n" for row in chain([header], _cells(rows, header, is_verbatim=True)))
    finally:
        file.detach()


def _cells(rows: Iterable[Sequence[str]], header: Sequence[str], is_verbatim: bool) -> Iterator[list[str]]:
    """The sign that keeps a text from being a formula also keeps a row from being taken for the header."""
    for row in map(list, rows):
        yield [WORD_JOINER + text if row == list(header) else as_text(text, is_verbatim) for text in row]


def _bare_cells(rows: Iterator[Sequence[str]], languages: Sequence[str]) -> Iterator[list[str]]:
    """One of the first pairs, such as English and Deutsch, may look like the header that the table lacks."""
    head = list(islice(rows, ROWS_THAT_MAY_BE_HEADERS))
    if head and (_seems_headed(head, Wanted()) or _seems_headed(head, Wanted(languages[0], languages[1]))):
        yield from ([WORD_JOINER + text for text in row] for row in head)
        head = []
    yield from _cells(chain(head, rows), (), is_verbatim=True)


def _seems_headed(head: Sequence[Sequence[str]], wanted: Wanted) -> bool:
    try:
        return bool(find_columns([Row(line, list(row)) for line, row in enumerate(head)], wanted, "").header)
    except UserError:
        return True
