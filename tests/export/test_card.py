import json
import shutil

import yaml

from tests.toys import ROOT, toy_lines, write


def card(mt, model, out, *options):
    warnings = mt("export", model, "--out", out, "--threads", 1, *options).err
    _, front_matter, text = (out / "README.md").read_text("utf-8").split("---\n", 2)
    return yaml.safe_load(front_matter), text, warnings


def test_a_runs_card_has_its_corpora_and_scores_and_no_text_or_path(mt, trained, tmp_path):
    front_matter, text, warnings = card(mt, trained / "model", tmp_path / "out", "--licence", "CC BY 4.0")
    assert (front_matter["language"], front_matter["license"], warnings) == (["en", "de"], "cc-by-4.0", "")
    scores = json.loads((trained / "result.json").read_bytes())["test"]["directions"]["en→de"]
    kept = json.loads((trained / "run.json").read_bytes())["data"]["counts"]["kept"]
    assert f"| Test | en→de | {scores['bleu']:.1f} | {scores['chrf']:.1f} |" in text
    assert scores["signature"].replace("|", r"\|") in text and f"{kept:,} pairs" in text and "`train.en`" in text
    assert (trained / "model/source_hashes.npy").is_file() and not (tmp_path / "out/source_hashes.npy").exists()
    assert "/" not in text and not any(line in text for line in toy_lines("train.en") + toy_lines("train.de"))


def test_a_bare_model_has_a_card_that_may_be_edited(mt, untrained, tmp_path):
    front_matter, text, warnings = card(mt, untrained, tmp_path / "out")
    assert "license" not in front_matter and "--licence" in warnings and "BLEU" not in text and "pairs" not in text
    write(tmp_path / "out/README.md", "Our own words.")
    assert mt("translate", tmp_path / "out", "--beam", 1, stdin="12\n").out == "12\n"


def test_the_card_says_how_to_ask_for_each_language(mt, tmp_path):
    assert "- zh-TW: `<to:1>`" in card(mt, ROOT / "tests/stored/format-1/multilingual", tmp_path / "out")[1]


def test_the_card_names_dictionaries_and_monolingual_text(mt, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    config = yaml.safe_load((run / "config.yaml").read_bytes())
    config["data"] |= {"dictionary": ["/lists/words.tsv"], "monolingual": ["/texts/stories.de"]}
    write(run / "config.yaml", yaml.safe_dump(config))
    assert "`words.tsv`, `stories.de`" in card(mt, run, tmp_path / "out")[1]


def tuned_from(run, parent, folder):
    copy = shutil.copytree(run, folder)
    config = yaml.safe_load((copy / "config.yaml").read_bytes())
    write(copy / "config.yaml", yaml.safe_dump(config | {"init": str(parent)}))
    return copy


def test_the_licence_comes_down_from_the_hub_through_a_parent(mt, trained, tmp_path, monkeypatch):
    theirs = write(tmp_path / "theirs.md", "---", "license: cc-by-nc-4.0", "---", "# A: [model")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, _: {"some/model": theirs}[name])
    child = tuned_from(trained, tuned_from(trained, "hf:some/model", tmp_path / "parent"), tmp_path / "child")
    front_matter, text, _ = card(mt, child, tmp_path / "out")
    assert (front_matter["license"], front_matter["base_model"]) == ("cc-by-nc-4.0", "some/model")
    assert "tuned from another model" in text and str(tmp_path) not in f"{front_matter}{text}"


def test_a_parents_empty_licence_is_none_and_its_path_is_not_shown(mt, trained, tmp_path):
    (parent := tmp_path / "parent").mkdir()
    write(parent / "README.md", "---", "license:", "---")
    front_matter, text, warnings = card(mt, tuned_from(trained, parent, tmp_path / "child"), tmp_path / "out")
    assert not {"license", "base_model"} & front_matter.keys() and "--licence" in warnings and "/" not in text


def test_a_run_that_has_gone_on_does_not_show_its_old_scores(mt, trained, tmp_path):
    run = shutil.copytree(trained, tmp_path / "run")
    write(run / "result.json", json.dumps(json.loads((run / "result.json").read_bytes()) | {"updates": 100}))
    _, text, _ = card(mt, run, tmp_path / "out")
    assert "BLEU" not in text and "pairs" in text
