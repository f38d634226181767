"""Deciding what a command means: a new run with a recipe, or the continuation of a stored one."""

import logging
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from mt.config.loading import Settings, build_config, check, flatten, merge
from mt.config.sections import Config
from mt.corpus.cache import Material, fingerprint, gather_material
from mt.errors import UserError, require_extra
from mt.hardware import device_name, fastest_precision, measure_flops
from mt.interop.opening import open_model
from mt.metrics import pick_tokenizer
from mt.text.tokenizer import Tokenizer
from mt.training.parent import inherit, inherit_tokenizer, new_sides
from mt.training.prepare import measure_corpus, obtain_tokenizer
from mt.training.recipe import CorpusSize, Machine, choose_recipe, micro_batch_tokens, planned_tokens, tokens_per_second
from mt.training.run_folder import BUDGET_KEYS, RunFolder, without
from mt.training.validation import by_direction

log = logging.getLogger(__name__)

# Assumed for one core or card where the clock may not decide.
_NOMINAL_FLOPS = {"cpu": 8e10, "mps": 2e12, "cuda": 6e13}
_BF16_GAIN_ON_A_CPU = 4
_LEAST_GAIN_OF_BF16 = 1.3  # in products, to pay for the conversions


def set_up(run: RunFolder, settings: Settings, device: torch.device, processes: int) -> tuple[Config, Material]:
    """Afterwards the run folder holds `run.json`, the tokenizer and the resolved config."""
    stored, facts = run.read_settings(), run.read_facts()
    if stored and facts:
        config, material = _continue(run, settings, stored, facts, device, processes)
    else:
        config, material = _begin(run, settings, device, processes)
    if config.training.tensorboard:
        require_extra("tensorboard", "training.tensorboard", "tensorboard")
    return config, material


def _begin(run: RunFolder, settings: Settings, device: torch.device, processes: int) -> tuple[Config, Material]:
    asked = build_config(settings)
    parent = open_model(asked.init) if asked.init else None
    settings = inherit(settings, asked, parent) if parent else settings
    material = gather_material(build_config(settings).data)
    by_direction(material.valid + material.test, material.survey.directions)
    _report_data(material)
    corpus, machine = measure_corpus(material, asked), _machine(device, processes, asked)
    if parent and not new_sides(parent.description, material.survey.directions):
        corpus = replace(corpus, familiar=True)
    teachers = [open_model(name).description.model for name in asked.teacher]
    config = choose_recipe(merge(settings, _scoring(material, asked)), corpus, machine, teachers)
    if config.model.width % (2 * config.model.heads):
        raise UserError(
            f"`model.width` is {config.model.width}, "
            f"but should be a multiple of twice `model.heads` ({config.model.heads})."
        )
    survey = material.survey
    tokenizer = (
        inherit_tokenizer(parent, survey, config.tokenizer) if parent else obtain_tokenizer(survey, config.tokenizer)
    )
    _report_recipe(config, tokenizer, corpus, machine, device)
    run.write_facts({"data": _data_facts(material), "parent": parent and parent.description.model_dump(mode="json")})
    tokenizer.save(run.path)
    return config, material


def _continue(
    run: RunFolder, settings: Settings, stored: Settings, facts: dict[str, Any], device: torch.device, processes: int
) -> tuple[Config, Material]:
    before = check(Config, stored, run.path / "config.yaml")
    has_budget = any(flatten(settings).get(key) for key in BUDGET_KEYS)
    settings = settings if has_budget else without(settings, BUDGET_KEYS)
    beneath = without(stored, ("device", "threads", *(BUDGET_KEYS if has_budget else ())))
    if device_name(device) != facts.get("device_name"):
        machine = _machine(device, processes, before)
        refitted = {"precision": machine.precision, "micro_batch_tokens": micro_batch_tokens(before.model, machine)}
        beneath = merge(beneath, {"training": refitted})
    config = build_config(settings, beneath)
    run.refuse_changes(before, config)
    material = gather_material(config.data)
    old, new = facts["data"], _data_facts(material)
    changed = [name for name, digest in new["files"].items() if digest not in old["files"].values()]
    differences = {
        "training": f"the training pairs differ ({', '.join(changed) or 'in the files, or their overlap with tests'})",
        "validation": "the validation pairs differ",
        "weights": f"the corpora's weights are {old['weights']} there",
        "directions": f"its languages are {', '.join(old['directions'])}",
    }
    for key, difference in differences.items():
        if old[key] != new[key]:
            raise run.different_run(difference)
    other = config.tokenizer.path not in (None, before.tokenizer.path)
    if other and obtain_tokenizer(material.survey, config.tokenizer).digest != Tokenizer.load(run.path).digest:
        raise run.different_run(f"its tokenizer is not that of {config.tokenizer.path}")
    return config, material


