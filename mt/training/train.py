"""A whole run: set up, train, and score the result."""

import json
import logging
import math
import os
import time
from collections.abc import Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch

from mt.config.loading import Settings, build_config, gather, merge
from mt.config.sections import Config
from mt.config.shorthand import expand_shorthand
from mt.corpus.cache import Material, fingerprint, gather_material
from mt.errors import UserError
from mt.files import write_atomically
from mt.hardware import device_name, open_device
from mt.interop.opening import open_model
from mt.lanes import Lanes, open_lanes
from mt.model.transformer import Transformer
from mt.model_folder import Description
from mt.text.tokenizer import Tokenizer
from mt.training.checkpoints import load_checkpoint
from mt.training.initialisation import start_from_statistics
from mt.training.keeper import Keeper
from mt.training.learner import Learner
from mt.training.loop import Loop
from mt.training.parent import inherit_weights
from mt.training.prepare import MOST_VALID_PAIRS, build_dataset, estimate_tokens
from mt.training.ranks import Ranks, join_ranks, local_rank
from mt.training.run_folder import RunFolder
from mt.training.schedule import Budget, State
from mt.training.setup import set_up
from mt.training.stages import add_synthetic_pairs
from mt.training.validation import Benchmark
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_TOKENS_PER_LANE = 200  # with fewer, lanes mostly wait for the interpreter


def train(config: str | os.PathLike[str] | Mapping[str, Any] | None = None, **options: Any) -> dict[str, Any]:
    """Train, or continue, and return what `result.json` holds.

    `config` is a YAML file or the same as a dict. Keywords are the flags of `mt train`, as in
    `train(source="train.en", target="train.de", out="runs/en-de", time="10m")`.
    """
    started = time.monotonic()
    file = Path(config) if isinstance(config, str | os.PathLike) else None
    given = config if isinstance(config, Mapping) else {}
    return run_training(merge(given, gather(file, expand_shorthand(**options))), started)


def run_training(settings: Settings, started: float) -> dict[str, Any]:
    """`started` is the monotonic time from which a time budget counts. Only the leading process gets a result."""
    asked = build_config(settings)
    if asked.device.startswith("cuda:") and int(os.environ.get("LOCAL_WORLD_SIZE", 1)) > 1:
        raise UserError(f"several processes cannot share {asked.device}. Choose the cards with CUDA_VISIBLE_DEVICES.")
    device = open_device(asked.device, asked.threads, local_rank())
    with join_ranks(device) as ranks:
        return _run(settings, started, device, ranks)


def _run(settings: Settings, started: float, device: torch.device, ranks: Ranks) -> dict[str, Any]:
    asked = build_config(settings)
    if asked.out is None:
        raise UserError("no run folder is given. Add --out FOLDER.")
    run = RunFolder(asked.out.expanduser())
    with run.locked() if ranks.leads else nullcontext():
        if asked.teacher or asked.data.monolingual:
            settings = add_synthetic_pairs(run, settings, started, ranks, partial(_run, device=device, ranks=ranks))
            started = time.monotonic()
        config, material = set_up(run, settings, device, ranks.count) if ranks.leads else (asked, None)
        config = ranks.share(config)
        material = material or gather_material(config.data)
        test = Benchmark(material.test, material.survey.directions, config.evaluation)
        state, tensors = load_checkpoint(run.checkpoints)
        if not tensors and (result := run.result_without_checkpoints(config)):
            log.info(f"{run.path} is already finished.")
            return result if ranks.leads else {}
        state.adopt_budget(config.training)
        if state.finished:
            log.info(f"{run.path} is already finished. A larger budget would continue it.")
        else:
            _learn(run, config, material, state, tensors, device, ranks, started)
        return _conclude(run, config, material, state, test) if ranks.leads else {}


def _learn(
    run: RunFolder,
    config: Config,
    material: Material,
    state: State,
    tensors: dict[str, torch.Tensor],
    device: torch.device,
    ranks: Ranks,
    started: float,
) -> None:
    survey, training = material.survey, config.training
    valid = material.valid[:: -(-len(material.valid) // MOST_VALID_PAIRS)]
    benchmark = Benchmark(valid, survey.directions, config.evaluation)
    tokenizer = Tokenizer.load(run.path)
    facts = run.read_facts() or {}
    parent = facts.get("parent")
    dataset = build_dataset(material, tokenizer, config, parent and Description(**parent))
    if ranks.leads:
        run.write_config(config)
        run.write_facts(facts | {"device": device.type, "device_name": device_name(device)})  # which the config fits

    torch.manual_seed(training.seed)
    model = Transformer(config.model, len(tokenizer), training.dropout, training.word_dropout)
    if not tensors and config.init:
        inherit_weights(model, open_model(config.init), dataset.store)
    elif not tensors:
        start_from_statistics(model, dataset.store, training)
    keeper = Keeper(run.model, dataset.description, tokenizer, survey.facts["source_hash"][survey.rows()], benchmark)
    valid_tokens, test_tokens = (
        estimate_tokens("\n".join(pair.target for pair in pairs)) for pairs in (valid, material.test)
    )
    closing_tokens = 2.5 * valid_tokens + (2.5 + 0.5 * config.decoding.beam) * test_tokens
    shares = math.ceil(training.batch_tokens / _TOKENS_PER_LANE)
    with open_lanes(device, shares, config.model.width) if ranks.count == 1 else nullcontext(Lanes()) as lanes:
        learner = Learner(model.to(device), dataset.store, tokenizer.start, training, ranks, lanes)
        if tensors:
            log.info(f"Resuming at update {state.update:,}.")
            for name, tensor in learner.state().items():
                tensor.copy_(tensors.pop(name))
        loop = Loop(training, run, state, Budget(training, state, started, closing_tokens), learner, keeper, ranks)
        loop.train(dataset, validate_first=bool(config.init) and not state.update)


def _conclude(run: RunFolder, config: Config, material: Material, state: State, test: Benchmark) -> dict[str, Any]:
    """Score the best model on the test data, unless `result.json` already has exactly that."""
    file = run.result
    key = fingerprint(
        [state.update, [pair[:2] for pair in material.test], config.model_dump(include={"decoding", "evaluation"})]
    )
    stored: dict[str, Any] = json.loads(file.read_bytes()) if file.is_file() else {}
    if stored.get("key") == key:
        return stored | {"model": str(run.model)}
    validations = {entry["update"]: entry for entry in run.read_metrics() if entry["event"] == "valid"}
    result: dict[str, Any] = {"key": key, "model": str(run.model)}
    result |= {"updates": state.update, "tokens": state.tokens, "seconds": state.seconds}
    for name, update in (("before", 0), ("valid", state.best_update)):
        if update in validations:
            result[name] = {key: validations[update][key] for key in ("loss", "bleu", "chrf", "directions")}
    if config.init and not state.best_update:
        log.warning("no update beat the parent on validation, so the model has the parent's weights.")
    if material.test:
        translator = Translator.load(run.model, device=config.device, **config.decoding.model_dump())
        result["test"] = test.run(translator).scores
    write_atomically(file, json.dumps(result, indent=1, ensure_ascii=False))
    return result
