"""A line becomes sentences that the model can manage, and text to be copied between them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import regex

from mt import languages
from mt.model_folder import ModelMetadata
from mt.text import marks
from mt.text.masking import assign_marks, fits
from mt.text.normalization import normalize
from mt.text.scripts import WORD_OR_SIGN
from mt.text.sentences import middle_pause, sentence_starts
from mt.text.spans import Span, find_spans
from mt.text.tokenizer import Tokenizer
from mt.translator.glossary import Glossary

_SLOT = marks.ALONE[0]
_LAYOUT = re.compile(r"^\s+|(?<!\s)\s*?[\t\n]\s*|(?<!\s)\s+$")
_LETTER = regex.compile(r"\p{L}")
_HYPHENATION_HINTS = dict.fromkeys(map(ord, "\u00ad\u200b\ufeff"))


@dataclass(frozen=True)
class Sentence:
    text: str  # with a mark for each span
    length: int  # in tokens
    spans: dict[str, Span]  # by mark, in order
    capitals: bool  # it was in ALL CAPS


@dataclass(frozen=True)
class _Stretch:
    """Text with a slot for each protected span."""

    text: str
    spans: tuple[Span, ...]

    def __getitem__(self, part: slice) -> "_Stretch":
        start, end, _ = part.indices(len(self.text))
        first = self.text.count(_SLOT, 0, start)
        return _Stretch(self.text[part], self.spans[first : first + self.text.count(_SLOT, start, end)])

    def cut(self, places: Iterable[int]) -> Iterator["_Stretch"]:
        rest, start = 0, 0
        for end in (*places, len(self.text)):
            text = self.text[start:end]
            yield _Stretch(text, self.spans[rest : rest + text.count(_SLOT)])
            rest, start = rest + text.count(_SLOT), end

    def filled(self, texts: Iterable[str]) -> str:
        first, *rest = self.text.split(_SLOT)
        return first + "".join(text + after for text, after in zip(texts, rest, strict=True))

    def restored(self) -> str:
        return self.filled(span.text for span in self.spans)

    def protect(self, found: Iterable[Span]) -> "_Stretch":
        """Give these spans slots too. Their places refer to this text, and hold no slots."""
        found = list(found)
        if not found:
            return self
        between = list(self.cut(place for span in found for place in (span.start, span.end)))[::2]
        spans = [each for before, span in zip(between, found, strict=False) for each in (*before.spans, span)]
        return _Stretch(_SLOT.join(part.text for part in between), (*spans, *between[-1].spans))


class Splitter:
    def __init__(self, metadata: ModelMetadata, tokenizer: Tokenizer, glossary: Glossary, by_sentence: bool) -> None:
        self._metadata, self._tokenizer, self._glossary = metadata, tokenizer, glossary
        self._by_sentence = by_sentence

    def split(self, line: str, target_lang: str) -> list[str | Sentence]:
        """Joining the strings and the sentences' translations gives the line's translation."""
        spans = find_spans(line)
        text = "".join(
            line[before:after] + _SLOT
            for before, after in zip(
                [0, *(span.end for span in spans)], [*(span.start for span in spans), None], strict=True
            )
        )[:-1]
        whole = _Stretch(text, tuple(spans))
        parts: list[str | Sentence] = []
        for index, field in enumerate(whole.cut(place for match in _LAYOUT.finditer(text) for place in match.span())):
            if index % 2 or not _LETTER.search(field.text):
                parts.append(field.restored())
            else:
                parts += self._field(field, languages.sentence_separator(target_lang))
        return [part for part in parts if part]

    def _field(self, field: _Stretch, separator: str) -> Iterator[str | Sentence]:
        field = field.protect(Span(*term, "term") for term in self._glossary.find(field.text))
        field = _Stretch(self._normalized(field.text), field.spans)
        for index, sentence in enumerate(field.cut(self._sentence_starts(field))):
            yield separator if index else ""
            yield from self._fitted(sentence, separator)

    def _normalized(self, text: str) -> str:
        """As in training; and characters that the model never saw take a form that it did, if they have one."""
        text = normalize(text, self._metadata.normalization)
        if unknown := self._tokenizer.unknown_characters(text):
            hints = {code: None for code in _HYPHENATION_HINTS if chr(code) in unknown}
            text = text.translate({ord(each): " " for each in unknown if each.isspace()} | hints)
            composed = unicodedata.normalize("NFC", text)
            text = min(text, composed, key=lambda form: len(self._tokenizer.unknown_characters(form)))
        return text

    def _sentence_starts(self, field: _Stretch) -> Iterator[int]:
        if not self._by_sentence:
            return
        visible = field.filled(" " if span.kind in ("tag", "emoji") else "X" for span in field.spans)
        for start in sentence_starts(visible, self._metadata.source_langs[0]):
            # Tags that touch the next sentence belong to it.
            gap = start
            while gap and visible[gap - 1] == " ":
                gap -= 1
            yield max(gap, field.text.rfind(" ", gap, start) + 1)

    def _fitted(self, stretch: _Stretch, separator: str) -> Iterator[str | Sentence]:
        """Halve it until each part is short enough for the model, and has marks enough."""
        before, core, after = _peel(stretch)
        if not _LETTER.search(core.text):
            yield stretch.restored().strip(" ")
            return
        yield before.restored().lstrip(" ")
        sentence = self._sentence(core) if len(core.text) < 20 * self._metadata.longest_source else None
        if isinstance(sentence, str) or (sentence and sentence.length <= self._metadata.longest_source):
            yield sentence
        else:
            left, right = core.cut([middle_pause(core.text)])
            yield from self._fitted(left, separator)
            yield separator if not left.text[-1].isascii() or left.text.endswith(" ") else ""
            yield from self._fitted(right, separator)
        yield after.restored().rstrip(" ")

    def _sentence(self, stretch: _Stretch) -> Sentence | str | None:
        """A string if nothing in it can be translated, and None if it has too many spans."""
        capitals = False
        if stretch.text.isupper():
            lowered = _LETTER.sub(lambda letter: letter[0].upper(), stretch.text.lower(), count=1)
            shouted, spoken = self._tokenizer.encode([stretch.text, lowered])
            capitals = len(spoken) < len(shouted)
            stretch = _Stretch(lowered, stretch.spans) if capitals else stretch
        stretch = stretch.protect(self._unknown_words(stretch.text, capitals))
        if not _LETTER.search(stretch.text):
            return stretch.restored()
        spans = _without_absent_partners(stretch.spans)
        if not fits(spans):
            return None
        by_mark = assign_marks(spans)
        text = stretch.filled(by_mark)
        return Sentence(text, len(self._tokenizer.encode([text])[0]), by_mark, capitals)

    def _unknown_words(self, text: str, capitals: bool) -> list[Span]:
        """Runs of words with a character that the model never saw. It could only garble them."""
        unknown = self._tokenizer.unknown_characters(text)
        runs: list[list[int]] = []
        for word in WORD_OR_SIGN.finditer(text) if unknown else ():
            if unknown.isdisjoint(word[0]):
                continue
            if runs and not text[runs[-1][1] : word.start()].strip():
                runs[-1][1] = word.end()
            else:
                runs.append(list(word.span()))
        return [
            Span(start, end, text[start:end].upper() if capitals else text[start:end], "unknown") for start, end in runs
        ]


def _without_absent_partners(spans: tuple[Span, ...]) -> list[Span]:
    tags = {span.start for span in spans if span.kind == "tag"}
    return [span if span.role == "alone" or span.partner in tags else span._replace(role="alone") for span in spans]


def _peel(stretch: _Stretch) -> tuple[_Stretch, _Stretch, _Stretch]:
    """Split off the spaces, tags and emoji around the whole, which the model need not place."""
    text, spans = stretch.text, _without_absent_partners(stretch.spans)
    start, end, first, last = 0, len(text), 0, len(spans) - 1
    while start < end:
        leads, trails = text[start] == _SLOT, text[end - 1] == _SLOT
        if text[start] == " ":
            start += 1
        elif text[end - 1] == " ":
            end -= 1
        elif leads and spans[first].role == "alone" and spans[first].kind in ("tag", "emoji"):
            start, first = start + 1, first + 1
        elif trails and spans[last].role == "alone" and spans[last].kind in ("tag", "emoji"):
            end, last = end - 1, last - 1
        elif leads and trails and spans[first].role == "opening" and spans[first].partner == spans[last].start:
            start, end, first, last = start + 1, end - 1, first + 1, last - 1
        else:
            break
    return stretch[:start], stretch[start:end], stretch[end:]
