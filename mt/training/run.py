"""A whole run, from the user's settings to the result."""

import logging
import math
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import torch

from mt.config.loading import Settings, UserSettings, merge
from mt.config.shorthand import expand_shorthand
from mt.corpus.splits import Splits
from mt.dataset.batch import Batch
from mt.dataset.build import Dataset, build_dataset
from mt.devices.distributed import Processes, join_processes, local_count, local_rank
from mt.devices.hardware import open_device
from mt.devices.lanes import Lanes, open_lanes
from mt.engines.models import Model
from mt.engines.opening import open_model
from mt.errors import UserError
from mt.model.transformer import Transformer
from mt.published.tuning import keep_base, tunable_model
from mt.storage.config_file import gather
from mt.storage.model_folder import sound_weights
from mt.storage.run_folder import RunFolder
from mt.training.best_model import BestModel, damaged_file
from mt.training.checkpoints import Checkpoint, load_checkpoint
from mt.training.finetune import inherit_weights
from mt.training.initialisation import start_by_copying, start_from_statistics
from mt.training.loop import Loop
from mt.training.metrics_log import MetricsLog
from mt.training.quality import fit_quality
from mt.training.resolve import ResolvedRun, resolve
from mt.training.result import result_without_checkpoints, write_result
from mt.training.schedule import Clock, updates
from mt.training.state import State
from mt.training.step import TrainStep
from mt.training.synthetic import SyntheticCorpus, needs_synthetic_pairs
from mt.training.validation import EvaluationSet, Validator, closing_tokens, evenly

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
    asked = UserSettings(settings)
    config = asked.config
    if config.device.startswith("cuda:") and local_count() > 1:
        raise UserError(f"several processes cannot use {config.device}.", "Choose the cards with CUDA_VISIBLE_DEVICES.")
    device = open_device(config.device, config.threads, local_rank())
    if config.out is None:
        raise UserError("no run folder is given.", "Name one with $out.")
    folder = RunFolder(config.out.expanduser())

    with join_processes(device) as processes, _lock(folder, processes):

        def train_reverse(reverse: RunFolder, settings: UserSettings, since: float) -> dict[str, Any]:
            with _lock(reverse, processes):
                return _train_model(reverse, settings, device, processes, since)

        if needs_synthetic_pairs(config):
            asked = SyntheticCorpus(folder, asked, processes).settings(device, started, train_reverse)
            started = time.monotonic()  # the settings now hold only the time that is left
        return _train_model(folder, asked, device, processes, started)


def _lock(folder: RunFolder, processes: Processes) -> AbstractContextManager[None]:
    return folder.locked() if processes.is_leader else nullcontext()


def _train_model(
    folder: RunFolder, asked: UserSettings, device: torch.device, processes: Processes, started: float
) -> dict[str, Any]:
    """Resolve the settings, train from the last checkpoint on, and score the best model."""
    run, splits = resolve(folder, asked, device, processes)
    test = EvaluationSet(splits.test, splits.train.directions, run.config.evaluation)

    checkpoint = load_checkpoint(folder)
    if not checkpoint.tensors and (result := result_without_checkpoints(run)):
        log.info(f"{folder.path} is already finished.")
        return result if processes.is_leader else {}

    state = checkpoint.state.under_budget(run.config.training)
    if state.finished:
        log.info(f"{folder.path} is already finished. A larger budget would continue it.")
    # The loop writes the model, so a finished run enters it if that is damaged.
    is_done = state.finished and processes.from_leader(lambda: _has_best_model(folder, checkpoint))
    if not is_done:
        state = _fit(run, splits, checkpoint._replace(state=state), device, processes, started)
    if not is_done or (folder.read_result() or {}).get("updates") != state.update:
        processes.on_leader(lambda: fit_quality(folder.model, splits.valid, state.tokens, run.config))
    return processes.on_leader(lambda: write_result(run, state, test)) or {}


def _has_best_model(folder: RunFolder, checkpoint: Checkpoint) -> bool:
    return not damaged_file(folder.model) and sound_weights(folder.model) == checkpoint.best_weights


