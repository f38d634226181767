"""The training loop. Nothing else changes a run's state."""

import logging
from dataclasses import dataclass, field
from pathlib import Path

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.dataset.build import Dataset
from mt.errors import Stopped
from mt.model.transformer import Transformer
from mt.training.best_model import BestModel, holds_weights, weights_digest
from mt.training.checkpoints import save_checkpoint
from mt.training.distributed import Processes
from mt.training.metrics_log import MetricsLog
from mt.training.recovery import surviving_models
from mt.training.schedule import Clock, Update, rate_factor, updates
from mt.training.signals import deferred_signals
from mt.training.state import State
from mt.training.step import TrainStep
from mt.training.validation import Evaluation, Validator

log = logging.getLogger(__name__)

_HEALTH_CHECK_EVERY = 25


@dataclass
class Loop:
    config: TrainingConfig
    state: State
    dataset: Dataset
    step: TrainStep
    validator: Validator
    best_model: BestModel
    metrics: MetricsLog
    checkpoints: Path
    clock: Clock
    processes: Processes
    _unsaved_best: Transformer | None = field(default=None, init=False)

    def run(self, validate_first: bool) -> None:
        """Go on until the budget or the patience ends. A signal saves a checkpoint and raises `Stopped`."""
        config, state, dataset = self.config, self.state, self.dataset
        if self.processes.is_leader:
            self._recover_best_model()
        if state.finished:
            return
        saved_at = state.seconds = self.clock.seconds()
        state.first_update_at = state.first_update_at or state.seconds
        self.metrics.start_interval(state)
        if validate_first:
            self._validate()
            self._save(checkpoint=False)

        with deferred_signals() as stop:
            for update in updates(dataset, config, state.epoch, state.position):
                batch = Batch.from_store(dataset.store, update.rows, dataset.start_token)
                self._count(update, batch)
                rate = rate_factor(state, config)
                loss = self.step(batch, state.update, rate)

                signal = self._read_clock_and_signal(stop.signal)
                self.metrics.record_update(state, loss, rate)
                validates = state.progress >= 1 or state.update % config.validate_every == 0
                save_is_due = state.update % config.save_every == 0 or state.seconds - saved_at >= config.save_interval
                saves = validates or save_is_due or signal

                if saves or state.update % _HEALTH_CHECK_EVERY == 0:
                    self.step.check_health()
                if validates:
                    self._validate()
                if saves:
                    self._save()
                    saved_at = state.seconds
                if state.finished:
                    return
                if signal:
                    log.info(f"Stopped and saved at update {state.update:,}. The same command goes on from there.")
                    raise Stopped(signal)

    def _count(self, update: Update, batch: Batch) -> None:
        state = self.state
        state.update += 1
        state.tokens += len(batch.labels)
        state.epoch, state.position = update.epoch, update.position
        state.epochs = update.epoch + update.position / update.epoch_length

    def _read_clock_and_signal(self, own_signal: int) -> int:
        """Clocks and signals differ between processes, so all act on the largest value. Gives the signal, or 0."""
        state = self.state
        readings = self.clock.seconds(), self.clock.progress(state), own_signal
        state.seconds, state.progress, signal = self.processes.largest(*readings)
        return int(signal)

    def _validate(self) -> None:
        """The leading process validates, notes the best model and decides whether the run is finished."""
        state, patience = self.state, self.config.patience
        if self.processes.is_leader:
            evaluation = self.validator.evaluate(self.step.averaged_model)
            self._note_if_best(evaluation)
            self.clock.validation_seconds = self.clock.seconds() - state.seconds
            state.seconds += self.clock.validation_seconds
            self.metrics.record_validation(state, evaluation)

            state.finished = state.progress >= 1
            if patience and state.stale_validations >= patience and not state.finished:
                log.info(f"No new best in {patience} validations, so the run stops early.")
                state.finished = True
        state.finished = self.processes.broadcast(state.finished)

    def _note_if_best(self, evaluation: Evaluation) -> None:
        """Of two equal models the later is kept, but a tie uses up patience."""
        state = self.state
        state.stale_validations += 1
        if state.best is None or evaluation.merit(self.config.metric) >= state.best or not self.best_model.exists():
            self._note_best(self.step.averaged_model, evaluation, state.update)

    def _note_best(self, model: Transformer, evaluation: Evaluation, update: int | None) -> None:
        state, merit = self.state, evaluation.merit(self.config.metric)
        if merit != state.best:
            state.stale_validations = 0
        state.best, state.best_update = merit, update
        state.best_digest, state.best_scores = weights_digest(model), evaluation.scores
        self._unsaved_best = model

    def _recover_best_model(self) -> None:
        """Make the state and the folder agree on the best model that is left."""
        state = self.state
        if state.best_digest and holds_weights(self.best_model.folder, state.best_digest):
            self.best_model.mend_other_files()
            return
        candidates = surviving_models(state, self.step.averaged_model, self.best_model, self.checkpoints)
        if not candidates:
            return
        evaluations = [self.validator.evaluate(each.model) for each in candidates]
        merits = [each.merit(self.config.metric) for each in evaluations]
        best = merits.index(max(merits))
        model, update = candidates[best]
        if update is None and merits[best] == state.best:
            update = state.best_update  # it is the known best after all, from a checkpoint without digests
        self._note_best(model, evaluations[best], update)
        self._save(checkpoint=state.finished)  # a run that goes on saves one soon enough

    def _save(self, checkpoint: bool = True) -> None:
        """The checkpoint goes first, since a new best model can be made again from it, but not the other way round."""
        if checkpoint and self.processes.is_leader:
            self.state.metrics_size = self.metrics.size
            save_checkpoint(self.checkpoints, self.state, self.step.tensors())
        if self._unsaved_best is not None:
            self.best_model.save(self._unsaved_best)
            self._unsaved_best = None
