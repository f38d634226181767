"""A segment becomes sentences that the model can manage, and what is copied between them."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import regex

from mt import languages
from mt.config.sections import DecodingConfig
from mt.languages import Direction
from mt.memory.resources import Wording
from mt.model_folder import ModelMetadata
from mt.text import capitals, layout
from mt.text.masking import assign_marks, whole_pairs
from mt.text.names import NAME
from mt.text.normalization import normalize
from mt.text.numbers import NUMBER
from mt.text.protection import protect, user_patterns
from mt.text.scripts import SPACED_LETTER
from mt.text.segments import SLOT, Code, Segment, Span
from mt.text.sentences import middle_pause, sentence_starts
from mt.text.tokenizer import Tokenizer

_LETTER = regex.compile(r"\p{L}")
_WORD_NUMBER_OR_SIGN = regex.compile(rf"(?V1)(?<![^\s(])[-+–−]\d+(?:[.,]\d+)*|\d+(?:[.,:/-]\d+)+|{SPACED_LETTER}+|\S")
_WORD_WITH_A_NUMBER = regex.compile(
    rf"(?:(?<![A-Za-z])[A-Za-z]++-?)?\p{{Sc}}?{NUMBER.pattern}[A-Za-z0-9]*+(?: ?[%\p{{Sc}}])?"
)
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal} ?$")
_UNBREAKABLE_BETWEEN_WORDS = regex.compile(r"(?<=\p{L})\u00a0(?=\p{L})")
_NOTHING = Segment()
_INVISIBLE = "\u00ad\u200b\ufeff"  # hints on where a word may be broken
_CHARACTERS_PER_TOKEN = 20  # at most; a longer text need not be tokenised to know that it is too long


@dataclass(frozen=True)
class Sentence:
    segment: Segment
    codes: dict[str, Code]  # by mark, in order
    text: str  # with the marks
    length: int  # in tokens
    capitals: bool  # it was in ALL CAPS
    continues: bool = False  # it is a later part of one that was too long

    @property
    def has_letters(self) -> bool:
        return bool(_LETTER.search(self.text))


@dataclass(frozen=True)
class Recalled:
    """A translation from the memory."""

    segment: Segment


Part = Segment | Sentence | Recalled


class Block(NamedTuple):
    """What lies between two breaks. Joining its parts, with a translation for each sentence, gives its translation."""

    parts: list[Part]
    wraps: list[tuple[float, Code]]  # its line breaks, for `layout.with_wraps`


def is_term(code: Code) -> bool:
    """A term's code is spelled as its translation, and is named by the source's words."""
    return code.kind == "word" and bool(code.name)


def as_written(segment: Segment) -> Segment:
    """With the source's words in place of its terms."""
    return Segment.join(part.name if isinstance(part, Code) and is_term(part) else part for part in segment.parts())


def with_first_term_capitalised(translation: Segment, source: Segment, language: str) -> Segment:
    """A term that begins a sentence has a capital if the source has one, unless it is a kept name such as npm."""
    if not translation.text.startswith(SLOT) or not as_written(source).text[:1].isupper():
        return translation
    first, *others = translation.codes
    if not is_term(first) or not first.text.islower() or first.text == first.name.lower():
        return translation
    text = capitals.capitalised(first.text, language)
    return Segment(translation.text, (replace(first, text=text, covers=Segment.of(text)), *others))


