"""Sentences as one flat list of real tokens. Only attention needs padding, so only attention gets it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# A CPU's softmax is several times slower on rows just under this length than on rows that have it.
_FAST_ROW = 16


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """Copy without making the host wait for a GPU."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


@dataclass(frozen=True)
class Tokens:
    """Several sentences end to end, and how to move between that list and a padded grid."""

    ids: Tensor  # (tokens and filler,)
    positions: Tensor  # (tokens and filler,) the place of each token in its sentence
    real: Tensor  # (sentences, longest) False for padding
    grid: Tensor  # (sentences, longest) the token in each cell; padding repeats the sentence's last
    rows: Tensor  # (tokens and filler,) the sentence of each token
    count: int  # tokens without the filler

    @classmethod
    def pack(
        cls, ids: NDArray[np.integer], lengths: NDArray[np.integer], device: torch.device, multiple: int | None = None
    ) -> Self:
        """With `multiple`, sizes suit the kernels: the list is rounded up with filler, which no sentence sees."""
        lengths = lengths.astype(np.int64)
        starts = lengths.cumsum() - lengths
        rows = np.repeat(np.arange(len(lengths)), lengths)
        longest = int(lengths.max())
        columns = np.arange(_FAST_ROW if multiple and _FAST_ROW // 2 < longest < _FAST_ROW else longest)
        real = columns < lengths[:, None]
        grid = starts[:, None] + np.minimum(columns, lengths[:, None] - 1)
        lists = np.zeros((3, len(ids) + -len(ids) % (multiple or 1)), np.int64)
        lists[:, : len(ids)] = ids, np.arange(len(ids)) - starts[rows], rows
        flat_ids, positions, flat_rows = to_device(lists, device)
        return cls(flat_ids, positions, to_device(real, device), to_device(grid, device), flat_rows, len(ids))

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]], device: torch.device) -> Self:
        return cls.pack(np.concatenate(sentences), np.array([len(ids) for ids in sentences]), device)


class Layout:
    """Pads and splits into heads with one gather, and undoes both with another."""

    def __init__(self, tokens: Tokens, heads: int) -> None:
        self.heads = heads
        self.sentences, self.longest = tokens.real.shape
        head = torch.arange(heads, device=tokens.ids.device)
        # Both index rows of head size: one for each (sentence, head, position), one for each (token, head).
        self._to_grid = (tokens.grid[:, None, :] * heads + head[:, None]).flatten()
        self._to_list = ((tokens.rows[:, None] * heads + head) * self.longest + tokens.positions[:, None]).flatten()
        self._real = tokens.real[:, None, :].expand(-1, heads, -1).reshape(-1, 1)
        self._filler = slice(tokens.count * heads, None)
        self.padding_mask = torch.where(tokens.real, 0.0, -torch.inf)[:, None, None, :]

    def pad(self, x: Tensor) -> Tensor:
        """(tokens, width) to (sentences, heads, longest, head size). Padding must not reach the loss."""
        rows: Tensor = _Gather.apply(x.reshape(len(x) * self.heads, -1), self._to_grid, self._to_list, self._filler)
        return rows.view(self.sentences, self.heads, self.longest, -1)

    def unpad(self, x: Tensor) -> Tensor:
        """(sentences, heads, longest, head size) to (tokens, width)."""
        size = x.shape[-1]
        rows: Tensor = _Gather.apply(x.reshape(-1, size), self._to_list, self._to_grid, self._real)
        return rows.view(-1, self.heads * size)


class _Gather(torch.autograd.Function):
    """`index_select` whose gradient is a gather too, since autograd's scatter-add is several times slower."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, inverse: Tensor, unread: Tensor | slice) -> Tensor:
        """`unread` tells the rows of x that `index` leaves out: as a slice, or as False in a mask."""
        ctx.inverse, ctx.unread = inverse, unread
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        gathered = gradient.index_select(0, ctx.inverse)
        if isinstance(ctx.unread, slice):
            gathered[ctx.unread].zero_()
        else:
            gathered.mul_(ctx.unread.to(gathered.dtype))
        return gathered, None, None, None
