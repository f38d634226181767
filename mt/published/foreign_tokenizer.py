"""What the tokenizers of other people's models have in common: they lack our marks, and cannot spell every text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import Self

from mt.markup import marks
from mt.published.character_maps import is_same_text
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

HOLE = "⁇"  # stands where a model wants a character that its tokenizer lacks

_NUMBERS: Mapping[str, str] = {mark: str(77100 + number) for number, mark in enumerate(marks.ALL)}
_SPELLED_MARK = re.compile("|".join(_NUMBERS.values()))
# Where a mark's number would run into a word or another number. Next to other signs it stands as the mark does.
_NEEDS_A_SPACE = re.compile(
    rf"(?<=[{marks.ALL}])(?=[\w{marks.ALL}]|[.,][\d{marks.ALL}])"
    rf"|(?:(?<=\w)|(?<=[\d{marks.ALL}][.,]))(?=[{marks.ALL}])"
)
_SPACES_INSIDE_PAIRS = re.compile(f"(?<=[{marks.OPENING}]) | (?=[{marks.CLOSING}])")
_PLAIN_PUNCTUATION = {**dict.fromkeys("’‘‚‹›", "'"), **dict.fromkeys("“”„«»", '"'), **dict.fromkeys("–—−‐‑", "-")}
# Normalising these gives another word or number: 10² becomes 102. The º of 1º is a letter, and loses nothing.
_CHANGES_ITS_MEANING = ("<super>", "<sub>", "<fraction>", "<circle>")
_FEWEST_TO_LEARN = 3  # sources with a character. One that is rarer stays unknown, so the translator carries it through.


class ForeignTokenizer(Tokenizer):
    """It has no pieces for marks, so they are spelled as five-digit numbers, which such models copy well.

    Many were trained on normalised punctuation. A quotation mark or a dash that one lacks takes its plain form.
    """

    is_published = True

    def _ids(self, texts: list[str], target: bool) -> list[list[int]]:
        raise NotImplementedError

    def _text(self, ids: Sequence[int]) -> str:
        raise NotImplementedError

    def _keeping(self, characters: Set[str]) -> Self:
        """With a normaliser that leaves these as they are."""
        raise NotImplementedError

    def encode_raw(self, texts: Sequence[str]) -> list[list[int]]:
        """As transformers encodes a source."""
        return self._ids(list(texts), False)

    def decode_raw(self, ids: Sequence[int]) -> str:
        """As transformers decodes without special tokens."""
        return self._text([index for index in ids if index != self.unknown])

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        spellings = self._plain_punctuation[target] | str.maketrans(dict(_NUMBERS))
        return self._ids([_NEEDS_A_SPACE.sub(" ", text).translate(spellings) for text in texts], target)

    def decode(self, ids: Sequence[int]) -> str:
        marked = _SPELLED_MARK.sub(lambda number: marks.ALL[int(number[0]) % 100], self._text(ids).strip())
        return _SPACES_INSIDE_PAIRS.sub("", marked)

    @cached_property
    def never_written(self) -> list[int]:
        """The unknown piece may be written. If it were banned, the model would take another word, unnoticed."""
        return [index for index in super().never_written if index != self.unknown]

    @cached_property
    def _plain_punctuation(self) -> list[dict[int, str]]:
        """For the source and for the target."""
        return [
            {
                ord(sign): plain
                for sign, plain in _PLAIN_PUNCTUATION.items()
                if self.unknown in self._ids([sign], side)[0]
            }
            for side in (False, True)
        ]

    def unknown_characters(self, text: Iterable[str]) -> set[str]:
        """Those that the model cannot read, or cannot copy into its translation."""
        doubtful = list(super().unknown_characters(text))  # but normalising may turn one into others
        encoded = zip(doubtful, self.encode(doubtful), self.encode(doubtful, target=True), strict=True)
        return {
            each
            for each, as_source, as_target in encoded
            if self.unknown in as_source + as_target or (_is_raised_or_lowered(each) and self._changes(each))
        }

    def covering(self, pairs: Iterable[Sequence[str]]) -> Self:
        """Able to write every character of these targets, and to read those that recur in their sources."""
        read: Counter[str] = Counter()
        written: set[str] = set()
        copied: set[str] = set()
        for pair in pairs:
            source, target = ({*side, *unicodedata.normalize("NFC", side)} for side in pair)
            read.update(source)
            written |= target - source
            copied |= target & source
        rare = {character for character, count in read.items() if count < _FEWEST_TO_LEARN}
        wanted = written | (copied - self.unknown_characters(rare)) | self.unknown_characters(read.keys() - rare)
        changed = {character for character in wanted - {" ", WORD_START, HOLE, *marks.ALL} if self._changes(character)}
        return self._keeping(changed).extended(sorted(changed)) if changed else self

    def _lacking(self, pieces: Sequence[str]) -> list[str]:
        return [piece for piece in pieces if piece not in self.ids]

    def _changes(self, character: str) -> bool:
        """Whether it comes back as another text. It stands between others, since a text's ends are stripped."""
        text = f".{character * 2}."
        return not is_same_text(self._text(self._ids([text], True)[0]).strip(), text)


def _is_raised_or_lowered(character: str) -> bool:
    return unicodedata.decomposition(character).startswith(_CHANGES_ITS_MEANING) and character not in "ªº"
