"""The only way from text to text: split, protect, search, check, retry, repair, rejoin."""

import math
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, overload

from mt.config.loading import Settings, check, revise
from mt.config.sections import Config, DecodingConfig
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs
from mt.engines.loading import load_engine
from mt.engines.protocol import Engine
from mt.errors import UserError
from mt.interop.opening import open_model
from mt.languages import UNKNOWN, Direction
from mt.model_folder import ModelMetadata
from mt.text.encoding import Encoder
from mt.text.layout import value_names, with_wraps
from mt.text.normalization import normalize
from mt.text.segments import Segment, Syntax
from mt.text.syntaxes import icu
from mt.text.tokenizer import WORD_START, Tokenizer
from mt.translator.glossary import Glossary
from mt.translator.memory import Memory
from mt.translator.messages import Message, Text
from mt.translator.restoring import Guard
from mt.translator.searching import Candidate, Job, Searcher
from mt.translator.splitting import Block, Sentence, Splitter

StrPath = str | os.PathLike[str]

_BLOCK_LINES = 2000


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the log-probability over the length to the power of the length penalty
    confidence: float  # the geometric mean of the tokens' probabilities
    warnings: tuple[str, ...]  # among `searching.WARNINGS`


class _Plan(NamedTuple):
    """How one text is translated."""

    text: Text
    message: Message | None  # None if it cannot be taken apart
    segments: list[list[Block]]  # for each of the message's segments
    jobs: list[Job]  # for each sentence in them


class Translator:
    """Its public methods are `load` and `translate`."""

    def __init__(
        self,
        engine: Engine,
        metadata: ModelMetadata,
        tokenizer: Tokenizer,
        decoding: DecodingConfig,
        glossary: Glossary | None = None,
        memory: Memory | None = None,
    ) -> None:
        if decoding.sample and not engine.can_sample:
            raise UserError("an exported model cannot sample.", "Give the run or model folder that it was made from.")
        self.engine, self.metadata, self.tokenizer = engine, metadata, tokenizer
        self.decoding = revise(decoding, {"beam": max(decoding.beam, decoding.n_best)})
        self._memory = memory or Memory([])
        self._glossary = glossary or Glossary([])

    @classmethod
    def load(
        cls,
        model: StrPath | Sequence[StrPath],
        *,
        device: str = "auto",
        threads: int | None = None,
        to: str | None = None,
        glossary: StrPath | None = None,
        memory: StrPath | None = None,
        **decoding: Any,
    ) -> "Translator":
        """Open a run, model or exported folder, or several as an ensemble.

        `glossary` and `memory` are files of pairs, read in the language `to` if the model has several.
        Further keywords are the keys of the `decoding` section, such as `beam=1`.
        """
        paths = [model] if isinstance(model, str | os.PathLike) else model
        folders = [open_model(path) for path in paths]
        shortest = min((folder.metadata for folder in folders), key=lambda each: each.model.max_length)
        config = revise(folders[0].metadata.decoding, decoding)
        terms, remembered = (_read_pairs(Path(path), shortest, to) if path else [] for path in (glossary, memory))
        engine = load_engine(folders, device, threads)
        return cls(engine, shortest, folders[0].tokenizer, config, Glossary(terms), Memory(remembered))

    @classmethod
    def from_settings(
        cls,
        models: Sequence[Path],
        settings: Settings,
        to: str | None = None,
        glossary: Path | None = None,
        memory: Path | None = None,
    ) -> "Translator":
        """`load`, with the device, threads and decoding that a config and flags ask for."""
        asked, decoding = check(Config, settings), settings.get("decoding", {})
        return cls.load(
            models, device=asked.device, threads=asked.threads, to=to, glossary=glossary, memory=memory, **decoding
        )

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
        splitter = Splitter(self.metadata, self.tokenizer, self.decoding, self._glossary, direction.target_lang)
        encoder = self._encoder(direction.target_lang)
        searcher = Searcher(self.engine, self.metadata, encoder, splitter, self.decoding, direction)
        numbered = enumerate((Text(text) if isinstance(text, str) else text for text in texts), start=first_line)
        while block := list(islice(numbered, _BLOCK_LINES)):
            names = self._value_names([text for _, text in block], to)
            plans = [self._plan(text, number, splitter, direction, names) for number, text in block]
            found = iter(searcher.search([job for plan in plans for job in plan.jobs]))
            for plan in plans:
                candidates = [next(found) for _ in plan.jobs]
                yield [self._assemble(plan, candidates, rank) for rank in range(max(map(len, candidates), default=1))]

    def _value_names(self, texts: Sequence[Text], to: str | None) -> dict[str, str]:
        """One translation for each FILE of an --input=FILE, if the model knows the word and gives a word for it."""
        found = (name for text in texts for name in value_names(text.string))
        names = list(dict.fromkeys(name for name in found if WORD_START + name.lower() in self.tokenizer.ids))
        translations = self.translate(names, to=to) if names else []
        return {name: word for name, word in zip(names, translations, strict=True) if word.isalpha()}

    def _plan(
        self, text: Text, number: int, splitter: Splitter, direction: Direction, names: Mapping[str, str]
    ) -> _Plan:
        try:
            message = Message(text.string, text.syntax, direction)
        except icu.TooDeep:
            return _Plan(text, None, [], [])
        plan = _Plan(text, message, [], [])
        for segment, syntax in message.segments():
            if remembered := self._memory.recall(segment):
                plan.segments.append([Block([remembered], [])])
            else:
                self._add_sentences(plan, splitter.protected(segment, names), syntax, number, splitter)
        return plan

    def _add_sentences(self, plan: _Plan, protected: Segment, syntax: Syntax, number: int, splitter: Splitter) -> None:
        blocks, guard = splitter.split(protected), Guard.of(protected, syntax)
        plan.segments.append(blocks)
        for part in (part for block in blocks for part in block.parts if isinstance(part, Sentence)):
            plan.jobs.append(Job(part, guard, zlib.crc32(f"{self.decoding.seed} {number} {len(plan.jobs)}".encode())))

    def _assemble(self, plan: _Plan, candidates: Sequence[list[Candidate]], rank: int) -> Translation:
        """The text's translation from each sentence's candidate of this rank, or its last."""
        chosen = [each[min(rank, len(each) - 1)] for each in candidates]
        sentences = (each.restored.segment for each in chosen)
        segments = (
            Segment.join([_joined(block, sentences) for block in blocks]).unprotected() for blocks in plan.segments
        )
        text = plan.message.rendered(segments) if plan.message else None
        warnings = tuple(dict.fromkeys(warning for each in chosen for warning in each.restored.warnings))
        if text is None:
            text, warnings = plan.text.string, ("untranslated",)
        total, length = sum(each.log_probability for each in chosen), max(1, sum(each.length for each in chosen))
        return Translation(text, total / length**self.decoding.length_penalty, math.exp(total / length), warnings)

    def encode_pairs(
        self, pairs: Iterable[tuple[str, str]], to: str | None = None
    ) -> list[tuple[list[int], list[int]]]:
        """Both sides as training would see them, for `engine.score`."""
        normalized = [[normalize(side, self.metadata.normalization) for side in pair] for pair in pairs]
        return self._encoder(self.metadata.target_lang(to)).pair_ids(normalized)

    def _encoder(self, target_lang: str) -> Encoder:
        return Encoder(self.tokenizer, self.metadata.target_langs, target_lang)


