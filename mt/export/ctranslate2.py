"""Writing a model as a folder that CTranslate2 loads by itself, and that `mt translate` runs without torch."""

import random
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from mt.config.loading import revise
from mt.config.sections import DecodingConfig, ModelConfig
from mt.engines.loading import load_engine
from mt.engines.opening import open_folder
from mt.engines.protocol import Request
from mt.errors import Failure, require_extra
from mt.export.huggingface import save_for_transformers
from mt.languages import UNKNOWN, Direction
from mt.model.positions import sinusoids
from mt.storage.atomic import atomic_folder
from mt.storage.checksums import seal
from mt.storage.model_folder import (
    SOURCE_HASHES,
    ModelFolder,
    Weights,
    write_known_words,
    write_metadata,
    write_tokenizer,
)

# The type's name in CTranslate2, and the mean change in a token's log-probability that rounding to it explains.
_QUANTIZATIONS = {"int8": ("int8", 0.15), "fp16": ("float16", 0.02), "fp32": ("float32", 0.001)}
_IDLE_HEAD_SIZE = 4


def export_ctranslate2(folder: ModelFolder, out: Path, quantization: str, threads: int | None) -> float:
    """Gives the mean difference from the original in a token's log-probability. A wrong export is not kept."""
    require_extra("ctranslate2", "Exporting to CTranslate2", "ctranslate2")
    name, tolerance = _QUANTIZATIONS[quantization]
    with atomic_folder(out) as partial:
        (_convert_published if folder.metadata.engine == "transformers" else _convert_own)(folder, partial, name)
        write_tokenizer(partial, folder.tokenizer)
        write_metadata(partial, revise(folder.metadata, {"engine": "ctranslate2"}))
        if (folder.path / SOURCE_HASHES).is_file():
            shutil.copy(folder.path / SOURCE_HASHES, partial)
        if known_words := folder.known_words():
            write_known_words(partial, known_words)
        seal(partial)
        difference = _difference(folder, open_folder(partial), threads)
        if not difference <= tolerance:
            raise Failure(
                f"the export differs from the original by {difference:.3f} in a token's log-probability, so it "
                "was not kept.",
                "Try $quantization fp32.",
            )
    return difference


def _convert_own(folder: ModelFolder, out: Path, quantization: str) -> None:
    spec = _spec(folder)
    spec.validate()
    spec.optimize(quantization=quantization)
    spec.save(str(out))


def _convert_published(folder: ModelFolder, out: Path, quantization: str) -> None:
    """By CTranslate2's own converter. It is given our pieces, which have a name for every row of the embeddings."""
    from ctranslate2.converters import TransformersConverter

    own = folder.tokenizer
    vocabulary = SimpleNamespace(
        get_vocab=lambda: own.ids, convert_ids_to_tokens=own.pieces.__getitem__, special_tokens_map={},
        bos_token=own.pieces[own.start], pad_token="<pad>", eos_token="</s>", unk_token="<unk>",
    )  # fmt: skip
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        save_for_transformers(folder, Path(scratch, "network"))
        converter = TransformersConverter(f"{scratch}/network")
        converter.load_tokenizer = lambda *_, **__: vocabulary
        for path in Path(converter.convert(f"{scratch}/converted", quantization=quantization)).iterdir():
            path.rename(out / path.name)


def _difference(original: ModelFolder, exported: ModelFolder, threads: int | None) -> float:
    """Both engines score the original's translations of made-up sentences."""
    tokenizer, chance = original.tokenizer, random.Random(0)
    words = [index for index, piece in enumerate(tokenizer.pieces) if piece.lstrip("▁").isalpha()][:1000] or [
        tokenizer.unknown
    ]
    source_lang, target_lang = original.metadata.directions[0]
    direction = Direction(target_lang if source_lang == UNKNOWN else source_lang, target_lang)
    prefix = tokenizer.prefix(original.metadata.target_langs, direction)
    sources = [[*prefix, *chance.choices(words, k=chance.randint(3, 14)), tokenizer.end] for _ in range(64)]
    ours, theirs = (load_engine([folder], "cpu", threads) for folder in (original, exported))
    found = ours.generate([Request(source, 15) for source in sources], DecodingConfig(beam=1))
    targets = [[*best.ids, tokenizer.end] for best, *_ in found]
    gaps = np.subtract(ours.score(sources, targets), theirs.score(sources, targets))
    return float(np.abs(gaps).sum() / sum(map(len, targets)))


