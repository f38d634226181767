"""Tokenise, search, detokenise, and nothing else."""

import math
import zlib
from collections.abc import Mapping

from mt.config.sections import DecodingConfig
from mt.engines.protocol import Engine, Hypothesis, Request
from mt.storage.model_folder import ModelMetadata
from mt.text.normalization import respelled
from mt.tokenizer.encoding import Encoder
from mt.translator.planning import Translation
from mt.translator.searching import by_consensus


def raw_translations(
    lines: Mapping[int, str], engine: Engine, encoder: Encoder, metadata: ModelMetadata, decoding: DecodingConfig
) -> dict[int, list[Translation]]:
    """By the line's number. A blank line has none, nor has one that is too long for the model to read at all."""
    limit = metadata.model.max_length
    tokenizer, tags = encoder.tokenizer, encoder.tags
    encoded = tokenizer.encode_raw([respelled(line, metadata.normalization) for line in lines.values()])
    sources = [[*tags, *ids, tokenizer.end] for ids in encoded]
    requests = {
        number: Request(ids, limit, zlib.crc32(f"{decoding.seed} {number} 0".encode()))
        for (number, line), ids in zip(lines.items(), sources, strict=True)
        if line.strip() and len(ids) <= limit
    }

    def best(hypotheses: list[Hypothesis]) -> list[Translation]:
        found = []
        for ids, total in hypotheses:
            length = min(len(ids) + 1, limit)
            score, confidence = total / length**decoding.length_penalty, math.exp(total / length)
            found.append(Translation(tokenizer.decode_raw(ids), score, confidence, ()))
        return (by_consensus(found, [each.text for each in found]) if decoding.mbr else found)[: decoding.n_best]

    return dict(zip(requests, map(best, engine.generate(list(requests.values()), decoding)), strict=True))
