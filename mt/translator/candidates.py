"""Reranking what the model wrote. A candidate's merit is its score, less a cost for each fault."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import chain
from typing import NamedTuple

from mt.checks.checker import CHECKS, Checker
from mt.checks.names import lost_names
from mt.checks.punctuation import with_final_stop
from mt.config.sections import DecodingConfig
from mt.engines.protocol import Hypothesis
from mt.markup.segments import SLOT, Segment
from mt.memory.glossary import Glossary, count_term
from mt.storage.model_folder import ModelMetadata
from mt.text import capitals
from mt.text.scripts import WORD
from mt.tokenizer.tokenizer import Tokenizer
from mt.translator.near_matches import wording_bonus
from mt.translator.prompt import Count, Prompt
from mt.translator.repair import Constraints, repaired
from mt.translator.split import Sentence, is_term

# A cost is a log-probability: a hypothesis with a fault wins if it is that much more likely than one without.
# These are fitted on validation sets of software messages, news and talks.
_REPAIR_COSTS = {"untranslated": 1000.0, "repaired": 8.0, "loop": 8.0}
_LOST_NAME_COST = 10.0
_LOWERED_COPY_COST = 4.0  # "Red hat"
_HALF_WORD_COST = 8.0  # "ater"
_OTHER_WARNINGS = {"half_word": "untranslated", "lowered_copy": None, "term": None}  # any other fault names its own
_SURE_TOKEN = math.log(0.9)  # label smoothing leaves a token at most about this probability


class Job(NamedTuple):
    """A sentence to translate."""

    sentence: Sentence
    constraints: Constraints
    seed: int
    plural: Count | None = None
    names: Sequence[str] = ()  # that its translation should keep; the search fills them in


class Candidate(NamedTuple):
    prompt: Prompt
    hypothesis: Hypothesis
    segment: Segment
    faults: dict[str, float]  # with their costs
    lost_names: list[str]
    merit: float


@dataclass(frozen=True)
class Reranker:
    metadata: ModelMetadata
    tokenizer: Tokenizer
    decoding: DecodingConfig
    checker: Checker
    glossary: Glossary

    def _may_guess(self, prompt: Prompt, hypothesis: Hypothesis) -> bool:
        """Not against a model that is sure, nor for a published one, which has no corpus to bear a guess out."""
        is_sure = hypothesis.log_probability > (len(hypothesis.ids) + 1) * _SURE_TOKEN - 1 and not prompt.match
        return not is_sure and (bool(self.metadata.failure_rates) or not self.tokenizer.is_published)

    @cached_property
    def _check_costs(self) -> dict[str, float]:
        """Of the checks that hold for this model."""
        rates = self.metadata.failure_rates
        return {
            name: check.cost
            for name, check in CHECKS.items()
            if (rates[name] <= check.limit if name in rates else check.is_assumed)
        }

    def candidates(self, job: Job, prompt: Prompt, hypotheses: Sequence[Hypothesis]) -> list[Candidate]:
        """If only the best is wanted, a hypothesis is not checked that could not win even without a fault."""
        needs_all = self.decoding.n_best > 1 or self.decoding.mbr or prompt.match
        found: list[Candidate] = []
        for hypothesis in hypotheses:
            if needs_all or all(self._merit(prompt, hypothesis, {}) > each.merit for each in found):
                found.append(self._candidate(job, prompt, hypothesis))
        return found

    def _candidate(self, job: Job, prompt: Prompt, hypothesis: Hypothesis) -> Candidate:
        segment, repairs = repaired(prompt.sentence, self._written(prompt, hypothesis), job.constraints, self.checker)
        terms = [self.glossary.translations(code.name) for code in job.sentence.segment.codes if is_term(code)]
        source, translation = _prose(job.sentence.segment), _prose(segment)
        source = source.upper() if job.sentence.capitals else source
        without_terms = reduce(lambda text, term: text.replace(term, SLOT), chain(*terms), translation)

        failed = {check for check, fails in self.checker.failures(source, without_terms) if fails}
        faults = {check: cost for check, cost in self._check_costs.items() if check in failed}
        if lost := lost_names(job.names, source, translation, self.metadata.name_ending):
            faults["names"] = _LOST_NAME_COST * len(lost)
        if " " not in source and not self.tokenizer.begins_with_a_word(hypothesis.ids):
            faults["half_word"] = _HALF_WORD_COST
        if self.tokenizer.unknown in hypothesis.ids:  # free, since the hypotheses without it have another word there
            faults["letters"] = 0.0
        if not self._may_guess(prompt, hypothesis):
            faults = dict.fromkeys(faults, 0.0)

        faults |= {repair: _REPAIR_COSTS[repair] for repair in repairs}
        if not prompt.lowered.isdisjoint(WORD.findall(translation)):
            faults["lowered_copy"] = _LOWERED_COPY_COST
        if not any(map(is_term, prompt.sentence.segment.codes)) and self._lacks(terms, translation, prompt):
            faults["term"] = math.inf
        merit = self._merit(prompt, hypothesis, faults)
        return Candidate(prompt, hypothesis, segment, faults, lost, merit)

    def _written(self, prompt: Prompt, hypothesis: Hypothesis) -> str:
        """With the source's final stop and first capital. An approved near match may have a reason to lack that."""
        text = self.tokenizer.decode(hypothesis.ids)
        text = prompt.count.restored(text) if prompt.count else text
        if self._may_guess(prompt, hypothesis) and "ending" in self._check_costs:
            text = with_final_stop(prompt.sentence.text, text, self.checker.source_spelling)
        needs_capital = self.metadata.keeps_first_capital and not prompt.sentence.continues
        needs_capital &= not prompt.match or hypothesis.ids[:1] != prompt.match.target[:1]
        if needs_capital and capitals.loses_first_capital(prompt.sentence.text, text):
            return capitals.capitalised(text, self.checker.direction.target_lang)
        return text

    def _lacks(self, terms: Sequence[tuple[str, ...]], translation: str, prompt: Prompt) -> bool:
        inflected = self.decoding.inflect_terms
        return any(
            sum(count_term(each, translation, inflected, prompt.shows_terms) for each in synonyms) < count
            for synonyms, count in Counter(terms).items()
        )

    def _merit(self, prompt: Prompt, hypothesis: Hypothesis, faults: Mapping[str, float]) -> float:
        """Samples keep the order in which they were drawn, and MBR that of their consensus, but for their faults."""
        cost = sum(faults.values())
        if self.decoding.sample or self.decoding.mbr:
            return prompt.prior - cost
        length, total = len(hypothesis.ids) + 1, hypothesis.log_probability + prompt.prior - cost
        if prompt.match and not any(warnings_for(faults)):
            total += length * wording_bonus(prompt.match, hypothesis.ids)
        return float(total / length**self.decoding.length_penalty)


def warnings_for(faults: Iterable[str]) -> Iterator[str]:
    for fault in faults:
        if warning := CHECKS[fault].warning if fault in CHECKS else _OTHER_WARNINGS.get(fault, fault):
            yield warning


def _prose(segment: Segment) -> str:
    return segment.masked(lambda code: code.text if code.kind == "word" and not is_term(code) else SLOT)
