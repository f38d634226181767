"""The cache is its owner's alone, and keeps no more than is of use."""

import subprocess
import sys

import pytest

from mt.corpus.pairs import Corpus
from mt.memory.stored import StoredMemory
from mt.storage import cache
from tests.toys import spawn, write

PADDING = [f"a{n} {'b' * 9000}\tc" for n in range(25)]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/mt"


def holds(root, text):
    return any(text.encode() in path.read_bytes() for path in root.rglob("*") if path.is_file())


def open_memory(path, *rows):
    return StoredMemory([Corpus((write(path, *rows),))])


def test_only_its_owner_can_read_the_cache_even_if_others_once_could(mt, root, tmp_path):
    (root / "corpora" / ("0" * 24) / "ready").mkdir(parents=True)
    write(root / "corpora" / ("0" * 24) / "ready/pairs.tsv", "of an earlier release")
    mt("data", "--corpus", write(tmp_path / "c.tsv", "secret\tgeheim"))
    (pairs,) = root.glob("**/pairs.tsv")
    assert [path.stat().st_mode & 0o077 for path in (root, pairs.parents[1], pairs.parent, pairs)] == [0] * 4


def test_what_a_user_has_in_a_chosen_folder_stays_as_it_is(mt, tmp_path):
    shared = tmp_path / "shared"
    theirs = [shared, shared / "corpora", shared / "models", shared / "models/507f1f77bcf86cd799439011"]
    for folder in theirs:
        folder.mkdir()
        folder.chmod(0o755)
    notes = write(theirs[-1] / "notes.txt", "by hand")
    mt("data", "--corpus", write(tmp_path / "c.tsv", "secret\tgeheim"), "--set", f"data.cache={shared}")
    assert notes.exists() and [folder.stat().st_mode & 0o077 for folder in theirs] == [0o055] * 4
    assert [home.stat().st_mode & 0o077 for home in shared.glob("corpora/*")] == [0]


@pytest.mark.parametrize("rest", [PADDING, ["a\tb"]], ids=["large", "small"])
def test_the_old_version_of_a_memory_is_dropped_with_its_index(root, tmp_path, rest):
    old = open_memory(tmp_path / "m.tsv", "secret\tgeheim", *PADDING)
    open_memory(tmp_path / "other.tsv", "other\tanders", *PADDING)
    assert old.index and holds(root, "geheim")
    open_memory(tmp_path / "m.tsv", *rest)
    assert not holds(root, "geheim") and holds(root, "anders") and not list(root.glob("**/index.npz"))
    assert old.entry(0).target == "geheim"


def test_the_old_version_of_a_corpus_is_dropped(mt, root, tmp_path):
    for row in ("secret\tgeheim", "other\tanders"):
        mt("data", "--corpus", write(tmp_path / "c.tsv", row))
    assert holds(root, "anders") and not holds(root, "geheim")


def test_what_another_process_uses_stays_until_that_ends(root, tmp_path):
    path = write(tmp_path / "m.tsv", "secret\tgeheim", *PADDING)
    program = (
        "import pathlib, sys; from mt.storage import cache; path = pathlib.Path(sys.argv[1]); "
        "build = lambda folder: (folder / 'text').write_bytes(path.read_bytes()); "
        "print(cache.cached(cache.cache_folder(None) / 'corpora', 1, build, {path: 'digest'}), flush=True); input()"
    )
    with spawn(path, command=[sys.executable, "-c", program], stdin=subprocess.PIPE) as process:
        assert process.stdout.readline()
        path.unlink()
        cache.drop_outdated(root, {})
        assert holds(root, "geheim")
        process.kill()
    cache.drop_outdated(root, {})
    assert not holds(root, "geheim")


def test_past_its_limit_the_cache_drops_what_was_used_longest_ago(root, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 25_000)
    monkeypatch.setattr(cache, "_MOST_HELD", 1)
    monkeypatch.setattr(cache, "_held", {})
    for name in ("first", "second", "first", "third"):
        cache.cached(cache.cache_folder(None) / "corpora", name, lambda folder: write(folder / name, "x" * 10_000))  # noqa: B023
    assert sorted(path.name for path in root.glob("corpora/*/ready/*") if not path.suffix) == ["first", "third"]


def test_an_entry_that_is_larger_than_the_limit_outlasts_a_small_one(root, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 20_000)
    monkeypatch.setattr(cache, "_MOST_HELD", 1)
    monkeypatch.setattr(cache, "_held", {})
    corpora = cache.cache_folder(None) / "corpora"
    large = cache.cached(corpora, "large", lambda folder: write(folder / "text", "x" * 40_000))
    cache.cached(corpora, "small", lambda folder: write(folder / "text", "x"))
    assert large.exists()
