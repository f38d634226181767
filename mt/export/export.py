"""The steps that all exports share: each appears whole, with checksums and a card, and only if it is right."""

import random
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mt.config.sections import DecodingConfig
from mt.engines.loading import load_engine
from mt.engines.opening import open_model
from mt.engines.protocol import Request
from mt.errors import Failure, UserError
from mt.export.card import CARD, model_card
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


class Options(NamedTuple):
    quantization: str
    directions: list[Direction]


class Format(NamedTuple):
    write: Callable[[ModelFolder, Path, Options], None]  # it fills a folder
    load: Callable[[Path, int | None], Scorer]  # from that folder, with that many threads
    library: str  # as the hub names it
    usage: str  # for the card, in Markdown
    destination: Callable[[Path], AbstractContextManager[Path]] = atomic_folder
    quantizes: bool = True
    has_one_direction: bool = False


def export(
    model: Path,
    name: str,
    out: Path,
    quantization: str,
    licence: str | None,
    wanted: tuple[str | None, str | None],
    threads: int | None,
) -> float:
    """Gives the mean difference from the original in a token's log-probability. `wanted` chooses a direction."""
    format: Format = import_module(f"mt.export.{name}").FORMAT
    original = open_model(model)
    original.refuse_export()
    quantization = quantization if format.quantizes else "fp32"
    directions = [Direction(*each) for each in original.metadata.directions]
    if format.has_one_direction:
        source_lang, target_lang = wanted
        metadata = original.metadata.from_language(source_lang) if source_lang else original.metadata
        directions = [metadata.direction(target_lang)]
    elif any(wanted):
        raise UserError(f"an export for {name} has all of the model's languages.", "Leave out $source_lang and $to.")
    with format.destination(out) as partial:
        format.write(original, partial, Options(quantization, directions))
        seal(partial)
        sources = _made_up_sources(original, directions[0])
        targets, expected = _translations(original, sources, threads)
        gaps = np.subtract(expected, format.load(partial, threads)(sources, targets))
        difference = float(np.abs(gaps).sum() / sum(map(len, targets)))
        if not difference <= _TOLERANCES[quantization]:  # it may be NaN
            raise Failure(
                f"the export differs from the original by {difference:.3f} in a token's log-probability, so it "
                "was not kept.",
                "This is a fault of mt." if quantization == "fp32" else "Try $quantization fp32.",
            )
        card = model_card(model, original, directions, licence, format.library, format.usage, quantization)
        (partial / CARD).write_bytes(card.encode())  # it has no checksum, since people will add to it
    return difference


def _translations(
    model: ModelFolder, sources: list[list[int]], threads: int | None
) -> tuple[list[list[int]], list[float]]:
    """With their log-probabilities."""
    engine = load_engine([model], "cpu", threads)
    found = engine.generate([Request(source, _LONGEST) for source in sources], DecodingConfig(beam=1))
    targets = [[*best.ids, model.tokenizer.end] for best, *_ in found]
    return targets, engine.score(sources, targets)


def _made_up_sources(model: ModelFolder, direction: Direction) -> list[list[int]]:
    tokenizer, chance = model.tokenizer, random.Random(0)
    words = [index for index, piece in enumerate(tokenizer.pieces) if piece.lstrip("▁").isalpha()]
    words = words[:_COMMON_PIECES] or [tokenizer.unknown]
    if direction.source_lang == UNKNOWN:
        direction = direction._replace(source_lang=direction.target_lang)
    tags = tokenizer.prefix(model.metadata.target_langs, direction)
    return [[*tags, *chance.choices(words, k=chance.randrange(3, _LONGEST)), tokenizer.end] for _ in range(_SENTENCES)]
