"""Scores of text in any script and spelling. The oracle is sacreBLEU."""

import unicodedata

import pytest
import sacrebleu

import mt as package
from mt.evaluation import bootstrap
from mt.metrics import pick_tokenizer
from tests.toys import INPUTS, toy_lines

SCORING = INPUTS / "scoring"


def lines(name):
    return (SCORING / name).read_text("utf-8").splitlines()


@pytest.mark.parametrize(
    ("text", "tokenizer"),
    [
        ("無法開啟 %s：Permission denied by the server", "zh"),
        ("犬が猫を見ています。", "ja-mecab"),
        ("개가 고양이를 봅니다.", "ko-mecab"),
        ("ꆈꌠꁱꂷꀋꌒ", "char"),
        ("ᨣᩤᩴᨾᩮᩬᩥᨦ", "char"),
        ("ውሻው፡ድመቷን፡ያያል።", "char"),
        ("ውሻው ድመቷን ያያል፡፡", "13a"),
        ("Nǐ hǎo, shìjiè.", "13a"),
        ("The sign on the door of the shop says 出口 in red.", "13a"),
        ("", "13a"),
    ],
)
def test_the_script_decides_the_tokenizer(text, tokenizer):
    assert pick_tokenizer([text]) == tokenizer


@pytest.mark.parametrize("code", ["th", "dz"])
def test_a_script_without_spaces_is_scored_by_its_characters(code):
    result = package.evaluate(SCORING / f"hyp.{code}", SCORING / f"ref.{code}", metrics=["ter"])
    (system,), texts = result["systems"], (lines(f"hyp.{code}"), lines(f"ref.{code}"))
    assert system["bleu"]["score"] == sacrebleu.corpus_bleu(texts[0], [texts[1]], tokenize="char").score > 70
    hypotheses, references = ([" ".join(line) for line in each] for each in texts)
    assert system["ter"]["score"] == sacrebleu.corpus_ter(hypotheses, [references]).score < 20
    assert "unit:char" in system["ter"]["signature"] and result["warnings"] == []


@pytest.mark.parametrize(
    ("hyp", "ref", "tokenizer", "said"),
    [
        ("hyp.vi", "ref.vi", "13a", f"normal form, such as NFD, in {SCORING / 'hyp.vi'} cost"),
        ("ref.vi", "hyp.vi", "13a", f"normal form, such as NFD, in {SCORING / 'hyp.vi'} cost"),
        ("hyp.km", "ref.km", "char", f"zero-width spaces, in {SCORING / 'ref.km'} cost"),
        ("tokenised.hyp", "tokenised.ref", "13a", "tokenised.ref looks tokenised"),
    ],
)
def test_a_distorted_score_stays_and_a_warning_names_the_cause(hyp, ref, tokenizer, said):
    result = package.evaluate(SCORING / hyp, SCORING / ref)
    (warning,) = result["warnings"]
    assert said in warning
    assert (
        result["systems"][0]["bleu"]["score"]
        == sacrebleu.corpus_bleu(lines(hyp), [lines(ref)], tokenize=tokenizer).score
    )


def test_a_spelling_that_both_sides_have_is_no_distortion():
    persian = [line.split("\t")[1] for line in (INPUTS / "outside/joiners.tsv").read_text("utf-8").splitlines()]
    decomposed = [unicodedata.normalize("NFD", line) for line in lines("ref.vi")]
    for references in (persian, decomposed):
        assert package.evaluate([references[1], *references[1:]], references, resamples=0)["warnings"] == []


@pytest.mark.parametrize("name", ["bleu", "chrf", "chrf++", "ter"])
def test_a_large_test_set_gets_the_figures_that_sacrebleu_gives_a_small_one(name, monkeypatch):
    german = toy_lines("test.de")
    references = [german[:30], ["", "Ja", "(so) ist's!", *german[4:31]]]
    systems = [[*german[:15], "", "a", *german[40:53]], [german[7], "Ja", "(so) ist es!", *german[3:30]]]
    at_once = bootstrap.paired_scores(name, "13a", systems, references, 100)
    monkeypatch.setattr(bootstrap, "_MOST_LINES_AT_ONCE", 0)
    for own, theirs in zip(bootstrap.paired_scores(name, "13a", systems, references, 100), at_once, strict=True):
        assert own == pytest.approx(theirs, abs=1e-4) and own["score"] == pytest.approx(theirs["score"], abs=1e-10)


def test_full_width_letters_are_not_blamed_on_what_nfc_mends():
    (warning,) = package.evaluate(["これは ＵＳＢ の端子です。"], ["これは USB の端子です。"], tokenize="char")[
        "warnings"
    ]
    assert warning.startswith("full-width letters") and "NFKC" in warning


def test_a_space_before_a_danda_looks_tokenised():
    (warning,) = package.evaluate(["यह एक बड़ा घर है।"], ["यह एक बड़ा घर है ।"])["warnings"]
    assert "looks tokenised" in warning
