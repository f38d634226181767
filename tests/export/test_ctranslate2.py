import ctranslate2
import pytest
import sentencepiece

from mt import Translator
from mt.config.sections import DecodingConfig
from mt.engines.protocol import Request
from mt.export import ctranslate2 as ctranslate2_export
from tests.toys import ARCHITECTURES, TOY, untrained_folder


@pytest.mark.parametrize("choices", ARCHITECTURES)
def test_every_architecture_exports_to_the_same_probabilities(mt, tmp_path, choices):
    model = untrained_folder(tmp_path / "model", **choices)
    mt("export", model, "--quantization", "fp32", "--out", tmp_path / "out")
    pairs = "--source", TOY / "valid.en", "--target", TOY / "valid.de"
    ours, theirs = (list(map(float, mt("score", each, *pairs).out.split())) for each in (model, tmp_path / "out"))
    assert theirs == pytest.approx(ours, abs=0.01)


@pytest.mark.parametrize("cap", [8, 32])
def test_a_second_search_that_runs_to_its_cap_scores_as_in_torch(mt, tmp_path, cap):
    model = untrained_folder(tmp_path / "model", max_length=32)
    mt("export", model, "--quantization", "fp32", "--out", tmp_path / "out")

    def best(folder):
        translator = Translator.load(folder, device="cpu")
        ((source, _),) = translator.encode_pairs([("The dog sees a cat.", "")], "de")
        return translator.engine.generate([Request(source, cap)], DecodingConfig(beam=1), no_repeats=3)[0][0]

    ours, theirs = best(model), best(tmp_path / "out")
    assert theirs.ids == ours.ids and len(ours.ids) == cap
    # Search shares out the probability of the tokens that it may not write. At 32, the last token cannot be scored.
    assert theirs.log_probability == pytest.approx(ours.log_probability, rel=0.06)


def test_the_fp32_export_translates_the_same(mt, trained, exported):
    assert mt("translate", exported, "-i", TOY / "test.en").out == mt("translate", trained, "-i", TOY / "test.en").out


@pytest.mark.parametrize("quantization", ["int8", "fp16"])
def test_ctranslate2_runs_the_export_by_itself(mt, trained, tmp_path, quantization):
    mt("export", trained, "--quantization", quantization, "--out", tmp_path / "out")
    pieces = sentencepiece.SentencePieceProcessor(str(tmp_path / "out/tokenizer.model"))
    (result,) = ctranslate2.Translator(str(tmp_path / "out")).translate_batch(
        [pieces.encode("The dog sees a cat.", out_type=str)]
    )
    assert pieces.decode(result.hypotheses[0]) == "Der Hund sieht eine Katze."


def test_an_export_that_differs_is_not_kept(mt, trained, tmp_path, monkeypatch):
    real = ctranslate2_export._norm

    def wrong(spec, weights, name):
        real(spec, weights, name)
        spec.gamma = -spec.gamma

    monkeypatch.setattr(ctranslate2_export, "_norm", wrong)
    assert "differs from the original" in mt("export", trained, "--out", tmp_path / "out", expect=1).err
    assert not list(tmp_path.iterdir())


def test_an_export_overwrites_nothing_and_says_what_it_cannot_do(mt, trained, exported):
    assert "already exists" in mt("export", trained, "--out", exported, expect=2).err
    assert "cannot sample" in mt("translate", exported, "--sample", expect=2).err
    assert "is an exported model" in mt("translate", exported, trained, expect=2).err
