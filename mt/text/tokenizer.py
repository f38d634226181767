"""Text to token ids and back."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from mt.errors import UserError
from mt.files import write_atomically
from mt.text import marks

FILE = "tokenizer.model"
WORD_START = "▁"
SYNTHETIC_TAG = "<synthetic>"
LANGUAGE_TAGS = [f"<to:{number}>" for number in range(32)]

# An opening mark moves in front of the space before it, so that the word keeps the tokens it has when unmarked.
_SPACE_THEN_OPENING = re.compile(f" ([{marks.OPENING}]+)")
_OPENING_THEN_SPACE = re.compile(f"([{marks.OPENING}]+) ")
_ANY_OPENING = re.compile(f"[{marks.OPENING}]")


class Tokenizer:
    """One SentencePiece model for both languages. Decoding what it encoded returns the text exactly."""

    def __init__(self, model: bytes) -> None:
        self.model = model
        self._processor = processor = SentencePieceProcessor(model_proto=model)
        self.pieces: list[str] = processor.id_to_piece(list(range(processor.get_piece_size())))
        self.ids = {piece: index for index, piece in enumerate(self.pieces)}
        self.start: int = processor.bos_id()
        self.end: int = processor.eos_id()
        self.unknown: int = processor.unk_id()

    @classmethod
    def load(cls, path: Path) -> "Tokenizer":
        """From a folder that `mt tokenizer` or `mt train` wrote, or from the file in it."""
        file = next((each for each in (path, path / FILE) if each.is_file()), None)
        if file is None:
            raise UserError(f"{path} holds no {FILE}. Make one with `mt tokenizer`.")
        try:
            tokenizer = cls(file.read_bytes())
        except (RuntimeError, ValueError):
            raise UserError(f"{file} is damaged, or is not a SentencePiece model. Restore it from a copy.") from None
        if SYNTHETIC_TAG not in tokenizer.ids:
            raise UserError(f"{file} lacks the symbols that mt reserves. Make one with `mt tokenizer`.")
        return tokenizer

    def save(self, folder: Path) -> None:
        write_atomically(folder / FILE, self.model)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model).hexdigest()

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]:
        """The ids of each text, without start or end tokens."""
        encoded: list[list[int]] = self._processor.encode(list(texts), num_threads=threads)
        for index, text in enumerate(texts):
            if not text.isascii() and (WORD_START in text or _ANY_OPENING.search(text)):
                encoded[index] = self._encode_with_care(text)
        return encoded

    def _encode_with_care(self, text: str) -> list[int]:
        moved = _SPACE_THEN_OPENING.sub(r"\1 ", " " + text)
        # SentencePiece reads a literal ▁ as a space, so that is spelled in bytes, and each part encoded alone.
        ids: list[int] = []
        for number, part in enumerate(moved.split(WORD_START)):
            ids += [self.ids[f"<0x{byte:02X}>"] for byte in WORD_START.encode()] if number else []
            ids += self._processor.encode(marks.ALONE[0] + part)[2:]  # without the space that it prepends, and the mark
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        text: str = self._processor.decode([self.ids[marks.ALONE[0]], *ids])[1:]
        return _OPENING_THEN_SPACE.sub(r" \1", text).removeprefix(" ")

    def unknown_characters(self, text: Iterable[str]) -> set[str]:
        """Those that can only be spelled in bytes, so that a model has learned little about them."""
        return set(text) - self._characters

    @cached_property
    def _characters(self) -> set[str]:
        return {piece for piece in self.pieces if len(piece) == 1} - {WORD_START} | {" "}

    @cached_property
    def never_written(self) -> list[int]:
        """Special tokens and control characters, which no translation may hold."""
        control_bytes = [self.ids[f"<0x{byte:02X}>"] for byte in (*range(0x20), 0x7F)]
        tags = [self.ids[tag] for tag in (SYNTHETIC_TAG, *LANGUAGE_TAGS)]
        return [self.unknown, self.start, *tags, *control_bytes]
