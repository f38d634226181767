"""A stretch that is overwritten in a stored file gives a rebuild or a message, and never another translation."""

import random
import shutil

import pytest

from mt.engines.opening import open_folder, open_model
from mt.errors import UserError
from mt.storage import checksums
from mt.storage.model_folder import write_weights
from tests.toys import untrained_folder, write


def overwritten(path, times):
    """Damages the file in one way after another, and then restores it."""
    whole, chance = path.read_bytes(), random.Random(path.name)
    for _ in range(times):
        start, filler = chance.randrange(len(whole)), chance.choice([b"\0", b" ", b"1", b"x", b"\xff"])
        length = min(chance.choice([1, 8, 300, 1 << 18]), len(whole) - start)
        path.write_bytes(whole[:start] + filler * length + whole[start + length :])
        if path.read_bytes() != whole:
            yield
    path.write_bytes(whole)


@pytest.fixture
def for_transformers(mt, tmp_path):
    classic = untrained_folder(tmp_path / "classic", norm="post", rotary=False, bias=True, activation="relu")
    mt("export", classic, "--format", "huggingface", "--out", tmp_path / "exported")
    return tmp_path / "exported"


@pytest.mark.parametrize("kind", ["trained", "exported", "for_transformers"])
def test_each_file_of_a_model_is_named(request, tmp_path, caplog, kind):
    original = request.getfixturevalue(kind)
    folder = shutil.copytree(original / "model" if kind == "trained" else original, tmp_path / "model")
    paths = [path for path in folder.iterdir() if path.name not in (checksums.CHECKSUMS, "README.md")]
    assert len(paths) >= 4
    for path in paths:
        for _ in overwritten(path, 6):
            with pytest.raises(UserError, match=path.name):
                open_model(folder)


def test_damaged_checksums_are_named_or_change_nothing(trained, tmp_path):
    folder = shutil.copytree(trained / "model", tmp_path / "model")
    refused = 0
    for _ in overwritten(folder / checksums.CHECKSUMS, 60):
        try:
            open_model(folder)
        except UserError as error:
            refused += 1
            assert checksums.CHECKSUMS in str(error)
    assert refused > 40


def test_an_edited_config_gets_a_warning_until_the_checksums_are_deleted(mt, exported, tmp_path):
    config = shutil.copytree(exported, tmp_path / "model") / "config.yaml"
    config.write_text(config.read_text().replace("beam: ", "beam:  "))
    assert "config.yaml has been edited" in mt("translate", config.parent, stdin="1").err
    (config.parent / checksums.CHECKSUMS).unlink()
    assert mt("translate", config.parent, stdin="1").err == ""


def test_a_model_opens_at_each_step_of_saving_a_better_one(trained, tmp_path, monkeypatch):
    folder, write_file, seen = shutil.copytree(trained / "model", tmp_path / "model"), checksums.write_atomically, []

    def write_and_open(path, content):
        write_file(path, content)
        seen.append(open_folder(folder).weights()["output_bias"].any())

    weights = open_folder(folder).weights()
    monkeypatch.setattr(checksums, "write_atomically", write_and_open)
    write_weights(folder, {name: 0 * array for name, array in weights.items()})
    assert seen == [True, False, False]


def test_each_file_of_a_cached_memory_is_built_again(mt, exported, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    memory = write(tmp_path / "memory.tsv", "en\tde", "dog\tKöter", *(f"a{n} {'b' * 9000}\tc" for n in range(25)))
    command = "translate", exported, "--memory", memory
    mt(*command)
    (entries,) = tmp_path.glob("cache/**/entries.sqlite")
    entries.write_bytes(entries.read_bytes().replace(b"ter", b"der"))
    assert mt(*command, stdin="dog\n").out == "Köter\n"
    for path in list(entries.parent.iterdir()):
        for _ in overwritten(path, 1):
            assert mt(*command, stdin="dog\n").out == "Köter\n"
