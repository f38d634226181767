import json
import shutil

import pytest
import yaml

import mt as package
from mt.training.step import TrainStep
from tests.toys import FEW_PAIRS, FEW_PIECES, MINUTE, SMALL, TOY, metrics, sets, toy_flags, toy_lines, write


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_tiny_model_learns_the_toy_grammar_through_the_command_line(mt, trained, tmp_path):
    hypotheses = write(tmp_path / "hyp", *mt("translate", trained, "-i", TOY / "test.en").out.splitlines())
    bleu = json.loads(mt("evaluate", "--ref", TOY / "test.de", "--hyp", hypotheses, "--json").out)["systems"][0]["bleu"]
    assert bleu["score"] > 90
    assert json.loads((trained / "result.json").read_bytes())["test"]["bleu"] == pytest.approx(bleu["score"])


def test_chinese_is_learned_and_scored_with_its_own_tokenizer(mt, tmp_path):
    outcome = mt("train", *toy_flags("zh-TW"), *SMALL, *FEW_PIECES, "--steps", 250, "--out", tmp_path / "run")
    assert "en→zh-TW" in outcome.out and "tok:zh" in outcome.out and "held out" in outcome.err
    assert (
        mt("translate", tmp_path / "run", stdin="The dog sees a cat. The cat sees a dog.\n").out
        == "那隻狗看見一隻貓。那隻貓看見一隻狗。\n"
    )


def test_the_python_interface_trains_translates_and_scores(tmp_path):
    config = {"model": {"width": 16, "encoder_layers": 1}}
    result = package.train(config, source=TOY / "valid.en", target=TOY / "valid.de", out=tmp_path / "run", steps=3)
    lines = package.Translator.load(result["model"], beam=1).translate(["A dog.", ""])
    assert result["updates"] == 3 and lines[0] and lines[1] == ""
    assert package.evaluate(lines, ["Ein Hund.", "Ja."])["systems"][0]["faults"]["empty"] == 1
    assert package.__all__ == ["Translator", "evaluate", "train"]


def test_four_pairs_are_enough_and_the_vocabulary_shrinks(mt, tmp_path):
    corpus = write(tmp_path / "four.tsv", "one\teins", "two\tzwei", "three\tdrei", "four\tvier")
    outcome = mt(
        "train", "--corpus", corpus, *MINUTE, *sets(tokenizer__vocab_size=5000), "--steps", 2, "--out", tmp_path / "run"
    )
    assert "vocabulary shrinks" in outcome.err
    assert len(mt("translate", tmp_path / "run/model", stdin="one\n").out.splitlines()) == 1


