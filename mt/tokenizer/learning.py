"""Learning the pieces from a sample of the corpus."""

import logging
from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import regex
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

from mt.config.sections import TokenizerConfig
from mt.errors import UserError
from mt.markup import marks
from mt.text.scripts import UNSPACED
from mt.tokenizer.tokenizer import LANGUAGE_TAGS, SYNTHETIC_TAG, WORD_START, Tokenizer

log = logging.getLogger(__name__)

SAMPLE_PAIRS = 200_000  # that a vocabulary is learned from, at most, to bound its time and memory
_FEWEST_TO_ADD = 3  # uses of a character; a rarer one could not be learned
_MOST_WHOLE_WORDS = 20_000  # each takes an embedding, and time in every step of the search
_LONGEST_PIECE = 30  # characters; a longer text of a script without spaces is a phrase
_FIRST_SYMBOL = 0x20000  # from here on, no character is white space
_COMBINING_MARKS = [chr(code) for code in range(0x1DC0, 0x1DE7)]
_LETTERS = regex.compile(rf"{WORD_START}?[\p{{L}}\p{{M}}]*")
_CONTROL_SYMBOLS = [SYNTHETIC_TAG, *LANGUAGE_TAGS]
RESERVED = 3 + 256 + len(_CONTROL_SYMBOLS) + len(marks.ALL)  # with unknown, start and end, and the bytes


def train_tokenizer(texts: Sequence[str], config: TokenizerConfig, letters: str = "") -> Tokenizer:
    """The same texts give the same bytes. `letters` are signs and digits that may stand inside a word's pieces."""
    characters = Counter("".join(texts))
    if not set(characters) - set(marks.ALL + " "):
        raise UserError("the corpus has no text to learn a vocabulary from.", "Check it with `mt data`.")
    # The rarest characters are spelled in bytes if they would leave no room for longer pieces.
    room = config.vocab_size - RESERVED - 1
    rare = [character for character, _ in characters.most_common()[room if config.type == "char" else room * 9 // 10 :]]
    if rare:
        blanked = str.maketrans(dict.fromkeys(rare, " "))
        texts = [text.translate(blanked) for text in texts]
    # SentencePiece cuts a word at each sign, but not at a combining mark. So it learns with those in their place.
    unused = (mark for mark in _COMBINING_MARKS if mark not in characters)
    stand_ins = dict(zip(letters, unused, strict=False))
    if stand_ins:
        table = str.maketrans(stand_ins)
        texts = [text.translate(table) for text in texts]
    model = _learn(
        texts,
        model_type=config.type,
        vocab_size=config.vocab_size,
        byte_fallback=True,
        remove_extra_whitespaces=False,
        split_digits=True,
        control_symbols=_CONTROL_SYMBOLS,
        user_defined_symbols=list(marks.ALL),
    )
    tokenizer = Tokenizer(_respelled(model, {mark: letter for letter, mark in stand_ins.items()}))
    if len(tokenizer) < config.vocab_size and config.type != "char":
        log.info(
            f"The text supports only {len(tokenizer):,} of {config.vocab_size:,} pieces, so the vocabulary shrinks."
        )
    return tokenizer


def _respelled(model: bytes, characters: dict[str, str]) -> bytes:
    proto, table = ModelProto.FromString(model), str.maketrans(characters)
    for entry in proto.pieces:
        entry.piece = entry.piece.translate(table)
    return bytes(proto.SerializeToString())


def with_whole_words(tokenizer: Tokenizer, texts: Sequence[str]) -> Tokenizer:
    """With a piece for each word of a dictionary. The tokenizer must be unigram: BPE would need each step on the way.

    A small model learns one piece for another from a few examples, but hardly a word of four pieces.
    """
    words = (word for text in texts for word in text.split() if len(word) <= _LONGEST_PIECE and WORD_START not in word)
    pieces = dict.fromkeys(word if UNSPACED.match(word) else WORD_START + word for word in words)
    return tokenizer.extended([piece for piece in pieces if piece not in tokenizer.ids][:_MOST_WHOLE_WORDS])


def with_new_characters(parent: Tokenizer, texts: Sequence[str]) -> Tokenizer:
    """Add the characters that the parent could only spell in bytes."""
    counts = Counter("".join(texts))
    unknown = parent.unknown_characters(counts) - {WORD_START}
    return parent.extended(sorted(character for character in unknown if counts[character] >= _FEWEST_TO_ADD))


def with_new_words(parent: Tokenizer, encoded: Sequence[Sequence[int]], most: int) -> Tokenizer:
    """Go on with BPE where the parent stopped, on text that it has encoded and cut into too many pieces.

    SentencePiece cannot continue a model, so it learns from words in which each piece is written as one character.
    """
    symbols = [
        " " * piece.startswith(WORD_START) + chr(_FIRST_SYMBOL + index) if _LETTERS.fullmatch(piece) else " "
        for index, piece in enumerate(parent.pieces)
    ]
    words = [word for ids in encoded for word in "".join(symbols[index] for index in ids).split() if len(word) > 1]
    if not words:
        return parent
    size = 3 + len(set("".join(words))) + most
    model = _learn(words, model_type="bpe", vocab_size=size, add_dummy_prefix=False, split_by_unicode_script=False)
    learned = SentencePieceProcessor(model_proto=model)
    merged = (
        "".join(parent.pieces[ord(symbol) - _FIRST_SYMBOL] for symbol in learned.id_to_piece(index))
        for index in range(3, learned.get_piece_size())
    )
    return parent.extended([piece for piece in dict.fromkeys(merged) if piece not in parent.ids and len(piece) <= 16])


def _learn(texts: Sequence[str], **options: Any) -> bytes:
    model = BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=1 << 22,
        num_threads=1,  # unigram scores change with the number of threads
        minloglevel=2,
        **options,
    )
    return model.getvalue()
