"""A checkpoint is all that a run needs to go on. It is one safetensors file, so that loading it never runs code."""

import json
import logging
import zlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from mt.errors import UserError
from mt.storage import migrate
from mt.storage.atomic import write_atomically
from mt.storage.model_folder import sound_weights
from mt.storage.run_folder import RunFolder
from mt.training.state import State

log = logging.getLogger(__name__)

_KEPT = 2  # so that one may be damaged


class Checkpoint(NamedTuple):
    state: State
    tensors: dict[str, Tensor]  # empty for a run that has not begun
    best_weights: bytes | None  # the best model so far, as its `model.safetensors`

    def move_into(self, live: Mapping[str, Tensor]) -> None:
        """Each tensor is freed as soon as it is copied."""
        for name, tensor in live.items():
            tensor.copy_(self.tensors.pop(name))


def save_checkpoint(run: RunFolder, checkpoint: Checkpoint) -> None:
    """Older checkpoints are deleted only once this one is whole."""
    tensors = {name: tensor.cpu() for name, tensor in checkpoint.tensors.items()}
    if checkpoint.best_weights:
        tensors["best"] = torch.frombuffer(bytearray(checkpoint.best_weights), dtype=torch.uint8)
    state = json.dumps(asdict(checkpoint.state))
    header = {"format": str(migrate.FORMAT), "state": state, "checksum": _checksum(state, tensors)}
    path = run.checkpoints / f"update-{checkpoint.state.update:09d}.safetensors"
    write_atomically(path, safetensors.torch.save(tensors, header))
    earlier = [each for each in _newest_first(run) if each < path]
    for old in earlier[_KEPT - 1 :]:
        old.unlink()


def load_checkpoint(run: RunFolder) -> Checkpoint:
    """The newest sound checkpoint, or a fresh state and no tensors if none was ever saved."""
    paths = _newest_first(run)
    for path in paths:
        if checkpoint := _read(path, run):
            return checkpoint
        log.warning(f"{path} is damaged, and is passed over.")
    if paths:
        raise UserError(
            f"every checkpoint in {run.checkpoints} is damaged.",
            "Restore one from a copy, or start from the best model with $init $run and a new $out.",
            run=run.path,
        )
    return Checkpoint(State(), {}, None)


def _newest_first(run: RunFolder) -> list[Path]:
    return sorted(run.checkpoints.glob("update-*.safetensors"), reverse=True)


def _checksum(state: str, tensors: Mapping[str, Tensor]) -> str:
    checksum = zlib.crc32(state.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().reshape(-1).data, checksum)
    return str(checksum)


def _read(path: Path, run: RunFolder) -> Checkpoint | None:
    """None if the file is damaged."""
    try:
        with safe_open(path, "pt") as file:
            tensors, header = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
        if header["checksum"] != _checksum(header["state"], tensors):
            return None
    except (SafetensorError, OSError, KeyError, TypeError):
        return None
    best = tensors.pop("best").numpy().tobytes() if "best" in tensors else None
    state, best = migrate.checkpoint(header, best, lambda: sound_weights(run.model), run.read_validations)
    return Checkpoint(State(**state), tensors, best)
