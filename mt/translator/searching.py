"""The best translations of sentences: search, check each hypothesis, and try again where all are damaged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mt.config.loading import revise
from mt.config.sections import DecodingConfig
from mt.engines.protocol import Engine, Hypothesis, Request
from mt.languages import Direction
from mt.model_folder import ModelMetadata
from mt.text.encoding import Encoder
from mt.translator.restoring import Guard, Restored, restore, untranslated
from mt.translator.splitting import Sentence, Splitter

WARNINGS = ("untranslated", "repaired", "loop", "digits", "signs")  # the worst first

_RETRY_BEAM = 16
_CAP_STEP = 16  # few distinct caps let CTranslate2 batch well


class Job(NamedTuple):
    sentence: Sentence
    guard: Guard
    seed: int


class Candidate(NamedTuple):
    restored: Restored
    log_probability: float
    length: int  # in tokens


@dataclass(frozen=True)
class Searcher:
    engine: Engine
    metadata: ModelMetadata
    encoder: Encoder
    splitter: Splitter
    decoding: DecodingConfig
    direction: Direction

    def search(self, jobs: Sequence[Job]) -> list[list[Candidate]]:
        """For each job up to `n_best` candidates, the least damaged first."""
        found = self._candidates(jobs, self.decoding)
        failed = {index: job for index, job in enumerate(jobs) if found[index][0].restored.loses_numbers}
        protected = {index: self._with_numbers_protected(job) for index, job in failed.items()}
        if not self.decoding.sample and self.decoding.beam < _RETRY_BEAM:
            stuck = {index: job for index, job in enumerate(jobs) if _needs_a_wider_beam(job, found[index][0].restored)}
            wider = {index: job for index, job in stuck.items() if index not in protected}
            self._retry(wider, revise(self.decoding, {"beam": _RETRY_BEAM}), found)
        self._retry(protected, self.decoding, found)
        return found

    def _retry(self, jobs: Mapping[int, Job], config: DecodingConfig, found: list[list[Candidate]]) -> None:
        """Replace what was found for these indexes, where the new result is less damaged."""
        for index, candidates in zip(jobs, self._candidates(list(jobs.values()), config), strict=True):
            found[index] = min(found[index], candidates, key=lambda each: _damage(each[0]))

    def _with_numbers_protected(self, job: Job) -> Job:
        return job._replace(sentence=self.splitter.with_numbers_protected(job.sentence) or job.sentence)

    def _candidates(self, jobs: Sequence[Job], config: DecodingConfig) -> list[list[Candidate]]:
        sources = self.encoder.source_ids([job.sentence.text for job in jobs])
        requests = [
            Request(source, self._cap(job.sentence), job.seed) for job, source in zip(jobs, sources, strict=True)
        ]
        found = self.engine.generate(requests, config) if jobs else []
        return [self._choose(job, hypotheses) for job, hypotheses in zip(jobs, found, strict=True)]

    def _cap(self, sentence: Sentence) -> int:
        """Twice the length to be expected, and some."""
        cap = 2 * self.metadata.length_ratio * sentence.length + 8
        return min(_CAP_STEP * math.ceil(cap / _CAP_STEP), self.metadata.model.max_length)

    def _choose(self, job: Job, hypotheses: Sequence[Hypothesis]) -> list[Candidate]:
        """The `n_best` that are least damaged, in the engine's order or that of their consensus."""
        config = self.decoding
        candidates: list[Candidate] = []
        for hypothesis in hypotheses or [Hypothesis([], 0.0)]:
            candidate = self._checked(job, hypothesis)
            if config.sample or all(candidate.restored.segment != other.restored.segment for other in candidates):
                candidates.append(candidate)
            if not config.mbr and sum(not each.restored.warnings for each in candidates) == config.n_best:
                break
        if config.mbr:
            from mt.metrics import consensus

            agreement = dict(
                zip(candidates, consensus([each.restored.segment.spelled() for each in candidates]), strict=True)
            )
            candidates.sort(key=lambda each: -agreement[each])
        return sorted(candidates, key=_damage)[: config.n_best]

    def _checked(self, job: Job, hypothesis: Hypothesis) -> Candidate:
        sentence, tokenizer = job.sentence, self.encoder.tokenizer
        if _is_one_word(sentence) and not tokenizer.begins_with_a_word(hypothesis.ids):
            restored = untranslated(sentence, self.direction)
        else:
            restored = restore(sentence, tokenizer.decode(hypothesis.ids), job.guard, self.direction)
        length = min(len(hypothesis.ids) + 1, self._cap(sentence))
        return Candidate(restored, hypothesis.log_probability, length)


def _damage(candidate: Candidate) -> tuple[bool, ...]:
    untranslated, *others = (warning in candidate.restored.warnings for warning in WARNINGS)
    return untranslated, candidate.restored.loses_numbers, *others


def _is_one_word(sentence: Sentence) -> bool:
    return " " not in sentence.text


def _needs_a_wider_beam(job: Job, best: Restored) -> bool:
    return best.misplaces_marks or (_is_one_word(job.sentence) and "untranslated" in best.warnings)
