"""A memory's file or folder in a form that opens at once: its entries, the hashes of their sources, and an index."""

import json
import mmap
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.files import digest
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.storage.cache import cache_folder, cached, drop_outdated
from mt.text.normalization import text_hash, tidy
from mt.text.sentences import split_sentences

if TYPE_CHECKING:
    from mt.memory.index import Index

_SMALLEST_CACHED = 200_000  # bytes; a smaller file is read anew, which is quick and leaves nothing behind
_ARRAYS = "starts", "hashes", "rows"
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
        digests = {path: digest(path) for path in paths if path.is_file()}
        self._home: Path | None = None  # its entry in the cache
        self._lines: bytes | mmap.mmap
        pairs = chain.from_iterable(map(read_pairs, corpora))
        if sum(path.stat().st_size for path in digests) < _SMALLEST_CACHED:
            drop_outdated(cache_folder(None), digests)  # it may have been larger
            self._starts, self._hashes, self._rows = _write_entries(lines := BytesIO(), pairs)
            self._lines = lines.getvalue()
            return

        def build(folder: Path) -> None:
            with (folder / "entries.jsonl").open("wb") as file:
                for name, content in zip(_ARRAYS, _write_entries(file, pairs), strict=True):
                    np.save(folder / f"{name}.npy", content)
            for path, before in digests.items():
                if digest(path) != before:  # the cache would keep the new entries for the old file
                    raise UserError(f"{path} changed while it was read.", "Try again once it is saved.")

        key = [list(digests.values()), [asdict(corpus) | {"files": corpus.files[0].name} for corpus in corpora]]
        folder = cached(cache_folder(None) / "memories", key, build, digests)
        self._home = folder.parent
        self._starts, self._hashes, self._rows = (np.load(folder / f"{name}.npy") for name in _ARRAYS)
        with (folder / "entries.jsonl").open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if len(self) else b""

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

        sources = map(self.source, range(len(self)))
        if not self._home:
            return Index.of(sources)
        folder = cached(self._home / "index", None, lambda folder: Index.of(sources).save(folder / "index.npz"))
        return Index.load(folder / "index.npz")


def _write_entries(file: BinaryIO, pairs: Iterable[Pair]) -> tuple[NDArray[Any], ...]:
    """Gives where each entry starts, the sorted hashes of the keys, and each hash's entry."""
    starts, hashes, rows = array("q", [0]), array("Q"), array("q")
    for entry, keys in _entries_and_keys(pairs):
        for key in keys:
            hashes.append(text_hash(key))
            rows.append(len(starts) - 1)
        starts.append(starts[-1] + file.write(json.dumps(entry, ensure_ascii=False).encode() + b"\n"))
    order = np.argsort(hashes, kind="stable")
    return np.asarray(starts), np.asarray(hashes)[order], np.asarray(rows)[order]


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
