"""A memory's file or folder in a form that opens at once: its entries, the hashes of their sources, and an index."""

import json
import mmap
import re
import tempfile
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mt.cache import cache_folder, cached
from mt.corpus.cleaning import text_hash
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.files import digest
from mt.text.normalization import tidy
from mt.text.protection import protect
from mt.text.segments import Segment
from mt.text.sentences import split_sentences

if TYPE_CHECKING:
    from mt.memory.index import Index

_SMALLEST_CACHED = 200_000  # bytes; a smaller file is read anew, which is quick and leaves nothing behind
_START_OF_A_CODE = re.compile(r"[<{%*`\[]")


class Entry(NamedTuple):
    source: str
    target: str
    context: str | None  # None unless it is from a catalogue, whose translations are made for their very places
    form: int | None  # which plural form it is
    tagged: tuple[str, str] | None  # both sides with their inline codes


def shape(protected: Segment) -> str:
    """The same for two segments that differ only in how their codes are spelled."""
    return tidy(protected.masked(lambda code: f"\0{code.role}\0"))


class StoredMemory:
    def __init__(self, corpora: Sequence[Corpus]) -> None:
        paths = [corpus.files[0] for corpus in corpora]
        is_large = sum(path.stat().st_size for path in paths if path.is_file()) >= _SMALLEST_CACHED
        digests = list(map(digest, paths)) if is_large else []
        self._key = [digests, [asdict(corpus) | {"files": corpus.files[0].name} for corpus in corpora]]
        self._scratch = None if is_large else tempfile.TemporaryDirectory()

        def build(folder: Path) -> None:
            _write_entries(folder, chain.from_iterable(map(read_pairs, corpora)))
            for path, before in zip(paths, digests, strict=False):
                if digest(path) != before:  # the cache would keep the new entries for the old file
                    raise UserError(f"{path} changed while it was read.", "Try again once it is saved.")

        folder = self._folder("entries", build)
        self._starts, self._hashes, self._rows = (
            np.load(folder / f"{name}.npy") for name in ("starts", "hashes", "rows")
        )
        with (folder / "entries.jsonl").open("rb") as file:
            self._lines = (
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large and len(self) else file.read()
            )

    def _folder(self, name: str, build: Callable[[Path], None]) -> Path:
        if self._scratch:
            return cached(Path(self._scratch.name), name, build)
        return cached(cache_folder(None) / "memories", [self._key, name], build)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def entry(self, row: int) -> Entry:
        return Entry(*json.loads(self._lines[self._starts[row] : self._starts[row + 1]]))

    def source(self, row: int) -> str:
        return self.entry(row).source

    def entries_for(self, key: str) -> list[Entry]:
        """Those whose source has this text or this shape, in the file's order."""
        wanted = np.uint64(text_hash(key))
        first, last = self._hashes.searchsorted(wanted), self._hashes.searchsorted(wanted, side="right")
        return [self.entry(row) for row in self._rows[first:last]]

    @cached_property
    def index(self) -> "Index":
        """Only a model that reads near matches needs it, and scipy, which takes a while to load."""
        from mt.memory.index import Index

        def build(folder: Path) -> None:
            Index.of(map(self.source, range(len(self)))).save(folder / "index.npz")

        return Index.load(self._folder("index", build) / "index.npz")


def _write_entries(folder: Path, pairs: Iterable[Pair]) -> None:
    starts, hashes, rows = array("q", [0]), array("Q"), array("q")
    with (folder / "entries.jsonl").open("wb") as file:
        for entry, keys in _entries_and_keys(pairs):
            for key in keys:
                hashes.append(text_hash(key))
                rows.append(len(starts) - 1)
            starts.append(starts[-1] + file.write(json.dumps(entry, ensure_ascii=False).encode() + b"\n"))
    order = np.argsort(hashes, kind="stable")
    np.save(folder / "starts.npy", starts)
    np.save(folder / "hashes.npy", np.asarray(hashes)[order])
    np.save(folder / "rows.npy", np.asarray(rows)[order])


def _entries_and_keys(pairs: Iterable[Pair]) -> Iterator[tuple[Entry, list[str]]]:
    """Each entry with the keys of its exact matches. A paragraph's sentences have none, and serve as near matches."""
    for pair in pairs:
        if pair.skip or not pair.target or not (pair.context is not None or pair.target.strip()):
            continue
        source = pair.tagged[0] if pair.tagged else pair.source
        lacks_a_value = pair.tagged and re.search(r"\{x\d+\}", source)  # without its codes it is another sentence
        keys = [] if lacks_a_value else [tidy(pair.source)]
        if _START_OF_A_CODE.search(source) and (protected := protect(Segment.of(source))).codes:
            keys.append(shape(protected))
        yield Entry(pair.source, pair.target, pair.context, pair.form, pair.tagged), keys
        sources = split_sentences(pair.source, pair.source_lang)
        if len(sources) > 1 and len(targets := split_sentences(pair.target, pair.target_lang)) == len(sources):
            yield from ((Entry(*sides, None, None, None), []) for sides in zip(sources, targets, strict=True))
