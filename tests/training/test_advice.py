import json

import pytest

from mt.config.sections import Config
from mt.training.advice import advice
from tests.toys import MINUTE, TOY, sets, toy_flags, toy_lines, write

CLEAN = {"counts": {"kept": 1000}, "directions": ["en→de"]}


def test_a_run_that_is_still_learning_is_told_to_take_more_time(mt, tmp_path):
    outcome = mt(
        "train",
        *toy_flags(),
        *MINUTE,
        *sets(training__validate_every=20, training__valid_pairs=20),
        "--steps",
        60,
        "--out",
        tmp_path,
    )
    (line,) = json.loads((tmp_path / "result.json").read_bytes())["advice"]
    assert line.startswith("More time") and outcome.err.endswith(line + "\n") and line not in outcome.out


@pytest.mark.parametrize(
    ("chrf", "loss", "epochs", "expected"),
    [
        ((20, 26, 29), (5, 4.5, 4.2), 30, ["More time"]),
        ((20, 26, 29), (5, 4.5, 4.5), 30, []),
        ((30, 37, 37), (3, 2.8, 3.1), 30, ["More data"]),
        ((30, 37, 38), (3, 2.8, 2.7), 30, []),
        ((70, 90, 100), (1, 0.3, 0.1), 2, []),
        ((5, 5, 5), (7, 7, 7), 0.1, []),
        ((20,), (5,), 1, []),
    ],
    ids=["rising", "lucky", "stalled", "unclear", "perfect", "not begun", "no curve"],
)
def test_the_advice_follows_the_curve_or_is_not_given(chrf, loss, epochs, expected):
    curve = [
        {"update": number**2, "epoch": epochs * number / len(chrf), "chrf": own, "loss": other}
        for number, (own, other) in enumerate(zip(chrf, loss, strict=True), start=1)
    ]
    assert [line[:9] for line in advice(Config(), curve, CLEAN)] == expected


def test_a_corpus_with_a_missing_line_is_to_be_cleaned_first(mt, tmp_path):
    german = toy_lines("train.de")
    target = write(tmp_path / "train.de", *german[:1200], *german[1201:], "Ende.")
    mt("train", "--source", TOY / "train.en", "--target", target, *MINUTE, "--steps", 2, "--out", tmp_path / "run")
    assert json.loads((tmp_path / "run/result.json").read_bytes())["advice"][0].startswith("Cleaning would help most")


@pytest.mark.parametrize(
    ("dropped", "warnings", "words"),
    [
        ({"one_sided": 300}, [], None),
        ({"one_sided": 300}, ["unrelated"], "some documents"),
        ({"one_sided": 10}, ["unrelated"], None),
        ({"swapped": 300}, ["swapped"], "as swapped"),
    ],
)
def test_cleaning_is_advised_where_many_pairs_can_be_won_back(dropped, warnings, words):
    lines = advice(Config(), [], CLEAN | {"counts": {"kept": 1000} | dropped, "warning_kinds": warnings})
    assert [words in line for line in lines] == ([True] if words else [])
