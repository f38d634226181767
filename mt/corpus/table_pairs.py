"""Pairs from tables: TSV, CSV, xlsx and JSON Lines."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from mt import languages
from mt.corpus.pairs import Corpus, Pair, unread
from mt.errors import OtherLanguages, UserError
from mt.formats import json_lines, tables
from mt.formats.columns import (
    ROWS_THAT_MAY_BE_HEADERS,
    find_columns,
    find_header,
    labels_of,
    names_languages_in_each_row,
)
from mt.formats.formulas import text_of
from mt.formats.tables import Row

# What a spreadsheet shows where a formula has failed, as a look-up does that finds no translation.
_FORMULA_ERRORS = {"#N/A", "#NV", "#N/D", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NULL!", "#NUM!", "#ERROR!"}


def table_pairs(rows: Iterable[Row], corpus: Corpus, name: str) -> Iterator[Pair]:
    rows = tables.filled(rows)
    head = list(islice(rows, tables.HEAD_LINES))
    if not head:
        return
    if names_languages_in_each_row(head) and not corpus.source_column:
        yield from _pairs_with_languages(chain(head, rows), corpus, name)
        return
    source, target, direction, header, width = find_columns(head, corpus.wanted, name)
    for line, cells in chain(head, rows):
        is_repeated_header = header and cells == header.cells
        cells = cells + [""] * (width - len(cells))
        texts = cells[source], cells[target]
        if header and (line <= header.line or is_repeated_header):
            if line != header.line and all(map(str.strip, texts)):  # a mere title could be no pair
                yield unread("outside_table", name, line, *texts)
            continue
        skip = ""
        if any(map(str.strip, cells[width:])):  # a delimiter stood in the text, so the columns are off
            skip = "malformed"
        elif not _FORMULA_ERRORS.isdisjoint(texts):
            skip = "untranslated"
        yield Pair(text_of(texts[0]), text_of(texts[1]), *direction, name, line, skip)


def _pairs_with_languages(rows: Iterable[Row], corpus: Corpus, name: str) -> Iterator[Pair]:
    """Rows of other languages are passed over, like the other columns of a table."""
    asked, is_any = (corpus.source_lang, corpus.target_lang), False
    for line, cells in rows:
        codes = labels_of(Row(line, cells[2:]), cells[2:])
        if len(codes) != 2 or not (codes[0] and codes[1]):
            yield unread("unreadable", name, line, *cells[:2])
        elif all(
            not code or corpus.wanted.labels_for(code, [own or ""]) for code, own in zip(asked, codes, strict=True)
        ):
            is_any = True
            yield Pair(text_of(cells[0]), text_of(cells[1]), asked[0] or codes[0], asked[1] or codes[1], name, line)
    if not is_any:
        raise OtherLanguages(
            f"{name} has no row from {asked[0] or 'anything'} into {asked[1] or 'anything'}.",
            "Correct $data.source_lang and $data.target_lang.",
        )


def workbook_pairs(path: Path, corpus: Corpus) -> Iterator[Pair]:
    """Every visible sheet whose header names the columns or, if none does, the only one with two columns."""
    is_any_headed, others, candidates = False, {}, []
    for title, sheet, is_hidden in tables.read_xlsx(path):
        name, rows = f"{path} [{title}]", tables.filled(sheet)
        head = list(islice(rows, ROWS_THAT_MAY_BE_HEADERS))
        if not is_hidden and find_header(head, corpus.wanted, name):
            is_any_headed = True
            yield from table_pairs(chain(head, rows), corpus, name)
        elif any(sum(map(bool, row.cells)) > 1 for row in head):
            others[name] = chain(head, rows)
            candidates += [] if is_hidden else [name]
    if not is_any_headed and len(candidates) > 1:
        raise UserError(f"{path} has several sheets, and none has a header that names the languages.", "Add one.")
    if not is_any_headed and candidates:
        yield from table_pairs(others.pop(candidates[0]), corpus, candidates[0])
    for name, left_out in others.items():
        yield from (unread("outside_table", name, line, *cells[:2]) for line, cells in left_out)


def json_lines_pairs(path: Path, corpus: Corpus) -> Iterator[Pair]:
    records = json_lines.read_records(path, corpus.encoding)
    head = list(islice(records, tables.HEAD_LINES))
    if not head:
        return
    keys = list(dict.fromkeys(key for _, record in head for key in record or ()))
    header = find_header([Row(head[0][0], keys)], corpus.wanted, str(path))
    if header is None:
        names_languages = len(set(labels_of(Row(0, keys), [])) - {None, languages.UNKNOWN}) > 1
        raise (OtherLanguages if names_languages and corpus.target_lang else UserError)(
            f"{path}: cannot tell source and target among the fields {', '.join(keys)}.",
            "Name them with $data.source_column and $data.target_column.",
        )
    for line, record in chain(head, records):
        if record is None:
            yield unread("unreadable", str(path), line)
        else:
            source, target = record.get(keys[header.source], ""), record.get(keys[header.target], "")
            yield Pair(source, target, *header.direction(corpus.wanted), str(path), line)
