"""Tokenise, search, detokenise, and nothing else."""

from collections.abc import Mapping

from mt.config.sections import DecodingConfig
from mt.engines.protocol import Engine, Hypothesis, Request
from mt.storage.model_folder import ModelMetadata
from mt.text.normalization import respelled
from mt.tokenizer.encoding import Encoder
from mt.translator.search import by_consensus
from mt.translator.texts import Translation, sampling_seed


def raw_translations(
    lines: Mapping[int, str], engine: Engine, encoder: Encoder, metadata: ModelMetadata, decoding: DecodingConfig
) -> dict[int, list[Translation]]:
    """By the line's number. A blank line has none, nor has one that is too long for the model to read at all."""
    limit = metadata.model.max_length
    tokenizer, tags = encoder.tokenizer, encoder.tags
    encoded = tokenizer.encode_raw([respelled(line, metadata.normalization) for line in lines.values()])
    sources = [[*tags, *ids, tokenizer.end] for ids in encoded]
    requests = {
        number: Request(ids, limit, sampling_seed(decoding.seed, number, 0))
        for (number, line), ids in zip(lines.items(), sources, strict=True)
        if line.strip() and len(ids) <= limit
    }

    def best(hypotheses: list[Hypothesis]) -> list[Translation]:
        found = []
        for each in hypotheses:
            length = min(len(each.ids) + 1, limit)
            found.append(Translation.of(tokenizer.decode_raw(each.ids), [each], length, decoding.length_penalty))
        return (by_consensus(found, [each.text for each in found]) if decoding.mbr else found)[: decoding.n_best]

    return dict(zip(requests, map(best, engine.generate(list(requests.values()), decoding)), strict=True))
