"""The run's `model/` folder, which holds the best model so far."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mt.files import atomic_folder
from mt.model.transformer import Transformer
from mt.model_folder import CONFIG, ModelMetadata, write_metadata, write_source_hashes, write_weights
from mt.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class BestModel:
    folder: Path
    metadata: ModelMetadata
    tokenizer: Tokenizer
    source_hashes: NDArray[np.uint64]

    def exists(self) -> bool:
        return (self.folder / CONFIG).exists()

    def save(self, model: Transformer) -> None:
        """Only the weights change during a run, so a reader always finds a whole model."""
        weights = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
        if self.exists():
            write_weights(self.folder, weights)
            write_metadata(self.folder, self.metadata)
            return
        shutil.rmtree(self.folder, ignore_errors=True)
        with atomic_folder(self.folder) as folder:
            write_weights(folder, weights)
            write_metadata(folder, self.metadata)
            write_source_hashes(folder, self.source_hashes)
            self.tokenizer.save(folder)
