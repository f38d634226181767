"""Translating a file into the same format: read, keep what is there, translate the rest, read back, write."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mt import languages
from mt.checks.codes import loses_codes
from mt.errors import Failure, UserError
from mt.formats.document import Document, File, Replacement, Unit
from mt.formats.subtitles import SrtDocument
from mt.languages import Direction
from mt.localise.access_keys import marks_in_use, with_access_key
from mt.localise.earlier_output import Earlier, earlier_translations, is_by_machine, is_outdated, kept_translations
from mt.localise.language_in_path import refuse_other_language
from mt.localise.record import Entry, Record, group_of, short_hash
from mt.localise.subtitles import translate_cues
from mt.localise.summary import Summary, counted, review_note
from mt.markup.syntaxes import icu
from mt.storage.output import Changed, Output
from mt.translator.messages import Text
from mt.translator.texts import Translation
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_MOST_MERGES = 50  # of several commands that fill one table, one gets through in each round


@dataclass(frozen=True)
class Options:
    to: str | None = None
    encoding: str = "utf-8"
    ignore_languages: bool = False
    redo: bool = False  # translate again what mt wrote and nobody has changed


@dataclass(frozen=True)
class _Merge:
    """The input, filled from the earlier output and from the translator."""

    document: Document
    kept: dict[int, Earlier]
    new: dict[int, Translation]
    content: bytes
    record: Record
    displaced: int  # how much that a person may have written in the earlier output has no place here


def translate_document(
    translator: Translator, kind: type[Document], path: Path, output: Path, options: Options
) -> Summary:
    """What an earlier run or a person has put into `output` is kept, or else the old output is copied first.

    If `output` is saved meanwhile, all is merged again, and only texts that are new by then are translated.
    """
    translations: dict[Text, Translation] = {}
    file = None
    for merges_left in reversed(range(_MOST_MERGES)):
        destination = Output(output)
        if not kind.bilingual:  # only a bilingual file keeps its source
            destination.refuse_inputs([path])
        if file is None or destination.is_also(path):
            file = File.read(path, options.encoding)
        merge = _merged(translator, kind, file, destination, options, translations)
        displaced = counted(merge.displaced, "translation or comment", "translations or comments")
        try:
            record = None if kind.has_notes else merge.record.content()
            reason = f"{displaced} that {path} has no place for" if merge.displaced else None
            destination.write_merged(merge.content, record, reason)
            break
        except Changed:
            if not merges_left:
                raise
            log.info(f"{output} was saved meanwhile, and is merged again.")

    summary = Summary()
    _flag_stale(merge.document, merge.kept, output, summary)
    for index, translation in merge.new.items():
        summary.add(translation, _place(merge.document, merge.document.units[index]))
    log.info(f"{path}: translated {counted(len(merge.new), 'new text', 'new texts')}.")
    return summary


def _merged(
    translator: Translator,
    kind: type[Document],
    file: File,
    output: Output,
    options: Options,
    translations: dict[Text, Translation],
) -> _Merge:
    record = Record.read(None if kind.has_notes else output.record())
    given, old_output = _read(translator, kind, file, output, options)
    document = given.prepared(old_output)
    _refuse_deep_messages(document)

    earlier = earlier_translations(old_output, record) if old_output else []
    kept = kept_translations(document, [old for old in earlier if not (options.redo and old.by_machine)])
    untouched = record.untouched() if kind.bilingual else set()
    missing = [
        index
        for index, unit in enumerate(document.units)
        if unit.source.strip()
        and index not in kept
        and (not unit.target or (options.redo and is_by_machine(unit, untouched)))
    ]
    new = dict(zip(missing, _translate(translator, document, missing, translations), strict=True))
    replacements = {index: Replacement(old.text, old.unit) for index, old in kept.items()}
    replacements |= {index: Replacement(each.text, summary=review_note(each)) for index, each in new.items()}
    result = read_back(document, replacements, old_output)

    # What a person has added to the output stays a person's, also where the new output takes it over.
    remarks, is_in_place = result.remarks(), output.is_also(file.path)
    old_remarks = given.remarks() if is_in_place else old_output.remarks() if old_output else set()
    added = {each for each in old_remarks if short_hash(each) not in record.remarks}
    taken_over = added if is_in_place or not added else added - given.remarks()
    displaced = _count_displaced(earlier, result) + _count_moved_guesses(kept, earlier)
    displaced += 0 if is_in_place else len(added - remarks)
    record = Record(_entries(document, kept, missing, untouched, result), set(map(short_hash, remarks - taken_over)))
    return _Merge(document, kept, new, result.file.content, record, displaced)


def _read(
    translator: Translator, kind: type[Document], file: File, output: Output, options: Options
) -> tuple[Document, Document | None]:
    """The input, and the earlier output if there is one. Their languages must be the model's."""
    files = [file, File.read(output.path)] if output.has_content and not output.is_also(file.path) else [file]
    to, offered = options.to, translator.metadata.target_langs
    if not to and len(offered) > 1:  # the files may say which
        undecided = [kind(file, Direction(languages.UNKNOWN, languages.UNKNOWN)) for file in files]
        named = (target for each in undecided for _, target in _declared(each, is_output=each is not undecided[0]))
        to = next((match for code in named for match in languages.best_matches(code or "", offered)), None)
    direction = translator.metadata.direction(to)
    labelled = _with_asked_variety(direction, offered, [options.to, languages.from_path(output.path)])
    documents = [kind(file, labelled) for file in files]
    for document in documents if not options.ignore_languages else ():
        for source_lang, target_lang in _declared(document, is_output=document is not documents[0]):
            _check_language(document, source_lang, translator.metadata.source_langs)
            _check_language(document, target_lang, [direction.target_lang])
    # A file that is filled in place keeps its name, as os.po does, and what it declares has just been checked.
    is_declared = output.is_also(file.path) and any(target for _, target in documents[0].declared_languages())
    if not (options.ignore_languages or output.is_stream or is_declared):
        refuse_other_language(output.path, file.path, kind, direction)
    return documents[0], documents[1] if len(documents) > 1 else None


