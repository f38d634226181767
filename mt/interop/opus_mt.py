"""OPUS-MT models (`MarianMTModel` in transformers), into our model folder and back."""

import json
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from safetensors import SafetensorError

from mt.config.sections import ModelConfig
from mt.errors import UserError
from mt.files import atomic_folder
from mt.languages import UNKNOWN, is_known, ordinary_codes
from mt.model_folder import ModelFolder, ModelMetadata, write_metadata, write_weights
from mt.storage.checksums import seal
from mt.text.published_tokenizers import MarianTokenizer
from mt.text.tokenizer import LANGUAGE_TAGS, Tokenizer

# Our settings, and the keys of config.json that must all have that value.
_SHAPE = {
    "encoder_layers": ["encoder_layers"],
    "decoder_layers": ["decoder_layers"],
    "width": ["d_model"],
    "heads": ["encoder_attention_heads", "decoder_attention_heads"],
    "feed_forward": ["encoder_ffn_dim", "decoder_ffn_dim"],
    "activation": ["activation_function"],
    "max_length": ["max_position_embeddings"],
}
_MARIAN = {"norm": "post", "rotary": False, "bias": True, "tied_embeddings": True}
_SHARED = ("model.shared.weight", "model.encoder.embed_tokens.weight", "lm_head.weight")


def _layer_names(config: ModelConfig) -> Iterator[tuple[str, str]]:
    """Our name and theirs for each tensor of the layers."""
    projections = {"query": "q_proj", "key": "k_proj", "value": "v_proj", "output": "out_proj"}
    for stack, depth in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        modules = {
            "feed_forward.inner": "fc1",
            "feed_forward.output": "fc2",
            "around_feed_forward.norm": "final_layer_norm",
        }
        for ours, theirs in (("self", "self_attn"), ("cross", "encoder_attn"))[: 1 + (stack == "decoder")]:
            modules |= {f"{ours}_attention.{role}": f"{theirs}.{name}" for role, name in projections.items()}
            modules[f"around_{ours}.norm"] = f"{theirs}_layer_norm"
        for layer in range(depth):
            for ours, theirs in modules.items():
                for kind in ("weight", "bias"):
                    yield f"{stack}.{layer}.{ours}.{kind}", f"model.{stack}.layers.{layer}.{theirs}.{kind}"


