"""Checkpoints: one safetensors file each, so that loading one never runs code."""

import json
import logging
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from mt.errors import UserError
from mt.storage.atomic import write_atomically
from mt.training.state import State

log = logging.getLogger(__name__)

_KEPT = 2


class Checkpoint(NamedTuple):
    state: State
    tensors: dict[str, Tensor]  # empty for a run that has not begun

    def move_into(self, live: Mapping[str, Tensor]) -> None:
        """Each tensor is freed as soon as it is copied."""
        for name, tensor in live.items():
            tensor.copy_(self.tensors.pop(name))


@dataclass(frozen=True)
class Checkpoints:
    folder: Path

    def save(self, state: State, tensors: Mapping[str, Tensor]) -> None:
        """Older checkpoints are deleted only once this one is whole."""
        on_host = {name: tensor.cpu() for name, tensor in tensors.items()}
        text, path = json.dumps(asdict(state)), self._path(state.update)
        write_atomically(path, safetensors.torch.save(on_host, {"state": text, "checksum": _checksum(text, on_host)}))
        earlier = [each for each in self._newest_first() if each < path]
        for old in earlier[_KEPT - 1 :]:
            old.unlink()

    def load(self) -> Checkpoint:
        """The newest sound checkpoint, or a fresh state and no tensors if none was ever saved."""
        paths = self._newest_first()
        for path in paths:
            if checkpoint := _read(path):
                return checkpoint
            log.warning(f"{path} is damaged, and is passed over.")
        if paths:
            raise UserError(
                f"every checkpoint in {self.folder} is damaged.",
                "Restore one from a copy, or start from the best model with $init $run and a new $out.",
                run=self.folder.parent,
            )
        return Checkpoint(State(), {})

    def averaged_weights(self, update: int) -> Tensor | None:
        """Those after this update, if its checkpoint is still there and sound."""
        checkpoint = _read(self._path(update))
        return checkpoint.tensors["average"] if checkpoint else None

    def _path(self, update: int) -> Path:
        return self.folder / f"update-{update:09d}.safetensors"

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("update-*.safetensors"), reverse=True)


def _checksum(state: str, tensors: Mapping[str, Tensor]) -> str:
    checksum = zlib.crc32(state.encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].numpy().reshape(-1).data, checksum)
    return str(checksum)


def _read(path: Path) -> Checkpoint | None:
    """None if the file is missing or damaged."""
    try:
        with safe_open(path, "pt") as file:
            tensors, stored = {name: file.get_tensor(name) for name in file.keys()}, file.metadata()  # noqa: SIM118
        if stored["checksum"] == _checksum(stored["state"], tensors):
            return Checkpoint(State(**json.loads(stored["state"])), tensors)
    except (SafetensorError, OSError, KeyError, TypeError):
        pass
    return None