def test_a_time_budget_anneals_the_rate_and_then_counts_as_finished(mt, tmp_path, monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr("time.monotonic", lambda: next(ticks) / 10)
    monkeypatch.setattr("mt.cli.train._STARTED", 0)
    command = "train", *FEW_PAIRS, *MINUTE, "--time", "20s", "--out", tmp_path / "run"
    mt(*command)
    rates = [entry["learning_rate"] for entry in metrics(tmp_path / "run", "train")]
    assert rates[-1] < max(rates) / 10 and 15 < metrics(tmp_path / "run", "valid")[-1]["seconds"] <= 20
    assert "already finished" in mt(*command).err


def test_a_run_that_was_planned_shorter_than_its_time_says_so_and_stays_finished(mt, tmp_path, monkeypatch):
    monkeypatch.setattr("mt.training.recipe._MOST_EPOCHS", 2)
    monkeypatch.setattr("mt.training.recipe._TOKENS_FOR_ANY_CORPUS", 1)
    run = tmp_path / "run"
    command = "train", *FEW_PAIRS, *MINUTE, "--out", run
    assert "ends within 2 epochs" in mt(*command, "--time", "1d").err
    last = metrics(run, "valid")[-1]
    assert (last["epoch"], last["progress"]) == (2, 1)
    for time in ("1d", "2d"):
        log = mt(*command, "--time", time).err
        assert "already finished" in log and "training.epochs" in log
    mt(*command, "--epochs", 3)
    assert metrics(run, "valid")[-1]["epoch"] == 3


def test_an_epoch_budget_ends_with_the_epoch(mt, tmp_path):
    mt("train", *FEW_PAIRS, *MINUTE, "--epochs", 1, "--out", tmp_path / "run")
    assert metrics(tmp_path / "run", "valid")[-1]["epoch"] == 1


def test_patience_stops_early_and_the_best_model_is_kept(mt, tmp_path):
    overfitting = sets(training__validate_every=10, training__patience=2, training__metric="loss", training__dropout=0)
    few = write(
        tmp_path / "few.tsv", *map("\t".join, zip(toy_lines("valid.en")[:6], toy_lines("valid.de"), strict=False))
    )
    source, target = (write(tmp_path / name, *toy_lines(name)[:20]) for name in ("test.en", "test.de"))
    valid = "--valid-source", source, "--valid-target", target
    outcome = mt("train", "--corpus", few, *valid, *SMALL, *overfitting, "--steps", 2000, "--out", tmp_path / "run")
    losses = [entry["loss"] for entry in metrics(tmp_path / "run", "valid")]
    assert "stops early" in outcome.err and losses.index(min(losses)) == len(losses) - 3
    scored = mt("score", tmp_path / "run", "--source", source, "--target", target, "--json").out
    rows = list(map(json.loads, scored.splitlines()))
    assert -sum(row["log_probability"] for row in rows) / sum(row["tokens"] for row in rows) == pytest.approx(
        min(losses)
    )


def test_a_limit_on_validation_scores_evenly_spaced_pairs_and_says_so(mt, tmp_path):
    def train(step, *more):
        files = [write(tmp_path / f"{step}.{side}", *toy_lines(f"test.{side}")[:30:step]) for side in ("en", "de")]
        flags = *FEW_PAIRS, "--valid-source", files[0], "--valid-target", files[1], *MINUTE, "--steps", 1
        return mt("train", *flags, *more, "--out", tmp_path / f"run{step}"), files

    outcome, _ = train(1, *sets(training__valid_pairs=10))
    assert "scores 10 of its pairs" in outcome.err
    whole, (source, target) = train(3)
    assert "of its pairs" not in whole.err
    scored = mt("score", tmp_path / "run1", "--source", source, "--target", target, "--json").out
    rows = list(map(json.loads, scored.splitlines()))
    loss = -sum(row["log_probability"] for row in rows) / sum(row["tokens"] for row in rows)
    assert metrics(tmp_path / "run1", "valid")[-1]["loss"] == pytest.approx(loss)


@pytest.mark.parametrize("kind", ["bpe", "unigram", "char"])
def test_a_tokenizer_made_alone_is_reused(mt, tmp_path, kind):
    mt(
        "tokenizer",
        "--source",
        TOY / "test.en",
        "--target",
        TOY / "test.zh-TW",
        *sets(tokenizer__type=kind),
        "--out",
        tmp_path / "spm",
    )
    mt("train", *FEW_PAIRS, *MINUTE, *sets(tokenizer__path=tmp_path / "spm"), "--steps", 1, "--out", tmp_path / "run")
    assert (tmp_path / "run/model/tokenizer.model").read_bytes() == (tmp_path / "spm/tokenizer.model").read_bytes()


def test_tensorboard_gets_the_curves(mt, tmp_path):
    mt("train", *FEW_PAIRS, *MINUTE, *sets(training__tensorboard="yes"), "--steps", 2, "--out", tmp_path / "run")
    assert b"valid/bleu" in next((tmp_path / "run/tensorboard").iterdir()).read_bytes()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--source", "absent.en", "--target", TOY / "train.de"], "absent.en does not exist"),
        (["--source", TOY / "train.en", "--target", TOY / "test.de"], "has 2,500 lines but"),
        (["--source", TOY / "train.en"], "one --target for each --source"),
        (["--source", TOY, "--target", TOY / "train.de"], "is a folder"),
        (["--corpus", "empty.tsv"], "empty.tsv is empty"),
        ([], "no training data"),
        ([*toy_flags(), "--device", "cuda:99"], "cuda:99 is absent"),
        ([*toy_flags(), "--gpus", "99"], "is absent"),
        ([*toy_flags(), "--time", "soon"], "such as 200s"),
        ([*toy_flags(), "--init", TOY], "is not a model folder"),
        ([*toy_flags(), *sets(model__width=30, model__heads=4)], "multiple of twice"),
        ([*toy_flags(), "--valid-source", TOY / "valid.de", "--valid-target", TOY / "valid.en"], "is de→en, but"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(mt, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "empty.tsv")
    outcome = mt("train", *arguments, "--out", "run", expect=2)
    assert words in outcome.err and outcome.err.count("error:") == 1
    assert not (tmp_path / "run").exists()


def test_a_folder_with_other_files_is_left_alone(mt, tmp_path):
    notes = write(tmp_path / "notes.txt", "mine")
    assert "not a run folder" in mt("train", *toy_flags(), "--out", tmp_path, expect=2).err
    assert list(tmp_path.iterdir()) == [notes]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (sets(model__width=32), "model.width is 64 there, not 32"),
        (["--seed", 7], "training.seed"),
        (toy_flags("zh-TW"), "the training pairs differ"),
        (["--valid-source", TOY / "test.en", "--valid-target", TOY / "test.de"], "the validation pairs differ"),
    ],
)
def test_a_different_run_is_refused_with_the_difference(mt, trained, change, words):
    before = snapshot(trained)
    assert words in mt("train", trained / "config.yaml", *change, expect=2).err
    assert snapshot(trained) == before


