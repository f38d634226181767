"""OPUS-MT models (`MarianMTModel` in transformers), as a model folder of ours."""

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
from mt.languages import UNKNOWN, is_known, ordinary_codes
from mt.published.tokenizers import MarianTokenizer
from mt.storage.model_folder import ModelMetadata, write_metadata, write_tokenizer, write_weights
from mt.tokenizer.tokenizer import Tokenizer

# Our settings, and the keys of config.json that must all have that value.
SHAPE_KEYS = {
    "encoder_layers": ["encoder_layers"],
    "decoder_layers": ["decoder_layers"],
    "width": ["d_model"],
    "heads": ["encoder_attention_heads", "decoder_attention_heads"],
    "feed_forward": ["encoder_ffn_dim", "decoder_ffn_dim"],
    "activation": ["activation_function"],
    "max_length": ["max_position_embeddings"],
}
MARIAN_SETTINGS = {"norm": "post", "rotary": False, "bias": True, "tied_embeddings": True}
EMBEDDING_NAMES = ("model.shared.weight", "model.encoder.embed_tokens.weight", "lm_head.weight")


def layer_names(config: ModelConfig) -> Iterator[tuple[str, str]]:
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
        theirs, tokenizer = json.loads((path / "config.json").read_bytes()), MarianTokenizer.read(path)
        config = _model_config(path, theirs, tokenizer)
        tensors = _read_tensors(path)
        weights = {ours: tensors[name] for ours, name in layer_names(config)}
        weights["embeddings"] = next(tensors[name] for name in EMBEDDING_NAMES if name in tensors)[
            None, : len(tokenizer)
        ]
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
    source_lang, target_lang = (_one_language(codes.get(key)) for key in ("source_lang", "target_lang"))
    directions = [(source_lang, target) for target in tokenizer.tags or [target_lang]]
    longest = min(150, config.max_length // 2)
    write_metadata(out, ModelMetadata(directions=directions, length_ratio=1.5, longest_source=longest, model=config))
    write_weights(out, weights)
    write_tokenizer(out, tokenizer)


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
            len({theirs[key] for key in keys}) > 1 for keys in SHAPE_KEYS.values()
        ),
        "its activation is not relu, gelu or swish": theirs["activation_function"] not in ("relu", "gelu", "swish"),
    }
    if reason := next((reason for reason, holds in limits.items() if holds), None):
        raise UserError(f"{path} cannot be run by mt: {reason}.", "Use a standard OPUS-MT model.")
    return ModelConfig.model_validate({ours: theirs[keys[0]] for ours, keys in SHAPE_KEYS.items()} | MARIAN_SETTINGS)


def _read_tensors(path: Path) -> dict[str, Any]:
    if (path / "model.safetensors").is_file():
        tensors = safetensors.torch.load_file(path / "model.safetensors")
    else:
        tensors = torch.load(path / "pytorch_model.bin", map_location="cpu", weights_only=True)
    return {name: tensor.float().contiguous().numpy() for name, tensor in tensors.items()}
