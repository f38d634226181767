"""The best translations of sentences: search, search once more where the best has a fault, and choose."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import TypeVar

from mt.checks.names import ACRONYM, lost_names, new_names
from mt.checks.repetition import without_doubling
from mt.config.loading import revise
from mt.engines.protocol import Engine, Hypothesis, Request
from mt.memory.memory import Memory, NearMatch
from mt.text.scripts import WORD
from mt.translator.candidates import Candidate, Job, Judge
from mt.translator.near_matches import follow_their_sources, reworded
from mt.translator.prompts import Prompt, Prompter
from mt.translator.splitting import LETTER, Sentence, as_written, is_term

T = TypeVar("T")

# The second round has narrow beams, which gain nearly as much there, and keep it to a tenth of the time.
_PROTECTING_BEAM, _NARROW_BEAM = 3, 2
_WIDE_BEAM = 16  # for a sentence whose marks the model did not place
_REPEATED_TOKENS = 3  # a sentence that stutters may then have no run of this many twice
_CAP_STEP = 16  # few distinct caps let CTranslate2 batch well
_merit = attrgetter("merit")


@dataclass(frozen=True)
class Searcher:
    engine: Engine
    prompter: Prompter
    judge: Judge
    memory: Memory

    def search(self, jobs: Sequence[Job]) -> list[list[Candidate]]:
        """Up to `n_best` candidates for each job, the best first."""
        matches: Sequence[NearMatch | None] = [None] * len(jobs)
        if self.memory and self.judge.metadata.reads_matches:
            matches = self.memory.near([as_written(job.sentence.segment).spelled() for job in jobs])
        jobs = [job._replace(names=self._names(job.sentence, match)) for job, match in zip(jobs, matches, strict=True)]
        first = self._round(jobs, list(map(self.prompter.first, (job.sentence for job in jobs), matches)))
        self._drop_the_misled(first)
        second = self._round(jobs, [list(self._second_prompts(*each)) for each in zip(jobs, first, strict=True)])
        found = [one + other for one, other in zip(first, second, strict=True)]
        self._add_undoubled(jobs, found)
        return list(map(self._choose, found))

    def _names(self, sentence: Sentence, match: NearMatch | None) -> list[str]:
        """The new ones, unless the glossary or the near match translates them."""
        known, rates = self.judge.checker.known_words, self.judge.metadata.failure_rates
        knows_no_acronyms = rates and "acronyms" not in rates and not self.judge.tokenizer.is_published
        if sentence.capitals or not (known or knows_no_acronyms):
            return []
        text = sentence.segment.masked(lambda code: " term " if is_term(code) else " ")  # it may be the first word
        names = new_names(text, known, self.judge.metadata.keeps_first_words) if known else ACRONYM.findall(text)
        shared = [name for name in names if match and name.casefold() in match.source.casefold()]
        translated = lost_names(shared, match.source, match.target, 0) if match else []
        return [name for name in names if name not in translated]

    def _second_prompts(self, job: Job, candidates: Sequence[Candidate]) -> Iterator[Prompt]:
        best = max(candidates, key=_merit)
        beam = self.judge.decoding.beam
        faults = {fault for fault, cost in best.faults.items() if cost}
        if faults & {"names", "numbers", "term"}:
            are_all_names = all(word in job.names for word in WORD.findall(job.sentence.text))
            names = job.names if are_all_names else best.lost_names
            for prompt in self.prompter.protecting(job.sentence, names, "numbers" in faults):
                yield replace(prompt, beam=min(_PROTECTING_BEAM, beam))
        elif best.prompt.match or self.judge.decoding.sample:
            return
        elif faults & {"stutter", "loop"}:
            yield replace(best.prompt, beam=min(_NARROW_BEAM, beam), no_repeats=_REPEATED_TOKENS)
        elif faults & {"repaired", "half_word"} and beam < _WIDE_BEAM:
            yield replace(best.prompt, beam=_WIDE_BEAM)

    def _round(self, jobs: Sequence[Job], prompts: Sequence[Sequence[Prompt]]) -> list[list[Candidate]]:
        """Each job's candidates from its prompts. A near match's source is translated too, for `reworded`."""
        asked = [(job, prompt) for job, own in zip(jobs, prompts, strict=True) for prompt in own]
        matched = [prompt for _, prompt in asked if prompt.match]
        asked += [(job, replace(prompt, ids=prompt.match.source)) for job, prompt in asked if prompt.match]
        found = self._hypotheses(asked)
        answers = {tuple(prompt.ids): each for (_, prompt), each in zip(asked, found, strict=True)}
        extra = iter(reworded(self._score, self.judge.tokenizer, matched, answers))
        own_found = iter(found)
        return [
            [
                candidate
                for prompt in own
                for candidate in self.judge.candidates(
                    job, prompt, next(own_found) + (next(extra) if prompt.match else [])
                )
            ]
            for job, own in zip(jobs, prompts, strict=True)
        ]

    def _hypotheses(self, asked: Sequence[tuple[Job, Prompt]]) -> list[list[Hypothesis]]:
        """A sentence of marks alone is not searched for."""
        found = [[Hypothesis(prompt.ids[:-1], 0.0)] for _, prompt in asked]
        alike: defaultdict[tuple[int, int], dict[int, Request]] = defaultdict(dict)
        for index, (job, prompt) in enumerate(asked):
            if LETTER.search(prompt.sentence.text):
                search = prompt.beam or self.judge.decoding.beam, prompt.no_repeats
                alike[search][index] = Request(prompt.ids, self._cap(prompt), job.seed)
        for (beam, no_repeats), requests in alike.items():
            answers = self.engine.generate(
                list(requests.values()), revise(self.judge.decoding, {"beam": beam}), no_repeats
            )
            for index, hypotheses in zip(requests, answers, strict=True):
                found[index] = hypotheses or [Hypothesis([], 0.0)]
        return found

    def _score(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[float]:
        limit, end = self.judge.metadata.model.max_length, self.judge.tokenizer.end
        sources, targets = [source[:limit] for source, _ in pairs], [[*ids[: limit - 1], end] for _, ids in pairs]
        return self.engine.score(sources, targets) if pairs else []

    def _cap(self, prompt: Prompt) -> int:
        """Twice the length to be expected, and some."""
        cap = 2 * self.judge.metadata.length_ratio * (prompt.length - 1) + 8
        return min(_CAP_STEP * math.ceil(cap / _CAP_STEP), self.judge.metadata.model.max_length)

    def _drop_the_misled(self, found: list[list[Candidate]]) -> None:
        """Of the candidates that were made with a near match, at most the best that follows its own sentence stays."""
        while found:
            bests = [(candidates, max(candidates, key=_merit)) for candidates in found]
            cases = [
                (
                    match,
                    best.hypothesis.ids,
                    next(each.hypothesis.ids for each in own if each.prompt.ids == match.sentence),
                )
                for own, best in bests
                if (match := best.prompt.match)
            ]
            follows, found = iter(follow_their_sources(self._score, cases)), []
            for candidates, best in bests:
                if best.prompt.match and not next(follows):
                    candidates.remove(best)
                    found.append(candidates)
                else:
                    candidates[:] = [each for each in candidates if each is best or not each.prompt.match]

    def _add_undoubled(self, jobs: Sequence[Job], found: list[list[Candidate]]) -> None:
        """Where the best says something twice in a row, the model also scores it with that said once."""
        tokenizer, bests = self.judge.tokenizer, [max(each, key=_merit) for each in found]
        indexes = [
            at for at, best in enumerate(bests) if best.faults.get("doubling") or best.faults.get("short_doubling")
        ]
        drafts = tokenizer.encode(
            [without_doubling(tokenizer.decode(bests[at].hypothesis.ids)) for at in indexes], True
        )
        totals = self._score([(bests[at].prompt.ids, ids) for at, ids in zip(indexes, drafts, strict=True)])
        for at, hypothesis in zip(indexes, map(Hypothesis, drafts, totals), strict=True):
            found[at] += self.judge.candidates(jobs[at], bests[at].prompt, [hypothesis])

    def _choose(self, candidates: list[Candidate]) -> list[Candidate]:
        decoding = self.judge.decoding
        if decoding.mbr:
            candidates = by_consensus(candidates, [each.segment.spelled() for each in candidates])
        best, *others = sorted(candidates, key=_merit, reverse=True)
        chosen = [best]
        for each in others:
            is_new = decoding.sample or all(each.segment.spelled() != other.segment.spelled() for other in chosen)
            if len(chosen) < decoding.n_best and is_new and "term" not in each.faults:
                chosen.append(each)
        return chosen


def by_consensus(items: Sequence[T], texts: Sequence[str]) -> list[T]:
    """That whose text agrees most with the others comes first."""
    from mt.metrics import consensus  # sacreBLEU takes a while to load

    return [item for _, item in sorted(zip(consensus(texts), items, strict=True), key=lambda pair: -pair[0])]
