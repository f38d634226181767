"""Writing a model as a folder that transformers loads."""

import json
import tempfile
from pathlib import Path

import safetensors.numpy

from mt.engines.loading import load_engine
from mt.engines.opening import open_folder
from mt.errors import UserError
from mt.export.export import Format, Options, Scorer
from mt.published.networks import network_of
from mt.published.opus_mt import EMBEDDING_NAMES, MARIAN_SETTINGS, SHAPE_KEYS, import_opus_mt, layer_names
from mt.published.tokenizers import MarianTokenizer
from mt.storage.model_folder import CONFIG, ModelFolder, write_metadata, write_tokenizer
from mt.tokenizer.tokenizer import LANGUAGE_TAGS, Tokenizer

_USAGE = "Load it with `AutoTokenizer` and `AutoModelForSeq2SeqLM` of transformers, or run `mt translate`."


def write(original: ModelFolder, out: Path, _: Options) -> None:
    if original.metadata.engine != "transformers":
        return _write_marian(original, out)
    save_for_transformers(original, out)
    write_metadata(out, original.metadata)  # so that mt knows its languages


def load(folder: Path, threads: int | None) -> Scorer:
    with tempfile.TemporaryDirectory() as converted:
        if not (folder / CONFIG).is_file():
            import_opus_mt(folder, Path(converted))
            folder = Path(converted)
        return load_engine([open_folder(folder)], "cpu", threads).score


FORMAT = Format(write, load, "transformers", _USAGE, quantizes=False)


def _write_marian(folder: ModelFolder, out: Path) -> None:
    metadata, tokenizer, weights = folder.metadata, folder.tokenizer, folder.weights()
    config = metadata.model
    unsupported = [key for key, value in MARIAN_SETTINGS.items() if getattr(config, key) != value]
    if config.activation == "swiglu":
        unsupported.append("activation")
    if obstacles := [f"model.{key}: {getattr(config, key)}" for key in unsupported]:
        raise UserError(
            f"transformers' MarianMTModel cannot hold a model with {', '.join(obstacles)}.",
            "Train with $preset classic or from an OPUS-MT model, or export with $format ctranslate2.",
        )
    tensors = {name: weights[ours] for ours, name in layer_names(config)}
    tensors |= {EMBEDDING_NAMES[0]: weights["embeddings"][0], "final_logits_bias": weights["output_bias"][None]}
    ids = {"pad_token_id": tokenizer.start, "decoder_start_token_id": tokenizer.start, "eos_token_id": tokenizer.end}
    several = len(metadata.target_langs) > 1
    tags = {tag: f">>{code}<<" for tag, code in zip(LANGUAGE_TAGS, metadata.target_langs, strict=False) if several}
    documents = {
        "config.json": {
            "model_type": "marian",
            "architectures": ["MarianMTModel"],
            "vocab_size": len(tokenizer),
            "scale_embedding": True,
            **{key: getattr(config, ours) for ours, keys in SHAPE_KEYS.items() for key in keys},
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
    safetensors.numpy.save_file(tensors, out / "model.safetensors", {"format": "pt"})
    for name in MarianTokenizer.FILES[:2]:
        (out / name).write_bytes(tokenizer.files.get(name) or tokenizer.files[Tokenizer.FILES[0]])
    for name, document in documents.items():
        (out / name).write_bytes(json.dumps(document, indent=1, ensure_ascii=False).encode())


def save_for_transformers(folder: ModelFolder, out: Path) -> None:
    network = network_of(folder)
    declared = json.loads(folder.tokenizer.files["tokenizer_config.json"])
    network.config.tokenizer_class = declared["tokenizer_class"]  # it tells CTranslate2 how an mBART starts
    network.save_pretrained(out)
    write_tokenizer(out, folder.tokenizer)
