"""The memories and glossaries that a translator was given, read for each of its target languages."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.languages import UNKNOWN, Direction
from mt.memory.glossary import Glossary
from mt.memory.memory import Memory
from mt.memory.stored import StoredMemory

log = logging.getLogger(__name__)
T = TypeVar("T")


class Wording(NamedTuple):
    glossary: Glossary
    memory: Memory


@dataclass
class Resources:
    glossaries: Sequence[Path] = ()
    memories: Sequence[Path] = ()
    # Every file must have this language, and one that names no languages is in it. For any other, a file is passed
    # over unless it has that.
    main_lang: str | None = None
    _loaded: dict[Direction, tuple[object, Wording]] = field(default_factory=dict)

    def wording(self, direction: Direction) -> Wording:
        """The files are read again when one has changed, so that a correction shows in the next translation."""
        stamps = [_stamp(path) for path in (*self.glossaries, *self.memories)]
        known_stamps, known = self._loaded.get(direction, (None, None))
        if known and known_stamps == stamps:
            return known
        try:
            terms = self._read_each(self.glossaries, direction, lambda corpus: list(read_pairs(corpus)))
            wording = Wording(Glossary(terms), Memory(self._read_each(self.memories, direction, StoredMemory)))
        except UserError as error:
            if not known:
                raise
            log.warning(f"{error.cause} Its earlier content is used.")  # it may be half saved
            wording = known
        self._loaded[direction] = stamps, wording
        return wording

    def _read_each(self, paths: Sequence[Path], direction: Direction, read: Callable[[Corpus], T]) -> list[T]:
        source_lang, target_lang = (None if code == UNKNOWN else code for code in direction)
        corpora = [Corpus((path,), source_lang, target_lang, all_plural_forms=True) for path in paths]
        try:
            return [
                read(corpus)
                for corpus in corpora
                if direction.target_lang == self.main_lang or self._has_languages(corpus)
            ]
        except UserError as error:
            if "to" in error.settings or not error.settings:
                raise
            # Those settings describe a corpus to train on, and do not apply to this file.
            advice = (
                "Save it as UTF-8. A table needs a tab between its two columns, or the headings $source and $target."
            )
            raise UserError(error.cause, advice, source=direction.source_lang, target=direction.target_lang) from None

    def _has_languages(self, corpus: Corpus) -> bool:
        try:
            names_none = next(read_pairs(Corpus(corpus.files))).target_lang == UNKNOWN
        except UserError as error:
            if not error.settings or "data.encoding" in error.settings:
                raise
            names_none = False  # it has several to choose from
        if names_none and self.main_lang is None:
            raise UserError(
                f"{corpus.files[0]} does not say which of the target languages it is in.",
                "Head its columns with their languages, or choose one with $to.",
            )
        try:
            return not names_none and any(not pair.skip for pair in read_pairs(corpus))
        except UserError as error:
            if not error.settings:
                raise
            return False


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else None
