"""Learning the pieces from a sample of the corpus."""

import logging
from collections import Counter
from collections.abc import Sequence
from io import BytesIO

from sentencepiece import SentencePieceTrainer

from mt.config.sections import TokenizerConfig
from mt.errors import UserError
from mt.text import marks
from mt.text.tokenizer import LANGUAGE_TAGS, SYNTHETIC_TAG, Tokenizer

log = logging.getLogger(__name__)

SAMPLE_PAIRS = 200_000
_FEWEST_TO_ADD = 3
_CONTROL_SYMBOLS = [SYNTHETIC_TAG, *LANGUAGE_TAGS]
RESERVED = 3 + 256 + len(_CONTROL_SYMBOLS) + len(marks.ALL)  # with unknown, start and end, and the bytes


def train_tokenizer(texts: Sequence[str], config: TokenizerConfig) -> Tokenizer:
    """The same texts give the same bytes."""
    characters = Counter("".join(texts))
    if not set(characters) - set(marks.ALL + " "):
        raise UserError("the corpus has no text to learn a vocabulary from. Check it with `mt data`.")
    # The rarest characters are spelled in bytes if they would leave no room for longer pieces.
    room = config.vocab_size - RESERVED - 1
    rare = [character for character, _ in characters.most_common()[room if config.type == "char" else room * 9 // 10 :]]
    if rare:
        blanked = str.maketrans(dict.fromkeys(rare, " "))
        texts = [text.translate(blanked) for text in texts]
    model = BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        model_type=config.type,
        vocab_size=config.vocab_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        split_digits=True,
        control_symbols=_CONTROL_SYMBOLS,
        user_defined_symbols=list(marks.ALL),
        max_sentence_length=1 << 22,
        num_threads=1,  # unigram scores change with the number of threads
        minloglevel=2,
    )
    tokenizer = Tokenizer(model.getvalue())
    if len(tokenizer) < config.vocab_size and config.type != "char":
        log.info(
            f"The text supports only {len(tokenizer):,} of {config.vocab_size:,} pieces, so the vocabulary shrinks."
        )
    return tokenizer


def extend_tokenizer(parent: Tokenizer, texts: Sequence[str], config: TokenizerConfig) -> Tokenizer:
    """Add the characters that the parent could only spell in bytes, and the pieces that are made with them."""
    counts = Counter("".join(texts))
    unknown = {character for character in parent.unknown_characters(counts) if counts[character] >= _FEWEST_TO_ADD}
    if not unknown:
        return parent
    fresh = train_tokenizer(texts, config).pieces[RESERVED:]
    added = [piece for piece in fresh if not unknown.isdisjoint(piece) and piece not in parent.ids]
    log.info(f"The tokenizer gains {len(added):,} pieces, for {len(unknown):,} characters that it lacked.")
    return parent.extended(added)
