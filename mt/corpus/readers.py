"""Pairs from every kind of corpus. Each entry of a file is yielded, so that each is counted."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from pathlib import Path

from mt import languages
from mt.corpus.keyed_texts import catalogue_pairs, document_pairs, is_catalogue, with_unreviewed_marked
from mt.corpus.line_shifts import unequal_lengths
from mt.corpus.pairs import Corpus, Pair, unread
from mt.corpus.table_pairs import json_lines_pairs, table_pairs, workbook_pairs
from mt.errors import OtherLanguages, UserError
from mt.files import plain_name, read_lines
from mt.formats import gettext_catalogues, po, tables, tmx, xliff, xml
from mt.formats.document import File
from mt.formats.suffixes import FORMATS, by_suffix
from mt.languages import UNKNOWN, Direction
from mt.markup.masking import as_tagged_text
from mt.markup.syntaxes.xliff import Xliff

log = logging.getLogger(__name__)

_XLIFF_SUFFIXES = FORMATS["xliff"].suffixes
# What is taken from a folder. A .txt or .json file is too often something else, so it has to be named.
CORPUS_SUFFIXES = {".tsv", ".csv", ".xlsx", ".xlsm", ".jsonl", ".ndjson", ".tmx", ".po", ".mo", *_XLIFF_SUFFIXES}
_TMX_HEAD = 1000  # units, which show the languages of a file that may be too large to read twice
_TMX_SYNTAX = Xliff(preserves_space=True)


def read_pairs(corpus: Corpus) -> Iterator[Pair]:
    pairs = _read(corpus)
    if len(corpus.files) == 1 and by_suffix(corpus.files[0]) in ("csv", "tsv", "xlsx"):
        pairs = with_unreviewed_marked(pairs, corpus.files[0])
    first = next(pairs, None)
    if first is None and not corpus.is_one_of_many:
        raise UserError(f"{corpus.files[0]} is empty: it holds no sentence pairs.", "Check the file.")
    pairs = chain([first] if first else [], pairs)
    return (pair.turned() for pair in pairs if not pair.skip) if corpus.turned else pairs


def declared_target_lang(corpus: Corpus) -> str:
    """The file's own code for the language that the corpus would have as its target. Raises `OtherLanguages`."""
    (path,) = corpus.files
    suffix = plain_name(path).suffix.lower()
    if suffix in (".po", ".mo"):
        own = _gettext_languages(gettext_catalogues.language_fields(path), corpus)
    elif suffix in _XLIFF_SUFFIXES:
        others = _other_xliff_directions(path, corpus)
        directions = map(_xliff_languages, xliff.read_entries(path))
        own = next((each for each in directions if each not in others), Direction(UNKNOWN, UNKNOWN))
    else:  # a table or a TMX file may have many languages, and its reader chooses among them
        first = next((pair for pair in _read(corpus) if not pair.skip), None)
        if first and suffix != ".tmx" and not _names_languages(corpus):
            return UNKNOWN
        return first.target_lang if first else UNKNOWN
    if not _is_read_backwards(own, corpus):
        return own.target_lang
    # Such a catalogue belongs to the corpus by the language of its translations, even if its sources name none.
    return own.source_lang if own.source_lang != UNKNOWN else corpus.target_lang or UNKNOWN


def _names_languages(table: Corpus) -> bool:
    try:
        unasked = replace(table, source_lang=None, target_lang=None)
        return next(pair for pair in _read(unasked) if not pair.skip).target_lang != UNKNOWN
    except UserError:  # it has several to choose from
        return True


