"""A segment becomes sentences that the model can manage, and what is copied between them."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import regex

from mt import languages
from mt.config.sections import DecodingConfig
from mt.languages import Direction
from mt.markup import layout
from mt.markup.masking import assign_marks, whole_pairs
from mt.markup.protection import protect, user_patterns
from mt.markup.segments import SLOT, Code, Segment, Span
from mt.memory.glossary import Glossary
from mt.memory.memory import Memory
from mt.storage.model_folder import ModelMetadata
from mt.text import capitals
from mt.text.normalization import normalize
from mt.text.scripts import SPACED_LETTER
from mt.text.sentences import middle_pause, sentence_starts
from mt.tokenizer.tokenizer import Tokenizer

LETTER = regex.compile(r"\p{L}")
_WORD_NUMBER_OR_SIGN = regex.compile(rf"(?V1)(?<![^\s(])[-+–−]\d+(?:[.,]\d+)*|\d+(?:[.,:/-]\d+)+|{SPACED_LETTER}+|\S")
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal} ?$")
_UNBREAKABLE_BETWEEN_WORDS = regex.compile(r"(?<=\p{L})\u00a0(?=\p{L})")
_NO_WORD = regex.compile(r"(?<![^\W_])[\p{Latin}\p{Cyrillic}\p{Greek}\d]{200,}")  # no language has so long a word
_INVISIBLE = "\u00ad\u200b\ufeff"  # hints on where a word may be broken
_CHARACTERS_PER_TOKEN = 20  # at most; a longer text need not be tokenised to know that it is too long


@dataclass(frozen=True)
class Sentence:
    segment: Segment
    capitals: bool  # it was in ALL CAPS
    continues: bool  # it is a later part of one that was too long

    @cached_property
    def codes(self) -> dict[str, Code]:
        """By mark, in order."""
        return dict(zip(assign_marks(self.segment.codes) or [], self.segment.codes, strict=True))

    @cached_property
    def text(self) -> str:
        """With the marks."""
        marks = iter(self.codes)
        return self.segment.masked(lambda _: next(marks))


class ExactMatch(NamedTuple):
    """A translation from the memory."""

    segment: Segment


Part = Segment | Sentence | ExactMatch


class Block(NamedTuple):
    """What lies between two breaks. Joining its parts, with a translation for each sentence, gives its translation."""

    parts: list[Part]
    wraps: list[tuple[float, Code]]  # its line breaks, for `layout.with_wraps`


def is_term(code: Code) -> bool:
    """A term's code is spelled as its first translation, and is named by the source's words."""
    return code.kind == "word" and bool(code.name)


def as_written(segment: Segment) -> Segment:
    """With the source's words in place of its terms."""
    return Segment.join(part.name if isinstance(part, Code) and is_term(part) else part for part in segment.parts())


