"""Train, run and score Transformer translators. The public names are `train`, `Translator` and `evaluate`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mt.evaluation.evaluate import evaluate
    from mt.training.run import train
    from mt.translator.translator import Translator

__all__ = ["Translator", "evaluate", "train"]

_HOMES = {"Translator": "mt.translator.translator", "evaluate": "mt.evaluation.evaluate", "train": "mt.training.run"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `import mt` does not load torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'mt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
