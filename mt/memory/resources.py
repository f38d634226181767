"""The memories and glossaries that a translator was given, read for each of its target languages."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from mt import languages
from mt.corpus.keyed_texts import is_catalogue
from mt.corpus.pairs import Corpus
from mt.corpus.paths import describe_passed_over, expand, files_under, is_several
from mt.corpus.readers import CORPUS_SUFFIXES, read_pairs
from mt.errors import OtherLanguages, UserError
from mt.files import plain_name
from mt.languages import UNKNOWN, Direction
from mt.memory.glossary import Glossary, read_terms
from mt.memory.memory import Memory
from mt.memory.stored import StoredMemory

log = logging.getLogger(__name__)
T = TypeVar("T")


@dataclass
class Resources:
    glossaries: Sequence[Path] = ()
    memories: Sequence[Path] = ()
    default_lang: str | None = None  # the target language of a file that names none
    has_several_targets: bool = False  # then a file need not have each of them
    first_memories: Sequence[StoredMemory] = ()  # they come before the files
    _combined: dict[Direction, tuple[object, Glossary, Memory]] = field(default_factory=dict, init=False)
    _contents: dict[tuple[Path, Direction, object], tuple[object, Any]] = field(default_factory=dict, init=False)

    def for_direction(self, direction: Direction) -> tuple[Glossary, Memory]:
        """A file is read again when it has changed, so that a correction shows in the next translation."""
        stamps = [_stamp(path) for path in (*self.glossaries, *self.memories)]
        if direction not in self._combined or self._combined[direction][0] != stamps:
            terms = [each for path in self.glossaries for each in self._current(path, direction, read_terms)]
            memories = [each for path in self.memories for each in self._current(path, direction, StoredMemory)]
            self._combined[direction] = stamps, Glossary(terms), Memory([*self.first_memories, *memories])
        return self._combined[direction][1:]

    def _current(self, path: Path, direction: Direction, read: Callable[[Sequence[Corpus]], T]) -> list[T]:
        """The file's content, or its last sound one, since it may be half saved."""
        stamp = _stamp(path)
        known_stamp, content = self._contents.get((path, direction, read), (None, None))
        if content is None or known_stamp != stamp:
            try:
                content = self._read(path, direction, read)
            except UserError as error:
                if content is None:
                    raise
                log.warning(f"{error.cause} Its earlier content is used.")
            self._contents[path, direction, read] = stamp, content
        return list(content)

    def _read(self, path: Path, direction: Direction, read: Callable[[Sequence[Corpus]], T]) -> list[T]:
        """Nothing if the file or folder is for another of the target languages."""
        source_lang, target_lang = (None if code == UNKNOWN else code for code in direction)
        corpus = Corpus((path,), source_lang, target_lang, all_plural_forms=True, exact_script=True)
        try:
            if (pairs := _catalogue_pairs(path, direction)) or (pairs is not None and self.has_several_targets):
                return [read([replace(corpus, files=files) for files in pairs])] if pairs else []
            corpora, passed_over = expand(corpus)
            if passed_over:
                log.info(f"{path}: files passed over: {describe_passed_over(passed_over.values())}.")
            corpora = [each for each in corpora if self._serves(each, direction)]
            return [read(corpora)] if corpora else []
        except UserError as error:
            if isinstance(error, OtherLanguages) and self.has_several_targets:
                return []
            if "to" in error.settings or not error.settings:
                raise
            # Those settings describe a corpus to train on, and do not apply to this file.
            advice = (
                "It must be in UTF-8 and in the model's languages. "
                "A table needs a tab between its two columns, or the headings $source and $target."
            )
            raise UserError(error.cause, advice, source=direction.source_lang, target=direction.target_lang) from None

    def _serves(self, corpus: Corpus, direction: Direction) -> bool:
        if not self.has_several_targets or (corpus.is_one_of_many and languages.from_path(corpus.files[0])):
            return True
        try:
            pairs = read_pairs(Corpus(corpus.files, is_one_of_many=corpus.is_one_of_many))
            names_none = next((pair.target_lang for pair in pairs if not pair.skip), None) == UNKNOWN
        except UserError as error:
            if not error.settings or "data.encoding" in error.settings:
                raise
            names_none = False  # it has several to choose from
        if names_none and self.default_lang is None:
            raise UserError(
                f"{corpus.files[0]} does not say which of the target languages it is in.",
                "Head its columns with their languages, or choose one with $to.",
            )
        if names_none:
            return direction.target_lang == self.default_lang
        try:
            return any(not pair.skip for pair in read_pairs(corpus))
        except UserError as error:
            if not error.settings:
                raise
            return False


def _catalogue_pairs(path: Path, direction: Direction) -> list[tuple[Path, Path]] | None:
    """Catalogues of one language serve in pairs, as old.en.json and old.de.json do. None if `path` has no pair."""
    files = files_under(path) if is_several(path) else [path]
    if not any(map(is_catalogue, files)) or any(plain_name(file).suffix.lower() in CORPUS_SUFFIXES for file in files):
        return None
    pairs, has_sources = {}, False
    for file in filter(is_catalogue, files):
        code = languages.from_path(file) or UNKNOWN
        source = _beside(file, code, direction.source_lang) or _beside(file, code, "")
        has_sources = has_sources or bool(source)
        if source and source != file and languages.best_matches(direction.target_lang, [code]):
            pairs[file] = source
        elif source == file and (target := _beside(file, code, direction.target_lang)):
            pairs[target] = source
    return [(source, target) for target, source in pairs.items()] if has_sources else None


def _beside(file: Path, code: str, other: str) -> Path | None:
    """With another code in its path, or with none, as in messages.properties and Android's values."""
    before, found, after = str(file).rpartition(code if code in str(file) else code.replace("-", "-r"))
    path = Path(before + other + after if other else before[:-1] + after)
    return path if found and path.is_file() else None


def _stamp(path: Path) -> list[tuple[Path, int, int]]:
    files = files_under(path) if is_several(path) else [path]
    return [(file, file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.is_file()]