def _data_facts(material: Material) -> dict[str, Any]:
    survey = material.survey
    kept = survey.facts[["source_hash", "target_hash"]][survey.rows()]
    places = np.arange(1, len(kept) + 1, dtype=np.uint64)
    paths = [str(path) for corpus in material.corpora for path in corpus.files]
    return {
        "files": dict(zip(paths, material.digests, strict=True)),
        "training": fingerprint([int((kept[side] * places).sum()) for side in ("source_hash", "target_hash")]),
        "validation": fingerprint([pair[:2] for pair in material.valid]),
        "weights": [corpus.weight for corpus in material.corpora],
        "directions": [str(direction) for direction in survey.directions],
        "counts": survey.counts,
        "warnings": survey.warnings,
    }


def _machine(device: torch.device, processes: int, config: Config) -> Machine:
    """The device is timed only under a time budget, so that a seed is otherwise repeatable."""
    precision = fastest_precision(device)
    flops = _NOMINAL_FLOPS[device.type]
    if device.type == "cpu" and precision == "bf16":
        flops *= _BF16_GAIN_ON_A_CPU
    if config.training.time:
        measured = measure_flops(device, precision, "fp32" if device.type == "cpu" else precision)
        if measured.get("fp32", 0) > measured[precision] / _LEAST_GAIN_OF_BF16:
            precision = "fp32"
        flops = measured[precision]
    if device.type == "cpu":
        flops *= torch.get_num_threads() ** 0.7
    memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0
    return Machine(device.type, precision, flops * processes, memory, processes)


def _scoring(material: Material, config: Config) -> Settings:
    """Training should not fail for want of a word splitter that only BLEU needs."""
    needs = {"ja-mecab": "MeCab", "ko-mecab": "mecab_ko"}
    references = [pair.target for pair in material.valid]
    for direction in material.survey.directions if not config.evaluation.tokenize else ():
        tokenizer = pick_tokenizer(direction.target_lang, references)
        if tokenizer in needs and not find_spec(needs[tokenizer]):
            log.warning(f"BLEU is scored on characters, since the '{tokenizer[:2]}' extra is not installed.")
            return {"evaluation": {"tokenize": "char"}}
    return {}


def _report_data(material: Material) -> None:
    counts = dict(material.survey.counts)
    kept, held_out = counts.pop("kept"), counts.pop("held_out", 0)
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "none"
    log.info(
        f"Data: {kept:,} pairs, {', '.join(map(str, material.survey.directions))}; dropped: {dropped}; "
        f"{len(material.valid):,} for validation{' held out' * bool(held_out)}."
    )
    for warning in material.survey.warnings:
        log.warning(warning)


def _report_recipe(
    config: Config, tokenizer: Tokenizer, corpus: CorpusSize, machine: Machine, device: torch.device
) -> None:
    model, training = config.model, config.training
    log.info(
        f"Recipe ({config.preset or 'chosen'}): {model.encoder_layers}+{model.decoder_layers} layers, "
        f"width {model.width}, {len(tokenizer):,} pieces, {training.batch_tokens:,} tokens an update, "
        f"dropout {training.dropout}; {training.precision} on {device_name(device)}."
    )
    tokens = planned_tokens(config, corpus, machine)
    minutes = tokens / tokens_per_second(config, corpus, machine) / 60
    log.info(
        f"Estimate: {tokens / training.batch_tokens:,.0f} updates, {tokens / corpus.tokens:.1f} epochs, "
        f"{minutes:,.1f} minutes."
    )
