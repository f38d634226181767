"""Whatever file is damaged, the same command gives the right result or one clear message."""

import json
import shutil
from itertools import cycle

import pytest

from mt.training.best_model import BestModel
from tests.toys import MINUTE, metrics, sets, toy_lines, write

DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
}
DISPENSABLE = {"source_hashes.npy", "checksums.json"}
BEYOND_MENDING = {"config.yaml", "run.json", "tokenizer.model"}
WEIGHTS = "model/model.safetensors"


@pytest.fixture(scope="module")
def train(mt, tmp_path_factory):
    """A run of a few tenths of a second, whose loss on the validation pairs falls."""
    folder = tmp_path_factory.mktemp("corpus")
    for language in ("en", "de"):
        write(folder / f"train.{language}", *toy_lines(f"train.{language}")[:60])
        write(folder / f"valid.{language}", *toy_lines(f"valid.{language}")[:2])
    data = "--source", folder / "train.en", "--target", folder / "train.de"
    valid = "--valid-source", folder / "valid.en", "--valid-target", folder / "valid.de"
    settings = sets(training__validate_every=2, training__metric="loss", tokenizer__vocab_size=500)

    def run(out, *more, steps=4, expect=0):
        return mt("train", *data, *valid, *MINUTE, *settings, *more, "--steps", steps, "--out", out, expect=expect)

    return run


@pytest.fixture(scope="module")
def whole(train, tmp_path_factory):
    run = tmp_path_factory.mktemp("whole") / "run"
    train(run)
    return run


@pytest.fixture
def run(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "run")


def files(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")


def contents(folder):
    return {name: (folder / name).read_bytes() for name in files(folder)}


def scores(run):
    return json.loads((run / "result.json").read_bytes())["valid"]


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_of_a_run_is_mended_or_named(train, whole, tmp_path, damage):
    assert len(files(whole)) >= 11
    for number, name in enumerate(files(whole)):
        run = shutil.copytree(whole, tmp_path / str(number))
        DAMAGE[damage](run / name)
        if str(name) in BEYOND_MENDING:
            log = train(run, expect=2).err
            assert log.count("error:") == 1 and str(name) in log, name
        else:
            train(run)
            assert scores(run) == scores(whole), name
        expected = contents(whole / "model")
        if name.name in DISPENSABLE and damage == "missing":
            del expected[name.relative_to("model")]
        assert contents(run / "model") == expected, name


def test_each_file_of_the_cache_is_built_again(train, tmp_path):
    cache, first = tmp_path / "cache", tmp_path / "first"
    quick = sets(data__cache=cache, tokenizer__type="char", training__counted_embeddings=False, model__max_length=40)
    train(first, *quick, steps=1)
    expected = contents(cache)
    names = list(expected)
    assert len(names) >= 12
    for number, (name, damage) in enumerate(zip(names, cycle(DAMAGE.values()))):
        damage(cache / name)
        train(tmp_path / str(number), *quick, steps=1)
        assert (tmp_path / str(number) / WEIGHTS).read_bytes() == (first / WEIGHTS).read_bytes(), name
        assert contents(cache) == expected, name


@pytest.mark.parametrize("name", [WEIGHTS, "model/source_hashes.npy", "tokenizer.model"])
def test_a_file_with_a_changed_byte_is_mended_or_named(train, whole, run, name):
    content = bytearray((run / name).read_bytes())
    content[content.index(b"<to:9>") + 1 if "tokenizer" in name else -10] ^= 1
    (run / name).write_bytes(content)
    assert str(run / name) in train(run, expect=2 if name in BEYOND_MENDING else 0).err
    assert contents(run / "model") == contents(whole / "model")


def test_a_model_that_outlives_its_checkpoint_is_not_replaced_by_a_worse_one(train, whole, run):
    DAMAGE["cut short"](run / "checkpoints/update-000000004.safetensors")
    log = train(run, steps=3).err
    assert "Resuming at update 2" in log and metrics(run, "valid")[-1]["loss"] > scores(whole)["loss"]
    assert contents(run / "model") == contents(whole / "model") and scores(run) == scores(whole)


@pytest.mark.parametrize("saves", [0, 1], ids=["the first model", "the last model"])
def test_a_run_that_dies_between_a_checkpoint_and_its_model_ends_as_one_left_alone(train, whole, tmp_path, saves):
    real_save, left = BestModel.save, iter(range(saves))

    def save_or_die(best_model):
        if best_model.weights and next(left, None) is None:
            raise SystemExit(137)
        real_save(best_model)

    run = tmp_path / "run"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(BestModel, "save", save_or_die)
        train(run, expect=137)
    train(run)
    assert contents(run / "model") == contents(whole / "model") and scores(run) == scores(whole)


def test_a_model_folder_that_is_gone_is_made_again(train, whole, run):
    shutil.rmtree(run / "model")
    train(run)
    assert contents(run / "model") == contents(whole / "model")


def test_a_best_model_that_is_older_than_every_checkpoint_is_restored(train, whole, run, monkeypatch):
    best = scores(whole)["loss"]
    monkeypatch.setattr("mt.training.validation.Evaluation.merit", lambda self, _: -abs(self.scores["loss"] - best))
    shutil.rmtree(run)
    train(run)
    train(run, steps=10)
    (run / WEIGHTS).unlink()
    assert "is written again" in train(run, steps=10).err
    assert contents(run / "model") == contents(whole / "model") and scores(run)["loss"] == best
    assert "warning" not in train(run, steps=10).err


def test_a_finished_run_with_neither_model_nor_checkpoints_is_an_error(train, run):
    for name in ("model", "checkpoints"):
        shutil.rmtree(run / name)
    assert "model.safetensors is missing" in train(run, expect=2).err


def test_a_manifest_that_has_lost_its_data_is_named(train, run):
    (run / "run.json").write_text('{"format": 1}')
    assert "run.json is damaged" in train(run, expect=2).err


def test_damaged_metrics_spoil_no_later_entry(train, run):
    first, *_, last = (run / "metrics.jsonl").read_bytes().splitlines(keepends=True)
    (run / "metrics.jsonl").write_bytes(first + b"\0\xff\n3\n" + last[:20])
    assert "2 damaged lines" in train(run, steps=5).err
    assert json.loads((run / "metrics.jsonl").read_bytes().splitlines()[3])["update"] == 5


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_file_of_a_cached_memory_is_built_again(mt, trained, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    memory = write(tmp_path / "memory.tsv", "en\tde", "dog\tKöter", *(f"a{n} {'b' * 900}\tc" for n in range(250)))

    def translated():
        return mt("translate", trained, "--memory", memory, stdin="dog\n").out

    assert translated() == "Köter\n"
    names = files(tmp_path / "cache")
    assert len(names) >= 2
    for name in names:
        DAMAGE[damage](tmp_path / "cache" / name)
        assert translated() == "Köter\n", name
