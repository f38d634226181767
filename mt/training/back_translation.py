"""The reverse model that back-translates, and whether using it would help at all."""

import logging
from pathlib import Path
from typing import Any

import torch

from mt.config.loading import UserSettings, without
from mt.config.sections import TrainingConfig
from mt.corpus.splits import Splits
from mt.engines.opening import open_model
from mt.metrics import build_metric
from mt.storage.cache import cached
from mt.storage.run_folder import RunFolder
from mt.text.normalization import tidy
from mt.training.corpus_size import measure_corpus
from mt.training.finetune import inherit_settings
from mt.training.recipe import choose_recipe, planned_tokens
from mt.training.speed import estimate_hardware
from mt.training.validation import evenly
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

REVERSE_FRACTION = 0.3  # of the budget, for the model that translates the other way
# How many times the length of the real pairs the main model's part of the budget must pay for. On Multi30k, the first
# gained 1.6 chrF without strung phrases, and lost 0.8 with them. The second is an estimate.
_FEWEST_LENGTHS, _FEWEST_BESIDE_PHRASES = 28, 56
_LEAST_SKILL = 0.2  # of the way from the chrF of unrelated sentences to 100
_SCORED_PAIRS = 400


def lacks_budget(asked: UserSettings, splits: Splits, device: torch.device, processes: int) -> str:
    """Why the budget is too short to share with machine-made pairs, if it is. Epochs are not shared."""
    config = asked.config
    if not (config.training.time or config.training.steps):
        return ""
    if config.init:
        asked = inherit_settings(asked, open_model(config.init))
    size, hardware = measure_corpus(splits, config), estimate_hardware(device, processes, bool(config.training.time))
    recipe = choose_recipe(asked.given, size, hardware)
    lengths = planned_tokens(recipe, size, hardware) / size.tokens
    fewest = _FEWEST_BESIDE_PHRASES if recipe.training.phrases else _FEWEST_LENGTHS
    fewest = fewest if config.reverse else round(fewest / (1 - REVERSE_FRACTION))
    if lengths >= fewest:
        return ""
    return f"the budget pays for {lengths:.1f} times the length of the real pairs, and it helps from about {fewest}"


def lacks_skill(reverse: Translator, to: str | None, splits: Splits) -> str:
    """Why the reverse model is too weak, if it is. Any sentence of a language scores some chrF, by its script."""
    pairs = evenly(splits.valid, _SCORED_PAIRS)
    output = reverse.revised(beam=1).translate([pair.target for pair in pairs], to=to)
    chrf = build_metric("chrf", "none", [[pair.source for pair in pairs]])
    half = len(output) // 2
    score, chance = (chrf.corpus_score(lines, None).score for lines in (output, output[half:] + output[:half]))
    needed = chance + _LEAST_SKILL * (100 - chance)
    log.info(f"The reverse model has chrF {score:.1f} on the validation pairs, where chance has {chance:.1f}.")
    return (
        "" if score >= needed else f"the reverse model has chrF {score:.1f}, and it helps only from about {needed:.0f}"
    )


def reverse_settings(asked: UserSettings, splits: Splits, out: Path) -> UserSettings:
    """For training on the cleaned pairs, turned round."""
    corpus, config = splits.train, asked.config
    (direction,) = corpus.directions
    tables = {"valid": [(pair.source, pair.target) for pair in splits.valid]}
    if splits.dictionary:
        tables["dictionary"] = splits.dictionary[direction]

    def write(folder: Path) -> None:
        for name, pairs in ({"train": corpus.texts(corpus.rows())} | tables).items():
            with (folder / f"{name}.tsv").open("wb") as file:
                file.write(b"source\ttarget\n")
                file.writelines(f"{tidy(target)}\t{tidy(source)}\n".encode() for source, target in pairs)

    folder = cached(corpus.folder.parent / "reversed", tables, write)
    data: dict[str, Any] = {
        **{name: str(folder / f"{name}.tsv") for name in ("train", *tables)},
        "source_lang": direction.target_lang,
        "target_lang": direction.source_lang,
        "cache": config.data.cache,
    }
    if not RunFolder(out).read_settings():  # a run that has begun keeps its own
        data["cleaning"] = {"misaligned": False}  # these pairs were judged already
        data["normalization"] = config.data.normalization.model_dump()  # which the monolingual text still needs
    given = without(asked.given, ("init",))
    kept = UserSettings({key: value for key, value in given.items() if key not in ("data", "evaluation")})
    return kept.changed({"out": out, "data": data, "training": scaled_budget(config.training, REVERSE_FRACTION)})


def scaled_budget(config: TrainingConfig, fraction: float) -> dict[str, Any]:
    """The limits that are set. A number of epochs holds for each stage."""
    budget = {
        "time": config.time and config.time * fraction,
        "steps": config.steps and max(1, round(config.steps * fraction)),
        "epochs": config.epochs,
    }
    return {key: value for key, value in budget.items() if value}
