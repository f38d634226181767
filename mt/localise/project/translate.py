"""Filling each file of a project that has something to translate."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path

from mt.config.loading import Settings, merge
from mt.errors import UserError
from mt.formats.record import file_hash
from mt.localise.document import Translations, fill
from mt.localise.project.approved import approved_pairs
from mt.localise.project.files import Project, Target
from mt.localise.states import Comparison
from mt.localise.summary import Summary
from mt.memory.resources import Resources
from mt.memory.stored import StoredMemory
from mt.storage.output import Output
from mt.translator.translator import Translator

log = logging.getLogger(__name__)


def translate_project(
    project: Project, to: str | None, models: Sequence[Path], settings: Settings, given: Resources, redo: bool
) -> Summary:
    """`models` stand in for the project's, and the `given` files come before its own."""
    summary, due = Summary(), []
    for target in project.targets(to):  # all are read before any model is loaded
        comparison = target.compare()
        if comparison.is_unaligned:
            advice = "Give it the same paragraphs, or delete it to have it translated."
            summary.warn(str(target.path), ["unaligned"], f"it does not follow {target.source}, and stays. {advice}")
        elif _is_due(target, comparison, redo):
            due.append(target)
        else:
            _update_record(target, comparison)
            summary.add_file(comparison, target.path, {}, comparison.old_output or comparison.given)

    settings = merge(settings, {"decoding": {"source_lang": project.config.source_lang, "n_best": 1}})
    load_model = lru_cache(1)(lambda *paths: Translator.from_settings(paths, settings))
    resources = Resources(
        [*given.glossaries, *map(project.path, project.config.glossary)],
        [*given.memories, *map(project.path, project.config.memory)],
        has_several_targets=len(project.languages()) > 1,
        default_lang=project.languages(to)[0] if to else None,
        encoding=given.encoding,
    )

    def load(code: str) -> Translator:
        translator = load_model(*(models or [project.model(code)])).revised()
        if translator.decoding.raw:
            raise UserError("a raw translation would break the markup of the files.", "Leave out $decoding.raw.")
        approved = StoredMemory([], (pair for pair, _ in approved_pairs(project.targets(code))))
        translator.resources = replace(resources, first_memories=[approved])
        return translator

    for code in project.languages(to):
        translations = Translations(cache(partial(load, code)))
        for target in (each for each in due if each.direction.target_lang == code):
            fill(target.path, _comparing(target), translations, redo, summary)
    if not due:
        log.info("Nothing to translate.")
    return summary


def _comparing(target: Target) -> Callable[[Output], Comparison]:
    return lambda _: target.compare()


def _is_due(target: Target, comparison: Comparison, redo: bool) -> bool:
    """A document also follows what changes around its texts."""
    record = comparison.record
    has_changed = bool(record.entries or record.source) and record.source != file_hash(comparison.given)
    return has_changed or not target.path.exists() or bool(comparison.to_translate(redo))


def _update_record(target: Target, comparison: Comparison) -> None:
    """People's texts are recorded with their sources, or else no later change to those could be seen."""
    if comparison.is_recorded():
        return
    output = Output(target.path)
    comparison = target.compare()  # after the look at the file, so that a save in between is noticed
    record = comparison.record_with(list(comparison.entries().values()))
    output.write_merged((comparison.old_output or comparison.given).file.content, record.content(), None)