def _with_asked_variety(direction: Direction, offered: Sequence[str], asked: Sequence[str | None]) -> Direction:
    """A model of de serves for de-CH, and then the file must say de-CH."""
    code = direction.target_lang
    for each in filter(None, asked):
        if languages.best_matches(each, offered) == [direction.target_lang]:
            code = languages.refined(code, each)
    return direction._replace(target_lang=code)


def _declared(document: Document, is_output: bool) -> list[tuple[str | None, str | None]]:
    declared = document.declared_languages()
    return [(None, own) for own, _ in declared] if is_output and not document.bilingual else declared


def _check_language(document: Document, declared: str | None, own: Sequence[str]) -> None:
    if declared and languages.UNKNOWN not in own and not languages.best_matches(declared, own):
        raise UserError(
            f"{document.file.path} declares {declared} where the model has {languages.listed(own, declared)}.",
            "Use another model, or add $ignore_languages.",
        )


def _refuse_deep_messages(document: Document) -> None:
    for unit in document.units:
        try:
            if unit.source.count("{") > icu.DEEPEST:
                icu.parse(unit.syntax.parse(unit.source))
        except icu.TooDeep:
            raise UserError(
                f"{_place(document, unit)}: the message is nested past the limit of {icu.DEEPEST} levels.",
                "Divide it into several messages.",
            ) from None


def _place(document: Document, unit: Unit) -> str:
    return f"{document.file.path}, line {unit.line}" if unit.line else f"{document.file.path}, {unit.source[:50]!r}"


