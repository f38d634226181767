"""SentencePiece's table of normalisation rules, which published tokenizers carry in compiled form."""

import base64
import unicodedata
from collections.abc import Set
from typing import Any

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto, NormalizerSpec  # type: ignore[attr-defined]


def model_keeping(model: bytes, characters: Set[str]) -> bytes:
    """A SentencePiece model that no longer turns these characters into others."""
    proto = ModelProto.FromString(model)
    if table := proto.normalizer_spec.precompiled_charsmap:
        proto.normalizer_spec.precompiled_charsmap = _table_keeping(table, characters)
    return bytes(proto.SerializeToString())


def steps_keeping(step: Any, characters: Set[str]) -> Any:
    """The same for the normaliser or the pre-tokenizer of a `tokenizer.json`."""
    match step:
        case {"type": "Sequence"}:
            (key,) = step.keys() - {"type"}
            return step | {key: [steps_keeping(each, characters) for each in step[key]]}
        case {"type": "Precompiled", "precompiled_charsmap": str(table)}:
            kept = _table_keeping(base64.b64decode(table), characters)
            return step | {"precompiled_charsmap": base64.b64encode(kept).decode()}
        case {"type": "NFKC"}:
            return {"type": "NFC"}
        case {"type": "WhitespaceSplit"}:  # it takes a no-break space for a space
            return {"type": "CharDelimiterSplit", "delimiter": " "}
        case _:
            return step


def _table_keeping(table: bytes, characters: Set[str]) -> bytes:
    """A rule that only composes a letter stays, since it gives the same text in the form that the model knows."""
    sentencepiece.set_min_log_level(2)
    rules = sentencepiece.SentencePieceNormalizer(
        normalizer_spec=NormalizerSpec(precompiled_charsmap=table)
    ).decompile()
    kept = [(old, new) for old, new in rules if characters.isdisjoint(old) or is_same_text(old, new)]
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=kept).serialized_normalizer_spec()
    return bytes(NormalizerSpec.FromString(compiled).precompiled_charsmap)


def is_same_text(one: str, other: str) -> bool:
    return unicodedata.normalize("NFC", one) == unicodedata.normalize("NFC", other)
