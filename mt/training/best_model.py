"""The run's `model/` folder, which holds the best model so far."""

import hashlib
import logging
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
import safetensors.torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from mt.checks.names import KnownWords
from mt.config.loading import check, read_yaml
from mt.engines.models import Model
from mt.errors import UserError
from mt.files import digest
from mt.storage.atomic import atomic_folder, link_folder
from mt.storage.checksums import CHECKSUMS, changed_files, seal
from mt.storage.model_folder import (
    BASE,
    CONFIG,
    KNOWN_WORDS,
    SOURCE_HASHES,
    WEIGHTS,
    ModelMetadata,
    Weights,
    damaged_files,
    write_known_words,
    write_metadata,
    write_source_hashes,
    write_tokenizer,
    write_weights,
)
from mt.tokenizer.tokenizer import Tokenizer

log = logging.getLogger(__name__)


class Validated(NamedTuple):
    model: Model
    update: int | None  # None if it is not known
    merit: float  # higher is better
    scores: dict[str, Any]


@dataclass
class BestModel:
    folder: Path
    metadata: ModelMetadata
    tokenizer: Tokenizer
    source_hashes: NDArray[np.uint64]
    known_words: KnownWords | None
    unsaved: Model | None = None  # a new best model, which must not change until `save` has written it

    def gives_way(self, own_merit: float | None, new_merit: float) -> bool:
        """Whether a new model takes its place. Of two equal models the later is kept, and any is better than none."""
        return own_merit is None or new_merit >= own_merit or not (self.folder / WEIGHTS).exists()

    def save(self) -> None:
        """Write the new best model, if there is one."""
        if self.unsaved is not None:
            self._write(self.unsaved)
            self.unsaved = None

    def _write(self, model: Model) -> None:
        """The folder appears whole, and each file is then replaced whole, so a reader always finds a model."""
        if self.folder.exists():
            write_weights(self.folder, _weights(model))
            self.mend_other_files()
            write_metadata(self.folder, self.metadata)  # its defaults for decoding may change on resuming
            return
        with atomic_folder(self.folder) as folder:
            write_weights(folder, _weights(model))
            self._write_other_files(folder)

    def mend_other_files(self) -> None:
        """All but the weights follow from the run's settings and data."""
        if damaged := _damaged_beside_weights(self.folder, self.tokenizer):
            log.warning(f"{damaged} is missing or damaged, and is written again.")
            self._write_other_files(self.folder)
        elif not (self.folder / CHECKSUMS).exists():
            seal(self.folder)

    def _write_other_files(self, folder: Path) -> None:
        if self.metadata.engine == "transformers":
            shutil.rmtree(folder / BASE, ignore_errors=True)
            link_folder(self.folder.parent / BASE, folder / BASE)
        write_source_hashes(folder, self.source_hashes)
        write_tokenizer(folder, self.tokenizer)
        if self.known_words:
            write_known_words(folder, self.known_words)
        write_metadata(folder, self.metadata)
        seal(folder)

    def load_into(self, model: Model) -> bool:
        """Gives whether there were weights that are sound and that fit."""
        if not holds_weights(self.folder, None):
            return False
        try:
            model.load_state_dict(safetensors.torch.load_file(self.folder / WEIGHTS))
        except (SafetensorError, OSError, RuntimeError):
            return False
        return True


def weights_digest(model: Model) -> str:
    """The digest of the file that saving this model would write."""
    return hashlib.sha256(safetensors.numpy.save(dict(_weights(model)))).hexdigest()


def _weights(model: Model) -> Weights:
    return {name: tensor.cpu().numpy() for name, tensor in model.state_dict().items()}


def holds_weights(folder: Path, expected: str | None) -> bool:
    """Whether the folder's weights have the `expected` digest or, if none is known, at least seem sound."""
    if expected:
        return (folder / WEIGHTS).is_file() and digest(folder / WEIGHTS) == expected
    try:
        with safe_open(folder / WEIGHTS, "np"):
            return WEIGHTS not in changed_files(folder, only=[WEIGHTS])
    except (SafetensorError, OSError):
        return False


def damaged_file(folder: Path, tokenizer: Tokenizer, expected_digest: str | None) -> Path | None:
    """A file of a model folder that is missing or is not what the run wrote, if there is one."""
    if not holds_weights(folder, expected_digest):
        return folder / WEIGHTS
    return _damaged_beside_weights(folder, tokenizer)


def _sizes(folder: Path) -> dict[str, int]:
    return {path.name: path.stat().st_size for path in folder.glob("*")}


def _damaged_beside_weights(folder: Path, tokenizer: Tokenizer) -> Path | None:
    if damaged := damaged_files(folder):
        return damaged[0]
    for name, content in tokenizer.files.items():  # a model may have no checksums
        if not (folder / name).is_file() or (folder / name).read_bytes() != content:
            return folder / name
    try:
        metadata = check(ModelMetadata, read_yaml(folder / CONFIG))
    except UserError:
        return folder / CONFIG
    if "evaluation" not in metadata.model_fields_set:  # the last section, without which the file was cut short
        return folder / CONFIG
    own, runs = _sizes(folder / BASE), _sizes(folder.parent / BASE)  # the user may delete the run's
    if metadata.engine == "transformers" and (not own or own != (runs or own)):
        return folder / BASE
    # The user may delete the sources' hashes.
    for name, is_needed in ((SOURCE_HASHES, (folder / SOURCE_HASHES).exists()), (KNOWN_WORDS, metadata.keeps_names)):
        try:
            if is_needed:
                np.load(folder / name)
        except (ValueError, EOFError, FileNotFoundError):
            return folder / name
    return None