class Splitter:
    def __init__(
        self,
        metadata: ModelMetadata,
        tokenizer: Tokenizer,
        decoding: DecodingConfig,
        wording: Wording,
        direction: Direction,
    ) -> None:
        self._metadata, self._tokenizer, (self._glossary, self._memory) = metadata, tokenizer, wording
        self._by_sentence, self._patterns = decoding.split_sentences, user_patterns(decoding.protect, decoding.keep)
        self._source_lang, self._target_lang = direction
        self._separator = Segment(languages.sentence_separator(direction.target_lang))

    def protected(self, segment: Segment, value_names: Mapping[str, str]) -> Segment:
        """With a code for all that is not prose, and for the layout. `value_names` has translations such as FILE's."""
        if names := layout.value_names(segment.text):
            found = regex.finditer(rf"(?<!\w)(?:{'|'.join(names)})(?!\w)", segment.text)
            segment = _with_terms(
                segment, [(*match.span(), value_names.get(match[0], match[0])) for match in found], named=False
            )
        segment = layout.with_menu_items_apart(protect(segment, self._patterns))
        return segment.protect(layout.layout_spans(segment.text))

    def split(self, protected: Segment) -> list[Block]:
        breaks = [
            place for place, code in zip(protected.places(), protected.codes, strict=True) if code.kind == "break"
        ]
        pieces = protected.cut(place + step for place in breaks for step in (0, 1))
        return [self._block(piece) if _LETTER.search(piece.text) else Block([piece], []) for piece in pieces]

    def with_numbers_protected(self, sentence: Sentence) -> Sentence | None:
        """None if there are not marks enough."""
        numbers = _WORD_WITH_A_NUMBER.finditer(sentence.segment.text)
        return self.marked(sentence.segment.protect(Span(*each.span(), "word") for each in numbers), sentence.capitals)

    def with_names_protected(self, sentence: Sentence, names: Collection[str]) -> Sentence | None:
        """None if there are not marks enough."""
        spans = (Span(*each.span(), "word") for each in NAME.finditer(sentence.segment.text) if each[0] in names)
        return self.marked(sentence.segment.protect(spans), sentence.capitals)

    def _block(self, segment: Segment) -> Block:
        before, core, after = segment.stripped()
        core, wraps = layout.without_wraps(core)
        if recalled := self._recalled(core):
            return Block([before, recalled, after], wraps)
        core = core.with_text(self._normalized(core.text))
        parts: list[Part] = [before]
        for index, sentence in enumerate(core.cut(self._sentence_starts(core))):
            parts += [self._separator] if index else []
            parts += self._fitted(sentence)
        return Block([part for part in (*parts, after) if part != _NOTHING], wraps)

    def _recalled(self, segment: Segment) -> Recalled | None:
        found = self._memory.exact_segment(segment) if self._memory else None
        return Recalled(found) if found else None

    def _normalized(self, text: str) -> str:
        """As in training; and characters that the model never saw take a form that it did, if they have one."""
        text = normalize(text, self._metadata.normalization).replace("\u00ad", "")
        text = _UNBREAKABLE_BETWEEN_WORDS.sub(" ", text)
        if unknown := self._tokenizer.unknown_characters(text):
            text = text.translate({ord(each): " " for each in unknown if each.isspace()})
            text = text.translate({ord(each): None for each in unknown if each in _INVISIBLE})
            if "’" in unknown and not self._tokenizer.unknown_characters("'"):
                text = regex.sub(r"(?<=\p{L})’(?=\p{L})", "'", text)
            composed = unicodedata.normalize("NFC", text)
            text = min(text, composed, key=lambda form: len(self._tokenizer.unknown_characters(form)))
        return text

    def _sentence_starts(self, segment: Segment) -> Iterator[int]:
        if not self._by_sentence:
            return
        visible = segment.masked(lambda code: " " if code.kind in ("tag", "sign") else "X")
        for start in sentence_starts(visible, self._metadata.source_langs[0]):
            # Tags that touch the next sentence belong to it.
            gap = start
            while gap and visible[gap - 1] == " ":
                gap -= 1
            yield max(gap, segment.text.rfind(" ", gap, start) + 1)

    def _fitted(self, segment: Segment, continues: bool = False) -> Iterator[Part]:
        """Halve it until each part is short enough for the model, and has marks enough."""
        segment = segment.with_text(segment.text.strip(" "))
        if not _LETTER.search(segment.text):
            yield segment
            return
        before, core, after = _peel(segment)
        yield before
        sentence: Part | None = self._recalled(core)
        longest = self._metadata.longest_source
        if not sentence and len(core.text) < _CHARACTERS_PER_TOKEN * longest:
            sentence = self._sentence(_with_terms(core, list(self._glossary.find(core.text))))
        if sentence and (not isinstance(sentence, Sentence) or sentence.length <= longest):
            yield replace(sentence, continues=continues) if isinstance(sentence, Sentence) else sentence
        else:
            left, right = core.cut([middle_pause(core.text)])
            yield from self._fitted(left, continues)
            if not left.text[-1].isascii() or left.text.endswith(" "):
                yield self._separator
            yield from self._fitted(right, continues=True)
        yield after

    def _sentence(self, segment: Segment) -> Sentence | Segment | None:
        """The segment itself if nothing in it can be translated, and None if it has too many codes."""
        original, shouts = segment, False
        if segment.text.isupper():
            lowered = capitals.lower(segment.text, self._source_lang)
            lowered = _LETTER.sub(lambda letter: capitals.capitalised(letter[0], self._source_lang), lowered, count=1)
            in_capitals, in_lower_case = self._tokenizer.encode([segment.text, lowered])
            shouts = len(in_lower_case) < len(in_capitals)
            segment = segment.with_text(lowered) if shouts else segment
        known = segment.protect(self._unknown_words(segment.text))
        if not _LETTER.search(known.text):
            return with_first_term_capitalised(original, original, self._target_lang)
        if shouts:
            known = Segment(known.text, tuple(self._in_capitals(known.codes, kept=segment.codes)))
        return self.marked(known, shouts)

    def _in_capitals(self, codes: Iterable[Code], kept: tuple[Code, ...]) -> Iterator[Code]:
        for code in codes:
            text = capitals.upper(code.text, self._source_lang)
            yield code if code in kept else replace(code, text=text, covers=Segment(text))

    def marked(self, segment: Segment, capitals: bool) -> Sentence | None:
        """None if there are not marks enough."""
        marks = assign_marks(segment.codes)
        if marks is None:
            return None
        following = iter(marks)
        text = segment.masked(lambda _: next(following))
        (ids,) = self._tokenizer.encode([text])
        return Sentence(segment, dict(zip(marks, segment.codes, strict=True)), text, len(ids), capitals)

    def _unknown_words(self, text: str) -> list[Span]:
        """Runs of words with a character that the model never saw. It could only garble them."""
        unknown = self._tokenizer.unknown_characters(text)
        runs: list[Span] = []
        for word in _WORD_NUMBER_OR_SIGN.finditer(text) if unknown else ():
            if unknown.isdisjoint(word[0]):
                continue
            if runs and not text[runs[-1].end : word.start()].strip():
                runs[-1] = runs[-1]._replace(end=word.end())
            else:
                runs.append(Span(*word.span(), "word"))
        return runs


