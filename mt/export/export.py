"""The steps that all exports share: the folder appears whole, with its checksums, and only if it equals its original.

A format's module offers `write(original, out, quantization)`, which fills the folder `out`. If it also offers
`load(folder, threads)`, which gives a `Scorer`, the export is compared with the original.
"""

import random
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from mt.config.sections import DecodingConfig
from mt.engines.loading import load_engine
from mt.engines.protocol import Request
from mt.errors import Failure
from mt.languages import UNKNOWN, Direction
from mt.storage.atomic import atomic_folder
from mt.storage.checksums import seal
from mt.storage.model_folder import ModelFolder

Scorer = Callable[[Sequence[list[int]], Sequence[list[int]]], list[float]]
"""From sources and targets to each target's log-probability, like `Engine.score`."""

# The mean change in a token's log-probability that rounding the weights to each type explains.
_TOLERANCES = {"int8": 0.15, "fp16": 0.02, "fp32": 0.001}
_SENTENCES, _LONGEST = 64, 15  # a wrong export shows in every sentence, so a few short ones will do
_COMMON_PIECES = 1000


def export(original: ModelFolder, format: str, out: Path, quantization: str, threads: int | None) -> float | None:
    """Gives the mean difference from the original in a token's log-probability."""
    module, difference = import_module(f"mt.export.{format}"), None
    with atomic_folder(out) as partial:
        module.write(original, partial, quantization)
        seal(partial)
        if hasattr(module, "load"):
            difference = _difference(original, module.load(partial, threads), threads)
            if not difference <= _TOLERANCES[quantization]:  # it may be NaN
                raise Failure(
                    f"the export differs from the original by {difference:.3f} in a token's log-probability, so it "
                    "was not kept.",
                    "Try $quantization fp32.",
                )
    return difference


def _difference(original: ModelFolder, score_exported: Scorer, threads: int | None) -> float:
    """Both score the original's translations of made-up sentences."""
    engine, sources = load_engine([original], "cpu", threads), _made_up_sources(original)
    found = engine.generate([Request(source, _LONGEST) for source in sources], DecodingConfig(beam=1))
    targets = [[*best.ids, original.tokenizer.end] for best, *_ in found]
    gaps = np.subtract(engine.score(sources, targets), score_exported(sources, targets))
    return float(np.abs(gaps).sum() / sum(map(len, targets)))


def _made_up_sources(model: ModelFolder) -> list[list[int]]:
    tokenizer, chance = model.tokenizer, random.Random(0)
    words = [index for index, piece in enumerate(tokenizer.pieces) if piece.lstrip("▁").isalpha()]
    words = words[:_COMMON_PIECES] or [tokenizer.unknown]
    source_lang, target_lang = model.metadata.directions[0]
    direction = Direction(target_lang if source_lang == UNKNOWN else source_lang, target_lang)
    tags = tokenizer.prefix(model.metadata.target_langs, direction)
    return [[*tags, *chance.choices(words, k=chance.randrange(3, _LONGEST)), tokenizer.end] for _ in range(_SENTENCES)]
