"""What earlier releases stored: `format-1` is from 23a0f61. Never regenerate a folder: add one for each release."""

import json
import shutil
import zlib

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from tests.toys import ROOT, TOY, metrics, write

STORED = ROOT / "tests/stored"
RELEASES = sorted(STORED.iterdir())
each_release = pytest.mark.parametrize("stored", RELEASES, ids=lambda path: path.name)


@pytest.fixture
def run(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    return shutil.copytree(stored / "run", tmp_path / "run")


def weights(run):
    return (run / "model/model.safetensors").read_bytes()


def test_a_stored_model_translates_as_it_did(mt):
    stored = STORED / "format-1"
    translated = mt("translate", stored / "run/model", "-i", stored / "source.txt").out
    assert translated == (stored / "translation.txt").read_text("utf-8")


def test_a_stored_model_scores_as_it_did(mt):
    stored = STORED / "7826799"
    pairs = "--source", stored / "source.txt", "--target", stored / "translation-by-export.txt"
    now, then = mt("score", stored / "run", *pairs, "--json").out, (stored / "scores.jsonl").read_text("utf-8")
    scores = [[json.loads(line)["log_probability"] for line in each.splitlines()] for each in (now, then)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3) and len(scores[0]) == 4


@each_release
def test_a_stored_export_translates_as_it_did(mt, stored):
    translated = mt("translate", stored / "export", "-i", stored / "source.txt").out
    assert translated == (stored / "translation-by-export.txt").read_text("utf-8")


@pytest.mark.parametrize("language", ["de", "zh-TW"])
def test_a_stored_multilingual_model_translates_into_each_language_as_it_did(mt, language):
    stored = STORED / "format-1"
    translated = mt("translate", stored / "multilingual", "--to", language, "-i", stored / "source.txt").out
    assert translated == (stored / f"translation-by-multilingual.{language}.txt").read_text("utf-8")


def test_a_stored_model_reads_near_matches_as_it_did(mt):
    stored = STORED / "7826799"
    command = "translate", stored / "near-matches", "-i", stored / "source.txt"
    with_memory = mt(*command, "--memory", stored / "memory.tsv").out
    assert with_memory == (stored / "translation-by-memory.txt").read_text("utf-8") != mt(*command).out


@each_release
def test_a_stored_run_continues_from_its_own_config_and_then_again(mt, stored, run):
    for steps in (501, 502):
        assert f"Resuming at update {steps - 1}" in mt("train", run / "config.yaml", "--out", run, "--steps", steps).err
    losses = [entry["loss"] for entry in metrics(run, "valid") if entry["update"] >= 500]
    assert losses == pytest.approx(3 * losses[:1], abs=0.05)  # so it is still judged on pairs that it has not seen
    history = json.loads((run / "run.json").read_bytes())["history"]
    assert [stage["budget"]["steps"] for stage in history] == [500, 501, 502] and history[0]["mt_version"] == "0.1.0"


@each_release
def test_a_finished_stored_run_keeps_its_model_and_its_scores(mt, stored, run):
    assert "already finished" in mt("train", run / "config.yaml", "--out", run).err
    results = [json.loads((each / "result.json").read_bytes()) for each in (run, stored / "run")]
    assert weights(run) == weights(stored / "run") and results[0]["valid"] == results[1]["valid"]


@each_release
def test_a_stored_run_is_refused_other_files(mt, stored, run):
    other = "--source", TOY / "test.en", "--target", TOY / "test.de"
    assert "the training pairs differ" in mt("train", run / "config.yaml", *other, "--out", run, expect=2).err


@each_release
def test_a_stored_run_that_has_lost_its_model_gets_the_latest(mt, stored, run):
    (run / "model/model.safetensors").write_bytes(weights(run)[:1000])
    log = mt("train", run / "config.yaml", "--out", run).err
    is_the_latest_best = stored.name == "format-1"
    assert (weights(run) == weights(stored / "run")) == is_the_latest_best != ("is lost" in log)
    assert len(mt("translate", run, "-i", stored / "source.txt").out.splitlines()) == 4


def test_a_stored_run_that_was_killed_before_writing_its_best_model_gets_that(mt, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    run = shutil.copytree(STORED / "format-1/run", tmp_path / "run")
    worse = {name: array / 2 for name, array in load_file(run / "model/model.safetensors").items()}
    save_file(worse, run / "model/model.safetensors")
    state = json.loads(safe_open(path := next(run.glob("checkpoints/*")), "np").metadata()["state"])
    save_checkpoint_of_format_1(path, state | {"best_digest": "of the lost weights"})
    mt("train", run / "config.yaml", "--out", run)
    assert weights(run) == weights(STORED / "format-1/run")


def save_checkpoint_of_format_1(path, state):
    tensors, text = load_file(path), json.dumps(state)
    checksum = zlib.crc32(text.encode() + b"".join(tensors[name].tobytes() for name in sorted(tensors)))
    save_file(tensors, path, {"state": text, "checksum": str(checksum)})


@each_release
def test_the_model_of_a_stored_run_is_mended_and_gets_checksums(mt, stored, run):
    (run / "model/tokenizer.model").write_bytes(b"")
    mt("train", run / "config.yaml", "--out", run)
    assert weights(run) == weights(stored / "run") and (run / "model/checksums.json").exists()
    assert mt("translate", run, stdin="A dog.\n").out.strip()


def test_a_config_that_names_its_cleaning_rules_still_serves(mt, tmp_path):
    config = write(tmp_path / "c.yaml", "data:", "  rules: 1", "  normalization: {characters: {a.b: c}}")
    assert "kept 100" in mt("data", config, "--source", TOY / "valid.en", "--target", TOY / "valid.de").out
