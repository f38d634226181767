"""A memory's file or folder as a database of its entries, which opens at once, and an index for near matches."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.files import digest
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.storage.cache import cache_folder, cached, drop_outdated
from mt.text.normalization import tidy
from mt.text.sentences import split_sentences

if TYPE_CHECKING:
    from mt.memory.index import Index

_SMALLEST_CACHED = 200_000  # bytes; a smaller file is read anew, which is quick and leaves nothing behind
_DATABASE = "entries.sqlite"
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
    def __init__(self, corpora: Sequence[Corpus], more: Iterable[Pair] = ()) -> None:
        """`more` pairs are for a memory that has no file of its own."""
        paths = [path for corpus in corpora for path in corpus.files]
        digests = {path: digest(path) for path in paths if path.is_file()}
        self._home: Path | None = None  # its entry in the cache
        pairs = chain(chain.from_iterable(map(read_pairs, corpora)), more)
        if sum(path.stat().st_size for path in digests) < _SMALLEST_CACHED:
            drop_outdated(cache_folder(None), digests)  # it may have been larger
            self._database = _filled(":memory:", pairs)
            return

        def build(folder: Path) -> None:
            _filled(folder / _DATABASE, pairs).close()
            for path, before in digests.items():
                if digest(path) != before:  # the cache would keep the new entries for the old file
                    raise UserError(f"{path} changed while it was read.", "Try again once it is saved.")

        key = [list(digests.values()), [asdict(corpus) | {"files": corpus.files[0].name} for corpus in corpora]]
        folder = cached(cache_folder(None) / "memories", [_DATABASE, *key], build, digests)
        self._home = folder.parent
        address = f"{(folder / _DATABASE).absolute().as_uri()}?immutable=1"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)

    def entry(self, row: int) -> Entry:
        (found,) = self._select("entries WHERE row = ?", row)
        return found

    def source(self, row: int) -> str:
        return self.entry(row).source

    def entries(self) -> Iterator[Entry]:
        return self._select("entries ORDER BY row")

    def entries_for(self, key: str) -> list[Entry]:
        """Those whose source has this text or this shape, in the file's order."""
        return list(self._select("keys JOIN entries USING (row) WHERE key = ? ORDER BY row", key))

    def _select(self, clauses: str, *values: object) -> Iterator[Entry]:
        return (Entry(*json.loads(each)) for (each,) in self._database.execute(f"SELECT entry FROM {clauses}", values))

    @cached_property
    def index(self) -> "Index":
        """Only a model that reads near matches needs it, and scipy, which takes a while to load."""
        from mt.memory.index import Index

        sources = (entry.source for entry in self.entries())
        if not self._home:
            return Index.of(sources)
        folder = cached(self._home / "index", None, lambda folder: Index.of(sources).save(folder / "index.npz"))
        return Index.load(folder / "index.npz")


def _filled(path: Path | str, pairs: Iterable[Pair]) -> sqlite3.Connection:
    with sqlite3.connect(path, check_same_thread=False) as database:
        database.executescript("CREATE TABLE entries (row INTEGER PRIMARY KEY, entry); CREATE TABLE keys (key, row)")
        for row, (entry, keys) in enumerate(_entries_and_keys(pairs)):
            database.execute("INSERT INTO entries VALUES (?, ?)", (row, json.dumps(entry, ensure_ascii=False)))
            database.executemany("INSERT INTO keys VALUES (?, ?)", ((key, row) for key in keys))
        database.execute("CREATE INDEX by_key ON keys (key)")
    return database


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