def _flag_stale(document: Document, kept: Mapping[int, Earlier], output: Path, summary: Summary) -> None:
    """In a file of one language, a person's translation stays under its key although the source changes."""
    for index, old in kept.items() if not document.bilingual else ():
        unit, where = document.units[index], f"{output}, line {old.unit.line}"
        if is_outdated(old, unit):
            log.warning(f"{where}: the source of this translation has changed. Check it.")
        if old.source != short_hash(unit.source) and not icu.parse(unit.syntax.parse(unit.source)):
            source, text = (unit.syntax.parse(each).spelled() for each in (unit.source, old.text))
            if loses_codes(source, text):
                log.warning(f"{where}: this translation lacks a placeholder of its source. Mend it.")
                summary.warnings["stale"] += 1


def _translate(
    translator: Translator, document: Document, indexes: Sequence[int], done: dict[Text, Translation]
) -> list[Translation]:
    """`done` holds what is translated already, and gains the rest."""

    def translate(texts: Sequence[Text]) -> list[Translation]:
        distinct = [text for text in dict.fromkeys(texts) if text not in done]
        found = translator.alternatives(distinct, document.direction.target_lang)
        done.update({text: best for text, (best, *_) in zip(distinct, found, strict=True)})
        return [done[text] for text in texts]

    units = [document.units[index] for index in indexes]
    if isinstance(document, SrtDocument):
        return translate_cues(units, translate)
    labels = [unit.syntax.parse(unit.source).text for unit in document.units] if document.has_access_keys else []
    marks = marks_in_use(labels)
    return translate(
        [Text(unit.source, with_access_key(unit.source, unit.syntax, marks), unit.context, unit.form) for unit in units]
    )


def read_back(document: Document, replacements: Mapping[int, Replacement], earlier: Document | None = None) -> Document:
    """The filled document, which must have the structure that it had. It need not be parsed if it is as `earlier`."""
    try:
        file = document.written(replacements)
        if earlier and earlier.file.content == file.content and earlier.structure() == document.structure():
            return earlier
        result = type(document)(file, document.direction)
    except UserError as error:
        if error.settings:  # which is about what was asked for, not about what was written
            raise
        result = None
    if result is None or result.structure() != document.structure():
        raise Failure(
            f"the translation of {document.file.path} would not have that file's structure, so nothing was written.",
            "This is a fault of mt. Translating the file in parts shows which text causes it.",
        )
    return result


def _count_displaced(earlier: Sequence[Earlier], result: Document) -> int:
    """The translations that someone may have written in the old output, and the new one lacks."""
    by_people = [old for old in earlier if not old.by_machine]
    units = result.units if by_people else []
    texts = {(group_of(unit), unit.target if result.bilingual else unit.source) for unit in units}
    return sum((group_of(old.unit), old.text) not in texts for old in by_people)


def _count_moved_guesses(kept: Mapping[int, Earlier], earlier: Sequence[Earlier]) -> int:
    """Several changed neighbours may be corrections, or may have been merged and added to. Moving one is a risk."""
    return sum(old.is_a_guess and earlier[index : index + 1] != [old] for index, old in kept.items())


def _entries(
    document: Document,
    kept: Mapping[int, Earlier],
    new: Sequence[int],
    untouched: set[tuple[str, str]],
    result: Document,
) -> list[Entry]:
    by_machine = {*new, *(index for index, old in kept.items() if old.by_machine)}
    entries = []
    for index, (unit, written) in enumerate(zip(document.units, result.units, strict=True)):
        old, text = kept.get(index), written.target if result.bilingual else written.source
        # A translation that does not fit its source is recorded without one, so that it is flagged until it is mended.
        is_stale = old and old.source != short_hash(unit.source) and loses_codes(unit.source, old.text)
        source = short_hash("" if is_stale else unit.source)
        is_machines = index in by_machine or is_by_machine(unit, untouched)
        entries.append(Entry(group_of(unit), source, short_hash(text), is_machines))
    return entries
