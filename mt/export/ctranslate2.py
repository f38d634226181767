"""Writing a model as a folder that CTranslate2 loads by itself, and that `mt translate` runs without torch."""

import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from mt.config.loading import revise
from mt.config.sections import ModelConfig
from mt.engines.loading import load_engine
from mt.engines.opening import open_folder
from mt.errors import require_extra
from mt.export.export import Format, Options, Scorer
from mt.export.huggingface import save_for_transformers
from mt.model.positions import sinusoids
from mt.storage.model_folder import KNOWN_WORDS, ModelFolder, Weights, write_metadata, write_tokenizer

_TYPES = {"int8": "int8", "fp16": "float16", "fp32": "float32"}
_IDLE_HEAD_SIZE = 4  # its layer adds nothing, so it need only be small
_USAGE = """Run `mt translate` or `mt serve` with this folder. `ctranslate2.Translator` also loads it, and translates
the pieces that the tokenizer in this folder gives."""


def write(original: ModelFolder, out: Path, options: Options) -> None:
    save_for_ctranslate2(original, out, options.quantization)
    write_tokenizer(out, original.tokenizer)
    write_metadata(out, revise(original.metadata, {"engine": "ctranslate2"}))
    if (original.path / KNOWN_WORDS).is_file():
        shutil.copy(original.path / KNOWN_WORDS, out)


def load(folder: Path, threads: int | None) -> Scorer:
    return load_engine([open_folder(folder)], "cpu", threads).score


FORMAT = Format(write, load, "ctranslate2", _USAGE)


def save_for_ctranslate2(original: ModelFolder, out: Path, quantization: str) -> None:
    require_extra("ctranslate2", "Exporting to CTranslate2", "ctranslate2")
    if original.metadata.engine == "transformers":
        _convert_published(original, out, _TYPES[quantization])
    else:
        spec = _spec(original)
        spec.validate()
        spec.optimize(quantization=_TYPES[quantization])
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
    tables = [weights["embeddings"][0]] * 3 if config.tied_embeddings else weights["embeddings"]
    encoder.embeddings[0].weight, decoder.embeddings.weight, decoder.projection.weight = tables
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
    spec.config.eos_token = tokenizer.pieces[tokenizer.end]
    spec.config.unk_token = tokenizer.pieces[tokenizer.unknown]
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
