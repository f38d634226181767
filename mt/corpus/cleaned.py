"""The training corpora after cleaning: a folder with the text of every pair, and whether it is kept."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mt import languages
from mt.config.sections import CorpusConfig, DataConfig
from mt.corpus import cleaning
from mt.corpus.cleaning import FACTS, KEPT, REASONS, Facts
from mt.corpus.line_shifts import first_shift
from mt.corpus.pairs import Corpus, Pair, locate
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.languages import Direction
from mt.text.normalization import normalize, tidy

_BLOCK = 2000
_MOST_HELD_OUT = 1000
_ALARMING_FRACTION = 0.25
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


@dataclass(frozen=True)
class Part:
    """The pairs of one corpus in one direction."""

    corpus: int
    direction: Direction
    synthetic: bool


class CleanedCorpus:
    """Reads what `write_cleaned` wrote."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts: Facts = np.load(folder / "facts.npy", mmap_mode="r")
        index = json.loads((folder / "index.json").read_bytes())
        self.files: list[str] = index["files"]
        self.parts = [Part(part["corpus"], Direction(*part["direction"]), part["synthetic"]) for part in index["parts"]]
        self.warnings: list[str] = index["warnings"]
        self.counts: dict[str, int] = index["counts"]

    @property
    def directions(self) -> list[Direction]:
        return list(dict.fromkeys(part.direction for part in self.parts))

    def rows(self, reason: str = "kept") -> NDArray[np.intp]:
        return np.flatnonzero(self.facts["reason"] == REASONS.index(reason))

    def source_hashes(self) -> NDArray[np.uint64]:
        """Of the kept pairs."""
        return np.asarray(self.facts["source_hash"][self.rows()])

    def texts(self, rows: NDArray[np.intp]) -> Iterator[list[str]]:
        """The source and target of these rows, which must be in ascending order."""
        return (cells[:2] for cells in self._cells(rows))

    def tagged_texts(self, rows: NDArray[np.intp]) -> Iterator[list[str]]:
        """The same with the inline codes of TMX and XLIFF, as tags."""
        return (cells[-2:] for cells in self._cells(rows))

    def _cells(self, rows: NDArray[np.intp]) -> Iterator[list[str]]:
        """Two for most pairs, and two more for one that has inline codes."""
        wanted = np.zeros(rows[-1] + 1 if len(rows) else 0, bool)
        wanted[rows] = True
        with (self.folder / "pairs.tsv").open("rb") as lines:
            for keep, line in zip(wanted.tobytes(), lines, strict=False):
                if keep:
                    yield line[:-1].decode().split("\t")

    def pairs(self, rows: NDArray[np.intp]) -> Iterator[Pair]:
        for fact, (source, target) in zip(self.facts[rows], self.texts(rows), strict=True):
            source_lang, target_lang = self.parts[fact["part"]].direction
            yield Pair(source, target, source_lang, target_lang, self.files[fact["file"]], int(fact["line"]))

    def sample(self, size: int) -> NDArray[np.intp]:
        """Up to `size` kept rows, the same every time."""
        rows = self.rows()
        return rows if len(rows) <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))


def training_corpora(data: DataConfig) -> list[Corpus]:
    if not data.train:
        raise UserError("no training data.", "Give $source and $target, or $corpus, or $data.train in a config.")
    return [locate(corpus, data) for corpus in data.train]


def read_references(corpora: Sequence[CorpusConfig], data: DataConfig) -> list[Pair]:
    """Validation or test pairs. They are not cleaned, but both sides must have text."""
    found = []
    for corpus in corpora:
        pairs = [
            pair
            for pair in read_pairs(locate(corpus, data))
            if not pair.skip and tidy(pair.source) and tidy(pair.target)
        ]
        if not pairs:
            raise UserError(f"{corpus.path or corpus.source} has no pair with text on both sides.", "Check the file.")
        found += pairs
    return found


