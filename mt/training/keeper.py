"""Keeping the best model so far in the run folder."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mt.config.loading import revise
from mt.config.sections import TrainingConfig
from mt.engines.torch_engine import TorchEngine
from mt.files import atomic_folder
from mt.model.transformer import Transformer
from mt.model_folder import CONFIG, Description, write_description, write_source_hashes, write_weights
from mt.text.tokenizer import Tokenizer
from mt.training.schedule import State
from mt.training.validation import Benchmark, Outcome
from mt.translator.translator import Translator


class Keeper:
    def __init__(
        self,
        folder: Path,
        description: Description,
        tokenizer: Tokenizer,
        source_hashes: NDArray[np.uint64],
        benchmark: Benchmark,
    ) -> None:
        self._folder, self._description, self._tokenizer = folder, description, tokenizer
        self._source_hashes, self._benchmark = source_hashes, benchmark

    def offer(self, model: Transformer, state: State, config: TrainingConfig) -> Outcome:
        """Validate with greedy search, and keep the model if it is the best so far."""
        greedy = revise(self._description.decoding, {"beam": 1, "n_best": 1, "sample": False, "mbr": False})
        engine = TorchEngine([model], self._tokenizer)
        outcome = self._benchmark.run(Translator(engine, self._description, self._tokenizer, greedy))
        score = -outcome.scores["loss"] if config.metric == "loss" else outcome.scores[config.metric]
        state.stale_validations += 1
        if state.best is None or score >= state.best or not (self._folder / CONFIG).exists():
            self._save({name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()})
            state.stale_validations *= score == state.best
            state.best, state.best_update = score, state.update
        return outcome

    def _save(self, weights: dict[str, NDArray[Any]]) -> None:
        """Only the weights change during a run, so a reader always finds a whole model."""
        if (self._folder / CONFIG).exists():
            write_weights(self._folder, weights)
            write_description(self._folder, self._description)
            return
        shutil.rmtree(self._folder, ignore_errors=True)
        with atomic_folder(self._folder) as folder:
            write_weights(folder, weights)
            write_description(folder, self._description)
            write_source_hashes(folder, self._source_hashes)
            self._tokenizer.save(folder)
