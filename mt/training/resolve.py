"""Deciding every setting of a run. What the user leaves open comes from the recipe or, on resuming, from the folder."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import torch

from mt.config.loading import Settings, UserSettings, check, flatten, merge, without
from mt.config.sections import Config
from mt.corpus.paths import describe_passed_over
from mt.corpus.splits import Splits, training_splits
from mt.dataset.build import obtain_tokenizer
from mt.devices.distributed import Processes
from mt.devices.hardware import Hardware, device_name
from mt.engines.opening import load_tokenizer, open_model
from mt.errors import UserError, require_extra
from mt.metrics import missing_extra, pick_tokenizer
from mt.published.tuning import published_settings
from mt.storage.model_folder import ModelMetadata, write_tokenizer
from mt.storage.run_folder import BUDGET_KEYS, RunFolder
from mt.tokenizer.tokenizer import Tokenizer
from mt.training.corpus_size import CorpusSize, measure_corpus
from mt.training.finetune import inherit_settings, inherit_tokenizer, new_sides
from mt.training.history import continued
from mt.training.recipe import choose_recipe, epoch_tokens, micro_batch_tokens, planned_tokens, tokens_per_second
from mt.training.resumed_data import data_identity, resume_data, splits_of_run
from mt.training.speed import estimate_hardware
from mt.training.validation import by_direction

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResolvedRun:
    """All that is decided before training. It is the same in every process of a run."""

    folder: RunFolder
    config: Config
    tokenizer: Tokenizer
    parent: ModelMetadata | None  # of the model that the run started from
    manifest: dict[str, Any]  # what `run.json` holds
    is_new: bool

    @property
    def tunes_published(self) -> bool:
        return self.parent is not None and self.parent.engine == "transformers"

    def save(self, update: int) -> None:
        """A folder with a config counts as a run that can resume, so a new run writes its config last."""
        manifest = self.manifest | {"history": continued(self.manifest["history"], self.config, update)}
        if self.is_new:
            self.folder.write_manifest(manifest)
            write_tokenizer(self.folder.path, self.tokenizer)
            self.folder.write_config(self.config)
        else:
            self.folder.write_config(self.config)
            self.folder.write_manifest(manifest)  # it may name a new device only once the config fits that


def resolve(
    folder: RunFolder, asked: UserSettings, device: torch.device, processes: Processes
) -> tuple[ResolvedRun, Splits]:
    """The leading process decides for all. This reads the corpus, but writes nothing to the run's folder."""
    if not processes.is_leader:
        run: ResolvedRun = processes.receive()
        return run, splits_of_run(run.config, run.manifest)
    manifest, stored = folder.read_manifest(), folder.read_settings()
    if stored and manifest:
        if "data" not in manifest or not manifest.get("history"):
            raise folder.beyond_mending(folder.path / "run.json")
        run, splits = _stored_run(folder, asked, stored, manifest, device, processes.count)
    else:
        run, splits = _new_run(folder, asked, device, processes.count)
    if run.config.training.tensorboard:
        require_extra("tensorboard", "training.tensorboard", "tensorboard")
    return processes.broadcast(run), splits


def _new_run(
    folder: RunFolder, asked: UserSettings, device: torch.device, processes: int
) -> tuple[ResolvedRun, Splits]:
    parent = open_model(asked.config.init) if asked.config.init else None
    if parent:
        asked = inherit_settings(asked, parent)
    splits = training_splits(asked.config.data, asked.config.threads)
    by_direction(splits.valid + splits.test, splits.train.directions)  # refuses other directions before any work
    _report_data(splits)

    size = measure_corpus(splits, asked.config)
    hardware = estimate_hardware(device, processes, is_timed=bool(asked.config.training.time))
    if parent and not new_sides(parent.metadata, splits.train.directions):
        size = replace(size, familiar=True)
    teachers = [open_model(name).metadata.model for name in asked.config.teacher]
    settings = merge(asked.given, _fallback_scoring(splits, asked.config))
    if parent and parent.metadata.engine == "transformers":
        settings = merge(published_settings(parent, asked.config, hardware), settings)
    config = choose_recipe(settings, size, hardware, teachers)
    if not parent and config.model.width % (2 * config.model.heads):
        raise UserError(
            f"a width of {config.model.width} does not suit {config.model.heads} heads.",
            "$model.width should be a multiple of twice $model.heads.",
        )
    tokenizer = inherit_tokenizer(parent, splits.train, config) if parent else obtain_tokenizer(splits, config)
    _report_recipe(config, tokenizer, size, hardware, device)

    inherited = parent.metadata if parent else None
    manifest: dict[str, Any] = {
        "data": data_identity(splits),
        "parent": inherited and inherited.model_dump(mode="json"),
        "history": [],
    }
    if config.training.epochs != asked.config.training.epochs:
        manifest["useful_epochs"] = config.training.epochs
        _report_shorter_run(config)
    return ResolvedRun(folder, config, tokenizer, inherited, manifest | _device_identity(device), is_new=True), splits