def _read(corpus: Corpus) -> Iterator[Pair]:
    if len(corpus.files) == 2:
        are_catalogues = any(map(is_catalogue, corpus.files))
        return catalogue_pairs(corpus) if are_catalogues else _aligned(corpus)
    path = corpus.files[0]
    match plain_name(path).suffix.lower():
        case ".csv":
            return table_pairs(tables.read_csv(path, corpus.encoding), corpus, str(path))
        case ".xlsx" | ".xlsm":
            return workbook_pairs(path, corpus)
        case ".jsonl" | ".ndjson" | ".json":
            return json_lines_pairs(path, corpus)
        case ".tmx":
            return _tmx(path, corpus)
        case suffix if suffix in _XLIFF_SUFFIXES:
            return _xliff(path, corpus)
        case ".po" | ".pot" | ".mo":
            return _gettext(path, corpus)
        case ".xls" | ".ods" | ".numbers" | ".docx" | ".pdf" | ".zip" | ".parquet" | ".sdltm" | ".srt" | ".xml":
            raise UserError(
                f"{path}: this kind of file is not read as a corpus.", "Export it as TMX, xlsx, CSV or TSV."
            )
        case suffix if suffix != ".tsv" and (name := by_suffix(path)) and FORMATS[name].document.bilingual:
            return document_pairs(FORMATS[name].document, corpus)
        case _:
            return table_pairs(tables.read_tsv(path, corpus.encoding), corpus, str(path))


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


def _tmx(path: Path, corpus: Corpus) -> Iterator[Pair]:
    units = tmx.read_units(path)
    head = list(islice(units, _TMX_HEAD))
    if not head:
        return
    source_lang, target_lang = _tmx_languages(path, head, corpus)
    offered: dict[str, None] = {}
    found = False
    for line, texts, contents, _, is_unreadable in chain(head, units):
        if is_unreadable:
            yield unread("unreadable", str(path), line)
            continue
        offered |= dict.fromkeys(texts)
        source, target = (_tmx_variant(corpus, line, texts, code) for code in (source_lang, target_lang))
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
        raise OtherLanguages(
            f"{path} has no unit in both {source_lang} and {target_lang}. Its languages are {', '.join(offered)}.",
            "Choose two with $data.source_lang and $data.target_lang.",
        )


def _tmx_languages(path: Path, head: list[tmx.Unit], corpus: Corpus) -> tuple[str, str]:
    offered = list({languages.parse(code): code for unit in head for code in unit.texts}.values())

    def other_than(code: str | None) -> list[str]:
        return [each for each in offered if not code or each not in languages.best_labels(code, offered)]

    sources = [corpus.source_lang] if corpus.source_lang else other_than(corpus.target_lang)
    if len(sources) > 1:
        sources = languages.best_labels(head[0].source_lang or UNKNOWN, sources)
    targets = [corpus.target_lang] if corpus.target_lang else other_than(sources[0] if sources else None)
    if len(sources) != 1 or len(targets) != 1:
        raise UserError(
            f"{path} holds {', '.join(offered)}.", "Choose two with $data.source_lang and $data.target_lang."
        )
    return sources[0], targets[0]


def _tmx_variant(corpus: Corpus, line: int, texts: dict[str, str], wanted: str) -> str | None:
    matches = corpus.wanted.labels_for(wanted, texts)
    if len(matches) > 1:
        raise UserError(
            f"{corpus.files[0]}, line {line}: {wanted} could be {' or '.join(matches)}.",
            "Give the exact code with $data.source_lang or $data.target_lang.",
        )
    return matches[0] if matches else None


def _oriented(pair: Pair, corpus: Corpus) -> Pair:
    """A pair in the direction asked for, from a file that declares its own."""
    if _is_read_backwards(Direction(pair.source_lang, pair.target_lang), corpus):
        pair = pair.turned()
    return pair._replace(
        source_lang=corpus.source_lang or pair.source_lang, target_lang=corpus.target_lang or pair.target_lang
    )


def _is_read_backwards(declared: Direction, corpus: Corpus) -> bool:
    """Raises `OtherLanguages` if the file has the languages asked for in neither order."""
    wanted = corpus.source_lang, corpus.target_lang

    def fits(codes: Sequence[str]) -> bool:
        return all(
            not a or b == UNKNOWN or corpus.wanted.labels_for(a, [b]) for a, b in zip(wanted, codes, strict=True)
        )

    if fits(declared):
        return False
    if fits(declared[::-1]) and (declared.source_lang != UNKNOWN or _may_turn(declared.target_lang, corpus)):
        return True
    source_lang = "its sources" if declared.source_lang == UNKNOWN else declared.source_lang
    raise OtherLanguages(
        f"{corpus.files[0]} translates {source_lang} into {declared.target_lang}, "
        f"not {wanted[0] or 'anything'} into {wanted[1] or 'anything'}.",
        "Correct $data.source_lang and $data.target_lang. In a folder or a quoted pattern, such files are passed over.",
    )


