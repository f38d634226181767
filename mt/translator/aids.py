"""What the model is shown beside a sentence, if it has learned to read it: a glossary's terms, and a near match."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex

from mt.memory.glossary import count_term
from mt.memory.memory import NearMatch
from mt.model_folder import ModelMetadata
from mt.text import marks
from mt.text.encoding import Encoder
from mt.text.names import NAME, lost_names
from mt.text.normalization import normalize
from mt.text.protection import protect
from mt.text.scripts import SPACED_LETTER, WORD, WORD_OR_CHARACTER
from mt.text.segments import Segment
from mt.text.title_case import in_sentence_case
from mt.translator.splitting import Sentence, Splitter, as_written, is_term

_NAME = regex.compile(rf"(?V1){SPACED_LETTER}{{3,}}|(?=\w?\p{{Lu}}){SPACED_LETTER}+")  # in lower case too, as vim is
_STOP_OR_QUOTE = regex.compile(r"[.,:;…!`\p{Quotation_Mark}]")


@dataclass(frozen=True)
class Prompt:
    """One way to ask the model for a sentence's translation."""

    sentence: Sentence  # what the answer is checked against
    ids: list[int]
    terms: tuple[str, ...] = ()  # which the answer must have
    shows_terms: bool = False  # if not, a longer word that begins like a term may be another word
    foreign_names: frozenset[str] = frozenset()  # the match's own, which it must not have
    translated_names: frozenset[str] = frozenset()  # which the match's source has too, and its translation lacks
    outdated: tuple[str, ...] | None = None  # the words of the match's translation, if its source has other words
    ready: list[int] | None = None  # the match's translation, if the sources differ only in case, stops and codes
    similarity: float | None = None  # of the match that is shown
    match_ids: Sequence[int] = ()  # its translation
    match_source: Sequence[int] = ()  # as the model would get it by itself

    def is_obeyed_by(self, translation: str, inflect_terms: bool) -> bool:
        has_terms = all(
            count_term(term, translation, inflect_terms, self.shows_terms) >= count
            for term, count in Counter(self.terms).items()
        )
        if self.similarity is None:
            return has_terms
        words = WORD.findall(translation)
        has_foreign_name = any(_is_a_form_of(word, name) for name in self.foreign_names for word in words)
        return has_terms and not has_foreign_name and _folded_words(translation) != self.outdated


@dataclass(frozen=True)
class Prompter:
    metadata: ModelMetadata
    encoder: Encoder
    splitter: Splitter

    def plain(self, sentence: Sentence) -> Prompt:
        """A term is a mark, like any other code, so it is sure to be in the translation."""
        text, tokenizer = sentence.text, self.encoder.tokenizer
        if not tokenizer.is_published:  # such a model has read enough titles
            text = in_sentence_case(text, self.encoder.direction.source_lang, tokenizer)
        return Prompt(sentence, self.encoder.source_ids([text])[0])

    def prompts(self, sentence: Sentence, match: NearMatch | None) -> list[Prompt]:
        """The most helpful first. Each is tried only if those before have failed, and the last is the plain one."""
        prompts = [self.plain(sentence)]
        if match:
            in_its_own_case = Prompt(sentence, self.encoder.source_ids([sentence.text])[0])  # as the match's source is
            prompts.insert(0, self._with_match(in_its_own_case, match))
        prompts[:0] = [self._with_match(each, match) if match else each for each in self._with_terms(sentence)]
        return [prompt for prompt in prompts[:-1] if len(prompt.ids) <= self.metadata.model.max_length] + prompts[-1:]

    def _with_terms(self, sentence: Sentence) -> list[Prompt]:
        """Each term in the source's own words, which the model may get right unaided; then with its translation too."""
        terms = tuple(code.text for code in sentence.codes.values() if is_term(code))
        if not terms or not self.metadata.reads_terms or sentence.capitals:
            return []
        in_words = self.splitter.marked(as_written(sentence.segment), capitals=False)
        if in_words is None or marks.TERM_START in in_words.codes:
            return []
        other_marks = iter(in_words.codes)
        text = sentence.segment.masked(
            lambda code: (
                f"{code.name} {marks.TERM_START}{code.text}{marks.TERM_END}" if is_term(code) else next(other_marks)
            )
        )
        unaided, aided = self.encoder.source_ids([in_words.text, text])
        return [Prompt(in_words, unaided, terms), Prompt(in_words, aided, terms, shows_terms=True)]

    def _with_match(self, prompt: Prompt, match: NearMatch) -> Prompt:
        own = as_written(prompt.sentence.segment).spelled()
        source, target = (normalize(side, self.metadata.normalization) for side in (match.source, match.target))
        for mark in "_&":  # an access key is taken out of the sentence before the model sees it
            if mark not in own and source.count(mark) == target.count(mark) == 1:
                source, target = (regex.sub(rf"{mark}(?=\p{{L}})", "", side) for side in (source, target))
        ((source_ids, target_ids),) = self.encoder.pair_ids([(source, target)])
        foreign = _foreign_names(source, target, " ".join([own, *prompt.terms]))
        ids = self.encoder.beside_match(prompt.ids, source_ids, target_ids)
        own, source, target = (protect(Segment.of(text)).text for text in (own, source, target))
        return replace(
            prompt,
            ids=ids,
            foreign_names=foreign,
            translated_names=_translated_names(source, target, own),
            outdated=_folded_words(target) if _folded_words(own) != _folded_words(source) else None,
            ready=target_ids[:-1] if _bare(own) == _bare(source) and not source.isupper() else None,
            similarity=match.similarity,
            match_ids=target_ids[:-1],
            match_source=source_ids,
        )


def _foreign_names(match_source: str, match_target: str, sentence: str) -> frozenset[str]:
    """The words that a match's translation copies from its source, and that the sentence lacks."""
    own, translated = WORD.findall(sentence.casefold()), WORD.findall(match_target)
    copied = (name for name in _NAME.findall(match_source) if name in translated)
    return frozenset(name for name in copied if not any(_is_a_form_of(word, name.casefold()) for word in own))


def _translated_names(match_source: str, match_target: str, sentence: str) -> frozenset[str]:
    words = _folded_words(match_source)
    shared = [name for name in NAME.findall(sentence) if name.casefold() in words]
    return frozenset(lost_names(shared, match_source, match_target))


def _folded_words(text: str) -> tuple[str, ...]:
    return tuple(WORD_OR_CHARACTER.findall(text.casefold()))


def _bare(text: str) -> list[str]:
    return _STOP_OR_QUOTE.sub(" ", text.casefold()).split()


def _is_a_form_of(word: str, name: str) -> bool:
    """A name that is long enough to be told from other words may have an ending."""
    return word == name or (len(name) >= 4 and word.startswith(name) and len(word) <= len(name) + 2)