def _with_terms(segment: Segment, terms: Sequence[tuple[int, int, str]], named: bool = True) -> Segment:
    """Each of these stretches becomes a code that stands for its translation."""
    if not terms:
        return segment
    first, *pieces = segment.cut(place for start, end, _ in terms for place in (start, end))[::2]
    parts: list[Segment | Code] = [first]
    for (start, end, translation), piece in zip(terms, pieces, strict=True):
        name = segment.text[start:end] if named else ""
        parts += [Code(translation, "word", name=name, covers=Segment.of(translation)), piece]
    return Segment.join(parts)


def _peel(segment: Segment) -> list[Segment]:
    """Cut off the tags and signs around the whole, which the model need not place. Gives before, core and after."""
    text, codes, pairs = segment.text, segment.codes, whole_pairs(segment.codes)

    def floats(code: Code) -> bool:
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
        elif leads and floats(codes[first]):
            start, first = start + 1, first + 1
        elif trails and (floats(codes[last]) or follows_the_end(codes[last], end - 1)):
            end, last = end - 1, last - 1
        elif leads and trails and codes[first].role == "opening" and codes[first].pair == codes[last].pair:
            start, end, first, last = start + 1, end - 1, first + 1, last - 1
        else:
            break
    return segment.cut([start, end])
