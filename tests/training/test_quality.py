import json
import shutil
from statistics import fmean

from sacrebleu import sentence_chrf

from mt.config.loading import revise
from mt.config.sections import Config
from mt.corpus.pairs import Pair
from mt.storage.model_folder import WEIGHTS, read_metadata, write_metadata
from mt.training.quality import fit_quality
from mt.translator.translator import Translator
from tests.toys import script_every_model, toy_lines

DOG = "The dog sees a cat."


def test_a_run_ends_with_an_estimate_that_its_export_inherits_and_other_models_have_none(
    mt, trained, exported, untrained
):
    own, inherited, none = (
        json.loads(mt("translate", model, "--json", stdin=DOG).out) for model in (trained, exported, untrained)
    )
    assert own["quality"] > 80 and abs(own["quality"] - inherited["quality"]) < 1 and none["quality"] is None


def test_the_estimate_is_calibrated_on_pairs_that_it_has_not_seen(untrained, tmp_path, monkeypatch):
    """The model gets every third sentence wrong, and is then less sure."""
    texts = dict(zip(toy_lines("valid.en"), toy_lines("valid.de"), strict=True))
    pairs = [Pair(*each, "en", "de", "valid", 0) for each in texts.items()][:120]
    wrong = {pair.source for pair in pairs[::3]}
    script_every_model(monkeypatch, lambda text: {"Nichts da.": -20} if text in wrong else {texts.get(text, ""): -1})
    folder = shutil.copytree(untrained, tmp_path / "model")
    write_metadata(folder, revise(read_metadata(folder), {"longest_source": 200}))
    weights = (folder / WEIGHTS).read_bytes()

    fit_quality(folder, pairs[:80], 100, Config())
    assert not read_metadata(folder).quality
    fit_quality(folder, pairs[:80], 10**7, Config())
    found = Translator.load(folder).alternatives(pair.source for pair in pairs[80:])
    errors = [
        abs(best.quality - sentence_chrf(best.text, [pair.target]).score)
        for pair, (best, *_) in zip(pairs[80:], found, strict=True)
    ]
    assert fmean(errors) < 8 and (folder / WEIGHTS).read_bytes() == weights
