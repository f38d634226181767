"""`metrics.jsonl`, the progress on the terminal, and TensorBoard."""

import json
import logging
import math
import os
from statistics import fmean
from typing import Any

from torch import Tensor

from mt.config.sections import TrainingConfig
from mt.storage.run_folder import RunFolder
from mt.training.state import State
from mt.training.validation import Evaluation

log = logging.getLogger(__name__)

_SHOWN_SAMPLES = 4


class MetricsLog:
    def __init__(self, folder: RunFolder, state: State, config: TrainingConfig, writes: bool) -> None:
        """Of several processes only one `writes`."""
        self._path, self._writes = folder.metrics, writes
        self._peak_rate = config.muon_rate if config.optimizer == "muon" else config.adam_rate
        self._losses: list[Tensor] = []
        self._board = None
        self.size = 0  # of the file, in bytes
        self.start_interval(state)
        if not writes:
            return
        self._path.touch()
        # The updates after the checkpoint are done again. A line that was cut short would spoil the next one too.
        self.size = self._path.read_bytes().rfind(b"\n", 0, state.metrics_size) + 1
        os.truncate(self._path, self.size)
        if self.size < state.metrics_size:
            log.warning(f"{self._path} has lost entries, so the run's curves will have a gap.")
        if config.tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(str(folder.path / "tensorboard"), purge_step=state.update + 1)

    def start_interval(self, state: State) -> None:
        """The next entry's speed is measured from here."""
        self._start_seconds, self._start_tokens = state.seconds, state.tokens

    def record_update(self, state: State, loss: Tensor, rate_factor: float) -> None:
        """Updates are written in groups, which grow from a second to half a minute as the run goes on."""
        if not self._writes:
            return
        self._losses.append(loss)
        seconds = state.seconds - self._start_seconds
        if seconds < max(1.0, min(30.0, state.seconds / 100)) and state.progress < 1:
            return
        finite = [value for value in map(float, self._losses) if math.isfinite(value)]
        if len(finite) < len(self._losses):
            log.warning(f"Skipped {len(self._losses) - len(finite)} updates whose loss was not a number.")
        values = {
            "loss": fmean(finite) if finite else None,
            "learning_rate": rate_factor * self._peak_rate,
            "tokens_per_second": (state.tokens - self._start_tokens) / max(1e-9, seconds),
        }
        log.info("progress", extra={"progress": self._write(state, "train", values)})
        self._losses = []
        self.start_interval(state)

    def record_validation(self, state: State, evaluation: Evaluation) -> None:
        scores = evaluation.scores
        self._write(state, "valid", scores)
        best = " (best)" if state.best_update == state.update else ""
        log.info(f"Validation at update {state.update:,}: {describe(scores)}{best}")
        if len(scores["directions"]) > 1:
            for direction, own in scores["directions"].items():
                log.info(f"  {direction}: {describe(own)}")
        for source, hypothesis in evaluation.samples[:_SHOWN_SAMPLES]:
            log.info(f"  {source[:100]}\n    → {hypothesis[:100]}")
        self.start_interval(state)

    def _write(self, state: State, event: str, values: dict[str, Any]) -> dict[str, Any]:
        where = {"update": state.update, "epoch": state.epochs, "seconds": state.seconds, "tokens": state.tokens}
        entry = {"event": event, **where, "progress": state.progress, **values}
        with self._path.open("ab") as file:
            file.write(json.dumps(entry, ensure_ascii=False).encode() + b"\n")
            self.size = file.tell()
        if self._board:
            for name, value in values.items():
                if isinstance(value, float):
                    self._board.add_scalar(f"{event}/{name}", value, state.update)
            self._board.flush()
        return entry


def describe(scores: dict[str, Any]) -> str:
    return f"BLEU {scores['bleu']:.2f}, chrF {scores['chrf']:.2f}, loss {scores['loss']:.3f}"