def _read_pairs(path: Path, metadata: ModelMetadata, to: str | None) -> list[Pair]:
    source_lang = metadata.source_langs[0] if len(metadata.source_langs) == 1 else UNKNOWN
    source, target = (None if code == UNKNOWN else code for code in (source_lang, metadata.target_lang(to)))
    try:
        return list(read_pairs(Corpus((path,), source, target)))
    except UserError as error:
        if not error.settings:
            raise
        # Those settings describe a corpus to train on, and do not apply to this file.
        advice = "Save it as UTF-8, with two columns, or name the languages $source and $target."
        raise UserError(error.cause, advice, source=source_lang, target=target or UNKNOWN) from None


def _joined(block: Block, sentences: Iterator[Segment]) -> Segment:
    """Takes a translation for each of the block's sentences."""
    pieces: list[Segment] = []
    for part in block.parts:
        piece = next(sentences) if isinstance(part, Sentence) else part
        # Even where sentences are joined without a space, two Latin words, or a URL and a word, need one.
        if pieces and _would_fuse(pieces[-1], piece) and isinstance(part, Sentence):
            pieces.append(Segment(" "))
        pieces.append(piece)
    return with_wraps(Segment.join(pieces), block.wraps)


def _would_fuse(left: Segment, right: Segment) -> bool:
    def visible(segment: Segment) -> str:
        return segment.masked(lambda code: " " if code.kind in ("tag", "sign") else code.text)

    meeting = visible(left)[-1:] + visible(right)[:1]
    return meeting.isascii() and len(meeting.replace(" ", "")) == 2
