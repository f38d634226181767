"""Translating a file into the same format: read, keep what is there, translate the rest, read back, write."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from mt.errors import Failure, UserError
from mt.formats.document import Document, File, Replacement, Unit
from mt.formats.notes import summary_for
from mt.formats.record import Entry, Record, file_hash, group_of, short_hash
from mt.formats.subtitles import SrtDocument
from mt.formats.updating import updated
from mt.localise.access_keys import marks_in_use, with_access_key
from mt.localise.declared_languages import read_documents
from mt.localise.earlier_output import Earlier
from mt.localise.states import Comparison
from mt.localise.subtitles import translate_cues
from mt.localise.summary import Summary, counted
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
    redo: bool = False  # translate again what mt wrote and nobody has changed, and msgmerge's guesses


@dataclass
class Translations:
    """Into one language. Each text is translated once, and the model is not loaded before one needs it."""

    load: Callable[[], Translator]
    done: dict[Text, Translation] = field(default_factory=dict)

    def of(self, document: Document, indexes: Sequence[int]) -> dict[int, Translation]:
        def translate(texts: Sequence[Text]) -> list[Translation]:
            if distinct := [text for text in dict.fromkeys(texts) if text not in self.done]:
                found = self.load().alternatives(distinct, document.direction.target_lang)
                self.done |= {text: best for text, (best, *_) in zip(distinct, found, strict=True)}
            return [self.done[text] for text in texts]

        units = [document.units[index] for index in indexes]
        if isinstance(document, SrtDocument):
            return dict(zip(indexes, translate_cues(units, translate), strict=True))
        labelled = document.units if document.has_access_keys and units else []
        marks = marks_in_use([unit.syntax.parse(unit.source).text for unit in labelled])
        texts = []
        for unit in units:
            syntax, number = with_access_key(unit.source, unit.syntax, marks), document.number_for(unit)
            texts.append(Text(unit.source, syntax, unit.memory_context, unit.form, number))
        return dict(zip(indexes, translate(texts), strict=True))


class _Merge(NamedTuple):
    """The input, filled from the earlier output and from the translator."""

    new: dict[int, Translation]
    result: Document
    record: Record
    displaced: int  # how much that a person may have written in the earlier output has no place here


def translate_document(
    translator: Translator, kind: type[Document], path: Path, output: Path, options: Options
) -> Summary:
    file = File.read(path, options.encoding)

    def compare(destination: Output) -> Comparison:
        if not kind.bilingual:  # only a bilingual file keeps its source
            destination.refuse_inputs([path])
        given = File.read(path, options.encoding) if destination.is_also(path) else file
        record = Record.read(None if kind.has_notes else destination.record())
        documents = read_documents(translator.metadata, kind, given, destination, options.to, options.ignore_languages)
        return Comparison(*documents, record)

    summary = Summary()
    fill(output, compare, Translations(lambda: translator), options.redo, summary)
    return summary


def fill(
    output: Path, compare: Callable[[Output], Comparison], translations: Translations, redo: bool, summary: Summary
) -> None:
    """What an earlier run or a person has put into `output` is kept, or else the old output is copied first.

    If `output` is saved meanwhile, all is merged again, and only texts that are new by then are translated.
    """
    for merges_left in reversed(range(_MOST_MERGES)):
        destination = Output(output)
        comparison = compare(destination)
        path = comparison.given.file.path
        merge = _merged(comparison, translations, redo, is_in_place=destination.is_also(path))
        displaced = counted(merge.displaced, "translation or comment", "translations or comments")
        try:
            record = None if comparison.given.has_notes else merge.record.content()
            reason = f"{displaced} that {path} has no place for" if merge.displaced else None
            destination.write_merged(merge.result.file.content, record, reason)
            break
        except Changed:
            if not merges_left:
                raise
            log.info(f"{output} was saved meanwhile, and is merged again.")
    summary.add_file(comparison, output, merge.new, merge.result)
    place = output if comparison.in_project else path
    log.info(f"{place}: translated {counted(len(merge.new), 'new text', 'new texts')}.")


def _merged(comparison: Comparison, translations: Translations, redo: bool, is_in_place: bool) -> _Merge:
    given, document, old_output = comparison.given, comparison.document, comparison.old_output
    _refuse_deep_messages(document)
    new = translations.of(document, comparison.to_translate(redo))
    kept = {index: old for index, old in comparison.translations.items() if index not in new}
    replacements = {
        index: Replacement(old.text, old.unit) for index, old in kept.items() if not document.units[index].target
    }
    for index, translation in new.items():
        old = comparison.translations.get(index)
        note = _note(translation, document.units[index], comparison)
        replacements[index] = Replacement(translation.text, None, note, old.text if old and old.unit.is_guess else "")
    result = read_back(document, replacements, old_output)

    entries = []
    for index, (unit, written) in enumerate(zip(document.units, result.units, strict=True)):
        text = short_hash(result.text_of(written))
        if index in new:
            source, note = short_hash(unit.source), replacements[index].summary
            entries.append(Entry(group_of(unit), source, text, True, note, comparison.language))
        elif index in kept:
            entries.append(comparison.entry(kept[index])._replace(group=group_of(unit), text=text))
    if comparison.in_project and old_output:
        reshaped = (document.units[index] for index, old in kept.items() if old.unit.key != document.units[index].key)
        groups = set(map(group_of, result.units)) - {group_of(unit) for unit in reshaped}
        if in_old_layout := _in_layout_of(old_output, result, groups):
            own_groups = set(map(group_of, in_old_layout.units)) - groups
            result, entries = in_old_layout, [each for each in entries if each.group in groups]
            entries += (each for each in comparison.entries().values() if each.group in own_groups)

    # What a person has added to the output stays a person's, also where the new output takes it over.
    remarks = result.remarks()
    old_remarks = given.remarks() if is_in_place else old_output.remarks() if old_output else set()
    added = {each for each in old_remarks if short_hash(each) not in comparison.record.remarks}
    taken_over = added if is_in_place or not added else added - given.remarks()
    displaced = _count_displaced(comparison.earlier, result, replacements) + _count_moved_edits(kept)
    displaced += 0 if is_in_place else len(added - remarks)
    own_remarks = set(map(short_hash, remarks - taken_over))
    record = replace(comparison.record_with(entries), remarks=own_remarks, source=file_hash(given))
    return _Merge(new, result, record, displaced)


def _note(translation: Translation, unit: Unit, comparison: Comparison) -> str:
    """In a project it also serves to sort a review, and to see where msgmerge has copied it to another source."""
    origin = {"exact": "exact match", "near": f"near match {translation.match}%", "model": "model"}[translation.origin]
    if not comparison.in_project:
        return summary_for(origin, translation.warnings)
    quality = 100 * translation.confidence if translation.quality is None else translation.quality
    return summary_for(origin, translation.warnings, quality, unit.source if comparison.given.has_notes else None)


def _in_layout_of(old_output: Document, result: Document, groups: set[str]) -> Document | None:
    """The old output with the result's texts of these groups, unless any other text would be new or changed."""

    def texts(document: Document, of_the_groups: bool) -> Counter[tuple[str, str]]:
        found = ((group_of(unit), short_hash(document.text_of(unit))) for unit in document.units)
        return Counter(text for text in found if (text[0] in groups) == of_the_groups)

    with suppress(UserError):
        if file := updated(old_output, result):
            merged = type(result)(file, result.direction)
            if texts(merged, True) == texts(result, True) and texts(merged, False) <= texts(old_output, False):
                return merged
    return None


def _refuse_deep_messages(document: Document) -> None:
    for unit in document.units:
        try:
            if unit.source.count("{") > icu.DEEPEST:
                icu.parse(unit.syntax.parse(unit.source))
        except icu.TooDeep:
            cause = f"the message is nested past the limit of {icu.DEEPEST} levels."
            raise document.file.error(unit.line, cause, "Divide it into several messages.") from None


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


def _count_displaced(earlier: Sequence[Earlier], result: Document, replacements: Mapping[int, Replacement]) -> int:
    """The translations that someone may have written in the old output, and the new one lacks even as a comment."""
    guesses = {each.guess for each in replacements.values()}
    by_people = [old for old in earlier if not old.by_machine and not (old.unit.is_guess and old.text in guesses)]
    texts = {(group_of(unit), result.text_of(unit)) for unit in (result.units if by_people else [])}
    return sum((group_of(old.unit), old.text) not in texts for old in by_people)


def _count_moved_edits(kept: Mapping[int, Earlier]) -> int:
    """Several changed neighbours may be corrections, or may have been merged and added to. Moving one is a risk."""
    return sum(old.is_uncertain and old.place != index for index, old in kept.items())
