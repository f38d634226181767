"""The training loop. Nothing else changes a run's state."""

import logging
from dataclasses import dataclass

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.dataset.build import Dataset
from mt.devices.distributed import Processes
from mt.errors import Stopped
from mt.training.best_model import BestModel, Validated, weights_digest
from mt.training.checkpoints import Checkpoints
from mt.training.metrics_log import MetricsLog
from mt.training.recovery import recover_best_model
from mt.training.schedule import Clock, Update, rate_factor, updates
from mt.training.signals import deferred_signals
from mt.training.state import State
from mt.training.step import TrainStep
from mt.training.validation import Validator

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
    checkpoints: Checkpoints
    clock: Clock
    processes: Processes

    def run(self, validate_first: bool) -> State:
        """Go on until the budget or the patience ends. A signal saves a checkpoint and raises `Stopped`."""
        config, state, dataset = self.config, self.state, self.dataset
        self.processes.on_leader(self._recover)
        if state.finished:
            return state
        self._start_timing()
        if validate_first:
            self.processes.on_leader(self._validate)
            self.best_model.save()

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
        current = Validated(model, state.update, evaluation.merit(self.config.metric), evaluation.scores)
        state.stale_validations += 1
        if self.best_model.gives_way(state.best, current.merit):
            self._note_best(current)
        state.seconds = self.clock.seconds()
        self.metrics.record_validation(state, evaluation)

    def _note_best(self, best: Validated) -> None:
        state = self.state
        if best.merit != state.best:  # a tie uses up patience
            state.stale_validations = 0
        state.best, state.best_update = best.merit, best.update
        state.best_digest, state.best_scores = weights_digest(best.model), best.scores
        self.best_model.unsaved = best.model

    def _should_finish(self) -> bool:
        state, patience = self.state, self.config.patience
        if state.progress >= 1:
            return True
        if patience and state.stale_validations >= patience:
            log.info(f"No new best in {patience} validations, so the run stops early.")
            return True
        return False

    def _save(self) -> None:
        """The checkpoint goes first, since a new best model can be made again from it, but not the other way round."""
        self.state.metrics_size = self.metrics.size
        self.checkpoints.save(self.state, self.step.tensors())
        self.best_model.save()

    def _recover(self) -> None:
        """After a kill or damage, the state and the model's folder may disagree on which model is best."""
        best = recover_best_model(
            self.state, self.step.averaged_model, self.best_model, self.checkpoints, self.validator, self.config.metric
        )
        if best:
            self._note_best(best)
            self._save()
