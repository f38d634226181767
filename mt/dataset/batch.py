"""From rows of the store to the tensors that the model reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from mt.dataset.plan import Rows
from mt.dataset.shapes import Shape
from mt.dataset.store import Store
from mt.model.packing import Packed, group_by_length, to_device

NO_LABEL = -1  # of filler


@dataclass(frozen=True)
class Batch:
    """Sentence pairs, without padding."""

    source: Packed
    target: Packed  # shifted right: the start token, then all but the last token of each sentence
    labels: Tensor  # (target tokens,) the token to predict at each place of `target`

    @classmethod
    def from_store(cls, store: Store, rows: Rows, start_token: int) -> Self:
        labels, lengths = store.target.take(rows)
        shifted = np.roll(labels, 1)
        shifted[lengths.cumsum() - lengths] = start_token
        source = Packed.pack(*store.source.take(rows))
        return cls(source, Packed.pack(shifted, lengths), torch.from_numpy(labels.astype(np.int64)))

    def __len__(self) -> int:
        """The number of pairs."""
        return len(self.source.real)

    @property
    def shape(self) -> Shape:
        source, target = self.source, self.target
        return Shape(len(self), source.grid.shape[1], target.grid.shape[1], len(source.ids), len(target.ids))

    def filled(self, shape: Shape) -> Self:
        """With filler up to a shape that holds it."""
        return type(self)(
            self.source.filled(shape.source_tokens, shape.pairs, shape.longest_source),
            self.target.filled(shape.target_tokens, shape.pairs, shape.longest_target),
            F.pad(self.labels, (0, shape.target_tokens - len(self.labels)), value=NO_LABEL),
        )

    def tensors(self) -> list[Tensor]:
        """All of a batch that is `filled`."""
        return [*vars(self.source).values(), *vars(self.target).values(), self.labels]

    def to(self, device: torch.device) -> Self:
        return type(self)(self.source.to(device), self.target.to(device), to_device(self.labels, device))

    def longer_sides(self) -> NDArray[np.int64]:
        """(pairs,) The tokens in each pair's source or target, whichever has more."""
        return np.asarray(np.maximum(self.source.real.numpy().sum(axis=1), self.target.real.numpy().sum(axis=1)))

    def groups(self, pairs: Sequence[int], padded_tokens: int) -> list[NDArray[np.int64]]:
        """These pairs, longest first, in groups that would have at most `padded_tokens` a side if padded."""
        chosen = np.asarray(pairs)
        return [chosen[group] for group in group_by_length(self.longer_sides()[chosen].tolist(), padded_tokens)]

    def micro_batches(self, pairs: Sequence[int], padded_tokens: int, multiple: int) -> list[Self]:
        """A batch for each of the `groups`, with filler up to a `multiple` of tokens. This one must be on the host."""
        return [self._select(group, multiple) for group in self.groups(pairs, padded_tokens)]

    def _select(self, pairs: NDArray[np.integer], multiple: int) -> Self:
        source_places, source_lengths = _places(self.source, pairs)
        target_places, target_lengths = _places(self.target, pairs)
        return type(self)(
            Packed.pack(self.source.ids.numpy()[source_places], source_lengths, multiple, fast_rows=True),
            Packed.pack(self.target.ids.numpy()[target_places], target_lengths, multiple, fast_rows=True),
            torch.from_numpy(self.labels.numpy()[target_places]),
        )


def _places(packed: Packed, sentences: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where the tokens of these sentences lie in the flat list, and the sentences' lengths."""
    real = packed.real.numpy()[sentences]
    return packed.grid.numpy()[sentences][real], real.sum(axis=1)
