"""This process's place among those that `torchrun` started. A process that runs alone is the leader."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar, cast

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from mt.errors import Failure

T = TypeVar("T")

# The others wait this long while the first prepares data or validates. A dead process is noticed at once.
_TIMEOUT = timedelta(days=2)


@dataclass(frozen=True)
class Processes:
    index: int = 0
    count: int = 1
    host_group: Any = None  # a Gloo group for small messages, which must not wait for a GPU

    @property
    def is_leader(self) -> bool:
        """Whether this is the one process that prepares data, validates and writes files."""
        return self.index == 0

    def sum(self, tensor: torch.Tensor) -> None:
        """Add up a tensor on the device over all processes, in place."""
        if self.count > 1:
            dist.all_reduce(tensor)

    def largest(self, *values: float) -> list[float]:
        """The maximum of each value over all processes."""
        if self.count == 1:
            return list(values)
        tensor = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(tensor, dist.ReduceOp.MAX, self.host_group)
        return tensor.tolist()

    def broadcast(self, value: T) -> T:
        """The leader's value, for everyone."""
        box = [value]
        if self.count > 1:
            dist.broadcast_object_list(box, src=0, group=self.host_group)
        return box[0]

    def receive(self) -> Any:
        """What the leader broadcasts, for a process that has no value of its own."""
        return self.broadcast(None)

    def on_leader(self, work: Callable[[], T]) -> T | None:
        """Only the leader does this. The others get None, and do not wait."""
        return work() if self.is_leader else None

    def from_leader(self, work: Callable[[], T]) -> T:
        """Only the leader does this. The others wait for its result."""
        return cast(T, self.broadcast(self.on_leader(work)))


def over_processes(module: torch.nn.Module) -> DistributedDataParallel:
    """The module, with backward passes that average its gradients over all processes."""
    # The buffers are constants, and need not be sent. torch 2.13 renamed the option that says so.
    is_renamed = "forward_sync_buffers" in inspect.signature(DistributedDataParallel).parameters
    options: dict[str, Any] = {"forward_sync_buffers" if is_renamed else "broadcast_buffers": False}
    return DistributedDataParallel(module, **options)


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def local_count() -> int:
    """The run's processes on this computer."""
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1))


@contextmanager
def join_processes(device: torch.device) -> Iterator[Processes]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield Processes()
        return
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
    try:
        yield Processes(dist.get_rank(), dist.get_world_size(), dist.new_group(backend="gloo", timeout=_TIMEOUT))
    except RuntimeError as error:
        if not isinstance(error, dist.DistError) and "gloo" not in str(error):  # Gloo has no error type of its own
            raise
        raise Failure(
            f"another process of this run has ended, or cannot be reached: {error}",
            "The same command goes on from the last checkpoint, with any number of processes.",
        ) from None
    dist.destroy_process_group()
