"""Text to token ids and back."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Self

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from mt.errors import UserError
from mt.languages import Direction
from mt.markup import marks
from mt.text.scripts import UNSPACED

WORD_START = "▁"
SYNTHETIC_TAG = "<synthetic>"
LANGUAGE_TAGS = [f"<to:{number}>" for number in range(32)]

_REMEMBERED_WORDS, _LONGEST_REMEMBERED_WORD = 1 << 16, 30
# An opening mark moves in front of the space before it, so that the word keeps the tokens it has when unmarked.
_SPACE_THEN_OPENING = re.compile(f" ([{marks.OPENING}]+)")
_OPENING_THEN_SPACE = re.compile(f"([{marks.OPENING}]+) ")
_ANY_OPENING = re.compile(f"[{marks.OPENING}]")


class Tokenizer:
    """One SentencePiece model for both languages. Decoding what it encoded returns the text exactly."""

    FILES: tuple[str, ...] = ("tokenizer.model",)
    source_langs: Sequence[str] = ()  # if the model must be told the source's language, those that it knows
    is_published = False

    def __init__(self, *contents: bytes) -> None:
        self.files = dict(zip(self.FILES, contents, strict=True))
        self._processor = SentencePieceProcessor(model_proto=contents[0])
        self._set_pieces(list(self._processor.id_to_piece(list(range(len(self._processor))))))

    def _set_pieces(self, pieces: list[str]) -> None:
        self.pieces = pieces
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        self.start = self.ids["<pad>" if "<pad>" in self.ids else "<s>"]
        self.end, self.unknown = self.ids["</s>"], self.ids["<unk>"]

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            contents = [(folder / name).read_bytes() for name in cls.FILES]
            if not all(contents):  # SentencePiece would take that for no model at all
                raise ValueError
            tokenizer = cls(*contents)
        except UserError:
            raise
        except (RuntimeError, ValueError, KeyError, TypeError, FileNotFoundError):
            raise UserError(f"{folder}: {' or '.join(cls.FILES)} is damaged.", "Restore it from a copy.") from None
        if not cls.is_published and SYNTHETIC_TAG not in tokenizer.ids:
            raise UserError(f"{folder} lacks the symbols that mt reserves.", "Make a tokenizer with `mt tokenizer`.")
        return tokenizer

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(self.files.values())).hexdigest()

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        """The ids of each text, without start or end tokens."""
        if threads > 1:
            encoded: list[list[int]] = self._processor.encode(list(texts), num_threads=threads)
        else:  # no piece spans two words, and most words recur
            ids_of = self._word_ids.__getitem__
            encoded = [list(chain.from_iterable(map(ids_of, text.split(" ")))) if text else [] for text in texts]
        for index, text in enumerate(texts):
            if not text.isascii() and (WORD_START in text or _ANY_OPENING.search(text)):
                encoded[index] = self._encode_with_care(text)
        return encoded

    @cached_property
    def _word_ids(self) -> "_WordIds":
        return _WordIds(self._processor)

    def _encode_with_care(self, text: str) -> list[int]:
        moved = _SPACE_THEN_OPENING.sub(r"\1 ", " " + text)
        ids: list[int] = []
        # SentencePiece reads a literal ▁ as a space, so that is spelled in bytes, and each part encoded alone.
        for number, part in enumerate(moved.split(WORD_START)):
            ids += [self.ids[f"<0x{byte:02X}>"] for byte in WORD_START.encode()] if number else []
            ids += self._processor.encode(marks.ALONE[0] + part)[
                2:
            ]  # a leading mark absorbs the space that it prepends
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._processor.decode([self.ids[marks.ALONE[0]], *ids])[1:]
        return _OPENING_THEN_SPACE.sub(r" \1", text).removeprefix(" ")

    def encode_raw(self, texts: Sequence[str]) -> list[list[int]]:
        """Sources as the tokenizer's own library encodes them, with nothing respelled."""
        return self.encode(texts)

    def decode_raw(self, ids: Sequence[int]) -> str:
        return self.decode(ids)

    def prefix(self, target_langs: Sequence[str], direction: Direction, synthetic: bool = False) -> list[int]:
        """What a source begins with: a tag for the language if there is a choice, and one if it is machine-made."""
        tags = [LANGUAGE_TAGS[target_langs.index(direction.target_lang)]] if len(target_langs) > 1 else []
        if synthetic:
            tags.append(SYNTHETIC_TAG)
        return [self.ids[tag] for tag in tags]

    def framed(self, source: Sequence[int]) -> tuple[list[int], list[int]]:
        """From a source with its prefix and end token: what the encoder reads, and what the decoder starts with."""
        return list(source), [self.start]

    def begins_with_a_word(self, ids: Sequence[int]) -> bool:
        """False if the first piece is one that continues a word, as "ater" does."""
        first = next((index for index in ids if self.pieces[index] not in marks.ALL), self.end)
        return not self._continues_a_word(first)

    def _continues_a_word(self, index: int) -> bool:
        return self.pieces[index][0].isalpha() and not UNSPACED.match(self.pieces[index])

    def words(self, ids: Sequence[int]) -> list[tuple[int, ...]]:
        """The ids of each word and of each sign."""
        starts = [place for place, index in enumerate(ids) if not place or not self._continues_a_word(index)]
        return [tuple(ids[start:end]) for start, end in pairwise([*starts, len(ids)])]

    def unknown_characters(self, text: Iterable[str]) -> set[str]:
        """Those that have no piece, so that a model has learned little about them."""
        return set(text) - self._characters

    @cached_property
    def _characters(self) -> set[str]:
        return {piece for piece in self.pieces if len(piece) == 1} - {WORD_START} | {" ", *marks.ALL}

    @cached_property
    def never_written(self) -> list[int]:
        """Special tokens and control characters, which no translation may hold."""
        banned = SYNTHETIC_TAG, *LANGUAGE_TAGS, *(f"<0x{byte:02X}>" for byte in (*range(0x20), 0x7F))
        return [self.unknown, self.start, *(self.ids[piece] for piece in banned if piece in self.ids)]

    def extended(self, pieces: Sequence[str]) -> Self:
        """With more pieces after its own, which keep their ids."""
        return type(self)(with_pieces(self.files[self.FILES[0]], pieces))


class _WordIds(dict[str, list[int]]):
    """The ids of a word with the space before it, which are remembered. Unlike `lru_cache`, it can be pickled."""

    def __init__(self, processor: SentencePieceProcessor) -> None:
        self._processor = processor

    def __missing__(self, word: str) -> list[int]:
        if len(self) >= _REMEMBERED_WORDS:
            self.clear()
        ids: list[int] = self._processor.encode(word) if word else [self._processor.piece_to_id(WORD_START)]
        if len(word) <= _LONGEST_REMEMBERED_WORD:  # in a script without spaces, it is a whole sentence
            self[word] = ids
        return ids


def with_pieces(model: bytes, pieces: Sequence[str]) -> bytes:
    """A SentencePiece model with more pieces, which rank below all of its own."""
    proto = ModelProto.FromString(model)
    known, lowest = {entry.piece for entry in proto.pieces}, proto.pieces[-1].score
    scores_are_ranks = lowest == int(lowest)  # as in BPE; unigram's are logarithms
    for rank, piece in enumerate((piece for piece in pieces if piece not in known), start=1):
        proto.pieces.add(piece=piece, score=lowest - rank if scores_are_ranks else lowest)
    return bytes(proto.SerializeToString())
