"""`metrics.jsonl`, the log, and TensorBoard."""

import json
import logging
import os
from typing import Any

from torch import Tensor

from mt.training.run_folder import RunFolder
from mt.training.schedule import State
from mt.training.validation import Outcome

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, run: RunFolder, state: State, tensorboard: bool) -> None:
        self._path, self._state = run.metrics, state
        self._path.touch()
        os.truncate(self._path, min(state.metrics_size, self._path.stat().st_size))  # later updates are redone
        self._losses: list[Tensor] = []
        self._since = state.seconds, state.tokens
        self._board = None
        if tensorboard:
            from torch.utils.tensorboard import SummaryWriter

            self._board = SummaryWriter(str(run.path / "tensorboard"), purge_step=state.update + 1)

    def record(self, loss: Tensor, rate: float) -> None:
        """Note one update. They are written in groups, which grow longer as the run does."""
        state, (seconds, tokens) = self._state, self._since
        self._losses.append(loss)
        if state.seconds - seconds < max(1.0, min(30.0, state.seconds / 100)) and state.progress < 1:
            return
        finite = [value for value in map(float, self._losses) if abs(value) < float("inf")]
        if len(finite) < len(self._losses):
            log.warning(f"Skipped {len(self._losses) - len(finite)} updates whose loss was not a number.")
        entry = self.write(
            "train",
            {
                "loss": sum(finite) / len(finite) if finite else None,
                "learning_rate": rate,
                "tokens_per_second": (state.tokens - tokens) / max(1e-9, state.seconds - seconds),
            },
        )
        log.info("progress", extra={"progress": entry})
        self._losses, self._since = [], (state.seconds, state.tokens)

    def validated(self, outcome: Outcome) -> None:
        state, scores = self._state, outcome.scores
        self.write("valid", scores)
        best = " (best)" * (state.best_update == state.update)
        log.info(f"Validation at update {state.update:,}: {describe(scores)}{best}")
        if len(scores["directions"]) > 1:
            for direction, own in scores["directions"].items():
                log.info(f"  {direction}: {describe(own)}")
        for source, hypothesis in outcome.samples[:4]:
            log.info(f"  {source[:100]}\n    → {hypothesis[:100]}")
        self._since = state.seconds, state.tokens

    def write(self, event: str, values: dict[str, Any]) -> dict[str, Any]:
        state = self._state
        where = {"update": state.update, "epoch": state.epochs, "seconds": state.seconds, "tokens": state.tokens}
        entry = {"event": event, **where, "progress": state.progress, **values}
        with self._path.open("ab") as file:
            file.write(json.dumps(entry, ensure_ascii=False).encode() + b"\n")
            state.metrics_size = file.tell()
        if self._board:
            for name, value in values.items():
                if isinstance(value, float):
                    self._board.add_scalar(f"{event}/{name}", value, state.update)
            self._board.flush()
        return entry


def describe(scores: dict[str, Any]) -> str:
    return f"BLEU {scores['bleu']:.2f}, chrF {scores['chrf']:.2f}, loss {scores['loss']:.3f}"
