"""The only way from text to text: split, prompt, search, check, choose, repair, join."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, overload

from mt.checks.checker import Checker
from mt.checks.names import KnownWords
from mt.config.loading import Settings, check, revise
from mt.config.sections import Config, DecodingConfig
from mt.engines.loading import load_engine
from mt.engines.opening import open_model
from mt.engines.protocol import Engine
from mt.errors import UserError
from mt.languages import Direction
from mt.memory.resources import Resources
from mt.storage.model_folder import ModelMetadata
from mt.text.normalization import normalize
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.tokenizer import Tokenizer
from mt.translator.candidates import Reranker
from mt.translator.messages import Text
from mt.translator.prompt import Prompter
from mt.translator.raw import raw_translations
from mt.translator.search import Searcher
from mt.translator.split import Splitter
from mt.translator.texts import SplitText, Translation, join_text, split_text

StrPath = str | os.PathLike[str]
Paths = StrPath | Sequence[StrPath] | None

_BLOCK_LINES = 2000  # enough to batch sentences of like length, and few enough to keep memory small


class Translator:
    """Its public methods are `load` and `translate`."""

    def __init__(
        self,
        engine: Engine,
        metadata: ModelMetadata,
        tokenizer: Tokenizer,
        decoding: DecodingConfig,
        resources: Resources | None = None,
        known_words: KnownWords | None = None,
    ) -> None:
        if decoding.sample and not engine.can_sample:
            raise UserError("an exported model cannot sample.", "Give the run or model folder that it was made from.")
        self._whole = metadata  # with all its directions, whose order decides their tags
        if decoding.source_lang:
            metadata = metadata.from_language(decoding.source_lang, tokenizer.source_langs)
        self.engine, self.metadata, self.tokenizer = engine, metadata, tokenizer
        self.decoding = revise(decoding, {"beam": max(decoding.beam, decoding.n_best)})
        self.resources, self._known_words = resources or Resources(), known_words

    @classmethod
    def load(
        cls,
        model: StrPath | Sequence[StrPath],
        *,
        device: str = "auto",
        threads: int | None = None,
        to: str | None = None,
        glossary: Paths = None,
        memory: Paths = None,
        encoding: str = "utf-8",
        **decoding: Any,
    ) -> "Translator":
        """Open a run, model or exported folder, or several as an ensemble.

        `glossary` and `memory` are files of pairs, one or several. One that names no languages is in the language `to`.
        `encoding` is that of a glossary that is not in UTF-8.
        Further keywords are the keys of the `decoding` section, such as `beam=1`.
        """
        folders = [open_model(path) for path in _listed(model)]
        each = [folder.metadata for folder in folders]
        shortest = min(each, key=lambda metadata: metadata.model.max_length)
        abilities = "reads_terms", "reads_matches", "keeps_first_capital"
        common = {name: all(getattr(metadata, name) for metadata in each) for name in abilities}
        config = revise(each[0].decoding, decoding)
        engine, first = load_engine(folders, device, threads), folders[0]
        translator = cls(engine, revise(shortest, common), first.tokenizer, config, known_words=first.known_words())
        if glossary or memory:
            has_several = len(translator.metadata.target_langs) > 1
            default_lang = translator.metadata.target_lang(to) if to or not has_several else None
            translator.use(Resources(_listed(glossary), _listed(memory), default_lang, has_several, encoding=encoding))
        return translator

    @classmethod
    def from_settings(
        cls,
        models: Sequence[Path],
        settings: Settings,
        to: str | None = None,
        glossary: Paths = None,
        memory: Paths = None,
    ) -> "Translator":
        """`load`, with the device, threads and decoding that a config and flags ask for."""
        asked, decoding = check(Config, settings), settings.get("decoding", {})
        return cls.load(
            models,
            device=asked.device,
            threads=asked.threads,
            to=to,
            glossary=glossary,
            memory=memory,
            encoding=asked.data.encoding,
            **decoding,
        )

    def revised(self, **decoding: Any) -> "Translator":
        """The same model and resources, with other keys of the `decoding` section."""
        config = revise(self.decoding, decoding)
        return Translator(self.engine, self._whole, self.tokenizer, config, self.resources, self._known_words)

    def use(self, resources: Resources) -> None:
        """They are read for one language now, so that a bad file is refused before any work."""
        if self.decoding.raw:
            raise UserError("a raw translation uses no glossary or memory.", "Leave them out, or $decoding.raw.")
        self.resources = resources
        resources.for_direction(self.metadata.direction(resources.default_lang or self.metadata.target_langs[0]))

    @overload
    def translate(self, text: str, *, to: str | None = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str | Text], *, to: str | None = None) -> list[str]: ...
    def translate(self, text: str | Iterable[str | Text], *, to: str | None = None) -> str | list[str]:
        """Translate one string, or each of many. `to` chooses among a model's target languages."""
        if isinstance(text, str):
            return self.translate([text], to=to)[0]
        return [best.text for best, *_ in self.alternatives(text, to)]

    def alternatives(
        self, texts: Iterable[str | Text], to: str | None = None, first_line: int = 1
    ) -> Iterator[list[Translation]]:
        """Up to `n_best` translations for each text, best first. A text's number seeds its samples."""
        direction = self.metadata.direction(to)
        glossary, memory = self.resources.for_direction(direction)
        splitter = Splitter(self.metadata, self.tokenizer, self.decoding, glossary, memory, direction)
        source_spelling, target_spelling = map(self.metadata.spelling_of, direction)
        checker = Checker(direction, source_spelling, target_spelling, self._known_words)
        reranker = Reranker(self.metadata, self.tokenizer, self.decoding, checker, glossary)
        searcher = Searcher(self.engine, Prompter(self.metadata, self._encoder(direction)), reranker, memory)

        numbered = enumerate((Text(text) if isinstance(text, str) else text for text in texts), start=first_line)
        while block := list(islice(numbered, _BLOCK_LINES)):
            raw = {}
            if self.decoding.raw:
                lines = {number: text.string for number, text in block}
                raw = raw_translations(lines, self.engine, self._encoder(direction), self.metadata, self.decoding)
            splits = {number: split_text(text, number, splitter) for number, text in block if number not in raw}
            jobs = [job for split in splits.values() if isinstance(split, SplitText) for job in split.jobs]
            found = iter(searcher.search(jobs))
            for number, text in block:
                split = splits.get(number)
                if not isinstance(split, SplitText):
                    yield [split] if split else raw[number]
                    continue
                # The second translation has each sentence's second candidate, or else its last, and so on.
                candidates = [next(found) for _ in split.jobs]
                ranks = range(max(map(len, candidates), default=1))
                choices = ([each[min(rank, len(each) - 1)] for each in candidates] for rank in ranks)
                penalty, weights = self.decoding.length_penalty, self.metadata.quality
                yield [join_text(text, split, chosen, penalty, weights) for chosen in choices]

    def encode_pairs(
        self, pairs: Iterable[tuple[str, str]], to: str | None = None
    ) -> list[tuple[list[int], list[int]]]:
        """Both sides as training would see them, for `engine.score`."""
        normalized = [[normalize(side, self.metadata.normalization) for side in pair] for pair in pairs]
        return self._encoder(self.metadata.direction(to)).pair_ids(normalized)

    def _encoder(self, direction: Direction) -> Encoder:
        spelling = self.metadata.spelling_of(direction.source_lang)
        return Encoder(self.tokenizer, self._whole.target_langs, direction, spelling)


def _listed(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or [])]
