"""Tokenised pairs in memory-mapped files, so that a corpus need not fit in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

REAL = 0  # the kind of the corpus's own pairs


class Sentences(NamedTuple):
    """Several sentences end to end."""

    ids: NDArray[np.int32]
    lengths: NDArray[np.int32]

    def lists(self) -> list[list[int]]:
        ids, ends = self.ids.tolist(), self.lengths.cumsum().tolist()
        return [ids[start:end] for start, end in pairwise([0, *ends])]


class Example(NamedTuple):
    source: Sequence[int]  # both end with the end token
    target: Sequence[int]
    part: int  # of the corpus
    kind: int = REAL  # of an extra example, from 1


class Side:
    def __init__(self, ids: NDArray[np.integer], lengths: NDArray[np.int32]) -> None:
        self.ids, self.lengths = ids, lengths
        self._starts = lengths.cumsum(dtype=np.int64) - lengths

    def take(self, rows: NDArray[np.integer]) -> Sentences:
        lengths = self.lengths[rows]
        offsets = np.repeat(self._starts[rows] - (lengths.cumsum() - lengths), lengths)
        return Sentences(self.ids[offsets + np.arange(len(offsets))].astype(np.int32), lengths)


@dataclass(frozen=True)
class Store:
    source: Side
    target: Side
    parts: NDArray[np.int32]  # (pairs,) as in `Example`
    kinds: NDArray[np.int32]  # likewise

    def __len__(self) -> int:
        return len(self.parts)

    def examples(self, rows: NDArray[np.integer]) -> list[Example]:
        sides = self.source.take(rows).lists(), self.target.take(rows).lists()
        return list(map(Example, *sides, self.parts[rows].tolist(), self.kinds[rows].tolist()))

    def part_sizes(self, kind: int, parts: int) -> list[int]:
        return [int(size) for size in np.bincount(self.parts[self.kinds == kind], minlength=parts)]

    def longer_sides(self, rows: NDArray[np.integer]) -> NDArray[np.int32]:
        return np.asarray(np.maximum(self.source.lengths[rows], self.target.lengths[rows]))

    def first_cells(self, rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
        """The first rows that reach so many cells: source times target tokens, which is a pair's cost to align."""
        cells = self.source.lengths[rows].astype(np.int64) * self.target.lengths[rows]
        return rows[: 1 + cells.cumsum().searchsorted(most)]

    def target_counts(self, vocab_size: int, rows: NDArray[np.intp] | None = None) -> NDArray[np.intp]:
        """How often each piece is a target, in an even sample of these rows, or of all."""
        rows = np.arange(len(self)) if rows is None else rows
        return np.bincount(self.target.take(rows[:: 1 + len(rows) // 100_000]).ids, minlength=vocab_size)

    def pieces_in_use(self, vocab_size: int) -> NDArray[np.intp]:
        is_used = np.zeros(vocab_size, bool)
        is_used[self.source.ids] = is_used[self.target.ids] = True
        return np.flatnonzero(is_used)

    @classmethod
    def of(cls, examples: Sequence[Example]) -> "Store":
        return cls._from_columns(_columns(examples))

    @classmethod
    def open(cls, folder: Path, vocab_size: int) -> "Store":
        return cls._from_columns(
            [
                np.asarray(np.memmap(path, dtype, "r")) if path.stat().st_size else np.zeros(0, dtype)
                for path, dtype in _files(folder, vocab_size)
            ]
        )

    @classmethod
    def _from_columns(cls, columns: Sequence[NDArray[Any]]) -> "Store":
        source_ids, source_lengths, target_ids, target_lengths, parts, kinds = columns
        return cls(Side(source_ids, source_lengths), Side(target_ids, target_lengths), parts, kinds)


def _files(folder: Path, vocab_size: int) -> list[tuple[Path, np.dtype[Any]]]:
    """Each column's file and type. Ids take as few bytes as the vocabulary allows."""
    names = "source.ids", "source.lengths", "target.ids", "target.lengths", "parts", "kinds"
    ids = np.min_scalar_type(vocab_size - 1)
    return [(folder / name, ids if name.endswith("ids") else np.dtype(np.int32)) for name in names]


def _columns(examples: Sequence[Example]) -> list[NDArray[np.int32]]:
    sources, targets = [example.source for example in examples], [example.target for example in examples]
    columns: tuple[Iterable[int], ...] = (
        chain.from_iterable(sources), map(len, sources),
        chain.from_iterable(targets), map(len, targets),
        (example.part for example in examples), (example.kind for example in examples),
    )  # fmt: skip
    return [np.fromiter(column, np.int32) for column in columns]


def append_examples(folder: Path, vocab_size: int, examples: Sequence[Example]) -> None:
    for (path, dtype), column in zip(_files(folder, vocab_size), _columns(examples), strict=True):
        with path.open("ab") as file:
            file.write(column.astype(dtype).tobytes())
