import json
import re
import shutil

import pytest

from mt.config.sections import Config
from mt.corpus.paths import locate
from mt.engines.opening import open_folder
from mt.storage.run_folder import RunFolder
from mt.translator.translator import Translator
from tests.toys import FEW_PIECES, MINUTE, SMALL, TOY, metrics, sets, toy_flags, toy_lines, write

FEW = "--source", TOY / "valid.en", "--target", TOY / "valid.de"


def result(run):
    return json.loads((run / "result.json").read_bytes())


def test_fine_tuning_starts_from_the_parents_score_and_keeps_its_tokenizer(mt, trained, tmp_path):
    outcome = mt("train", *toy_flags(), "--init", trained, "--steps", 5, "--out", tmp_path / "run")
    scores = result(tmp_path / "run")
    assert "before fine-tuning" in outcome.out and scores["valid"]["chrf"] >= scores["before"]["chrf"] > 90
    assert open_folder(tmp_path / "run").tokenizer.files == open_folder(trained).tokenizer.files


def test_fine_tuning_on_a_new_script_extends_the_tokenizer(mt, trained, tmp_path):
    mt("train", *toy_flags("zh-TW"), "--init", trained, *FEW_PIECES, "--steps", 150, "--out", tmp_path / "run")
    parent, child = (open_folder(run).tokenizer for run in (trained, tmp_path / "run"))
    english, chinese = toy_lines("test.en"), toy_lines("test.zh-TW")
    assert child.pieces[: len(parent)] == parent.pieces and child.encode(english) == parent.encode(english)
    assert sum(map(len, child.encode(chinese))) < len("".join(chinese))
    assert [child.decode(ids) for ids in child.encode(chinese)] == chinese
    assert result(tmp_path / "run")["valid"]["bleu"] > 50


def test_a_new_language_in_a_known_script_gains_words_that_start_near_their_translations(mt, trained, tmp_path):
    backwards = write(
        tmp_path / "train.fr", *(re.sub(r"\w+", lambda word: word[0][::-1], line) for line in toy_lines("train.en"))
    )
    mt(
        "train",
        "--source",
        TOY / "train.en",
        "--target",
        backwards,
        "--init",
        trained,
        "--steps",
        1,
        "--out",
        tmp_path / "run",
    )
    parent, child = (open_folder(run) for run in (trained, tmp_path / "run"))
    assert len(parent.tokenizer.encode(["esroh"])[0]) > 2
    ((word,),) = child.tokenizer.encode(["esroh"])
    table = child.weights()["embeddings"][0]
    nearest = (table[: len(parent.tokenizer)] @ table[word]).argsort()[-3:]
    assert "▁horse" in [parent.tokenizer.pieces[index] for index in nearest]


@pytest.mark.parametrize(
    ("shape", "named"), [(sets(model__width=32), "model.width"), (["--preset", "base"], "--preset")]
)
def test_a_shape_that_conflicts_with_the_parent_is_refused(mt, trained, tmp_path, shape, named):
    arguments = *toy_flags(), "--init", trained, *shape, "--out", tmp_path / "run"
    assert f"Leave out {named}." in mt("train", *arguments, expect=2).err


def test_one_model_answers_in_the_language_asked_for(mt, tmp_path):
    run = tmp_path / "run"
    mt("train", *toy_flags("de"), *toy_flags("zh-TW"), *SMALL, *FEW_PIECES, "--steps", 300, "--out", run)
    assert list(metrics(run, "valid")[-1]["directions"]) == ["en→de", "en→zh-TW"]
    assert "Choose one of them with --to" in mt("translate", run, stdin="A dog.\n", expect=2).err
    mt(
        "train",
        "--source",
        TOY / "valid.en",
        "--target",
        TOY / "valid.zh-TW",
        "--init",
        run,
        "--steps",
        1,
        "--out",
        tmp_path / "child",
    )
    for model in (run, tmp_path / "child"):
        for code, chinese in (("de", False), ("zh-Hant", True)):
            lines = mt("translate", model, "--to", code, stdin="\n".join(toy_lines("test.en")[:20])).out.splitlines()
            assert {line.endswith(("。", "？")) for line in lines} == {chinese}


def test_back_translation_shares_the_budget_and_every_stage_resumes(mt, tmp_path, monkeypatch):
    monkeypatch.setattr("mt.training.synthetic._CHUNK_LINES", 50)
    monkeypatch.setattr("mt.training.synthetic.lacks_budget", lambda *_: "")
    monkeypatch.setattr("mt.training.synthetic.lacks_skill", lambda *_: "")
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    command = "train", *FEW, "--monolingual", TOY / "test.de", *MINUTE, "--steps", 40, "--out"
    mt(*command, whole)
    assert (result(whole / "reverse")["updates"], result(whole)["updates"]) == (12, 28)
    assert list(result(whole / "reverse")["valid"]["directions"]) == ["de→en"]
    assert (whole / "synthetic/target.txt").read_bytes() == (TOY / "test.de").read_bytes()

    real, chunks = Translator.translate, []

    def failing(self, lines, **options):
        chunks.extend([lines] * (len(lines) == 50))
        if len(chunks) == 3 and len(lines) == 50:
            raise KeyboardInterrupt
        return real(self, lines, **options)

    monkeypatch.setattr(Translator, "translate", failing)
    mt(*command, broken, expect=130)
    mt(*command, broken)
    assert len(chunks) == 5
    assert (broken / "model/model.safetensors").read_bytes() == (whole / "model/model.safetensors").read_bytes()
    assert (
        "already finished" in mt(*command, whole).err and "already finished" in mt("train", whole / "config.yaml").err
    )


