"""Runs that earlier versions stored. Never regenerate one: add a folder for each new format."""

import shutil

import pytest

from tests.toys import ROOT, metrics

STORED = sorted((ROOT / "tests/stored").iterdir())


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_model_translates_as_it_did(mt, stored):
    translated = mt("translate", stored / "run/model", "-i", stored / "source.txt").out
    assert translated == (stored / "translation.txt").read_text("utf-8")


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.name)
def test_a_stored_run_continues_from_its_own_config(mt, stored, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    run = shutil.copytree(stored / "run", tmp_path / "run")
    before = metrics(run, "valid")[-1]
    outcome = mt("train", run / "config.yaml", "--out", run, "--steps", before["update"] + 1)
    assert f"Resuming at update {before['update']}" in outcome.err
    assert metrics(run, "valid")[-1]["loss"] == pytest.approx(before["loss"], abs=0.05)


def test_a_stored_export_translates_as_it_did(mt):
    stored = ROOT / "tests/stored/format-1"
    translated = mt("translate", stored / "export", "-i", stored / "source.txt").out
    assert translated == (stored / "translation-by-export.txt").read_text("utf-8")


@pytest.mark.parametrize("language", ["de", "zh-TW"])
def test_a_stored_multilingual_model_translates_into_each_language_as_it_did(mt, language):
    stored = ROOT / "tests/stored/format-1"
    translated = mt("translate", stored / "multilingual", "--to", language, "-i", stored / "source.txt").out
    assert translated == (stored / f"translation-by-multilingual.{language}.txt").read_text("utf-8")
