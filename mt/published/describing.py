"""Models that run in transformers' own classes: finding out what one translates."""

import json
import re
from pathlib import Path
from typing import Any

from mt import languages
from mt.config.sections import ModelConfig
from mt.errors import UserError
from mt.languages import UNKNOWN
from mt.published.language_tags import LanguageTags, Style
from mt.published.networks import quiet_transformers
from mt.storage.model_folder import ModelMetadata, write_metadata

_MAX_LENGTH = 512  # what these families were trained with, or less
_LONGEST_SOURCE = 150  # tokens; they were trained on sentences, and drop parts of longer text
_LENGTH_RATIO = 2.0  # their vocabularies cut some languages into far more pieces than others
_MADLAD_TAG = re.compile(r"<2([a-z]{2,3}(?:[-_](?:[A-Z][a-z]{3}|[A-Z]{2}))*)>")
_NLLB_TAG = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")
_M2M_TAG = re.compile(r"__([a-z]{2,3})__")
_MBART_TAG = re.compile(r"([a-z]{2})_[A-Z]{2}")


def describe_published(path: Path, out: Path) -> None:
    """Fill the folder `out` with the model's tokenizer and `config.yaml`. The weights are not read."""
    transformers = quiet_transformers()
    try:
        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=False)
    except Exception as error:  # those of transformers and its readers have no common base
        cause = str(error).partition("\n")[0][:200]
        raise UserError(f"{path} is not a whole model ({cause}).", "Download it again.") from None
    vocabulary = tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})  # M2M-100 keeps its tags apart
    pieces = sorted(vocabulary, key=vocabulary.__getitem__)
    has_files = any((path / name).is_file() for name in tokenizer.vocab_files_names.values() if "config" not in name)
    if not has_files or len(pieces) > config.vocab_size:
        raise UserError(f"{path} has no tokenizer that fits its model.", "Save the tokenizer into that folder too.")
    tokenizer.save_pretrained(out)
    if config.model_type.endswith("t5"):  # transformers takes every T5's unknown piece for id 2, which is MADLAD's end
        document = json.loads((out / "tokenizer.json").read_bytes())
        document["model"]["unk_id"] = tokenizer.unk_token_id
        (out / "tokenizer.json").write_text(json.dumps(document))

    style, tags = _style_and_tags(config, tokenizer, pieces)
    start = getattr(config, "decoder_start_token_id", None)
    start_piece = pieces[start] if start is not None and style != "both_last" else tokenizer.pad_token
    if style == "both":
        start_piece = tokenizer.eos_token
    found = LanguageTags(style=style, tags=tags, start=start_piece, spare_rows=config.vocab_size - len(pieces))
    (out / "tags.json").write_text(found.model_dump_json(), "utf-8")
    shape = _shape(config)
    metadata = ModelMetadata(
        engine="transformers",
        directions=[(UNKNOWN, code) for code in tags] or _t5_directions(config),
        length_ratio=_LENGTH_RATIO,
        longest_source=min(_LONGEST_SOURCE, shape.max_length // 3),
        model=shape,
    )
    write_metadata(out, metadata)


def _style_and_tags(config: Any, tokenizer: Any, pieces: list[str]) -> tuple[Style, dict[str, str]]:
    style: Style
    if config.model_type.endswith("t5"):
        style, pattern = "target", _MADLAD_TAG
    elif config.model_type == "mbart":
        style, pattern = "both" if "50" in type(tokenizer).__name__ else "both_last", _MBART_TAG
    else:
        style, pattern = "both", _M2M_TAG if type(tokenizer).__name__.startswith("M2M100") else _NLLB_TAG
    found = [match for match in map(pattern.fullmatch, pieces) if match]
    if not found and style != "target":
        raise UserError(f"{tokenizer.name_or_path} has no tags for languages.", "Use a model that translates.")
    codes = languages.ordinary_codes([match[1] for match in found])
    return style if found else "sentence", {code: match[0] for code, match in zip(codes, found, strict=True)}


def _t5_directions(config: Any) -> list[tuple[str, str]]:
    """A T5 that declares no translation task gets the bare text, as one that someone fine-tuned mostly wants."""
    tasks = (
        re.fullmatch(r"translation_(\w+)_to_(\w+)", name)
        for name in getattr(config, "task_specific_params", None) or ()
    )
    return [(task[1], task[2]) for task in tasks if task] or [(UNKNOWN, UNKNOWN)]


def _shape(config: Any) -> ModelConfig:
    """As far as the recipe and the translator need it. transformers builds the network."""
    is_t5 = config.model_type.endswith("t5")
    return ModelConfig(
        encoder_layers=config.num_layers if is_t5 else config.encoder_layers,
        decoder_layers=config.num_decoder_layers if is_t5 else config.decoder_layers,
        width=config.d_model,
        heads=config.num_heads if is_t5 else config.encoder_attention_heads,
        feed_forward=config.d_ff if is_t5 else config.encoder_ffn_dim,
        activation="swiglu" if is_t5 and config.is_gated_act else "relu",
        rotary=False,
        max_length=min(_MAX_LENGTH, getattr(config, "max_position_embeddings", _MAX_LENGTH + 2) - 2),
    )
