"""The translations that people wrote or approved: a project's memory, and its corpus."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from mt.config.loading import Settings, check, merge
from mt.config.sections import Config
from mt.corpus.pairs import Pair
from mt.errors import UserError
from mt.files import digest
from mt.languages import Direction
from mt.localise.project.files import Project, Target
from mt.markup.masking import as_tagged_text
from mt.markup.plurals import count_code
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.memory.resources import Resources
from mt.storage.cache import cache_folder, cached, fingerprint
from mt.storage.run_folder import RunFolder

log = logging.getLogger(__name__)

_CORPUS = "approved.{}.jsonl"
_COLUMNS = {"source_column": "source", "target_column": "target"}


def approved_pairs(targets: Iterable[Target]) -> Iterator[tuple[Pair, int | None]]:
    """Each with a number that takes it, if it is a plural form."""
    for target in targets:
        comparison = target.compare()
        for index in (index for index in comparison.indexes if comparison.state(index) == "approved"):
            unit = comparison.document.units[index]
            source, text = map(unit.syntax.literal().parse, (unit.source, comparison.translations[index].text))
            tagged = as_tagged_text(source, text) if source.codes and text.codes else None
            pair = Pair(source.spelled(), text.spelled(), *target.direction, str(target.path), unit.line, "", tagged)
            yield pair._replace(context=unit.memory_context, form=unit.form), comparison.document.number_for(unit)


def _corpora(project: Project, codes: Sequence[str]) -> list[dict[str, str]]:
    """A corpus for each language that has a pair, as `data.train` takes it. They lie in the cache."""
    corpora, source_lang = [], project.config.source_lang
    paths = list(map(project.path, project.config.memory))
    memories = Resources(memories=paths, has_several_targets=len(project.languages()) > 1)
    for code in codes:
        pairs = [each for pair, number in approved_pairs(project.targets(code)) for each in _examples(pair, number)]
        for file in memories.for_direction(Direction(source_lang, code))[1].files:
            pairs += (entry.tagged or (entry.source, entry.target) for entry in file.entries())
        if not pairs:
            log.warning(f"{project.file} has no approved translation into {code} to learn from.")
            continue
        rows = "".join(json.dumps({"source": source, "target": target}) + "\n" for source, target in pairs)

        def build(folder: Path, name: str = _CORPUS.format(code), rows: str = rows) -> None:
            (folder / name).write_text(rows, "ascii")

        path = cached(cache_folder(None) / "corpora", [code, fingerprint(rows)], build) / _CORPUS.format(code)
        corpora.append({"path": str(path), "source_lang": source_lang, "target_lang": code} | _COLUMNS)
    return corpora


def _examples(pair: Pair, number: int | None) -> Iterator[tuple[str, str]]:
    """A plural form is also learned with its number written out, which is how the model will be asked for it."""
    yield pair.tagged or (pair.source, pair.target)
    if number is not None and (code := count_code(protect(Segment.of(pair.source)))):
        yield pair.source.replace(code.text, str(number)), pair.target.replace(code.text, str(number))


@contextmanager
def _making_room(folder: RunFolder, corpora: Sequence[dict[str, str]]) -> Iterator[None]:
    """A run resumes only on the same pairs. If those have changed it moves aside, and returns if no new one starts."""
    files = (folder.read_manifest() or {}).get("data", {}).get("files", {})
    learned = {own for name, own in files.items() if Path(name).match(_CORPUS.format("*"))}
    aside = None
    if learned and learned != {digest(Path(corpus["path"])) for corpus in corpora}:
        names = (folder.path.with_name(f"{folder.path.name}.~{number}~") for number in count(1))
        with folder.locked():
            aside = folder.path.rename(next(name for name in names if not name.exists()))
        log.info(f"The approved translations have changed, so a new run starts. The old one is kept in {aside}.")
    try:
        yield
    finally:
        if aside and not folder.path.exists():
            aside.rename(folder.path)
            log.info(f"No new run has started, so the old one is back in {folder.path}.")


@contextmanager
def training_runs(project: Project, settings: Settings) -> Iterator[list[Settings]]:
    """The settings of a run for each of the project's models, to be trained within the context. They share the time."""
    config, languages_of = check(Config, settings), defaultdict(list)
    for code in project.languages():
        languages_of[config.out or project.model(code)].append(code)
    if any(str(folder).startswith("hf:") for folder in languages_of):
        raise UserError(f"{project.file} names a published model.", "Name a folder there, and give this one as $init.")
    runs, others = [], [corpus.model_dump(exclude_unset=True) for corpus in config.data.train]
    found = {folder: _corpora(project, codes) for folder, codes in languages_of.items()}
    found = {folder: corpora for folder, corpora in found.items() if corpora or (others and len(found) == 1)}
    if not found:
        raise UserError(f"{project.file} has no approved translations to learn from.", "Give it a memory, or $corpus.")
    budget = {"training": {"time": config.training.time / len(found)}} if config.training.time else {}
    with ExitStack() as stack:
        for folder, corpora in found.items():
            stack.enter_context(_making_room(RunFolder(folder), corpora))
            own = {"out": str(folder), "data": {"train": [*corpora, *others]}}
            runs.append(merge({"training": {"near_matches": True}}, settings, budget, own))
        yield runs