def import_opus_mt(path: Path, out: Path) -> None:
    """Fill the folder `out`. transformers is not needed, and no code from the model is run."""
    try:
        theirs, tokenizer = json.loads((path / "config.json").read_bytes()), Tokenizer.load(path)
        config = _model_config(path, theirs, tokenizer)
        tensors = _read_tensors(path)
        weights = {ours: tensors[name] for ours, name in _layer_names(config)}
        weights["embeddings"] = next(tensors[name] for name in _SHARED if name in tensors)[None, : len(tokenizer)]
        weights["output_bias"] = tensors.get("final_logits_bias", np.zeros((1, len(tokenizer)), np.float32))[
            0, : len(tokenizer)
        ]
        declared = path / "tokenizer_config.json"
        codes = json.loads(declared.read_bytes()) if declared.is_file() else {}
    except (
        KeyError,
        OSError,
        RuntimeError,
        StopIteration,
        SafetensorError,
        pickle.UnpicklingError,
        json.JSONDecodeError,
    ) as error:
        raise UserError(f"{path} is not a whole OPUS-MT model: {error!r:.200}.", "Download it again.") from None
    assert isinstance(tokenizer, MarianTokenizer)
    source_lang, target_lang = (_one_language(codes.get(key)) for key in ("source_lang", "target_lang"))
    directions = [(source_lang, target) for target in tokenizer.tags or [target_lang]]
    longest = min(150, config.max_length // 2)
    write_metadata(out, ModelMetadata(directions=directions, length_ratio=1.5, longest_source=longest, model=config))
    write_weights(out, weights)
    tokenizer.save(out)


def _one_language(code: str | None) -> str:
    """A group such as gmw, mul or ROMANCE names no one language, so the model takes any."""
    return ordinary_codes([code])[0] if code and code != "mul" and is_known(code) else UNKNOWN


def _model_config(path: Path, theirs: dict[str, Any], tokenizer: Tokenizer) -> ModelConfig:
    if theirs["activation_function"] == "silu":
        theirs["activation_function"] = "swish"
    limits = {
        "its embeddings are not scaled": not theirs.get("scale_embedding"),
        "its embeddings are not shared": not theirs.get("share_encoder_decoder_embeddings", True),
        "its decoder does not start from the padding token": theirs["decoder_start_token_id"] != tokenizer.start,
        "its encoder and decoder differ in size": any(
            len({theirs[key] for key in keys}) > 1 for keys in _SHAPE.values()
        ),
        "its activation is not relu, gelu or swish": theirs["activation_function"] not in ("relu", "gelu", "swish"),
    }
    if reason := next((reason for reason, holds in limits.items() if holds), None):
        raise UserError(f"{path} cannot be run by mt: {reason}.", "Use a standard OPUS-MT model.")
    return ModelConfig.model_validate({ours: theirs[keys[0]] for ours, keys in _SHAPE.items()} | _MARIAN)


def _read_tensors(path: Path) -> dict[str, Any]:
    if (path / "model.safetensors").is_file():
        tensors = safetensors.torch.load_file(path / "model.safetensors")
    else:
        tensors = torch.load(path / "pytorch_model.bin", map_location="cpu", weights_only=True)
    return {name: tensor.float().contiguous().numpy() for name, tensor in tensors.items()}


def export_as_opus_mt(folder: ModelFolder, out: Path) -> None:
    metadata, tokenizer, weights = folder.metadata, folder.tokenizer, folder.weights()
    config = metadata.model
    obstacles = [
        f"model.{key}: {getattr(config, key)}" for key, value in _MARIAN.items() if getattr(config, key) != value
    ]
    if obstacles or config.activation == "swiglu":
        obstacles += ["model.activation: swiglu"] * (config.activation == "swiglu")
        raise UserError(
            f"transformers' MarianMTModel cannot hold a model with {', '.join(obstacles)}.",
            "Train with $preset classic or from an OPUS-MT model, or export with $format ctranslate2.",
        )
    tensors = {name: weights[ours] for ours, name in _layer_names(config)}
    tensors |= {_SHARED[0]: weights["embeddings"][0], "final_logits_bias": weights["output_bias"][None]}
    ids = {"pad_token_id": tokenizer.start, "decoder_start_token_id": tokenizer.start, "eos_token_id": tokenizer.end}
    several = len(metadata.target_langs) > 1
    tags = {tag: f">>{code}<<" for tag, code in zip(LANGUAGE_TAGS, metadata.target_langs, strict=False) if several}
    documents = {
        "config.json": {
            "model_type": "marian",
            "architectures": ["MarianMTModel"],
            "vocab_size": len(tokenizer),
            "scale_embedding": True,
            **{key: getattr(config, ours) for ours, keys in _SHAPE.items() for key in keys},
            **ids,
            "forced_eos_token_id": tokenizer.end,
        },
        "generation_config.json": {
            **ids,
            "bad_words_ids": [[index] for index in tokenizer.never_written],
            "max_length": config.max_length,
            "num_beams": metadata.decoding.beam,
        },
        "tokenizer_config.json": {
            "tokenizer_class": "MarianTokenizer",
            "source_lang": metadata.source_langs[0],
            "target_lang": metadata.target_langs[0],
            "pad_token": tokenizer.pieces[tokenizer.start],
            "clean_up_tokenization_spaces": False,
        },
        "vocab.json": {tags.get(piece, piece): index for index, piece in enumerate(tokenizer.pieces)},
    }
    with atomic_folder(out) as partial:
        safetensors.numpy.save_file(tensors, partial / "model.safetensors", {"format": "pt"})
        for name in MarianTokenizer.FILES[:2]:
            (partial / name).write_bytes(tokenizer.files.get(name) or tokenizer.files[Tokenizer.FILES[0]])
        for name, document in documents.items():
            (partial / name).write_bytes(json.dumps(document, indent=1, ensure_ascii=False).encode())
        seal(partial)
