"""The engine that some model folders need."""

from collections.abc import Sequence

from mt.engines.protocol import Engine
from mt.errors import UserError
from mt.storage.model_folder import ModelFolder


def load_engine(folders: Sequence[ModelFolder], device: str, threads: int | None) -> Engine:
    """Several folders make an ensemble."""
    first, *others = folders
    if first.metadata.engine == "ctranslate2" and not others:
        from mt.engines.ctranslate2_engine import CTranslate2Engine

        return CTranslate2Engine(first, device, threads)

    for other in others:
        same_languages = other.metadata.target_langs == first.metadata.target_langs
        if other.tokenizer.pieces != first.tokenizer.pieces or not same_languages:
            raise UserError(
                f"{first.path} and {other.path} differ in tokenizer or languages, so they cannot form an ensemble.",
                "Train the second with $tokenizer.path set to $first.",
                first=first.path,
            )
    from mt.devices.hardware import open_device
    from mt.engines.torch_engine import TorchEngine, load_model

    place = open_device(device, threads)
    return TorchEngine([load_model(folder).to(place) for folder in folders], first.tokenizer)
