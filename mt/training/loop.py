"""The training loop. Nothing else changes a run's state."""

import logging
from dataclasses import dataclass

import safetensors.torch

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.dataset.build import Dataset
from mt.devices.distributed import Processes
from mt.engines.models import Model, copied
from mt.errors import Stopped
from mt.storage.model_folder import sound_weights
from mt.storage.run_folder import RunFolder
from mt.training.best_model import BestModel
from mt.training.checkpoints import Checkpoint, save_checkpoint
from mt.training.metrics_log import MetricsLog
from mt.training.schedule import Clock, Update, rate_factor, updates
from mt.training.signals import deferred_signals
from mt.training.state import State
from mt.training.step import TrainStep
from mt.training.validation import Evaluation, Validator

log = logging.getLogger(__name__)


@dataclass
class Loop:
    config: TrainingConfig
    state: State
    dataset: Dataset
    step: TrainStep
    validator: Validator
    best_model: BestModel
    metrics: MetricsLog
    folder: RunFolder
    clock: Clock
    processes: Processes

    def run(self, validate_first: bool) -> State:
        """Go on until the budget or the patience ends. A signal saves a checkpoint and raises `Stopped`."""
        config, state, dataset = self.config, self.state, self.dataset
        self.processes.on_leader(self._restore_best_model)
        if state.finished:
            return state
        self._start_timing()
        if validate_first:
            self.processes.on_leader(self._validate)
            self.processes.on_leader(self.best_model.save)

        with deferred_signals() as stop:
            for update in updates(dataset, config, state.epoch, state.position):
                batch = Batch.from_store(dataset.store, update.rows, dataset.start_token)
                self._count(update, batch)
                rate = rate_factor(state, config)
                loss = self.step(batch, state.update, rate)

                now = self.clock.tick(state, stop.signal)
                state.seconds, state.progress = now.seconds, now.progress
                self.metrics.record_update(state, loss, rate)
                if now.checks_health:
                    self.step.check_health()
                if now.validates:
                    self.processes.on_leader(self._validate)
                    state.finished = self.processes.from_leader(self._should_finish)
                if now.saves:
                    self.processes.on_leader(self._save)
                if state.finished:
                    break
                if now.signal:
                    log.info(f"Stopped and saved at update {state.update:,}. The same command goes on from there.")
                    raise Stopped(now.signal)
        return state

    def _start_timing(self) -> None:
        state = self.state
        state.seconds = self.clock.seconds()
        state.first_update_at = state.first_update_at or state.seconds
        self.metrics.start_interval(state)

    def _count(self, update: Update, batch: Batch) -> None:
        state = self.state
        state.update += 1
        state.tokens += len(batch.labels)
        state.epoch, state.position = update.epoch, update.position
        state.epochs = update.epoch + update.position / update.epoch_length

    def _validate(self) -> None:
        state, model = self.state, self.step.averaged_model
        with self.clock.timing_validation():
            evaluation = self.validator.evaluate(model)
        state.stale_validations += 1
        self._keep_if_best(model, state.update, evaluation)
        state.seconds = self.clock.seconds()
        self.metrics.record_validation(state, evaluation)

    def _keep_if_best(self, model: Model, update: int | None, evaluation: Evaluation) -> None:
        """Of two equal models the later is kept, but a tie uses up patience."""
        state, merit = self.state, evaluation.merit(self.config.metric)
        if state.best is None or merit >= state.best:
            if merit != state.best:
                state.stale_validations = 0
            state.best, state.best_update, state.best_scores = merit, update, evaluation.scores
            self.best_model.take(model)

    def _should_finish(self) -> bool:
        state, patience = self.state, self.config.patience
        if state.progress >= 1:
            return True
        if patience and state.stale_validations >= patience:
            log.info(f"No new best in {patience} validations, so the run stops early.")
            return True
        return False

    def _save(self) -> None:
        """The checkpoint goes first, since the model's folder can be made from it, but not the other way round."""
        self.state.metrics_size = self.metrics.size
        save_checkpoint(self.folder, Checkpoint(self.state, self.step.tensors(), self.best_model.weights))
        self.best_model.save()

    def _restore_best_model(self) -> None:
        """Write the checkpoint's best model, unless the folder has a better one from a checkpoint that is lost."""
        state, in_folder = self.state, sound_weights(self.folder.model)
        is_known, is_lost = in_folder == self.best_model.weights, state.best_scores and not self.best_model.weights
        needs_score = in_folder and (not is_known or state.best is None)
        if is_lost:
            if state.best_update != state.update:
                log.warning(f"The best model of {self.folder.path} is lost. The best that is left may be worse.")
            self._validate()
        if in_folder and needs_score:
            log.info(f"The checkpoint has no score for the model in {self.folder.model}, so that is validated again.")
            model = copied(self.step.averaged_model)
            model.load_state_dict(safetensors.torch.load(in_folder))
            evaluation = self.validator.evaluate(model)
            if evaluation.merit(self.config.metric) != state.best:
                self._keep_if_best(model, state.best_update if is_known else None, evaluation)
        if state.update and (is_lost or needs_score):
            self._save()
        else:
            self.best_model.save()
