"""Pairs from every kind of corpus. Each entry of a file is yielded, so that each is counted."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

from mt import languages
from mt.corpus.line_shifts import unequal_lengths
from mt.corpus.pairs import Corpus, Pair
from mt.errors import UserError
from mt.files import plain_name, read_lines
from mt.formats import json_lines, po, tables, tmx, xliff, xml
from mt.formats.columns import find_columns, from_header
from mt.formats.document import File
from mt.formats.suffixes import FORMATS
from mt.formats.tables import Row
from mt.languages import UNKNOWN, Direction
from mt.text.masking import as_tagged_text
from mt.text.syntaxes.xliff import Xliff

log = logging.getLogger(__name__)

_TMX_SYNTAX = Xliff(preserves_space=True)


def read_pairs(corpus: Corpus) -> Iterator[Pair]:
    pairs = _read(corpus)
    first = next(pairs, None)
    if first is None:
        raise UserError(f"{corpus.files[0]} is empty: it holds no sentence pairs.", "Check the file.")
    return chain([first], pairs)


def _read(corpus: Corpus) -> Iterator[Pair]:
    if len(corpus.files) == 2:
        return _aligned(corpus)
    path = corpus.files[0]
    match plain_name(path).suffix.lower():
        case ".csv":
            return _table(tables.read_csv(path, corpus.encoding), corpus, str(path))
        case ".xlsx" | ".xlsm":
            return _workbook(path, corpus)
        case ".jsonl" | ".ndjson" | ".json":
            return _json_lines(path, corpus)
        case ".tmx":
            return _tmx(path, corpus)
        case suffix if suffix in FORMATS["xliff"].suffixes:
            return _xliff(path, corpus)
        case suffix if suffix in FORMATS["po"].suffixes:
            return _po(path, corpus)
        case ".mo":
            raise UserError(f"{path} is a compiled catalogue.", "Turn it into a PO file with gettext's msgunfmt.")
        case ".xls" | ".ods" | ".numbers" | ".docx" | ".pdf" | ".zip" | ".parquet" | ".sdltm" | ".srt" | ".xml":
            raise UserError(
                f"{path}: this kind of file is not read as a corpus.", "Export it as TMX, xlsx, CSV or TSV."
            )
        case _:
            return _table(tables.read_tsv(path, corpus.encoding), corpus, str(path))


def _aligned(corpus: Corpus) -> Iterator[Pair]:
    source_path, target_path = corpus.files
    source_lang = corpus.source_lang or languages.from_suffix(source_path) or UNKNOWN
    target_lang = corpus.target_lang or languages.from_suffix(target_path) or UNKNOWN
    if languages.names_only(source_path, target_lang, source_lang) and languages.names_only(
        target_path, source_lang, target_lang
    ):
        raise UserError(
            f"{source_path} is given as {source_lang} and {target_path} as {target_lang}, against their names.",
            "Swap the files, or the languages.",
        )
    lines = zip_longest(*(read_lines(path, corpus.encoding) for path in corpus.files))
    name = str(source_path)
    for number, (source, target) in enumerate(lines, start=1):
        if source is not None and target is not None:
            yield Pair(source, target, source_lang, target_lang, name, number)
        elif (source or target or "").strip():  # blank lines after the other file's end shift nothing
            raise unequal_lengths(source_path, target_path, corpus.encoding)


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row.cells)))


def _table(rows: Iterable[Row], corpus: Corpus, name: str) -> Iterator[Pair]:
    rows = _filled(rows)
    head = list(islice(rows, 200))
    if not head:
        return
    source, target, source_lang, target_lang, header, width = find_columns(head, corpus, name)
    for line, cells in chain(head, rows):
        if header and (line <= header.line or cells == header.cells):
            continue
        # A cell beyond the table's width means that a delimiter stood in the text, and the columns are off.
        skip = "malformed" if any(map(str.strip, cells[width:])) else ""
        cells = cells + [""] * (width - len(cells))
        yield Pair(cells[source], cells[target], source_lang, target_lang, name, line, skip)


def _workbook(path: Path, corpus: Corpus) -> Iterator[Pair]:
    """Every sheet whose header names the columns or, if none does, the only sheet with two columns."""
    headed, others = False, []
    for title, sheet in tables.read_xlsx(path):
        name, rows = f"{path} [{title}]", _filled(sheet)
        head = list(islice(rows, 10))
        if any(from_header(row, corpus, name) for row in head):
            headed = True
            yield from _table(chain(head, rows), corpus, name)
        elif any(sum(map(bool, row.cells)) > 1 for row in head):
            others.append((name, chain(head, rows)))
    if not headed and len(others) > 1:
        raise UserError(f"{path} has several sheets, and none has a header that names the languages.", "Add one.")
    if not headed and others:
        yield from _table(others[0][1], corpus, others[0][0])


def _json_lines(path: Path, corpus: Corpus) -> Iterator[Pair]:
    records = json_lines.read_records(path, corpus.encoding)
    head = list(islice(records, 200))
    if not head:
        return
    keys = list(dict.fromkeys(key for _, record in head for key in record))
    columns = from_header(Row(head[0][0], keys), corpus, str(path))
    if columns is None:
        raise UserError(
            f"{path}: cannot tell source and target among the fields {', '.join(keys)}.",
            "Name them with $data.source_column and $data.target_column.",
        )
    for line, record in chain(head, records):
        source, target = record.get(keys[columns.source], ""), record.get(keys[columns.target], "")
        yield Pair(source, target, columns.source_lang, columns.target_lang, str(path), line)


def _tmx(path: Path, corpus: Corpus) -> Iterator[Pair]:
    units = tmx.read_units(path)
    head = list(islice(units, 1000))
    if not head:
        return
    source_lang, target_lang = _tmx_languages(path, head, corpus)
    offered: dict[str, None] = {}
    found = False
    for line, texts, contents, _ in chain(head, units):
        offered |= dict.fromkeys(texts)
        source, target = (_tmx_variant(path, line, texts, code) for code in (source_lang, target_lang))
        if source and source == target:  # one variant of a language cannot serve both sides
            source, target = (
                (source, None) if languages.parse(source) == languages.parse(source_lang) else (None, target)
            )
        found = found or bool(source and target)
        skip = "" if source and target else "untranslated"
        pair = Pair(
            texts.get(source or "", ""), texts.get(target or "", ""), source_lang, target_lang, str(path), line, skip
        )
        if source in contents and target in contents:
            pair = _with_codes(pair, _TMX_SYNTAX, contents[source], contents[target])
        yield pair
    if not found:
        raise UserError(
            f"{path} has no unit in both {source_lang} and {target_lang}. Its languages are {', '.join(offered)}.",
            "Choose two with $data.source_lang and $data.target_lang.",
        )


def _tmx_languages(path: Path, head: list[tmx.Unit], corpus: Corpus) -> tuple[str, str]:
    offered = list({languages.parse(code): code for unit in head for code in unit.texts}.values())

    def other_than(code: str | None) -> list[str]:
        return [each for each in offered if not code or each not in languages.best_matches(code, offered)]

    sources = [corpus.source_lang] if corpus.source_lang else other_than(corpus.target_lang)
    if len(sources) > 1:
        sources = languages.best_matches(head[0].source_lang or UNKNOWN, sources)
    targets = [corpus.target_lang] if corpus.target_lang else other_than(sources[0] if sources else None)
    if len(sources) != 1 or len(targets) != 1:
        raise UserError(
            f"{path} holds {', '.join(offered)}.", "Choose two with $data.source_lang and $data.target_lang."
        )
    return sources[0], targets[0]


def _tmx_variant(path: Path, line: int, texts: dict[str, str], wanted: str) -> str | None:
    matches = languages.best_matches(wanted, texts)
    if len(matches) > 1:
        raise UserError(
            f"{path}, line {line}: {wanted} could be {' or '.join(matches)}.",
            "Give the exact code with $data.source_lang or $data.target_lang.",
        )
    return matches[0] if matches else None


def _oriented(pair: Pair, corpus: Corpus) -> Pair:
    """A pair in the direction asked for, from a file that declares its own."""
    wanted = corpus.source_lang, corpus.target_lang
    turned = pair._replace(
        source=pair.target,
        target=pair.source,
        source_lang=pair.target_lang,
        target_lang=pair.source_lang,
        tagged=pair.tagged and (pair.tagged[1], pair.tagged[0]),
    )
    for option in (pair, turned):
        declared = option.source_lang, option.target_lang
        if all(not a or b == UNKNOWN or languages.compatible(a, b) for a, b in zip(wanted, declared, strict=True)):
            return option._replace(source_lang=wanted[0] or declared[0], target_lang=wanted[1] or declared[1])
    raise UserError(
        f"{pair.file} translates {pair.source_lang} into {pair.target_lang}, "
        f"not {wanted[0] or 'anything'} into {wanted[1] or 'anything'}.",
        "Correct $data.source_lang and $data.target_lang.",
    )


def _with_codes(pair: Pair, syntax: Xliff, source: str, target: str) -> Pair:
    return pair._replace(tagged=as_tagged_text(syntax.parse(source), syntax.parse(target)))


def _xliff(path: Path, corpus: Corpus) -> Iterator[Pair]:
    for entry in xliff.read_entries(path):
        source, target = xml.plain_text(entry.source), xml.plain_text(entry.target)
        skip = "untranslated" if not entry.translatable or not target.strip() else "fuzzy" if entry.fuzzy else ""
        source_lang, target_lang = (code or UNKNOWN for code in entry.languages)
        pair = Pair(source, target, source_lang, target_lang, str(path), entry.source.sourceline, skip)
        pair = pair._replace(context=entry.context)
        if not skip and entry.target is not None and len(entry.source) and len(entry.target):
            pair = _with_codes(pair, entry.syntax, xml.content(entry.source), xml.content(entry.target))
        yield _oriented(pair, corpus)


def _po(path: Path, corpus: Corpus) -> Iterator[Pair]:
    catalogue = po.PoDocument(File.read(path, corpus.encoding), Direction(UNKNOWN, corpus.target_lang or UNKNOWN))
    source_lang, target_lang = (code or UNKNOWN for code in catalogue.declared_languages()[0])
    if source_lang == target_lang == UNKNOWN and corpus.target_lang and languages.compatible(corpus.target_lang, "en"):
        source_lang = "en"  # by gettext's convention
    elif target_lang == UNKNOWN and corpus.target_lang and corpus.all_plural_forms:
        log.warning(f"{path} has no Language in its header, and is taken to be in {corpus.target_lang}.")
    for entry in catalogue.entries:
        skip = (
            "obsolete" if entry.obsolete else "fuzzy" if entry.fuzzy else "" if entry.translated() else "untranslated"
        )
        if corpus.all_plural_forms and entry.msgid_plural and not skip:
            forms = [(unit.source, unit.target, unit.form) for unit in catalogue.units_of(entry)]
        else:
            forms = [(source, target, None) for source, target in po.translations(entry)[: 1 if skip else None]]
        for source, target, form in forms:
            pair = Pair(source, target, source_lang, target_lang, str(path), entry.linenum, skip)
            yield _oriented(pair._replace(context=entry.msgctxt or "", form=form), corpus)
