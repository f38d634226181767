"""The only way from text to text: split, protect, search, check, retry, repair, rejoin."""

import math
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, overload

from mt.config.loading import Settings, check, revise
from mt.config.sections import Config, DecodingConfig
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs
from mt.engines.loading import load_engine
from mt.engines.protocol import Engine, Hypothesis, Request
from mt.errors import UserError
from mt.interop.opening import open_model
from mt.languages import UNKNOWN
from mt.model_folder import ModelMetadata
from mt.text.encoding import Encoder
from mt.text.normalization import normalize
from mt.text.tokenizer import Tokenizer
from mt.translator.glossary import Glossary
from mt.translator.memory import Memory
from mt.translator.restoring import Guard, restore
from mt.translator.splitting import Sentence, Splitter

StrPath = str | os.PathLike[str]

_BLOCK_LINES = 2000
_RETRY_BEAM = 16


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the log-probability over the length to the power of the length penalty
    confidence: float  # the geometric mean of the tokens' probabilities
    warnings: tuple[str, ...]  # among "repaired", "digits", "loop" and "untranslated"


class _Candidate(NamedTuple):
    text: str
    warnings: tuple[str, ...]
    log_probability: float
    length: int


class _Job(NamedTuple):
    sentence: Sentence
    guard: Guard
    request: Request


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
        self._splitter = Splitter(metadata, tokenizer, glossary or Glossary([]), decoding.split_sentences)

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
    def translate(self, text: Iterable[str], *, to: str | None = None) -> list[str]: ...
    def translate(self, text: str | Iterable[str], *, to: str | None = None) -> str | list[str]:
        """Translate one string, or each of many. `to` chooses among a model's target languages."""
        if isinstance(text, str):
            return self.translate([text], to=to)[0]
        return [best.text for best, *_ in self.alternatives(text, to)]

    def alternatives(
        self, lines: Iterable[str], to: str | None = None, first_line: int = 1
    ) -> Iterator[list[Translation]]:
        """Up to `n_best` translations for each line, best first. A line's number seeds its samples."""
        target_lang = self.metadata.target_lang(to)
        numbered = enumerate(lines, start=first_line)
        while block := list(islice(numbered, _BLOCK_LINES)):
            yield from self._translate_block(block, target_lang)

    def _translate_block(self, block: Sequence[tuple[int, str]], target_lang: str) -> Iterator[list[Translation]]:
        encoder = self._encoder(target_lang)
        plans = [self._memory.recall(line) or self._splitter.split(line, target_lang) for _, line in block]
        jobs = []
        for (number, line), parts in zip(block, plans, strict=True):
            guard = Guard.of(line)
            for place, part in enumerate(parts):
                if isinstance(part, Sentence):
                    seed = zlib.crc32(f"{self.decoding.seed} {number} {place}".encode())
                    (source,) = encoder.source_ids([part.text])
                    request = Request(source, self._cap(part.length), seed)
                    jobs.append(_Job(part, guard, request))
        found = iter(self._search(jobs))
        for parts in plans:
            options = [part if isinstance(part, str) else next(found) for part in parts]
            ranks = max((len(option) for option in options if isinstance(option, list)), default=1)
            yield [self._join(options, rank) for rank in range(ranks)]

    def _cap(self, source_length: int) -> int:
        """Twice the length to be expected, and some. Few distinct caps let CTranslate2 batch well."""
        cap = 2 * self.metadata.length_ratio * source_length + 8
        return min(16 * math.ceil(cap / 16), self.metadata.model.max_length)

    def _search(self, jobs: Sequence[_Job]) -> list[list[_Candidate]]:
        found = self._candidates(jobs, self.decoding)
        if not self.decoding.sample and self.decoding.beam < _RETRY_BEAM:
            failed = [
                index for index, job in enumerate(jobs) if job.sentence.spans and "repaired" in found[index][0].warnings
            ]
            retried = self._candidates([jobs[index] for index in failed], revise(self.decoding, {"beam": _RETRY_BEAM}))
            for index, candidates in zip(failed, retried, strict=True):
                found[index] = min(found[index], candidates, key=lambda each: _faults(each[0]))
        return found

    def _candidates(self, jobs: Sequence[_Job], config: DecodingConfig) -> list[list[_Candidate]]:
        found = self.engine.generate([job.request for job in jobs], config)
        return [self._choose(job, hypotheses) for job, hypotheses in zip(jobs, found, strict=True)]

    def _choose(self, job: _Job, hypotheses: Sequence[Hypothesis]) -> list[_Candidate]:
        """The `n_best` that need the least repair, in the engine's order or that of their consensus."""
        config = self.decoding
        candidates: list[_Candidate] = []
        for ids, log_probability in hypotheses or [Hypothesis([], 0.0)]:
            text, warnings = restore(job.sentence, self.tokenizer.decode(ids), job.guard)
            if config.sample or all(text != other.text for other in candidates):
                candidates.append(_Candidate(text, warnings, log_probability, min(len(ids) + 1, job.request.cap)))
            if not config.mbr and sum(not each.warnings for each in candidates) == config.n_best:
                break
        if config.mbr:
            from mt.metrics import consensus

            agreement = dict(zip(candidates, consensus([each.text for each in candidates]), strict=True))
            candidates.sort(key=lambda each: -agreement[each])
        return sorted(candidates, key=_faults)[: config.n_best]

    def _join(self, options: Sequence[str | list[_Candidate]], rank: int) -> Translation:
        text, chosen = "", []
        for option in options:
            if isinstance(option, list):
                chosen.append(option[min(rank, len(option) - 1)])
            piece = option if isinstance(option, str) else chosen[-1].text
            # Even where sentences are joined without a space, two Latin words, or a URL and a word, need one.
            text += " " + piece if _would_fuse(text[-1:], piece[:1]) else piece
        total, length = (sum(each.log_probability for each in chosen), max(1, sum(each.length for each in chosen)))
        warnings = tuple(dict.fromkeys(warning for each in chosen for warning in each.warnings))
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


def _faults(candidate: _Candidate) -> tuple[bool, ...]:
    return tuple(warning in candidate.warnings for warning in ("untranslated", "repaired", "loop", "digits"))


def _would_fuse(left: str, right: str) -> bool:
    return (left + right).isascii() and bool(left.strip() and right.strip()) and left != ">" and right != "<"
