"""A SentencePiece tokenizer as a `tokenizer.json`, the form that Hugging Face's libraries read."""

import base64
from collections.abc import Mapping
from typing import Any

from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec  # type: ignore[attr-defined]

from mt.config.data import NormalizationConfig
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

_NEVER = -1000.0  # the log-probability of a piece that no text is cut into
_PRIVATE_USE = 0x10F000


def tokenizer_json(tokenizer: Tokenizer, normalization: NormalizationConfig, tags: Mapping[int, str]) -> dict[str, Any]:
    """`tags` has the spelling of each language tag's id."""
    proto = ModelProto.FromString(tokenizer.files[tokenizer.FILES[0]])
    scores = {each.piece: each.score for each in proto.pieces if each.type in (each.NORMAL, each.USER_DEFINED)}
    pieces = [tags.get(index, piece) for index, piece in enumerate(tokenizer.pieces)]
    model: dict[str, Any] = {"byte_fallback": proto.trainer_spec.byte_fallback}
    if proto.trainer_spec.model_type == TrainerSpec.UNIGRAM:
        vocabulary = [[piece, scores.get(piece, _NEVER)] for piece in pieces]
        model |= {"type": "Unigram", "unk_id": tokenizer.unknown, "vocab": vocabulary}
    else:  # SentencePiece merges any two neighbours that make a piece, the best piece first
        ranked = sorted(scores, key=lambda piece: -scores[piece])
        halves = ([piece[:cut], piece[cut:]] for piece in ranked for cut in range(1, len(piece)))
        merges = [[left, right] for left, right in halves if left in scores and right in scores]
        ids = {piece: index for index, piece in enumerate(pieces)}
        model |= {"type": "BPE", "unk_token": "<unk>", "vocab": ids, "merges": merges}

    flags = {"special": True, "normalized": False, "single_word": False, "lstrip": False, "rstrip": True}
    special = sorted({tokenizer.unknown, tokenizer.start, tokenizer.end, *tags})
    template = [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}]
    end = {"</s>": {"id": "</s>", "ids": [tokenizer.end], "tokens": ["</s>"]}}
    strip = {"type": "Strip", "content": " ", "start": 1, "stop": 0}
    decoders = [_replace(WORD_START, " "), {"type": "ByteFallback"}, {"type": "Fuse"}, strip]
    return {
        "added_tokens": [{"id": index, "content": pieces[index], **flags} for index in special],
        "normalizer": {"type": "Sequence", "normalizers": _normalizers(normalization, proto.normalizer_spec)},
        "pre_tokenizer": None,
        "model": model,
        "post_processor": {"type": "TemplateProcessing", "single": template, "pair": template, "special_tokens": end},
        "decoder": {"type": "Sequence", "decoders": decoders},
    }


def _normalizers(normalization: NormalizationConfig, spec: Any) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = [{"type": "NFC"}] if normalization.nfc else []
    # By way of private characters, so that no replacement is replaced again.
    spellings = list(enumerate(sorted(normalization.characters, key=len, reverse=True), _PRIVATE_USE))
    steps += [_replace(old, chr(code)) for code, old in spellings]
    steps += [_replace(chr(code), normalization.characters[old]) for code, old in spellings]
    if table := spec.precompiled_charsmap:  # as in OPUS-MT
        steps.append({"type": "Precompiled", "precompiled_charsmap": base64.b64encode(table).decode()})
    return [*steps, {"type": "Prepend", "prepend": WORD_START}, _replace(" ", WORD_START)]


def _replace(old: str, new: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"String": old}, "content": new}