@dataclass
class Splitter:
    metadata: ModelMetadata
    tokenizer: Tokenizer
    decoding: DecodingConfig
    glossary: Glossary
    memory: Memory
    direction: Direction

    def __post_init__(self) -> None:
        self._patterns = user_patterns(self.decoding.protect, self.decoding.keep)
        self._spelling = self.metadata.spelling_of(self.direction.source_lang)
        self._separator = Segment(languages.sentence_separator(self.direction.target_lang))

    def protected(self, segment: Segment) -> Segment:
        """With a code for all that is not prose, and for the layout."""
        segment = layout.with_menu_items_apart(protect(segment, [*self._patterns, _NO_WORD], self._spelling))
        return segment.protect(layout.layout_spans(self._spelling.regular(segment.text)))

    def split(self, protected: Segment) -> list[Block]:
        places = zip(protected.places(), protected.codes, strict=True)
        breaks = [place for place, code in places if code.kind == "break"]
        pieces = protected.cut(place + step for place in breaks for step in (0, 1))
        return [self._block(piece) if LETTER.search(piece.text) else Block([piece], []) for piece in pieces]

    def _block(self, segment: Segment) -> Block:
        before, core, after = segment.stripped()
        core, wraps = layout.without_wraps(core)
        if match := self._exact_match(core):
            return Block([before, match, after], wraps)
        core = core.with_text(self._normalized(core.text))
        parts: list[Part] = [before]
        for index, sentence in enumerate(core.cut(self._sentence_starts(core))):
            parts += [self._separator] if index else []
            parts += self._fitted(sentence)
        return Block([part for part in (*parts, after) if part != Segment()], wraps)

    def _exact_match(self, segment: Segment) -> ExactMatch | None:
        found = self.memory.exact_segment(segment) if self.memory else None
        return ExactMatch(found) if found else None

    def _normalized(self, text: str) -> str:
        """As in training; and characters that the model never saw take a form that it did, if they have one."""
        text = normalize(text, self.metadata.normalization).replace("\u00ad", "")
        text = _UNBREAKABLE_BETWEEN_WORDS.sub(" ", text)
        if unknown := self.tokenizer.unknown_characters(text):
            text = text.translate({ord(each): " " for each in unknown if each.isspace()})
            text = text.translate({ord(each): None for each in unknown if each in _INVISIBLE})
            if "’" in unknown and not self.tokenizer.unknown_characters("'"):
                text = regex.sub(r"(?<=\p{L})’(?=\p{L})", "'", text)
            if "…" in unknown:  # at the end it is carried through
                text = regex.sub(r"…(?= ?\p{L})", "...", text)
            composed = unicodedata.normalize("NFC", text)
            text = min(text, composed, key=lambda form: len(self.tokenizer.unknown_characters(form)))
        return text

    def _sentence_starts(self, segment: Segment) -> Iterator[int]:
        if not self.decoding.split_sentences:
            return
        visible = segment.masked(lambda code: " " if code.kind in ("tag", "sign") else "X")
        for start in sentence_starts(visible, self.direction.source_lang, self._spelling):
            # Tags that touch the next sentence belong to it.
            gap = start
            while gap and visible[gap - 1] == " ":
                gap -= 1
            yield max(gap, segment.text.rfind(" ", gap, start) + 1)

    def _fitted(self, segment: Segment, continues: bool = False) -> Iterator[Part]:
        """Halve it until each part is short enough for the model, and has marks enough."""
        segment = segment.with_text(segment.text.strip(" "))
        if not LETTER.search(segment.text):
            yield segment
            return
        before, core, after = _without_outer_codes(segment)
        yield before
        if whole := self._exact_match(core) or self._sentence(core, continues):
            yield whole
        else:
            left, right = core.cut([middle_pause(core.text)])
            yield from self._fitted(left, continues)
            if not left.text[-1].isascii() or left.text.endswith(" "):
                yield self._separator
            yield from self._fitted(right, continues=True)
        yield after

    def _sentence(self, segment: Segment, continues: bool) -> Sentence | None:
        """None if it is too long, or has too many codes."""
        if len(segment.text) >= _CHARACTERS_PER_TOKEN * self.metadata.longest_source:
            return None
        segment = self._with_terms(segment)
        text = self._without_all_caps(segment.text)
        was_in_capitals = text != segment.text
        # The codes keep the capitals that the text around them loses.
        unknown = self._unknown_words(text)
        segment = segment.protect(unknown).with_text(segment.with_text(text).protect(unknown).text)
        (ids,) = self.tokenizer.encode([as_written(segment).text])
        fits = len(ids) <= self.metadata.longest_source and assign_marks(segment.codes) is not None
        return Sentence(segment, was_in_capitals, continues) if fits else None

    def _without_all_caps(self, text: str) -> str:
        """In sentence case if that takes fewer pieces, which an acronym does not."""
        language = self.direction.source_lang
        lowered = capitals.lower(text, language)
        if not text.isupper() or len(lowered) != len(text):
            return text
        lowered = LETTER.sub(lambda letter: capitals.capitalised(letter[0], language), lowered, count=1)
        return min(text, lowered, key=lambda form: len(self.tokenizer.encode([form])[0]))

    def _with_terms(self, segment: Segment) -> Segment:
        """Each of the glossary's terms becomes a code that stands for its translation."""
        terms = list(self.glossary.find(segment.text, self._spelling))
        first, *pieces = segment.cut(place for start, end, _ in terms for place in (start, end))[::2]
        parts: list[Segment | Code] = [first]
        for (start, end, (translation, *_)), piece in zip(terms, pieces, strict=True):
            parts += [Code(translation, "word", name=segment.text[start:end], covers=Segment.of(translation)), piece]
        return Segment.join(parts)

    def _unknown_words(self, text: str) -> list[Span]:
        """Runs of words with a character that the model never saw. It could only garble them."""
        unknown = self.tokenizer.unknown_characters(text)
        runs: list[Span] = []
        for word in _WORD_NUMBER_OR_SIGN.finditer(self._spelling.regular(text)) if unknown else ():
            if unknown.isdisjoint(text[word.start() : word.end()]):
                continue
            if runs and not text[runs[-1].end : word.start()].strip():
                runs[-1] = runs[-1]._replace(end=word.end())
            else:
                runs.append(Span(*word.span(), "word"))
        return runs


def _without_outer_codes(segment: Segment) -> list[Segment]:
    """Cut off the tags and signs around the whole, which the model need not place. Gives before, core and after."""
    text, codes, pairs = segment.text, segment.codes, whole_pairs(segment.codes)

    def has_no_partner(code: Code) -> bool:
        return code.kind in ("tag", "sign") and (code.role == "alone" or code.pair not in pairs)

    def follows_the_end(code: Code, place: int) -> bool:
        return code.role == "alone" and bool(_SENTENCE_END.search(text[max(0, place - 2) : place]))

    start, end, first, last = 0, len(text), 0, len(codes) - 1
    while start < end:
        leads, trails = text[start] == SLOT, text[end - 1] == SLOT
        if text[start] == " ":
            start += 1
        elif text[end - 1] == " ":
            end -= 1
        elif leads and has_no_partner(codes[first]):
            start, first = start + 1, first + 1
        elif trails and (has_no_partner(codes[last]) or follows_the_end(codes[last], end - 1)):
            end, last = end - 1, last - 1
        elif leads and trails and codes[first].role == "opening" and codes[first].pair == codes[last].pair:
            start, end, first, last = start + 1, end - 1, first + 1, last - 1
        else:
            break
    return segment.cut([start, end])