def _stored_run(
    folder: RunFolder,
    asked: UserSettings,
    stored: Settings,
    manifest: dict[str, Any],
    device: torch.device,
    processes: int,
) -> tuple[ResolvedRun, Splits]:
    """The stored settings fill in what the user leaves open. Only the budget, the device and the like may differ."""
    before = check(Config, stored, folder.path / "config.yaml")
    beneath = without(stored, ("device", "threads"))
    if asked.config.preset == before.preset:  # the stored settings say what the preset meant when the run began
        asked = UserSettings(without(asked.given, ("preset",)))
    if any(flatten(asked.given).get(key) for key in BUDGET_KEYS):
        beneath = without(beneath, BUDGET_KEYS)
    else:
        asked = UserSettings(without(asked.given, BUDGET_KEYS))
    # If the recipe limited the epochs to what the corpus can use, only steps or epochs lift that limit.
    wanted, useful_epochs = asked.config.training, manifest.get("useful_epochs")
    is_limited = useful_epochs and before.training.epochs == useful_epochs
    if is_limited and not (wanted.steps or wanted.epochs):
        asked = asked.changed({"training": {"epochs": useful_epochs}})
        _report_shorter_run(asked.config)
    if device_name(device) != manifest.get("device_name"):
        hardware = estimate_hardware(device, processes, is_timed=bool(before.training.time))
        refitted = {"precision": hardware.precision, "micro_batch_tokens": micro_batch_tokens(before.model, hardware)}
        beneath = merge(beneath, {"training": refitted})
    config = asked.over(beneath)
    folder.refuse_changes(before, config)

    splits, manifest = resume_data(folder, config, manifest)
    tokenizer = folder.read_tokenizer(load_tokenizer)
    names_another = config.tokenizer.path not in (None, before.tokenizer.path)
    if names_another and obtain_tokenizer(splits, config).digest != tokenizer.digest:
        raise folder.different_run(f"its tokenizer is not that of {config.tokenizer.path}")
    parent = ModelMetadata(**manifest["parent"]) if manifest.get("parent") else None
    manifest = manifest | _device_identity(device)
    return ResolvedRun(folder, config, tokenizer, parent, manifest, is_new=False), splits


def _device_identity(device: torch.device) -> dict[str, str]:
    return {"device": device.type, "device_name": device_name(device)}


def _fallback_scoring(splits: Splits, config: Config) -> Settings:
    """Training should not fail for want of a word splitter that only BLEU needs."""
    if config.evaluation.tokenize:
        return {}
    for pairs in by_direction(splits.valid + splits.test, splits.train.directions).values():
        if extra := missing_extra(pick_tokenizer([pair.target for pair in pairs])):
            log.warning(f"BLEU is scored on characters, since the '{extra}' extra is not installed.")
            return {"evaluation": {"tokenize": "char"}}
    return {}


def _report_data(splits: Splits) -> None:
    if splits.passed_over:
        log.info(f"Files passed over: {describe_passed_over(splits.passed_over.values())}.")
    counts = dict(splits.train.counts)
    kept, held_out = counts.pop("kept"), counts.pop("held_out", 0)
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "none"
    log.info(
        f"Data: {kept:,} pairs, {', '.join(map(str, splits.train.directions))}; dropped: {dropped}; "
        f"{len(splits.valid):,} for validation{' held out' if held_out else ''}."
    )
    for direction, entries in splits.dictionary.items():
        log.info(f"Dictionary: {len(entries):,} entries, {direction}.")
    for warning in splits.train.warnings:
        log.warning(warning.message)


def _report_shorter_run(config: Config) -> None:
    log.info(
        f"The time pays for more than this corpus can use, so the run anneals and ends within "
        f"{config.training.epochs:,.0f} epochs. Set training.epochs for more."
    )


def _report_recipe(
    config: Config, tokenizer: Tokenizer, size: CorpusSize, hardware: Hardware, device: torch.device
) -> None:
    model, training = config.model, config.training
    phrases = f", {training.phrases:.0%} more pairs from strung phrases" if training.phrases else ""
    rank = f", changes of rank {training.rank}" if training.rank else ""
    log.info(
        f"Recipe ({config.preset or 'chosen'}): {model.encoder_layers}+{model.decoder_layers} layers, "
        f"width {model.width}, {len(tokenizer):,} pieces, {training.batch_tokens:,} tokens an update, "
        f"dropout {training.dropout}{phrases}{rank}; {training.precision} on {device_name(device)}."
    )
    tokens = planned_tokens(config, size, hardware)
    minutes = tokens / tokens_per_second(config, size, hardware) / 60
    log.info(
        f"Estimate: {tokens / training.batch_tokens:,.0f} updates, {tokens / epoch_tokens(training, size):.1f} epochs, "
        f"{minutes:,.1f} minutes."
    )