def _spec(folder: ModelFolder) -> Any:
    from ctranslate2 import specs

    config, weights, tokenizer = folder.metadata.model, folder.weights(), folder.tokenizer
    activations = {"relu": specs.Activation.RELU, "gelu": specs.Activation.GELU}
    options = {
        "num_heads": config.heads,
        "pre_norm": config.norm == "pre",
        "activation": activations.get(config.activation, specs.Activation.SWISH),
        "ffn_glu": config.activation == "swiglu",
    }
    # CTranslate2 adds sinusoids only if a stack's first layer does not rotate. So an idle one goes in front.
    idle = int(config.rotary and config.adds_sinusoids)
    encoder = specs.TransformerEncoderSpec(idle + config.encoder_layers, **options)
    decoder = specs.TransformerDecoderSpec(idle + config.decoder_layers, **options)
    tables = weights["embeddings"]
    encoder.embeddings[0].weight, decoder.embeddings.weight, decoder.projection.weight = (
        tables[role % len(tables)] for role in range(3)
    )
    decoder.projection.bias = weights["output_bias"]
    for name, stack in (("encoder", encoder), ("decoder", decoder)):
        stack.position_encodings.encodings = sinusoids(config.max_length, config.width).numpy()
        if config.norm == "pre":
            _norm(stack.layer_norm, weights, f"{name}_norm")
        if idle:
            _idle_layer(stack.layer[0], weights, f"{name}.0", config)
        for depth, layer in enumerate(stack.layer[idle:]):
            _layer(layer, weights, f"{name}.{depth}", config)
            if config.rotary:  # a spec refuses attributes that are set in the usual way
                vars(layer.self_attention).update(rotary_dim=np.int32(0), rotary_interleave=True)

    spec = specs.TransformerSpec(encoder, decoder)
    spec.register_source_vocabulary(tokenizer.pieces)
    spec.register_target_vocabulary(tokenizer.pieces)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = 1e-5
    spec.config.bos_token = spec.config.decoder_start_token = tokenizer.pieces[tokenizer.start]
    spec.config.eos_token, spec.config.unk_token = (
        tokenizer.pieces[tokenizer.end],
        tokenizer.pieces[tokenizer.unknown],
    )
    return spec


def _idle_layer(layer: Any, weights: Weights, like: str, config: ModelConfig) -> None:
    """A layer that adds zero to its input, and is so narrow inside that it takes next to no time."""
    inside, zeros = config.heads * _IDLE_HEAD_SIZE, {}
    for name in (name for name in weights if name.startswith(f"{like}.")):
        if ".norm." in name:
            zeros[name] = weights[name]
        elif name.endswith(".weight"):
            zeros[name] = np.zeros((config.width, inside) if ".output." in name else (inside, config.width), np.float32)
    _layer(layer, zeros, like, config)
    for attention in (layer.self_attention, getattr(layer, "attention", layer.self_attention)):
        vars(attention).update(head_dim=np.int32(_IDLE_HEAD_SIZE))


def _layer(layer: Any, weights: Weights, prefix: str, config: ModelConfig) -> None:
    attention = layer.self_attention
    _norm(attention.layer_norm, weights, f"{prefix}.around_self.norm")
    for linear, names in zip(attention.linear, (("query", "key", "value"), ("output",)), strict=True):
        _linear(linear, weights, *(f"{prefix}.self_attention.{name}" for name in names))
    if prefix.startswith("decoder"):
        _norm(layer.attention.layer_norm, weights, f"{prefix}.around_cross.norm")
        for linear, names in zip(layer.attention.linear, (("query",), ("key", "value"), ("output",)), strict=True):
            _linear(linear, weights, *(f"{prefix}.cross_attention.{name}" for name in names))
    _norm(layer.ffn.layer_norm, weights, f"{prefix}.around_feed_forward.norm")
    _linear(layer.ffn.linear_0, weights, f"{prefix}.feed_forward.inner")
    _linear(layer.ffn.linear_1, weights, f"{prefix}.feed_forward.output")
    if config.activation == "swiglu":
        _linear(layer.ffn.linear_0_noact, weights, f"{prefix}.feed_forward.gated")


def _linear(spec: Any, weights: Weights, *names: str) -> None:
    spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
    if f"{names[0]}.bias" in weights:
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])


def _norm(spec: Any, weights: Weights, name: str) -> None:
    spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]