def _fit(
    run: ResolvedRun, splits: Splits, checkpoint: Checkpoint, device: torch.device, processes: Processes, started: float
) -> State:
    """Build the loop's parts, and run it. Gives the state in which it ends."""
    config, training, state = run.config, run.config.training, checkpoint.state
    valid_pairs = evenly(splits.valid, training.valid_pairs)
    if len(valid_pairs) < len(splits.valid):
        log.info(f"Validation scores {len(valid_pairs):,} of its pairs, to save time (training.valid_pairs).")
    valid = EvaluationSet(valid_pairs, splits.train.directions, config.evaluation)
    dataset = build_dataset(splits, run.tokenizer, config, run.parent)
    if processes.is_leader:
        run.save(state.update)
    if run.tunes_published:
        processes.from_leader(
            lambda: keep_base(run.folder, run.tokenizer, config, lambda: open_model(str(config.init)))
        )

    tested = splits.test * (2 if config.init else 1)  # the parent is scored too
    with _open_step(run, dataset, checkpoint, device, processes) as step:
        loop = Loop(
            config=training,
            state=state,
            dataset=dataset,
            step=step,
            validator=Validator(valid, dataset.metadata, run.tokenizer, training.precision),
            best_model=BestModel(
                run.folder.model,
                dataset.metadata,
                run.tokenizer,
                splits.train.source_hashes(),
                dataset.known_words,
                checkpoint.best_weights,
            ),
            metrics=MetricsLog(run.folder, state, training, writes=processes.is_leader),
            folder=run.folder,
            clock=Clock(training, state, started, closing_tokens(valid.pairs, tested, config.decoding.beam), processes),
            processes=processes,
        )
        return loop.run(validate_first=bool(config.init) and not state.update)


@contextmanager
def _open_step(
    run: ResolvedRun, dataset: Dataset, checkpoint: Checkpoint, device: torch.device, processes: Processes
) -> Iterator[TrainStep]:
    """The model and its optimiser as the checkpoint left them, in lanes or compiled."""
    config, training, state = run.config, run.config.training, checkpoint.state
    model = _initial_model(run, dataset, resumes=bool(checkpoint.tensors)).to(device)
    compiled = training.compile is True
    # Compiled code and transformers draw their dropout from one generator, in which lanes would take turns by chance.
    has_lanes = processes.count == 1 and not compiled and not run.tunes_published
    most_lanes = math.ceil(training.batch_tokens / _TOKENS_PER_LANE)

    with open_lanes(device, most_lanes, config.model.width) if has_lanes else nullcontext(Lanes()) as lanes:
        step = TrainStep(model, dataset.target_counts(len(run.tokenizer)), training, processes, lanes)
        if checkpoint.tensors:
            checkpoint.move_into(step.tensors())
            if not state.finished:
                log.info(f"Resuming at update {state.update:,}.")
        if compiled and not state.finished:
            # The shapes come from the run's first updates even when it resumes, so that every start has the same.
            first_updates = updates(dataset, training, 0, 0)
            step.compile(Batch.from_store(dataset.store, each.rows, dataset.start_token) for each in first_updates)
        yield step


def _initial_model(run: ResolvedRun, dataset: Dataset, resumes: bool) -> Model:
    config, training = run.config, run.config.training
    torch.manual_seed(training.seed)
    if run.tunes_published:
        return tunable_model(run.folder, run.tokenizer, dataset.store.pieces_in_use(len(run.tokenizer)), config)
    model = Transformer(config.model, len(run.tokenizer), training.dropout, training.word_dropout)
    if resumes:
        return model  # the checkpoint has its weights
    if config.init:
        inherit_weights(model, open_model(config.init), dataset, run.tokenizer.pieces)
    else:
        start_from_statistics(model, dataset, run.tokenizer.pieces, training)
        if training.start_by_copying and config.model.norm == "pre":  # only there do embeddings reach every layer
            start_by_copying(model)
    return model
