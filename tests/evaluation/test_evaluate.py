import csv
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import mt as package
from mt.evaluation.scores import count_faults
from tests.toys import ROOT, TOY, real_data, toy_lines, write

REFERENCE = toy_lines("test.de")


def systems(mt, *arguments):
    return json.loads(mt("evaluate", *arguments, "--json").out)["systems"]


def spoiled(every):
    return [line if number % every else "Etwas ganz anderes." for number, line in enumerate(REFERENCE)]


def wmt(pair, kind):
    return real_data(f"corpora/wmt22/generaltest2022.{pair}.{kind}.{pair[3:]}")


def test_the_official_wmt22_scores_are_reproduced(mt):
    rows = list(csv.DictReader(real_data("corpora/wmt22/scores.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(rows) == 6
    for row in rows:
        files = "--ref", wmt(row["pair"], "ref.A"), "--hyp", wmt(row["pair"], f"hyp.{row['system']}")
        (system,) = systems(mt, *files, "--set", "evaluation.resamples=0")
        assert [system[name]["score"] for name in ("bleu", "chrf")] == pytest.approx(
            [float(row["bleu"]), float(row["chrf"])], abs=1e-9
        )
        assert f"tok:{row['bleu_tokenizer_inferred']}|" in system["bleu"]["signature"]


@pytest.mark.parametrize("order", [0, 2])
def test_scores_intervals_and_p_values_equal_sacrebleus_own_command(mt, tmp_path, order):
    kinds = "ref.A", "ref.B", "hyp.Online-B", "hyp.JDExploreAcademy"
    a, b, first, second = (
        write(tmp_path / kind, *wmt("en-de", kind).read_text("utf-8").split("\n")[:120]) for kind in kinds
    )
    command = [
        sys.executable,
        "-m",
        "sacrebleu",
        a,
        b,
        "-i",
        first,
        second,
        "--paired-bs",
        "-f",
        "text",
        "-w",
        "4",
        "-nc",
    ]
    table = subprocess.run(
        [*command, "-m", "bleu", "chrf", "ter", "--chrf-word-order", str(order)], capture_output=True, check=True
    ).stdout.decode()
    for system in systems(
        mt, "--ref", a, "--ref", b, "--hyp", first, "--hyp", second, "--metric", "ter", "--metric", "chrf++"
    ):
        for result in (system[name] for name in ("bleu", "chrf++" if order else "chrf", "ter")):
            assert "{score:.4f} ({mean:.4f} ± {ci:.4f})".format(**result) in table and result["signature"] in table
            assert system["name"] == str(first) or f"(p = {result['p_value']:.4f})" in table


def test_only_a_significant_drop_fails(mt, tmp_path):
    noisy = spoiled(10)
    noisy[1] = "Ein Fehler mehr."
    baseline, noise, worse = (
        write(tmp_path / name, *lines) for name, lines in (("a", spoiled(10)), ("b", noisy), ("c", spoiled(2)))
    )
    gate = "evaluate", "--ref", TOY / "test.de", "--not-worse-than", baseline, "--hyp"
    for passing in (baseline, noise, TOY / "test.de"):
        assert "gate failed" not in mt(*gate, passing).err
    failed = json.loads(mt(*gate, worse, "--json", expect=3).out)
    assert (
        not failed["passed"]
        and failed["gates"][0]["margin"]
        == failed["systems"][1]["bleu"]["score"] - failed["systems"][0]["bleu"]["score"]
    )


def test_hidden_faults_are_counted():
    sources = ["A dog", "A cat", "One", "Hi %s", "In 1984", "OK"]
    hypotheses = ["", "A cat", "eins eins eins eins", "Hallo", "1948", "OK"]
    result = package.evaluate(hypotheses, ["Ein Hund", "Eine Katze", "Eins", "Hallo %s", "1984", "OK"], source=sources)
    assert result["systems"][0]["faults"] == dict.fromkeys(
        ("empty", "copies", "loops", "lost_placeholders", "changed_numbers"), 1
    ) | {"stutter": 0, "lost_names": 0}


@pytest.mark.parametrize(
    ("reference", "hypothesis", "language", "changed"),
    [
        ("I am thirty.", "I am thirty.", None, 0),
        ("I am 30.", "I am thirty.", "en", 0),
        ("I am thirty.", "I am forty.", "en", 1),
        ("I am thirty.", "I am 40.", "en", 1),
        ("I am 30.", "I am 40.", None, 1),
        ("I am 30.", "I am 40, not thirtyish.", "en", 1),
    ],
)
def test_a_number_may_be_written_as_a_word(reference, hypothesis, language, changed):
    result = package.evaluate([hypothesis], [reference], source=["我30歲了。"], target_lang=language)
    assert result["systems"][0]["faults"]["changed_numbers"] == changed


def test_stutter_and_lost_names_are_judged_against_the_reference():
    rows = [
        ("Okular opens it", "Okular öffnet es", "Okkuläre öffnet es"),
        ("Open Okular now", "Öffne Okular jetzt", "Das Okular-Fenster öffnen"),
        ("Munich is large", "München ist groß", "Die Stadt ist groß"),
        ("he said so", "er sagte das", "er sagte das so und Er sagte das so"),
        ("so be it, so be it", "so sei es nun so sei es nun", "so sei es denn so sei es denn"),
    ]
    sources, references, outputs = map(list, zip(*rows, strict=True))
    faults = package.evaluate(outputs, references, source=sources)["systems"][0]["faults"]
    assert (faults["lost_names"], faults["stutter"]) == (1, 1)


def test_tokenised_output_and_seen_sources_are_warned_of(mt, trained, exported):
    assert "looks tokenised" in package.evaluate([line[:-1] + " ." for line in REFERENCE], REFERENCE)["warnings"][0]
    for model in (trained, exported):
        assert mt("evaluate", "--model", model, "--source", TOY / "test.en", "--ref", TOY / "test.de").err == ""
    seen = package.evaluate(ref=toy_lines("train.de")[:20], source=toy_lines("train.en")[:20], model=trained)
    assert seen["warnings"][0].startswith("20 of 20 test sources were in the training data")


def test_markdown_keeps_a_name_as_text(mt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = mt(
        "evaluate", "--ref", TOY / "test.de", "--hyp", write(Path("a|<b>*"), *REFERENCE), "--markdown"
    ).out.splitlines()
    assert table[0] == "| system | BLEU | chrF |" and table[2].startswith(r"| a\|\<b\>\* | 100.00")


def test_what_cannot_be_scored_is_never_given_a_score(mt, tmp_path):
    good, blank = TOY / "test.de", write(tmp_path / "blank", *[""] * 200)
    japanese = write(tmp_path / "ja", "犬が猫を見ています。")
    cases = {
        "has 100 lines but": ["--ref", good, "--hyp", TOY / "valid.de"],
        "is empty": ["--ref", blank, "--hyp", good],
        "nothing to score": ["--ref", good],
        "should be 'bleu'": ["--ref", good, "--hyp", good, "--metric", "comet"],
        **({} if find_spec("MeCab") else {"pip install 'mt-trainer[ja]'": ["--ref", japanese, "--hyp", japanese]}),
    }
    for words, arguments in cases.items():
        outcome = mt("evaluate", *arguments, expect=2)
        assert words in outcome.err and outcome.out == ""


def test_the_ci_script_passes_and_fails_each_gate(trained, tmp_path):
    for name in ("train.en", "train.de", "test.en", "test.de"):
        write(tmp_path / name, *toy_lines(name)[: 400 if name.startswith("train") else 20])

    def job(*gates):
        environment = os.environ | {"MT": f"{sys.executable} -m mt", "TRAIN_OPTIONS": "--steps 40 --threads 1"}
        command = ["sh", ROOT / "scripts/ci-job.sh", tmp_path, "en", "de", tmp_path / "run", *gates]
        return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=ROOT)

    passed = job("--min-bleu", "1", "--min-chrf", "1", "--not-worse-than", tmp_path / "test.en")
    assert (passed.returncode, passed.stderr.count("gate passed")) == (0, 4) and passed.stdout.startswith("| system")
    failed = job("--min-bleu", "99", "--min-chrf", "99", "--not-worse-than", trained)
    assert (failed.returncode, failed.stderr.count("gate failed")) == (3, 4)
    assert all(f"below {gate}" in failed.stderr for gate in ("--min-bleu 99", "--min-chrf 99", "the baseline"))


def test_a_word_that_is_spelled_with_a_sign_is_no_lost_placeholder():
    faults = count_faults(["ta t+r+ p+wiya.", "Hund"], ["ne ts+k+ p+tahi.", "Hund %s"], None, "hch")
    assert faults["lost_placeholders"] == 1
