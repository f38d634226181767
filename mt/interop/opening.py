"""Any model that a user can name, as a model folder."""

import os
from dataclasses import replace
from pathlib import Path

from mt.cache import cache_folder, cached
from mt.files import digest
from mt.interop.hub import SMALL_FILES, download, is_hub_name, refuse_other_families
from mt.model_folder import CONFIG, ModelFolder, refuse_damage

_MARIAN_WEIGHTS = ["model.safetensors", "pytorch_model.bin"]


def open_model(name: str | os.PathLike[str]) -> ModelFolder:
    """A run, model or exported folder, or a published model's folder or name on the hub.

    An OPUS-MT model is converted once. Of any other, only the tokenizer is.
    """
    path = Path(name).expanduser()
    if is_hub_name(path):
        path = download(path.as_posix().removeprefix("hf:"))
    if (path / CONFIG).exists() or not (path / "config.json").is_file():
        return ModelFolder.open(path)
    refuse_damage(path)
    is_marian = (path / "source.spm").is_file()
    if not is_marian:
        refuse_other_families(str(name), path / "config.json")

    def convert(folder: Path) -> None:
        from mt.interop.opus_mt import import_opus_mt
        from mt.interop.published import describe_published

        (import_opus_mt if is_marian else describe_published)(path, folder)

    files = SMALL_FILES + _MARIAN_WEIGHTS if is_marian else SMALL_FILES
    key = [digest(path / file) for file in files if (path / file).is_file()]
    converted = ModelFolder.open(cached(cache_folder(None) / "models", key, convert))
    return converted if is_marian else replace(converted, published=path)