def _may_turn(translated_into: str, corpus: Corpus) -> bool:
    """Whether sources of no declared language may serve as the corpus's targets. By convention they are English."""
    source_lang, target_lang = corpus.source_lang, corpus.target_lang
    if target_lang and languages.compatible(target_lang, "en"):
        return True
    if not source_lang:
        return False
    if not target_lang and not languages.compatible(source_lang, "en"):
        return True
    # Only a file that is named, and asked for by its very language, overrules the convention.
    return not corpus.is_one_of_many and languages.is_same(source_lang, translated_into)


def _with_codes(pair: Pair, syntax: Xliff, source: str, target: str) -> Pair:
    return pair._replace(tagged=as_tagged_text(syntax.parse(source), syntax.parse(target)))


def _xliff_languages(entry: xliff.Entry) -> Direction:
    return Direction(*(code or UNKNOWN for code in entry.languages))


def _other_xliff_directions(path: Path, corpus: Corpus) -> set[Direction]:
    """Of a file that has the target language among several, those that have it on neither side."""
    if not corpus.target_lang:
        return set()
    offered = set(map(_xliff_languages, xliff.read_entries(path)))
    wanted = corpus.wanted_codes({each.target_lang for each in offered})
    return {each for each in offered if wanted and wanted.isdisjoint(each) and each.target_lang != UNKNOWN}


def _xliff(path: Path, corpus: Corpus) -> Iterator[Pair]:
    others = _other_xliff_directions(path, corpus)
    for entry in xliff.read_entries(path):
        if xml.is_unreadable(entry.unit):
            yield unread("unreadable", str(path), entry.unit.sourceline)
            continue
        if (direction := _xliff_languages(entry)) in others:
            continue  # like the other columns of a table
        source, target = xml.plain_text(entry.source), xml.plain_text(entry.target)
        skip = "untranslated" if not entry.translatable or not target.strip() else "fuzzy" if entry.fuzzy else ""
        pair = Pair(source, target, *direction, str(path), entry.source.sourceline, skip)
        pair = pair._replace(context=entry.context)
        if not skip and entry.target is not None and len(entry.source) and len(entry.target):
            pair = _with_codes(pair, entry.syntax, xml.content(entry.source), xml.content(entry.target))
        yield _oriented(pair, corpus)


def _gettext_languages(header: Mapping[str, str], corpus: Corpus) -> Direction:
    """A header often says only sr or zh, where the file's name or its folder's says sr@latin or zh_TW."""
    source_lang, target_lang = (code or UNKNOWN for code in po.languages_in(header))
    named = languages.from_path(corpus.files[0])
    return Direction(source_lang, languages.refined(target_lang, named))


def _gettext(path: Path, corpus: Corpus) -> Iterator[Pair]:
    direction = Direction(UNKNOWN, corpus.target_lang or UNKNOWN)
    file = File.read(path, corpus.encoding)
    catalogue, bad_lines = gettext_catalogues.read_catalogue(file, direction)
    source_lang, target_lang = _gettext_languages(catalogue.header, corpus)
    if source_lang == target_lang == UNKNOWN and corpus.target_lang and languages.compatible(corpus.target_lang, "en"):
        source_lang = "en"  # by gettext's convention
    elif target_lang == UNKNOWN and corpus.target_lang and corpus.all_plural_forms:
        log.warning(f"{path} has no Language in its header, and is taken to be in {corpus.target_lang}.")
    for entry in catalogue.entries:
        skip = (
            "obsolete" if entry.obsolete else "fuzzy" if entry.fuzzy else "" if entry.translated() else "untranslated"
        )
        if corpus.all_plural_forms and entry.msgid_plural and skip != "obsolete":
            forms = [(unit.source, unit.target, unit.form) for unit in catalogue.units_of(entry)]
        else:
            texts = po.translations(entry) if skip else catalogue.singular_and_plural(entry)
            forms = [(source, target, None) for source, target in texts[: 1 if skip else None]]
        for source, target, form in forms:
            pair = Pair(source, target, source_lang, target_lang, str(path), entry.line, skip)
            yield _oriented(pair._replace(context=entry.msgctxt or "", form=form), corpus)
    yield from (unread("unreadable", str(path), line) for line in bad_lines)
