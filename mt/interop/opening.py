"""Any model that a user can name, as a model folder."""

import os
from pathlib import Path

from mt.cache import cache_folder, cached
from mt.errors import UserError, require_extra
from mt.files import digest
from mt.model_folder import ModelFolder

# Most names on the hub look like relative paths, so a mistyped path must not start a download.
_HUB_PREFIXES = ("Helsinki-NLP/", "hf:")
_MARIAN_FILES = ["config.json", "tokenizer_config.json", "vocab.json", "source.spm", "target.spm"]
_WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"]


def open_model(name: str | os.PathLike[str]) -> ModelFolder:
    """A run, model or exported folder, or an OPUS-MT folder or hub name. The last two are converted once."""
    path = Path(name).expanduser()
    if not path.exists() and path.as_posix().startswith(_HUB_PREFIXES):
        path = _download(path.as_posix().removeprefix("hf:"))
    if (path / "config.yaml").exists() or not (path / "config.json").is_file():
        return ModelFolder.open(path)
    if not (path / "source.spm").is_file():
        raise UserError(f"{name} is not a model folder.", "Of Hugging Face's models, only OPUS-MT (Marian) is read.")

    def convert(folder: Path) -> None:
        from mt.interop.huggingface import import_huggingface

        import_huggingface(path, folder)

    key = [digest(path / file) for file in _MARIAN_FILES + _WEIGHT_FILES if (path / file).is_file()]
    return ModelFolder.open(cached(cache_folder(None) / "models", key, convert))


def _download(name: str) -> Path:
    require_extra("huggingface", "Downloading from the Hugging Face hub", "huggingface_hub")
    from huggingface_hub import snapshot_download

    try:
        for weights in _WEIGHT_FILES:
            path = Path(str(snapshot_download(name, allow_patterns=[*_MARIAN_FILES, weights])))
            if (path / weights).is_file():
                break
    except Exception as error:  # the hub's errors have no common base
        raise UserError(
            f"{name} is no folder here, and could not be downloaded ({type(error).__name__}).",
            "Check the name and the network, or download the model and give its folder.",
        ) from None
    return path