def test_a_finished_run_says_so_and_changes_nothing(mt, trained):
    before = snapshot(trained)
    outcome = mt("train", trained / "config.yaml")
    assert "already finished" in outcome.err and "test en→de: BLEU" in outcome.out and snapshot(trained) == before


def test_a_moved_run_continues_with_a_larger_budget_and_a_new_decay(mt, trained, tmp_path, monkeypatch):
    ticks = iter(range(10**9))
    monkeypatch.setattr("time.monotonic", lambda: next(ticks) * 30.0)  # so that every update is logged
    monkeypatch.setattr("mt.cli.train._STARTED", 0)
    run = shutil.copytree(trained, tmp_path / "moved")
    more = mt("train", run / "config.yaml", "--out", run, "--steps", 540, "--set", "training.validate_every=510")
    assert "Resuming at update 500" in more.err
    assert [entry["update"] for entry in metrics(run, "valid")][-3:] == [500, 510, 540]
    assert yaml.safe_load((run / "config.yaml").read_bytes())["training"]["steps"] == 540
    rates = [entry["learning_rate"] for entry in metrics(run, "train") if entry["update"] > 501]
    peak = rates.index(max(rates))
    assert len(rates) == 39 and rates[0] < max(rates) / 2 and rates[-1] < max(rates) / 10
    assert rates[:peak] == sorted(rates[:peak]) and rates[peak:] == sorted(rates[peak:], reverse=True)


def test_settings_are_refitted_to_each_device_that_a_run_moves_to(mt, tmp_path, monkeypatch):
    for steps, (name, precision) in enumerate([("first", "fp32"), ("second", "bf16"), ("first", "fp32")], start=1):
        monkeypatch.setattr("mt.training.resolve.device_name", lambda _, name=name: name)
        monkeypatch.setattr("mt.training.speed.fastest_precision", lambda _, precision=precision: precision)
        mt("train", *FEW_PAIRS, *sets(model__width=16), "--steps", steps, "--out", tmp_path / "run")
        assert yaml.safe_load((tmp_path / "run/config.yaml").read_bytes())["training"]["precision"] == precision


def test_an_empty_budget_on_resuming_keeps_the_stored_one(mt, tmp_path):
    command = "train", *FEW_PAIRS, *MINUTE, "--out", tmp_path / "run"
    mt(*command, "--steps", 2)
    assert "already finished" in mt(*command, *sets(training__steps="null")).err


def test_a_run_whose_checkpoints_were_deleted_keeps_its_model(mt, tmp_path):
    command = "train", *FEW_PAIRS, *MINUTE, "--out", tmp_path / "run", "--steps"
    first = mt(*command, 2)
    shutil.rmtree(tmp_path / "run/checkpoints")
    before = snapshot(tmp_path / "run")
    again = mt(*command, 2)
    assert "already finished" in again.err and again.out == first.out
    assert "--init" in mt(*command, 5, expect=2).err
    assert snapshot(tmp_path / "run") == before


def test_files_whose_names_contradict_their_roles_are_refused(mt, trained, tmp_path):
    swapped = "--source", TOY / "valid.de", "--target", TOY / "valid.en", "--source-lang", "en", "--target-lang", "de"
    cases = {
        "against their names": swapped,
        "--monolingual takes de": (*toy_flags(), "--monolingual", TOY / "test.en"),
        f"the teacher {trained} translates into de.\nUse another model for zh-TW": (
            *toy_flags("zh-TW"),
            "--teacher",
            trained,
        ),
    }
    for words, arguments in cases.items():
        assert words in mt("train", *arguments, "--out", tmp_path / "run", expect=2).err
    assert not (tmp_path / "run").exists()


def test_a_checkpoint_is_saved_whenever_the_save_interval_has_passed(mt, tmp_path, monkeypatch):
    now, saved = [0.0], []
    real_step = TrainStep.__call__

    def step_of_ten_seconds(*arguments):
        saved.extend(path.name for path in tmp_path.glob("run/checkpoints/*") if path.name not in saved)
        now[0] += 10
        return real_step(*arguments)

    monkeypatch.setattr("time.monotonic", lambda: now[0])
    monkeypatch.setattr(TrainStep, "__call__", step_of_ten_seconds)
    rarely = sets(training__save_interval="35s", training__validate_every=100)
    mt("train", *FEW_PAIRS, *MINUTE, *rarely, "--steps", 14, "--out", tmp_path / "run")
    assert saved == [f"update-{update:09d}.safetensors" for update in (4, 8, 12)]
