"""Any model that a user can name, as a model folder."""

import os
from dataclasses import replace
from pathlib import Path

from mt.errors import UserError
from mt.files import digest
from mt.published.hub import SMALL_FILES, download, is_hub_name, refuse_other_families
from mt.published.tokenizers import PUBLISHED_TOKENIZERS
from mt.storage.cache import cache_folder, cached
from mt.storage.model_folder import CONFIG, ModelFolder, find_model, read_metadata, refuse_damage
from mt.tokenizer.tokenizer import Tokenizer

_MARIAN_WEIGHTS = ["model.safetensors", "pytorch_model.bin"]


def open_model(name: str | os.PathLike[str]) -> ModelFolder:
    """A run, model or exported folder, or a published model's folder or name on the hub.

    An OPUS-MT model is converted once. Of any other, only the tokenizer is.
    """
    path = Path(name).expanduser()
    if is_hub_name(path):
        path = download(path.as_posix().removeprefix("hf:"))
    if (path / CONFIG).exists() or not (path / "config.json").is_file():
        return open_folder(path)
    if (path / "offline.js").is_file():
        raise UserError(f"{path} is an export for ONNX.", "Give the run or model folder that it was made from.")
    refuse_damage(path)
    is_marian = (path / "source.spm").is_file()
    if not is_marian:
        refuse_other_families(str(name), path / "config.json")

    def convert(folder: Path) -> None:
        from mt.published.describing import describe_published
        from mt.published.opus_mt import import_opus_mt

        (import_opus_mt if is_marian else describe_published)(path, folder)

    files = SMALL_FILES + _MARIAN_WEIGHTS if is_marian else SMALL_FILES
    key = [digest(path / file) for file in files if (path / file).is_file()]
    converted = open_folder(cached(cache_folder(None) / "models", key, convert))
    return converted if is_marian else replace(converted, published=path)


def open_folder(path: Path) -> ModelFolder:
    """A run, model or exported folder that mt wrote."""
    path = find_model(path)
    return ModelFolder(path, read_metadata(path), load_tokenizer(path))


def load_tokenizer(path: Path) -> Tokenizer:
    """From a folder that holds one, or from a file in it."""
    folder = path.parent if path.is_file() else path
    for kind in (Tokenizer, *PUBLISHED_TOKENIZERS):
        if (folder / kind.FILES[0]).is_file():
            return kind.read(folder)
    raise UserError(f"{folder} holds no {Tokenizer.FILES[0]}.", "Make one with `mt tokenizer`.")