def write_cleaned(
    folder: Path, corpora: Sequence[Corpus], evaluated: Sequence[Pair], data: DataConfig, hold_out: bool
) -> None:
    """`evaluated` holds the validation and test pairs. With `hold_out`, validation pairs are set aside."""
    facts, parts, files, quoting = _spool(folder / "pairs.tsv", corpora, data)
    cleaning.clean(facts, data.cleaning, {normalize(pair.source, data.normalization) for pair in evaluated})
    directions = list(dict.fromkeys(part.direction for part in parts))
    for direction in directions if hold_out else ():
        real = [index for index, part in enumerate(parts) if part.direction == direction and not part.synthetic]
        candidates = np.isin(facts["part"], real) & (facts["reason"] == KEPT)
        if candidates.any():
            cleaning.hold_out(facts, candidates, int(np.clip(candidates.sum() // 40, 1, _MOST_HELD_OUT)))
    counts = {reason: int(count) for reason, count in zip(REASONS, np.bincount(facts["reason"]), strict=False) if count}
    index = {"files": files, "parts": [asdict(part) for part in parts], "counts": counts}
    np.save(folder / "facts.npy", facts)
    (folder / "index.json").write_text(json.dumps(index | {"warnings": quoting + _warnings(facts, files, counts)}))


def _spool(path: Path, corpora: Sequence[Corpus], data: DataConfig) -> tuple[Facts, list[Part], list[str], list[str]]:
    """Write each pair's text. Gives their facts, the parts, the files' names, and warnings."""
    parts: list[Part] = []
    warnings: dict[int, str] = {}
    files: dict[str, int] = {}
    blocks = []
    with path.open("wb") as out:
        for number, corpus in enumerate(corpora):
            part_of: dict[tuple[str, ...], int] = {}
            pairs = read_pairs(corpus)
            while block := list(islice(pairs, _BLOCK)):
                if number not in warnings and (quoted := _quoted_by_a_spreadsheet(block)):
                    warnings[number] = (
                        f"{quoted.file}, line {quoted.line}: the text looks quoted by a spreadsheet, but only in a CSV "
                        "file are such quotes removed. If it was, name the file .csv, or save it as xlsx."
                    )
                rows, lines = [], []
                for pair in block:
                    source, target = (
                        normalize(pair.source, data.normalization),
                        normalize(pair.target, data.normalization),
                    )
                    direction = pair.source_lang, pair.target_lang
                    if direction not in part_of:
                        part_of[direction] = len(parts)
                        known = [part.direction for part in parts]
                        parts.append(Part(number, same_direction(Direction(*direction), known), corpus.synthetic))
                    origin = part_of[direction], pair.line, files.setdefault(pair.file, len(files))
                    rows.append((REASONS.index(pair.skip or "kept"), *origin, *cleaning.describe(source, target)))
                    tagged = [normalize(text, data.normalization) for text in pair.tagged] if pair.tagged else ()
                    lines.append("\t".join((source, target, *tagged)) + "\n")
                out.write("".join(lines).encode())
                blocks.append(np.array(rows, FACTS))
    return np.concatenate(blocks), parts, list(files), list(warnings.values())


def _quoted_by_a_spreadsheet(pairs: Sequence[Pair]) -> Pair | None:
    """A pair with doubled quotes inside quotes, or the first if every text is in quotes."""
    quoted = [(pair, text) for pair in pairs for text in pair[:2] if text[:1] == '"' and _QUOTED_CELL.fullmatch(text)]
    return next((pair for pair, text in quoted if len(quoted) == 2 * len(pairs) or '""' in text[1:-1]), None)


def same_direction(direction: Direction, known: Sequence[Direction]) -> Direction:
    """The known direction that this one is a spelling of, or else itself. An unknown language fits any."""
    for other in known:
        if all(
            languages.UNKNOWN in codes or languages.compatible(*codes) for codes in zip(direction, other, strict=True)
        ):
            return other
    return direction


def _warnings(facts: Facts, files: list[str], counts: dict[str, int]) -> list[str]:
    warnings = []
    dropped = {reason: count for reason, count in counts.items() if reason not in ("kept", "held_out")}
    if sum(dropped.values()) > _ALARMING_FRACTION * len(facts):
        warnings.append(
            f"{sum(dropped.values()) / len(facts):.0%} of the pairs are dropped, most of them as "
            f"{max(dropped, key=dropped.__getitem__)}. `mt data` shows examples."
        )
    for number, name in enumerate(files):
        rows = np.flatnonzero(facts["file"] == number)
        shift = first_shift(facts["source_length"][rows], facts["target_length"][rows])
        if shift is not None:
            warnings.append(
                f"{name}: the two sides look shifted against each other from near line {facts['line'][rows[shift]]:,}. "
                "Check for a missing or extra line."
            )
    return warnings
