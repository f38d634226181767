"""The training loop."""

import logging
from dataclasses import dataclass

from mt.config.sections import TrainingConfig
from mt.errors import Stopped
from mt.training.checkpoints import save_checkpoint
from mt.training.journal import Journal
from mt.training.keeper import Keeper
from mt.training.learner import Learner
from mt.training.prepare import Dataset
from mt.training.ranks import Ranks
from mt.training.run_folder import RunFolder
from mt.training.schedule import Budget, State, rate, updates
from mt.training.signals import deferred_signals

log = logging.getLogger(__name__)

_HEALTH_CHECK_EVERY = 25


@dataclass
class Loop:
    config: TrainingConfig
    run: RunFolder
    state: State
    budget: Budget
    learner: Learner
    keeper: Keeper
    ranks: Ranks

    def train(self, dataset: Dataset, validate_first: bool) -> None:
        """Go on until the budget or the patience ends. A signal saves a checkpoint and raises `Stopped`."""
        config, state = self.config, self.state
        saved_at = state.seconds = self.budget.seconds()
        journal = Journal(self.run, state, config.tensorboard) if self.ranks.leads else None
        peak_rate = config.muon_rate if config.optimizer == "muon" else config.adam_rate
        if journal and validate_first:
            self._validate(journal)
        with deferred_signals() as stop:
            for rows in updates(state, dataset.store, dataset.weights, config):
                share = rate(state, config)
                loss = self.learner.update(rows, state.update, share)

                # Clocks and signals differ between processes, so all act on the largest value.
                state.seconds, state.progress, signal = self.ranks.largest(
                    self.budget.seconds(), self.budget.progress(), stop.signal
                )
                validates = state.progress >= 1 or state.update % config.validate_every == 0
                due = state.update % config.save_every == 0 or state.seconds - saved_at >= config.save_interval
                saves = validates or due or signal
                if saves or state.update % _HEALTH_CHECK_EVERY == 0:
                    self.learner.check_health()
                if journal:
                    journal.record(loss, share * peak_rate)
                    if validates:
                        self._validate(journal)
                    if saves:
                        save_checkpoint(self.run.checkpoints, state, self.learner.state())
                saved_at = state.seconds if saves else saved_at

                if validates and self.ranks.share(state.finished):
                    return
                if signal:
                    log.info(f"Stopped and saved at update {state.update:,}. The same command goes on from there.")
                    raise Stopped(int(signal))

    def _validate(self, journal: Journal) -> None:
        state, patience = self.state, self.config.patience
        outcome = self.keeper.offer(self.learner.averaged, state, self.config)
        self.budget.validation_seconds = self.budget.seconds() - state.seconds
        state.seconds += self.budget.validation_seconds
        journal.validated(outcome)
        state.finished = state.progress >= 1
        if patience and state.stale_validations >= patience and not state.finished:
            log.info(f"No new best in {patience} validations, so the run stops early.")
            state.finished = True
