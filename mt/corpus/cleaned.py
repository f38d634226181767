"""The training corpora after cleaning: a folder with the text of every pair, and whether it is kept."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt import languages
from mt.corpus.filters import REASONS, Features, count_reasons, rows_by
from mt.corpus.pairs import Pair
from mt.languages import Direction


@dataclass(frozen=True)
class Part:
    """The pairs of one corpus in one direction."""

    corpus: int
    direction: Direction
    synthetic: bool


class CorpusWarning(NamedTuple):
    kind: str  # for code to test, such as "shifted"
    message: str


class CleanedCorpus:
    """Reads what `write_cleaned` wrote."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.features: Features = np.load(folder / "features.npy", mmap_mode="r")
        index = json.loads((folder / "index.json").read_bytes())
        self.files: list[str] = index["files"]
        self.parts = [Part(part["corpus"], Direction(*part["direction"]), part["synthetic"]) for part in index["parts"]]
        self.warnings = [CorpusWarning(*warning) for warning in index["warnings"]]
        self.counts = count_reasons(self.features)
        self.paragraphs: int = index["paragraphs"]  # pairs that were too long, and were split into sentences

    @property
    def directions(self) -> list[Direction]:
        return list(dict.fromkeys(part.direction for part in self.parts))

    def rows(self, reason: str = "kept") -> NDArray[np.intp]:
        return np.flatnonzero(self.features["reason"] == REASONS.index(reason))

    def source_hashes(self) -> NDArray[np.uint64]:
        """Of the kept pairs."""
        return np.asarray(self.features["source_hash"][self.rows()])

    def texts(self, rows: NDArray[np.intp]) -> Iterator[list[str]]:
        """The source and target of these rows, which must be in ascending order."""
        return (cells[:2] for cells in read_cells(self.folder, rows))

    def tagged_texts(self, rows: NDArray[np.intp]) -> Iterator[list[str]]:
        """The same with the inline codes of TMX and XLIFF, as tags."""
        return (cells[-2:] for cells in read_cells(self.folder, rows))

    def pairs(self, rows: NDArray[np.intp]) -> Iterator[Pair]:
        for row, (source, target) in zip(self.features[rows], self.texts(rows), strict=True):
            source_lang, target_lang = self.parts[row["part"]].direction
            yield Pair(source, target, source_lang, target_lang, self.files[row["file"]], int(row["line"]))

    def sample(self, size: int) -> NDArray[np.intp]:
        """Up to `size` kept rows, the same every time."""
        rows = self.rows()
        return rows if len(rows) <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def rows_by_direction(
    features: Features, parts: Sequence[Part], among: NDArray[np.bool_]
) -> Iterator[tuple[Direction, NDArray[np.intp]]]:
    directions = [part.direction for part in parts]
    numbers = np.array([directions.index(direction) for direction in directions], np.uint16)[features["part"]]
    return ((directions[numbers[rows[0]]], rows) for rows in rows_by(numbers, among))


def read_cells(folder: Path, rows: NDArray[np.intp]) -> Iterator[list[str]]:
    """Two texts for most pairs, and two more for one that has inline codes."""
    wanted = np.zeros(rows[-1] + 1 if len(rows) else 0, bool)
    wanted[rows] = True
    with (folder / "pairs.tsv").open("rb") as lines:
        for keep, line in zip(wanted.tobytes(), lines, strict=False):
            if keep:
                yield line[:-1].decode().split("\t")


def same_direction(direction: Direction, known: Sequence[Direction]) -> Direction:
    """The known direction that this one is a spelling of, or else itself. Of pt-BR and pt-PT it is the closer."""
    fitting = [other for other in known if may_be_same(direction, other)]
    closest = languages.best_labels(direction.target_lang, [other.target_lang for other in fitting])
    return min(fitting, key=lambda other: other.target_lang not in closest, default=direction)


def may_be_same(one: Direction, other: Direction) -> bool:
    """An unknown language fits any."""
    return all(languages.UNKNOWN in codes or languages.compatible(*codes) for codes in zip(one, other, strict=True))


def inherited_spellings(directions: Sequence[Direction], inherited: Sequence[Direction]) -> list[Direction]:
    """The directions as a parent with several targets spells them. A variety that it has no tag for keeps its code."""
    wanted, offered = ([each.target_lang for each in side] for side in (directions, inherited))
    new = set(languages.unserved(wanted, offered)) - {languages.UNKNOWN}
    return [each if each.target_lang in new else same_direction(each, inherited) for each in directions]
