"""Text to token ids and back."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from mt import languages
from mt.errors import UserError
from mt.files import write_atomically
from mt.text import marks
from mt.text.scripts import UNSPACED

WORD_START = "▁"
SYNTHETIC_TAG = "<synthetic>"
LANGUAGE_TAGS = [f"<to:{number}>" for number in range(32)]

# An opening mark moves in front of the space before it, so that the word keeps the tokens it has when unmarked.
_SPACE_THEN_OPENING = re.compile(f" ([{marks.OPENING}]+)")
_OPENING_THEN_SPACE = re.compile(f"([{marks.OPENING}]+) ")
_ANY_OPENING = re.compile(f"[{marks.OPENING}]")


class Tokenizer:
    """One SentencePiece model for both languages. Decoding what it encoded returns the text exactly."""

    FILES: tuple[str, ...] = ("tokenizer.model",)

    def __init__(self, *contents: bytes) -> None:
        self.files = dict(zip(self.FILES, contents, strict=True))
        self._source = self._target = SentencePieceProcessor(model_proto=contents[0])
        self.pieces = self._read_pieces()
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        self.start = self.ids["<pad>" if "<pad>" in self.ids else "<s>"]
        self.end, self.unknown = self.ids["</s>"], self.ids["<unk>"]

    def _read_pieces(self) -> list[str]:
        return _pieces_of(self._source)

    @staticmethod
    def load(path: Path) -> "Tokenizer":
        """From a folder that `mt tokenizer` or `mt train` wrote, or from a file in it."""
        folder = path.parent if path.is_file() else path
        kind = next((each for each in (Tokenizer, MarianTokenizer) if (folder / each.FILES[0]).is_file()), None)
        if kind is None:
            raise UserError(f"{folder} holds no {Tokenizer.FILES[0]}.", "Make one with `mt tokenizer`.")
        contents = [(folder / name).read_bytes() for name in kind.FILES]
        try:
            if not all(contents):  # SentencePiece would take that for no model at all
                raise ValueError
            tokenizer = kind(*contents)
        except (RuntimeError, ValueError, KeyError):
            raise UserError(f"{folder}: {' or '.join(kind.FILES)} is damaged.", "Restore it from a copy.") from None
        if kind is Tokenizer and SYNTHETIC_TAG not in tokenizer.ids:
            raise UserError(f"{path} lacks the symbols that mt reserves.", "Make a tokenizer with `mt tokenizer`.")
        return tokenizer

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            write_atomically(folder / name, content)

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(self.files.values())).hexdigest()

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        """The ids of each text, without start or end tokens."""
        encoded: list[list[int]] = (  # for a list, SentencePiece starts threads even if there is to be one
            self._source.encode(list(texts), num_threads=threads)
            if threads > 1
            else list(map(self._source.encode, texts))
        )
        for index, text in enumerate(texts):
            if not text.isascii() and (WORD_START in text or _ANY_OPENING.search(text)):
                encoded[index] = self._encode_with_care(text)
        return encoded

    def _encode_with_care(self, text: str) -> list[int]:
        moved = _SPACE_THEN_OPENING.sub(r"\1 ", " " + text)
        ids: list[int] = []
        # SentencePiece reads a literal ▁ as a space, so that is spelled in bytes, and each part encoded alone.
        for number, part in enumerate(moved.split(WORD_START)):
            ids += [self.ids[f"<0x{byte:02X}>"] for byte in WORD_START.encode()] if number else []
            ids += self._source.encode(marks.ALONE[0] + part)[2:]  # a leading mark absorbs the space that it prepends
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._target.decode([self.ids[marks.ALONE[0]], *ids])[1:]
        return _OPENING_THEN_SPACE.sub(r" \1", text).removeprefix(" ")

    def prefix(self, target_langs: Sequence[str], target_lang: str, synthetic: bool = False) -> list[int]:
        """What a source begins with: a tag for the language if there is a choice, and one if it is machine-made."""
        tags = [LANGUAGE_TAGS[target_langs.index(target_lang)]] if len(target_langs) > 1 else []
        if synthetic:
            tags.append(SYNTHETIC_TAG)
        return [self.ids[tag] for tag in tags]

    def begins_with_a_word(self, ids: Sequence[int]) -> bool:
        """False if the first piece is one that continues a word, as "ater" does."""
        first = next((self.pieces[index] for index in ids if self.pieces[index] not in marks.ALL), WORD_START)
        return not (first[0].isalpha() and not UNSPACED.match(first))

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
        return type(self)(_with_pieces(self.files[self.FILES[0]], pieces))


class MarianTokenizer(Tokenizer):
    """OPUS-MT's: a SentencePiece model for each side, and one table of ids for both.

    It has no pieces for marks, so they are spelled as five-digit numbers, which such models copy well.
    """

    FILES = ("source.spm", "target.spm", "vocab.json")
    _NUMBERS: Mapping[str, str] = {mark: str(77100 + number) for number, mark in enumerate(marks.ALL)}
    _SPELLED = re.compile("|".join(_NUMBERS.values()))
    _SPACES_INSIDE_PAIRS = re.compile(f"(?<=[{marks.OPENING}]) | (?=[{marks.CLOSING}])")

    def _read_pieces(self) -> list[str]:
        self._target = SentencePieceProcessor(model_proto=self.files["target.spm"])
        by_id = {index: piece for piece, index in json.loads(self.files["vocab.json"]).items()}
        return [by_id.get(index, f"<unused:{index}>") for index in range(max(by_id) + 1)]

    @cached_property
    def language_codes(self) -> list[str]:
        """Of the tags such as >>fra<<, which a model with several target languages has."""
        return [piece[2:-2] for piece in self.pieces if re.fullmatch(r">>\w[\w-]*<<", piece)]

    def encode(self, texts: Sequence[str], target: bool = False, threads: int = 1) -> list[list[int]]:
        spelled = [re.sub(f" ?([{marks.ALL}]) ?", lambda mark: f" {self._NUMBERS[mark[1]]} ", text) for text in texts]
        encoded = (self._target if target else self._source).encode(spelled, out_type=str, num_threads=threads)
        return [[self.ids.get(piece, self.unknown) for piece in pieces] for pieces in encoded]

    def decode(self, ids: Sequence[int]) -> str:
        text = self._target.decode_pieces([self.pieces[index] for index in ids]).replace(WORD_START, " ").strip()
        marked = self._SPELLED.sub(lambda number: marks.ALL[int(number[0]) % 100], text)
        return self._SPACES_INSIDE_PAIRS.sub("", marked)

    def prefix(self, target_langs: Sequence[str], target_lang: str, synthetic: bool = False) -> list[int]:
        codes = languages.best_matches(target_lang, self.language_codes)
        if len(target_langs) > 1 and not codes:
            raise UserError(f"this OPUS-MT model has no tag for {target_lang}.", "Train one target language at a time.")
        return [self.ids[f">>{code}<<"] for code in codes[:1]]

    def extended(self, pieces: Sequence[str]) -> Self:
        table = {piece: index for index, piece in enumerate([*self.pieces, *pieces])}
        models = (_with_pieces(self.files[name], pieces) for name in self.FILES[:2])
        return type(self)(*models, json.dumps(table, ensure_ascii=False).encode())


def _pieces_of(processor: SentencePieceProcessor) -> list[str]:
    return list(processor.id_to_piece(list(range(processor.get_piece_size()))))


def _with_pieces(model: bytes, pieces: Sequence[str]) -> bytes:
    """A SentencePiece model with more pieces, which rank below all of its own."""
    proto = ModelProto.FromString(model)
    known, lowest = {entry.piece for entry in proto.pieces}, proto.pieces[-1].score
    scores_are_ranks = lowest == int(lowest)  # as in BPE; unigram's are logarithms
    for rank, piece in enumerate((piece for piece in pieces if piece not in known), start=1):
        proto.pieces.add(piece=piece, score=lowest - rank if scores_are_ranks else lowest)
    return bytes(proto.SerializeToString())
