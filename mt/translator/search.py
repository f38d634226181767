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
from mt.translator.candidates import Candidate, Job, Reranker
from mt.translator.near_matches import are_faithful, reworded
from mt.translator.prompt import Prompt, Prompter
from mt.translator.split import LETTER, Sentence, as_written, is_term

T = TypeVar("T")

# The second round has narrow beams, which gain nearly as much there, and keep it to a fifth of the time.
_PROTECTING_BEAM, _NARROW_BEAM = 3, 2
_WIDE_BEAM = 16  # for a sentence whose marks the model did not place
_REPEATED_TOKENS = 3  # a sentence that stutters may then have no run of this many twice
_CAP_STEP = 16  # few distinct caps let CTranslate2 batch well
_merit = attrgetter("merit")


@dataclass(frozen=True)
class Searcher:
    engine: Engine
    prompter: Prompter
    reranker: Reranker
    memory: Memory

    def search(self, jobs: Sequence[Job]) -> list[list[Candidate]]:
        """Up to `n_best` candidates for each job, the best first."""
        matches: Sequence[NearMatch | None] = [None] * len(jobs)
        if self.memory and self.reranker.metadata.reads_matches:
            matches = self.memory.near([as_written(job.sentence.segment).spelled() for job in jobs])
        jobs = [job._replace(names=self._names(job.sentence, match)) for job, match in zip(jobs, matches, strict=True)]
        first = self._round(jobs, list(map(self._first_prompts, jobs, matches)))
        self._drop_unfaithful_matches(first)
        second = self._round(jobs, [list(self._second_prompts(*each)) for each in zip(jobs, first, strict=True)])
        found = [one + other for one, other in zip(first, second, strict=True)]
        self._add_undoubled(jobs, found)
        return list(map(self._choose, found))

    def _names(self, sentence: Sentence, match: NearMatch | None) -> list[str]:
        """The names that are new to the model, unless the glossary or the near match translates them."""
        known, rates = self.reranker.checker.known_words, self.reranker.metadata.failure_rates
        knows_no_acronyms = rates and "acronyms" not in rates and not self.reranker.tokenizer.is_published
        if sentence.capitals or not (known or knows_no_acronyms):
            return []
        text = sentence.segment.masked(lambda code: " term " if is_term(code) else " ")  # it may be the first word
        names = new_names(text, known, self.reranker.metadata.keeps_first_words) if known else ACRONYM.findall(text)
        shared = [name for name in names if match and name.casefold() in match.source.casefold()]
        translated = lost_names(shared, match.source, match.target, 0) if match else []
        return [name for name in names if name not in translated]

    def _first_prompts(self, job: Job, match: NearMatch | None) -> list[Prompt]:
        """A plural form gets no near match, which would bring the ending for another number."""
        if job.plural:
            return [self.prompter.counted(job.sentence, job.plural)]
        return self.prompter.first(job.sentence, match)

    def _second_prompts(self, job: Job, candidates: Sequence[Candidate]) -> Iterator[Prompt]:
        best = max(candidates, key=_merit)
        beam = self.reranker.decoding.beam
        faults = {fault for fault, cost in best.faults.items() if cost}
        if job.plural and faults & {"repaired", "untranslated", "new_numbers"}:  # the number was lost or changed
            yield from self.prompter.first(job.sentence, None)
        elif faults & {"names", "numbers", "term"}:
            are_all_names = all(word in job.names for word in WORD.findall(job.sentence.text))
            names = job.names if are_all_names else best.lost_names
            for prompt in self.prompter.protecting(job.sentence, names, "numbers" in faults):
                yield replace(prompt, beam=min(_PROTECTING_BEAM, beam))
        elif best.prompt.match or self.reranker.decoding.sample:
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
        hypotheses = self._hypotheses(asked)
        answers = {tuple(prompt.ids): each for (_, prompt), each in zip(asked, hypotheses, strict=True)}
        found, extra = iter(hypotheses), iter(reworded(self._score, self.reranker.tokenizer, matched, answers))
        candidates: list[list[Candidate]] = [[] for _ in jobs]
        for job, own, own_candidates in zip(jobs, prompts, candidates, strict=True):
            for prompt in own:
                drafts = next(extra) if prompt.match else []
                own_candidates += self.reranker.candidates(job, prompt, next(found) + drafts)
        return candidates

    def _hypotheses(self, asked: Sequence[tuple[Job, Prompt]]) -> list[list[Hypothesis]]:
        """A sentence of marks alone is not searched for."""
        found = [[Hypothesis(prompt.ids[:-1], 0.0)] for _, prompt in asked]
        alike: defaultdict[tuple[int, int], dict[int, Request]] = defaultdict(dict)
        for index, (job, prompt) in enumerate(asked):
            if LETTER.search(prompt.sentence.text):
                search = prompt.beam or self.reranker.decoding.beam, prompt.no_repeats
                alike[search][index] = Request(prompt.ids, self._cap(prompt), job.seed)
        for (beam, no_repeats), requests in alike.items():
            decoding = revise(self.reranker.decoding, {"beam": beam})
            answers = self.engine.generate(list(requests.values()), decoding, no_repeats)
            for index, hypotheses in zip(requests, answers, strict=True):
                found[index] = hypotheses or [Hypothesis([], 0.0)]
        return found

    def _score(self, pairs: Sequence[tuple[list[int], list[int]]]) -> list[float]:
        limit, end = self.reranker.metadata.model.max_length, self.reranker.tokenizer.end
        sources, targets = [source[:limit] for source, _ in pairs], [[*ids[: limit - 1], end] for _, ids in pairs]
        return self.engine.score(sources, targets) if pairs else []

    def _cap(self, prompt: Prompt) -> int:
        """Twice the length to be expected, and some."""
        cap = 2 * self.reranker.metadata.length_ratio * (prompt.length - 1) + 8
        return min(_CAP_STEP * math.ceil(cap / _CAP_STEP), self.reranker.metadata.model.max_length)

    def _drop_unfaithful_matches(self, found: list[list[Candidate]]) -> None:
        """Of the candidates that were made with a near match, only the best faithful one may stay."""
        while found:
            cases, checked = [], []
            for candidates in found:
                best = max(candidates, key=_merit)
                if match := best.prompt.match:
                    plain = next(each for each in candidates if each.prompt.ids == match.sentence)
                    cases.append((match, best.hypothesis.ids, plain.hypothesis.ids))
                    checked.append((candidates, best))
                else:
                    candidates[:] = [each for each in candidates if not each.prompt.match]
            found = []
            for (candidates, best), is_faithful in zip(checked, are_faithful(self._score, cases), strict=True):
                if is_faithful:
                    candidates[:] = [each for each in candidates if each is best or not each.prompt.match]
                else:
                    candidates.remove(best)
                    found.append(candidates)

    def _add_undoubled(self, jobs: Sequence[Job], found: list[list[Candidate]]) -> None:
        """Where the best says something twice in a row, the model also scores it with that said once."""
        tokenizer, drafts = self.reranker.tokenizer, []
        for job, candidates in zip(jobs, found, strict=True):
            best = max(candidates, key=_merit)
            if best.faults.get("doubling") or best.faults.get("short_doubling"):
                (ids,) = tokenizer.encode([without_doubling(tokenizer.decode(best.hypothesis.ids))], True)
                drafts.append((job, candidates, best.prompt, ids))
        totals = self._score([(prompt.ids, ids) for *_, prompt, ids in drafts])
        for (job, candidates, prompt, ids), total in zip(drafts, totals, strict=True):
            candidates += self.reranker.candidates(job, prompt, [Hypothesis(ids, total)])

    def _choose(self, candidates: list[Candidate]) -> list[Candidate]:
        decoding = self.reranker.decoding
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
    """The item whose text agrees most with the others comes first."""
    from mt.metrics import consensus  # sacreBLEU takes a while to load

    return [item for _, item in sorted(zip(consensus(texts), items, strict=True), key=lambda pair: -pair[0])]
