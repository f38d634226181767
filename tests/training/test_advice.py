import json

from tests.toys import MINUTE, TOY, toy_flags, toy_lines, write


def test_a_short_run_is_told_to_take_more_time(mt, tmp_path):
    outcome = mt("train", *toy_flags(), *MINUTE, "--steps", 3, "--out", tmp_path / "run")
    (line,) = json.loads((tmp_path / "run/result.json").read_bytes())["advice"]
    assert line.startswith("More time") and outcome.err.endswith(line + "\n") and line not in outcome.out


def test_a_run_that_repeats_its_corpus_is_told_to_find_more_data(mt, tmp_path):
    source, target = (write(tmp_path / name, *toy_lines(name)[:60]) for name in ("train.en", "train.de"))
    outcome = mt("train", "--source", source, "--target", target, *MINUTE, "--epochs", 12, "--out", tmp_path / "run")
    assert "More data would help" in outcome.err and "--init or --monolingual" in outcome.err


def test_a_corpus_with_a_missing_line_is_to_be_cleaned_first(mt, tmp_path):
    german = toy_lines("train.de")
    target = write(tmp_path / "train.de", *german[:1200], *german[1201:], "Ende.")
    mt("train", "--source", TOY / "train.en", "--target", target, *MINUTE, "--steps", 2, "--out", tmp_path / "run")
    assert json.loads((tmp_path / "run/result.json").read_bytes())["advice"][0].startswith("Cleaning would help most")
