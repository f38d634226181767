"""Sentences as one flat list of real tokens. Only attention needs padding, so only attention gets it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from mt.model import fast_paths


def to_device(tensor: Tensor, device: torch.device) -> Tensor:
    """Copy without making the host wait for a GPU."""
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def group_by_length(lengths: Sequence[int], padded_tokens: int) -> Iterator[list[int]]:
    """Indexes, longest first, in groups whose padded size is at most `padded_tokens`, or of one sentence."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        count = max(1, padded_tokens // lengths[order[start]])
        yield order[start : start + count]
        start += count


@dataclass(frozen=True)
class Packed:
    """Several sentences end to end, and where each token lies in a padded grid.

    The list may end in filler, which rounds its size up and belongs to no sentence. The grid may end in empty rows.
    """

    ids: Tensor  # (tokens,)
    positions: Tensor  # (tokens,) the place of each token in its sentence
    sentences: Tensor  # (tokens,) the sentence of each token
    is_token: Tensor | None  # (tokens,) False for filler; None if there can be none
    grid: Tensor  # (sentences, longest) the token in each cell; padding repeats some real token
    real: Tensor  # (sentences, longest) False for padding

    @classmethod
    def pack(
        cls, ids: NDArray[np.integer], lengths: NDArray[np.integer], multiple: int = 1, fast_rows: bool = False
    ) -> Self:
        """With a `multiple`, the list is filled up to that, and the grid to one of a few sizes.

        With `fast_rows`, the grid is widened if that is quicker.
        """
        lengths = lengths.astype(np.int64)
        starts = lengths.cumsum() - lengths
        sentences = np.repeat(np.arange(len(lengths)), lengths)
        positions = np.arange(len(ids)) - starts[sentences]

        rows, longest = len(lengths), int(lengths.max())
        if fast_rows:
            longest = fast_paths.fast_row_length(longest)
        if multiple > 1:
            rows, longest = fast_paths.rounded_size(rows), fast_paths.rounded_size(longest)
        grid, real = np.zeros((rows, longest), np.int64), np.zeros((rows, longest), np.bool_)
        grid[: len(lengths)] = starts[:, None] + np.minimum(np.arange(longest), lengths[:, None] - 1)
        real[: len(lengths)] = np.arange(longest) < lengths[:, None]

        filler = -len(ids) % multiple
        lists = np.zeros((3, len(ids) + filler), np.int64)
        lists[:, : len(ids)] = ids, positions, sentences
        is_token = torch.arange(len(ids) + filler) < len(ids) if multiple > 1 else None
        flat = torch.from_numpy(lists)
        return cls(flat[0], flat[1], flat[2], is_token, torch.from_numpy(grid), torch.from_numpy(real))

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]], device: torch.device) -> Self:
        return cls.pack(np.concatenate(sentences), np.array([len(ids) for ids in sentences])).to(device)

    def filled(self, tokens: int, sentences: int, longest: int) -> Self:
        """With a list and a grid of these sizes, which must be at least its own."""
        filler = (0, tokens - len(self.ids))
        padding = (0, longest - self.grid.shape[1], 0, sentences - len(self.grid))
        is_token = torch.ones_like(self.ids, dtype=torch.bool) if self.is_token is None else self.is_token
        return type(self)(
            ids=F.pad(self.ids, filler),
            positions=F.pad(self.positions, filler),
            sentences=F.pad(self.sentences, filler),
            is_token=F.pad(is_token, filler),
            grid=F.pad(self.grid, padding),
            real=F.pad(self.real, padding),
        )

    def to(self, device: torch.device) -> Self:
        moved = {name: to_device(each, device) for name, each in vars(self).items() if each is not None}
        return replace(self, **moved)


class Layout:
    """Pads and splits into heads with one gather, and undoes both with another."""

    def __init__(self, tokens: Packed, heads: int) -> None:
        self.heads = heads
        self.sentences, self.longest = tokens.real.shape
        self.padding_mask = torch.where(tokens.real, 0.0, -torch.inf)[:, None, None, :]
        self.padding_mask[..., 0] = 0  # an empty row must attend to something, or its softmax is not a number
        # A row is one head's part of one token. The grid has them by (sentence, head, position), the list by
        # (token, head).
        head = torch.arange(heads, device=tokens.ids.device)
        self._to_grid = (tokens.grid[:, None, :] * heads + head[:, None]).flatten()
        self._to_list = (
            (tokens.sentences[:, None] * heads + head) * self.longest + tokens.positions[:, None]
        ).flatten()
        self._real_in_grid = tokens.real[:, None, :].expand(-1, heads, -1).reshape(-1, 1)
        self._real_in_list = None
        if tokens.is_token is not None:
            self._real_in_list = tokens.is_token[:, None].expand(-1, heads).reshape(-1, 1)

    def pad(self, x: Tensor) -> Tensor:
        """(tokens, width) to (sentences, heads, longest, head size). Padding must not reach the loss."""
        rows = x.reshape(len(x) * self.heads, -1)
        padded = fast_paths.gather(rows, self._to_grid, self._to_list, self._real_in_list)
        return padded.view(self.sentences, self.heads, self.longest, -1)

    def unpad(self, x: Tensor) -> Tensor:
        """(sentences, heads, longest, head size) to (tokens, width)."""
        head_size = x.shape[-1]
        listed = fast_paths.gather(x.reshape(-1, head_size), self._to_list, self._to_grid, self._real_in_grid)
        return listed.view(-1, self.heads * head_size)
