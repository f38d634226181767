"""The texts of a file of one language by their keys, and the pairs that two such catalogues make."""

from collections import Counter
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import NamedTuple

from mt import languages
from mt.corpus.pairs import Corpus, Pair
from mt.errors import UserError
from mt.formats.document import Document, File
from mt.formats.record import Record, group_of, short_hash
from mt.formats.suffixes import FORMATS, by_suffix
from mt.languages import UNKNOWN, Direction
from mt.markup.masking import as_tagged_text
from mt.markup.segments import Segment
from mt.storage.output import record_of


class KeyedText(NamedTuple):
    segment: Segment
    line: int
    by_machine: bool  # the record beside the file shows that nobody has reviewed it

    @property
    def text(self) -> str:
        """With its codes as they are spelled, but without the format's escapes."""
        return self.segment.spelled()


def is_catalogue(path: Path) -> bool:
    name = by_suffix(path)
    return name is not None and FORMATS[name].document.is_catalogue


def read_keyed_texts(path: Path, encoding: str) -> dict[Hashable, KeyedText]:
    """A text in a list has its place as its key, with the list's length: in another length the places mean nothing.

    In a PO file the msgid is only the key, and a fuzzy text does not count.
    """
    kind = FORMATS[by_suffix(path) or ""].document
    units = kind(File.read(path, encoding), Direction(UNKNOWN, UNKNOWN)).units
    groups = [unit.series if unit.key is None else unit.key for unit in units]
    sizes, seen = Counter(groups), Counter[Hashable]()
    texts: dict[Hashable, KeyedText] = {}
    unreviewed = {(entry.group, entry.text) for entry in Record.read(record_of(path)).entries if entry.by_machine}
    for unit, group in zip(units, groups, strict=True):
        seen[group] += 1
        text = unit.source
        if kind.bilingual:
            text = "" if unit.fuzzy else unit.target
        by_machine = bool(unreviewed) and (group_of(unit), short_hash(text)) in unreviewed
        segment = unit.syntax.literal().parse(text)
        texts[group, seen[group], sizes[group]] = KeyedText(segment, unit.line, by_machine)
    return texts


def with_unreviewed_marked(pairs: Iterator[Pair], table: Path) -> Iterator[Pair]:
    """A table that mt has filled has no marks of its own, but its record tells which cells nobody has reviewed."""
    unreviewed = Record.read(record_of(table)).machine_texts()
    for pair in pairs:
        texts = (short_hash(pair.source), short_hash(pair.target)) if unreviewed else ("", "")
        yield pair._replace(skip="fuzzy") if texts in unreviewed or texts[::-1] in unreviewed else pair


def document_pairs(kind: type[Document], corpus: Corpus) -> Iterator[Pair]:
    """From a file of any format that holds sources and translations, and has no reader of its own."""
    (path,) = corpus.files
    if not corpus.target_lang:
        raise UserError(f"{path} may hold several languages.", "Choose one with $data.target_lang.")
    document = kind(File.read(path, corpus.encoding), Direction(corpus.source_lang or UNKNOWN, corpus.target_lang))
    declared = next((code for code, _ in document.declared_languages() if code), UNKNOWN)
    source_lang = corpus.source_lang or declared
    if declared != UNKNOWN and not languages.compatible(source_lang, declared):
        raise UserError(f"{path} translates {declared}, not {source_lang}.", "Correct $data.source_lang.")
    for unit in document.units:
        source, target = (unit.syntax.literal().parse(text).spelled() for text in (unit.source, unit.target))
        skip = "untranslated" if not target.strip() else "fuzzy" if unit.fuzzy else ""
        yield Pair(source, target, source_lang, corpus.target_lang, str(path), unit.line, skip)


def catalogue_pairs(corpus: Corpus) -> Iterator[Pair]:
    source_path, target_path = corpus.files
    if not all(map(is_catalogue, corpus.files)):
        raise UserError(
            f"only one of {source_path} and {target_path} is a catalogue.",
            "Give two catalogues with the same keys, or two files of plain lines. One with both goes in $corpus.",
        )
    sources, targets = (read_keyed_texts(path, corpus.encoding) for path in corpus.files)
    if sources.keys().isdisjoint(targets):
        raise UserError(
            f"{source_path} and {target_path} have no key in common.", "Give two versions of one catalogue."
        )
    named = [languages.from_path(path) or UNKNOWN for path in corpus.files]
    source_lang, target_lang = corpus.source_lang or named[0], corpus.target_lang or named[1]
    if source_lang != target_lang and [target_lang, source_lang] == named:
        raise UserError(
            f"{source_path} is given as {source_lang} and {target_path} as {target_lang}, against their names.",
            "Swap the files, or the languages.",
        )

    for key, source in sources.items():
        pair = Pair(source.text, "", source_lang, target_lang, str(source_path), source.line, "untranslated")
        if (target := targets.get(key)) and target.text.strip():
            has_codes = source.segment.codes and target.segment.codes and source.segment.masked(lambda _: "")
            tagged = as_tagged_text(source.segment, target.segment) if has_codes else None
            pair = pair._replace(target=target.text, skip="fuzzy" if target.by_machine else "", tagged=tagged)
        yield pair
    for key, target in targets.items():
        if key not in sources:
            yield Pair("", target.text, source_lang, target_lang, str(target_path), target.line, "obsolete")
