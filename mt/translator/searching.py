"""The best translations of sentences: search, check each hypothesis, and try again where all are damaged."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mt.config.loading import revise
from mt.config.sections import DecodingConfig
from mt.engines.protocol import Engine, Hypothesis, Request
from mt.languages import Direction
from mt.memory.memory import Memory
from mt.memory.mining import NEAR
from mt.text import capitals, faults
from mt.text.names import NAME, KnownWords, lost_names
from mt.translator.aids import Prompt, Prompter
from mt.translator.restoring import Guard, Restored, restore, untranslated
from mt.translator.splitting import Sentence, as_written, is_term, with_first_term_capitalised
from mt.translator.wording import by_wording, without_habits

WARNINGS = ("untranslated", "repaired", "loop", "digits", "signs")  # the worst first

_RETRY_BEAM = 16
_REPEATED_TOKENS = 3  # a sentence that stutters is searched again, and may then have no run of this many twice
# The result is refused if its tokens' mean log-probability is this much lower: the model then means the repetition.
_INSISTENCE = 0.3
_CAP_STEP = 16  # few distinct caps let CTranslate2 batch well


class Job(NamedTuple):
    sentence: Sentence
    guard: Guard
    seed: int
    names: tuple[str, ...] = ()  # that its translation should keep; the search fills them in


class Candidate(NamedTuple):
    prompt: Prompt
    restored: Restored
    log_probability: float
    length: int  # in tokens
    disobeys: bool  # it lacks a term, or has a name that only the match has, or is the match's translation
    lost_names: list[str]  # of those that the model never saw
    stutters: bool  # it repeats a phrase, and the source does not


Found = list[list[Candidate]]  # for each job, the best first


@dataclass(frozen=True)
class Searcher:
    engine: Engine
    prompter: Prompter
    memory: Memory
    decoding: DecodingConfig
    direction: Direction
    known_words: KnownWords | None

    def search(self, jobs: Sequence[Job]) -> Found:
        """Up to `n_best` candidates for each job."""
        found: Found = [[] for _ in jobs]
        waiting = dict(enumerate(self._prompts(jobs)))
        jobs = [job._replace(names=self._names(job.sentence, waiting[index])) for index, job in enumerate(jobs)]
        while waiting:
            self._attempt(jobs, found, {index: prompts[0] for index, prompts in waiting.items()})
            waiting = {index: rest for index, (_, *rest) in waiting.items() if rest and any(_damage(found[index][0]))}
        self._retry_damaged(jobs, found)
        self._retry_lost_names(jobs, found)
        if not self.decoding.sample:
            self._retry_stutter(jobs, found)
        return found

    def _attempt(
        self, jobs: Sequence[Job], found: Found, prompts: Mapping[int, Prompt], config: DecodingConfig | None = None
    ) -> None:
        """Search for the jobs with these indexes. A result replaces what is `found` only if it ranks better."""
        asked = [(jobs[index], prompt) for index, prompt in prompts.items()]
        for index, candidates in zip(prompts, self._candidates(asked, config or self.decoding), strict=True):
            found[index] = min(found[index] or candidates, candidates, key=lambda each: _rank(each[0]))

    def _retry_damaged(self, jobs: Sequence[Job], found: Found) -> None:
        protected, stuck = {}, {}
        for index, (job, (best, *_)) in enumerate(zip(jobs, found, strict=True)):
            if not best.restored.warnings:
                continue
            if best.restored.loses_numbers:
                protected[index] = self._with_numbers_protected(job.sentence)
            elif _needs_a_wider_beam(job, best.restored):
                stuck[index] = self.prompter.plain(job.sentence)
        self._attempt(jobs, found, protected)
        if stuck and not self.decoding.sample and self.decoding.beam < _RETRY_BEAM:
            self._attempt(jobs, found, stuck, revise(self.decoding, {"beam": _RETRY_BEAM}))

    def _retry_lost_names(self, jobs: Sequence[Job], found: Found) -> None:
        """With all new names protected, then only the lost ones: a long list has too many marks to place."""
        sentences = {
            # Numbers that had to be protected stay so, and a term becomes a mark again.
            index: jobs[index].sentence if best.prompt.terms else best.prompt.sentence
            for index, (best, *_) in enumerate(found)
            if best.lost_names
        }
        all_protected = {
            index: self._with_names_protected(sentence, jobs[index].names) for index, sentence in sentences.items()
        }
        self._attempt(jobs, found, all_protected)
        lost_protected = {}
        for index, sentence in sentences.items():
            lost = found[index][0].lost_names
            if 0 < len(lost) < len(jobs[index].names):
                lost_protected[index] = self._with_names_protected(sentence, lost)
        self._attempt(jobs, found, lost_protected)

    def _retry_stutter(self, jobs: Sequence[Job], found: Found) -> None:
        indexes = [index for index, (best, *_) in enumerate(found) if best.stutters]
        asked = [(jobs[index], found[index][0].prompt) for index in indexes]
        for index, candidates in zip(indexes, self._candidates(asked, self.decoding, _REPEATED_TOKENS), strict=True):
            old, new = found[index][0], candidates[0]
            is_likely = new.log_probability / new.length > old.log_probability / old.length - _INSISTENCE
            if is_likely and _rank(new) < _rank(old):
                found[index] = candidates

    def _prompts(self, jobs: Sequence[Job]) -> list[list[Prompt]]:
        if not (self.memory and self.prompter.metadata.reads_matches):
            return [self.prompter.prompts(job.sentence, None) for job in jobs]
        matches = self.memory.near([as_written(job.sentence.segment).spelled() for job in jobs])
        return [self.prompter.prompts(job.sentence, match) for job, match in zip(jobs, matches, strict=True)]

    def _with_numbers_protected(self, sentence: Sentence) -> Prompt:
        return self.prompter.plain(self.prompter.splitter.with_numbers_protected(sentence) or sentence)

    def _with_names_protected(self, sentence: Sentence, names: Sequence[str]) -> Prompt:
        return self.prompter.plain(self.prompter.splitter.with_names_protected(sentence, names) or sentence)

    def _names(self, sentence: Sentence, prompts: Sequence[Prompt]) -> tuple[str, ...]:
        """The new ones, unless the glossary or the near match translates them."""
        if not self.known_words or sentence.capitals:
            return ()
        text = sentence.segment.masked(lambda code: " term " if is_term(code) else " ")  # it may be the first word
        translated = {name for prompt in prompts for name in prompt.translated_names}
        return tuple(name for name in self.known_words.new_names(text) if name not in translated)

    def _candidates(self, asked: Sequence[tuple[Job, Prompt]], config: DecodingConfig, no_repeats: int = 0) -> Found:
        requests = [Request(prompt.ids, self._cap(prompt.sentence), job.seed) for job, prompt in asked]
        found = self.engine.generate(requests, config, no_repeats) if asked else []
        found = found if config.sample else self._with_the_matches_wording([prompt for _, prompt in asked], found)
        return [self._choose(job, prompt, hypotheses) for (job, prompt), hypotheses in zip(asked, found, strict=True)]

    def _with_the_matches_wording(
        self, prompts: Sequence[Prompt], found: Sequence[list[Hypothesis]]
    ) -> list[list[Hypothesis]]:
        """For a prompt with a near match, the hypotheses that keep its wording come first."""
        ranked = [by_wording(*each, self.decoding.length_penalty) for each in zip(prompts, found, strict=True)]
        close = [index for index, prompt in enumerate(prompts) if (prompt.similarity or 0) >= NEAR and ranked[index]]
        requests = [Request(list(prompts[index].match_source), self._cap(prompts[index].sentence)) for index in close]
        habitual = self.engine.generate(requests, revise(self.decoding, {"beam": 1, "n_best": 1})) if close else []
        for index, (own, *_) in zip(close, habitual, strict=True):
            ranked[index] = without_habits(prompts[index], ranked[index], own.ids, self.prompter.encoder.tokenizer)
        return ranked

    def _cap(self, sentence: Sentence) -> int:
        """Twice the length to be expected, and some."""
        metadata = self.prompter.metadata
        cap = 2 * metadata.length_ratio * sentence.length + 8
        return min(_CAP_STEP * math.ceil(cap / _CAP_STEP), metadata.model.max_length)

    def _choose(self, job: Job, prompt: Prompt, hypotheses: Sequence[Hypothesis]) -> list[Candidate]:
        """The `n_best` that are least damaged, in the engine's order or that of their consensus."""
        config = self.decoding
        candidates: list[Candidate] = []
        if prompt.ready and not config.sample:
            hypotheses = [Hypothesis(prompt.ready, 0.0), *hypotheses]
        for hypothesis in hypotheses or [Hypothesis([], 0.0)]:
            candidate = self._checked(job, prompt, hypothesis)
            if config.sample or all(candidate.restored.segment != other.restored.segment for other in candidates):
                candidates.append(candidate)
            if not config.mbr and sum(not any(_rank(each)) for each in candidates) == config.n_best:
                break
        if config.mbr:
            from mt.metrics import consensus

            agreement = consensus([each.restored.segment.spelled() for each in candidates])
            candidates = [
                each for _, each in sorted(zip(agreement, candidates, strict=True), key=lambda pair: -pair[0])
            ]
        best, *others = sorted(candidates, key=_rank)[: config.n_best]
        return [best, *(each for each in others if not each.disobeys)]

    def _checked(self, job: Job, prompt: Prompt, hypothesis: Hypothesis) -> Candidate:
        sentence, tokenizer = prompt.sentence, self.prompter.encoder.tokenizer
        if job.names and not sentence.has_letters:  # with its names protected, nothing is left to translate
            copy = with_first_term_capitalised(sentence.segment, sentence.segment, self.direction.target_lang)
            restored = Restored(copy, warnings=())
        elif _is_one_word(sentence) and not tokenizer.begins_with_a_word(hypothesis.ids):
            restored = untranslated(sentence, self.direction)
        else:
            restored = restore(sentence, self._written(job, prompt, hypothesis), job.guard, self.direction)
        disobeys = not prompt.is_obeyed_by(restored.segment.text, self.decoding.inflect_terms)
        length = min(len(hypothesis.ids) + 1, self._cap(sentence))
        unprotected = NAME.findall(sentence.text) if job.names else []
        lost = lost_names([name for name in job.names if name in unprotected], sentence.text, restored.segment.text)
        stutters = faults.stutters(sentence.text, restored.segment.text)
        return Candidate(prompt, restored, hypothesis.log_probability, length, disobeys, lost, stutters)

    def _written(self, job: Job, prompt: Prompt, hypothesis: Hypothesis) -> str:
        """With the source's first capital. A near match, which someone has approved, may have a reason to lack it."""
        text = self.prompter.encoder.tokenizer.decode(hypothesis.ids)
        needs_capital = self.prompter.metadata.keeps_first_capital and not job.sentence.continues
        if needs_capital and prompt.similarity is None and capitals.loses_first_capital(prompt.sentence.text, text):
            return capitals.capitalised(text, self.direction.target_lang)
        return text


def _damage(candidate: Candidate) -> tuple[bool, ...]:
    """The worst kinds first, so that these compare."""
    is_untranslated, *others = (warning in candidate.restored.warnings for warning in WARNINGS)
    may_copy_a_number = candidate.prompt.similarity is not None and "digits" in candidate.restored.warnings
    return candidate.disobeys or may_copy_a_number, is_untranslated, candidate.restored.loses_numbers, *others


def _rank(candidate: Candidate) -> tuple[int, ...]:
    """A lost name or a repetition is no damage, since it may be right. They decide only among equals."""
    return *_damage(candidate), len(candidate.lost_names), candidate.stutters


def _is_one_word(sentence: Sentence) -> bool:
    return " " not in sentence.text


def _needs_a_wider_beam(job: Job, best: Restored) -> bool:
    return best.misplaces_marks or (_is_one_word(job.sentence) and "untranslated" in best.warnings)