def test_back_translation_is_declined_for_a_short_budget_or_a_weak_model(mt, tmp_path, monkeypatch):
    def train(name, *more):
        log = mt("train", *FEW, *more, *MINUTE, "--steps", 10, "--out", tmp_path / name).err
        return (tmp_path / name / "model/model.safetensors").read_bytes(), log

    plain, text = train("plain")[0], ("--monolingual", TOY / "test.de")
    weights, log = train("short", *text)
    assert weights == plain and "the budget pays for" in log and not (tmp_path / "short/reverse").exists()
    monkeypatch.setattr("mt.training.synthetic.lacks_budget", lambda *_: "")
    weights, log = train("weak", *text)
    assert weights == plain and "is not used" in log and "the reverse model has chrF" in log
    log = train("short", *text)[1]
    assert "already finished" in log and "when the run began, the budget" in log


def test_a_declined_run_keeps_its_time_when_it_resumes_from_its_own_config(mt, tmp_path):
    mt("train", *FEW, "--monolingual", TOY / "test.de", *MINUTE, "--steps", 2, "--time", "10m", "--out", tmp_path)
    left = RunFolder(tmp_path).read_settings()["training"]["time"]
    mt("train", tmp_path / "config.yaml", "--steps", 3, "--time", left)
    assert RunFolder(tmp_path).read_settings()["training"]["time"] == left != "10m"


def test_monolingual_text_is_normalised_and_loses_what_is_nearly_a_validation_sentence(mt, tmp_path, monkeypatch):
    monkeypatch.setattr("mt.training.synthetic.lacks_budget", lambda *_: "")
    monkeypatch.setattr("mt.training.synthetic.lacks_skill", lambda *_: "")
    valid = write(tmp_path / "valid.tsv", "en\tde", "Good night!\tGute Nacht!")
    text = write(tmp_path / "mono.de", "gute Nacht.", "Guten Tag!")
    settings = sets(data__valid=valid, data__normalization__nfc=True)
    mt("train", *FEW, "--monolingual", text, *settings, *MINUTE, "--steps", 3, "--out", tmp_path / "run")
    assert (tmp_path / "run/synthetic/target.txt").read_text("utf-8") == "Guten Tag!\n"
    assert open_folder(tmp_path / "run/reverse").metadata.normalization.nfc


def test_a_teachers_pairs_are_not_aligned_again(mt, trained, tmp_path):
    mt("train", *FEW, "--align", "--teacher", trained, *MINUTE, "--steps", 1, "--out", tmp_path)
    data = Config(**RunFolder(tmp_path).read_settings()).data
    assert [corpus.align for corpus in locate(data.train, data).corpora] == [True, False]


def test_an_existing_model_back_translates(mt, trained, tmp_path):
    backwards = "--source", TOY / "valid.de", "--target", TOY / "valid.en"
    command = "train", "--reverse", trained, *MINUTE, "--epochs", 1, "--out", tmp_path / "run"
    assert "the reverse model" in mt(*command, *FEW, "--monolingual", TOY / "test.de", expect=2).err
    assert "only for back-translation" in mt(*command, *backwards, expect=2).err
    mt(*command, *backwards, "--monolingual", TOY / "test.en")
    made = (tmp_path / "run/synthetic/source.txt").read_text("utf-8").splitlines()
    assert sum(map(str.__eq__, made, toy_lines("test.de"))) > 150 and not (tmp_path / "run/reverse").exists()


def test_a_dictionarys_words_are_used_in_sentences(mt, tmp_path):
    words = {"badger": "Dachs", "hedgehog": "Igel", "falcon": "Falke"}
    share = sets(training__dictionary=0.1)
    command = "train", *toy_flags(), *SMALL, *share, "--steps", 400, "--out", tmp_path / "run", "--dictionary"
    mt(*command, write(tmp_path / "words.tsv", *map("\t".join, words.items())))
    lines = mt("translate", tmp_path / "run", stdin="".join(f"The {each} sees a cat.\n" for each in words)).out
    assert all(f" {word} " in line for word, line in zip(words.values(), lines.splitlines(), strict=True)), lines
    assert "its dictionary differs" in mt(*command, write(tmp_path / "other.tsv", "fox\tFuchs"), expect=2).err


def test_a_student_learns_from_the_teachers_translations(mt, trained, tmp_path):
    shuffled = write(tmp_path / "wrong.de", *reversed(toy_lines("valid.de")))
    command = (
        "train",
        "--source",
        TOY / "valid.en",
        "--target",
        shuffled,
        *MINUTE,
        "--steps",
        2,
        "--out",
        tmp_path / "run",
    )
    mt(*command, "--teacher", trained, "--teacher", trained)
    sources, targets = ((tmp_path / f"run/synthetic/{side}.txt").read_text("utf-8") for side in ("source", "target"))
    assert mt("translate", trained, "--beam", 4, stdin=sources).out == targets
    assert json.loads((tmp_path / "run/run.json").read_bytes())["data"]["counts"]["kept"] > 180
    assert "different run" in mt(*command, "--teacher", shutil.copytree(trained, tmp_path / "copy"), expect=2).err


@pytest.mark.parametrize("lines", [[], ["", " "]])
def test_empty_monolingual_text_is_refused_before_any_training(mt, tmp_path, lines):
    arguments = *FEW, "--monolingual", write(tmp_path / "mono.de", *lines), "--out", tmp_path / "run"
    assert "no lines to translate" in mt("train", *arguments, expect=2).err
    assert not (tmp_path / "run").exists()
