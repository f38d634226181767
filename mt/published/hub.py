"""Downloading a model from the Hugging Face hub: its config, its tokenizer and one copy of its weights."""

import json
import logging
from pathlib import Path
from typing import Any

from mt.errors import UserError, require_extra

log = logging.getLogger(__name__)

SMALL_FILES = [
    "config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "tokenizer.json",
    "vocab.json", "source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model",
]  # fmt: skip
# The first that the model has is taken. Each may be in several shards.
_WEIGHTS = (
    ["model.safetensors", "model-*-of-*.safetensors", "model.safetensors.index.json"],
    ["pytorch_model.bin", "pytorch_model-*-of-*.bin", "pytorch_model.bin.index.json"],
)
# Most names on the hub look like relative paths, so a mistyped path must not start a download.
_PREFIXES = ("Helsinki-NLP/", "hf:")
_MODEL_TYPES = ("marian", "m2m_100", "mbart", "t5", "mt5", "umt5")


def is_hub_name(path: Path) -> bool:
    return path.as_posix().startswith(_PREFIXES) and not path.exists()


def refuse_other_families(name: str, config: Path) -> None:
    try:
        kind = json.loads(config.read_bytes())["model_type"]
    except (ValueError, KeyError, TypeError):
        raise UserError(f"{name} is not a model folder.", "Give one that mt or transformers wrote.") from None
    if kind not in _MODEL_TYPES:
        raise UserError(
            f"{name} is a model of the type {kind}.", "mt runs OPUS-MT, NLLB, M2M-100, mBART, T5 and MADLAD."
        )


def download(name: str) -> Path:
    """A model that was downloaded before is used as it is, without the network."""
    require_extra("huggingface", "Downloading from the Hugging Face hub", "huggingface_hub")
    import huggingface_hub as hub

    try:
        known = hub.try_to_load_from_cache(name, "config.json")
        if isinstance(known, str) and _has_weights(Path(known).parent):
            return Path(known).parent
        refuse_other_families(name, Path(str(hub.hf_hub_download(name, "config.json"))))
        files: Any = hub.snapshot_download(name, allow_patterns=SMALL_FILES, dry_run=True)
        for patterns in _WEIGHTS:
            weights: Any = hub.snapshot_download(name, allow_patterns=patterns, dry_run=True)
            if weights:
                break
        log.info(f"Downloading {name}: {sum(file.file_size or 0 for file in files + weights) / 1e6:,.0f} MB.")
        # The weights come last, so that a folder which has them is whole.
        hub.snapshot_download(name, allow_patterns=SMALL_FILES)
        return Path(str(hub.snapshot_download(name, allow_patterns=patterns)))
    except UserError:
        raise
    except Exception as error:  # the hub's errors have no common base
        raise UserError(
            f"{name} is no folder here, and could not be downloaded ({type(error).__name__}).",
            "Check the name and the network, or download the model and give its folder.",
        ) from None


def _has_weights(folder: Path) -> bool:
    has_tokenizer = any((folder / name).is_file() for name in SMALL_FILES[4:])
    for whole, _, index in _WEIGHTS:
        shards = (
            json.loads((folder / index).read_bytes())["weight_map"].values() if (folder / index).is_file() else [whole]
        )
        if all((folder / name).is_file() for name in shards):
            return has_tokenizer
    return False
