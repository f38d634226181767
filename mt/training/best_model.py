"""The run's `model/` folder. It follows from the best weights, which the checkpoint holds, and from the run's data."""

import logging
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from mt.checks.names import KnownWords
from mt.config.loading import read_yaml
from mt.engines.models import Model
from mt.engines.opening import open_folder
from mt.errors import UserError
from mt.storage.atomic import atomic_folder, link_folder
from mt.storage.checksums import read_checksums, replace_file, seal
from mt.storage.model_folder import (
    BASE,
    CONFIG,
    WEIGHTS,
    ModelMetadata,
    damaged_files,
    sound_weights,
    write_known_words,
    write_metadata,
    write_source_hashes,
    write_tokenizer,
)
from mt.tokenizer.tokenizer import Tokenizer

log = logging.getLogger(__name__)


@dataclass
class BestModel:
    folder: Path
    metadata: ModelMetadata
    tokenizer: Tokenizer
    source_hashes: NDArray[np.uint64]
    known_words: KnownWords | None
    weights: bytes | None  # as in `model.safetensors`; None before the first validation

    def take(self, model: Model) -> None:
        arrays = {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}
        self.weights = safetensors.numpy.save(arrays)

    def save(self) -> None:
        """The folder appears whole, and each file is then replaced whole, so a reader always finds a model."""
        if self.weights is None:
            return
        if not self.folder.exists():
            with atomic_folder(self.folder) as folder:
                self._write_all(folder, self.weights)
        elif damaged := damaged_file(self.folder):
            log.warning(f"{damaged} is missing or damaged, and is written again.")
            self._write_all(self.folder, self.weights)
        elif sound_weights(self.folder) == self.weights:
            return
        elif read_checksums(self.folder):
            replace_file(self.folder, WEIGHTS, self.weights)
            write_metadata(self.folder, self.metadata)  # its defaults for decoding may change on resuming
        else:  # nothing says that its other files are this run's
            self._write_all(self.folder, self.weights)

    def _write_all(self, folder: Path, weights: bytes) -> None:
        replace_file(folder, WEIGHTS, weights)
        if self.metadata.engine == "transformers":
            shutil.rmtree(folder / BASE, ignore_errors=True)
            link_folder(self.folder.parent / BASE, folder / BASE)
        write_source_hashes(folder, self.source_hashes)
        write_tokenizer(folder, self.tokenizer)
        if self.known_words:
            write_known_words(folder, self.known_words)
        write_metadata(folder, self.metadata)
        seal(folder)


def damaged_file(folder: Path) -> Path | None:
    """A file of a run's model that is missing or damaged, if there is one."""
    if damaged := damaged_files(folder):
        return damaged[0]
    if sound_weights(folder) is None:
        return folder / WEIGHTS
    try:
        is_whole = "evaluation" in read_yaml(folder / CONFIG)  # the last section
    except UserError:
        is_whole = False
    if not is_whole:
        return folder / CONFIG
    if not read_checksums(folder):
        try:
            open_folder(folder).known_words()
        except UserError:
            return folder
    return None
