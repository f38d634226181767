"""The ways to ask the model for a sentence: plainly, beside its terms or a near match, or with words protected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel, Levenshtein

from mt.checks.numbers import NUMBER
from mt.markup import marks
from mt.markup.masking import assign_marks
from mt.markup.segments import Span
from mt.memory.memory import NearMatch
from mt.storage.model_folder import ModelMetadata
from mt.text.normalization import normalize
from mt.text.scripts import WORD, WORD_OR_SIGN
from mt.tokenizer.encoding import Encoder
from mt.translator.split import Sentence, as_written, is_term
from mt.translator.title_case import in_sentence_case, is_title

_WORD_WITH_A_NUMBER = regex.compile(
    rf"(?:(?<![A-Za-z])[A-Za-z]++-?)?\p{{Sc}}?{NUMBER.pattern}[A-Za-z0-9]*+(?: ?[%\p{{Sc}}])?"
)
_NO_MEANING = regex.compile(rf"[.:…!_&{marks.ALL}]|(?<!\p{{L}})\p{{Quotation_Mark}}|\p{{Quotation_Mark}}(?!\p{{L}})")
_LOWERED_PRIOR = 2.0  # for a model known to have read only prose, which takes every capital for a name's
_SHOWN_TERMS_PRIOR = -2.0  # a translation that has its terms unaided fits them in better


class ShownMatch(NamedTuple):
    similarity: float
    source: list[int]
    target: list[int]  # without its end token
    sentence: list[int]  # the source to translate, without the match
    undone: list[list[int]]  # the same with each of its differences from the match's source undone in turn


class Count(NamedTuple):
    """The model is shown a number in place of a plural form's placeholder, since the endings depend on it."""

    mark: str
    number: str

    def restored(self, translation: str) -> str:
        return regex.sub(rf"(?<![\d.,]){self.number}(?![.,]?\d)", self.mark, translation, count=1)


@dataclass(frozen=True)
class Prompt:
    sentence: Sentence  # whose marks the answer has
    ids: list[int]
    length: int  # of those that are to be translated
    prior: float = 0.0  # added to the log-probability of its answers
    shows_terms: bool = False
    lowered: frozenset[str] = frozenset()  # the words of a title that it gives without their capital
    match: ShownMatch | None = None
    beam: int | None = None  # if it is not the usual one
    no_repeats: int = 0
    count: Count | None = None


@dataclass(frozen=True)
class Prompter:
    metadata: ModelMetadata
    encoder: Encoder

    def first(self, sentence: Sentence, match: NearMatch | None) -> list[Prompt]:
        """A term stands in the source's own words. A model that reads terms also gets it with its translation."""
        plain, *others = self._readings(sentence)
        aided: list[Prompt] = []
        if any(map(is_term, sentence.segment.codes)) and not sentence.capitals:
            plain, *others = self._readings(replace(sentence, segment=as_written(sentence.segment)))
            aided += self._with_terms(plain, sentence)
        if match:
            aided[:0] = [self._with_match(prompt, plain, match) for prompt in (plain, *aided)]
        limit = self.metadata.model.max_length
        fitting = (each for each in aided if max(len(each.ids), len(each.match.source if each.match else ())) <= limit)
        return [*fitting, plain, *others]

    def counted(self, sentence: Sentence, count: Count) -> Prompt:
        (ids,) = self.encoder.source_ids([sentence.text.replace(*count)])
        return Prompt(sentence, ids, len(ids), count=count)

    def protecting(self, sentence: Sentence, names: Sequence[str], numbers: bool) -> Iterator[Prompt]:
        """With a mark for each term and, if there are marks enough, for these names and for the numbers."""
        found = _WORD_WITH_A_NUMBER.finditer(self.encoder.spelling.regular(sentence.segment.text)) if numbers else ()
        segment = sentence.segment.protect(Span(*each.span(), "word") for each in found)
        words = WORD.finditer(segment.text)
        segment = segment.protect(Span(*each.span(), "word") for each in words if each[0] in names)
        return self._readings(sentence if assign_marks(segment.codes) is None else replace(sentence, segment=segment))

    def _readings(self, sentence: Sentence) -> Iterator[Prompt]:
        """As it stands, and a title in sentence case too, unless the model has read enough titles."""
        (ids,), tokenizer = self.encoder.source_ids([sentence.text]), self.encoder.tokenizer
        yield Prompt(sentence, ids, len(ids))
        if not (self.metadata.reads_titles or tokenizer.is_published) and is_title(sentence.text):
            text = in_sentence_case(sentence.text, self.encoder.direction.source_lang, tokenizer)
            if lowered := frozenset(WORD.findall(text)) - frozenset(WORD.findall(sentence.text)):
                (ids,), prior = self.encoder.source_ids([text]), _LOWERED_PRIOR if self.metadata.failure_rates else 0
                yield Prompt(sentence, ids, len(ids), prior, lowered=lowered)

    def _with_terms(self, plain: Prompt, sentence: Sentence) -> Iterator[Prompt]:
        other_marks = iter(plain.sentence.codes)
        text = sentence.segment.masked(
            lambda code: (
                f"{code.name} {marks.TERM_START}{code.text}{marks.TERM_END}" if is_term(code) else next(other_marks)
            )
        )
        if self.metadata.reads_terms and marks.TERM_START not in plain.sentence.codes:
            yield replace(plain, ids=self.encoder.source_ids([text])[0], prior=_SHOWN_TERMS_PRIOR, shows_terms=True)

    def _with_match(self, prompt: Prompt, plain: Prompt, match: NearMatch) -> Prompt:
        source, target = (normalize(side, self.metadata.normalization) for side in (match.source, match.target))
        for mark in "_&":  # an access key is taken out of the sentence before the model sees it
            if mark not in plain.sentence.segment.spelled() and source.count(mark) == target.count(mark) == 1:
                source, target = (regex.sub(rf"{mark}(?=\p{{L}})", "", side) for side in (source, target))
        ((source_ids, target_ids),) = self.encoder.pair_ids([(source, target)])
        new, old = map(self.encoder.tokenizer.words, (plain.ids, source_ids))
        # A replacement is undone as a whole, and in its two halves: the new words go, and the old ones come back.
        steps = {*Levenshtein.opcodes(new, old).as_list(), *Indel.opcodes(new, old).as_list()}
        undone = [
            list(chain(*new[:start], *old[old_start:old_end], *new[end:]))
            for _, start, end, old_start, old_end in sorted(steps)
            if self._wording(new[start:end]) != self._wording(old[old_start:old_end])
        ]
        shown = ShownMatch(match.similarity, source_ids, target_ids[:-1], plain.ids, undone)
        return replace(prompt, ids=self.encoder.beside_match(prompt.ids, source_ids, target_ids), match=shown)

    def _wording(self, words: Sequence[Sequence[int]]) -> list[str]:
        """Without stops, quotes, marks and first capitals. Those of units matter, as in Mb and MB."""
        text = self.encoder.tokenizer.decode(list(chain(*words)))
        return [
            word.lower() if word.istitle() and len(word) > 2 else word
            for word in WORD_OR_SIGN.findall(_NO_MEANING.sub("", text))
        ]
