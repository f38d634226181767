"""A whole run, from the user's settings to the result."""

import logging
import math
import os
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch

from mt.config.loading import Settings, UserSettings, gather, merge
from mt.config.shorthand import expand_shorthand
from mt.corpus.splits import Splits, training_splits
from mt.dataset.batch import Batch
from mt.dataset.build import Dataset, build_dataset
from mt.errors import UserError
from mt.hardware import open_device
from mt.interop.opening import open_model
from mt.lanes import Lanes, open_lanes
from mt.model.transformer import Transformer
from mt.training.best_model import BestModel, damaged_file
from mt.training.checkpoints import Checkpoint, load_checkpoint
from mt.training.corpus_size import count_tokens
from mt.training.distributed import Processes, join_processes, local_count, local_rank
from mt.training.finetune import inherit_weights
from mt.training.initialisation import start_from_statistics
from mt.training.loop import Loop
from mt.training.metrics_log import MetricsLog
from mt.training.precision import validation_dtype
from mt.training.recipe import compiles
from mt.training.resolve import ResolvedRun, nominal_hardware, resolve
from mt.training.result import write_result
from mt.training.run_folder import RunFolder
from mt.training.schedule import Clock, updates
from mt.training.step import TrainStep
from mt.training.synthetic import SyntheticCorpus
from mt.training.validation import EvaluationSet, Validator, closing_tokens, validation_pairs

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
        if config.teacher or config.data.monolingual:
            synthetic = SyntheticCorpus(folder, asked, processes)
            spent = 0.0
            if synthetic.needs_reverse_model():
                log.info("Training the reverse model.")
                reverse = synthetic.reverse_folder
                with _lock(reverse, processes):
                    spent = _train_model(reverse, synthetic.reverse_settings(), device, processes, started).get(
                        "seconds", 0
                    )
                started = time.monotonic()
            asked = synthetic.generate(started, spent)
            started = time.monotonic()
        return _train_model(folder, asked, device, processes, started)


def _lock(folder: RunFolder, processes: Processes) -> AbstractContextManager[None]:
    return folder.locked() if processes.is_leader else nullcontext()


def _train_model(
    folder: RunFolder, asked: UserSettings, device: torch.device, processes: Processes, started: float
) -> dict[str, Any]:
    """Resolve the settings, train from the last checkpoint on, and score the best model."""
    if processes.is_leader:
        run, splits = resolve(folder, asked, device, processes.count)
        processes.broadcast(run)
    else:
        run = processes.receive()
        splits = training_splits(run.config.data)
    test = EvaluationSet(splits.test, splits.train.directions, run.config.evaluation)

    checkpoint = load_checkpoint(folder.checkpoints)
    if not checkpoint.tensors and (result := folder.result_without_checkpoints(run.config)):
        if damaged := damaged_file(folder.model, run.tokenizer, None):
            raise UserError(
                f"{damaged} is missing or damaged, and so are the checkpoints.",
                "Restore it from a copy, or choose another $out.",
            )
        log.info(f"{folder.path} is already finished.")
        return result if processes.is_leader else {}
    checkpoint = checkpoint._replace(state=checkpoint.state.under_budget(run.config.training))
    state = checkpoint.state
    if state.finished:
        log.info(f"{folder.path} is already finished. A larger budget would continue it.")
    # The loop also mends the model's folder. All processes must agree on whether to enter it.
    if not state.finished or processes.broadcast(damaged_file(folder.model, run.tokenizer, state.best_digest)):
        _fit(run, splits, checkpoint, device, processes, started)
    return write_result(run, state, test) if processes.is_leader else {}


def _fit(
    run: ResolvedRun, splits: Splits, checkpoint: Checkpoint, device: torch.device, processes: Processes, started: float
) -> None:
    """Build the loop's parts, and run it."""
    config, training, state = run.config, run.config.training, checkpoint.state
    valid = EvaluationSet(validation_pairs(splits), splits.train.directions, config.evaluation)
    dataset = build_dataset(splits, run.tokenizer, config, run.parent)
    if processes.is_leader:
        run.save()
    model = _initial_model(run, dataset, resumes=bool(checkpoint.tensors)).to(device)

    compiled = compiles(
        config, count_tokens(dataset), nominal_hardware(device, processes.count), torch.get_num_threads()
    )
    # Compiled code draws its dropout from one generator, in which lanes would take turns by chance.
    has_lanes = processes.count == 1 and not compiled
    tasks = math.ceil(training.batch_tokens / _TOKENS_PER_LANE)
    with open_lanes(device, tasks, config.model.width) if has_lanes else nullcontext(Lanes()) as lanes:
        step = TrainStep(model, dataset.store.target_counts(len(run.tokenizer)), training, processes, lanes)
        if checkpoint.tensors:
            checkpoint.move_into(step.tensors())
            if not state.finished:
                log.info(f"Resuming at update {state.update:,}.")
        if compiled and not state.finished:
            # Wherever the run resumes, its first updates decide, so that every start has the same shapes.
            first_updates = updates(dataset, training, 0, 0)
            step.compile(Batch.from_store(dataset.store, each.rows, dataset.start_token) for each in first_updates)
        loop = Loop(
            config=training,
            state=state,
            dataset=dataset,
            step=step,
            validator=Validator(valid, dataset.metadata, run.tokenizer, validation_dtype(device, training.precision)),
            best_model=BestModel(run.folder.model, dataset.metadata, run.tokenizer, splits.train.source_hashes()),
            metrics=MetricsLog(run.folder, state, training, writes=processes.is_leader),
            checkpoints=run.folder.checkpoints,
            clock=Clock(training, state, started, closing_tokens(splits, config.decoding.beam)),
            processes=processes,
        )
        loop.run(validate_first=bool(config.init) and not state.update)


def _initial_model(run: ResolvedRun, dataset: Dataset, resumes: bool) -> Transformer:
    config, training = run.config, run.config.training
    torch.manual_seed(training.seed)
    model = Transformer(config.model, len(run.tokenizer), training.dropout, training.word_dropout)
    if resumes:
        return model  # the checkpoint has its weights
    if config.init:
        inherit_weights(model, open_model(config.init), dataset.store)
    else:
        start_from_statistics(model, dataset.store, training)
    return model
