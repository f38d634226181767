import pytest

from mt.config.data import DataConfig
from mt.corpus.splits import training_splits
from tests.corpus.catalogues import DE, EN
from tests.toys import MINUTE, TOY, write

FORWARD = {"source": f"{TOY}/train.en", "target": f"{TOY}/train.de"}
BACKWARD = {"source": f"{TOY}/train.de", "target": f"{TOY}/train.en"}
GIVEN = {"source": f"{TOY}/valid.en", "target": f"{TOY}/valid.de"}


def texts(splits):
    return {text for pair in splits.train.texts(splits.train.rows()) for text in pair}


@pytest.mark.parametrize(
    "data",
    [
        {"train": FORWARD, "both_directions": True},
        {"train": [FORWARD, BACKWARD]},
        {"train": [FORWARD, GIVEN], "valid": GIVEN, "both_directions": True},
    ],
)
def test_a_held_out_pair_is_held_out_in_every_direction(data):
    splits = training_splits(DataConfig(**data))
    valid = {pair[:2] for pair in splits.valid}
    assert [str(direction) for direction in splits.train.directions] == ["en→de", "de→en"]
    assert len(valid) > 50 and valid == {(target, source) for source, target in valid}
    assert texts(splits).isdisjoint(text for pair in valid for text in pair)


def test_the_reverse_of_a_given_test_pair_is_not_trained_on():
    turned = {"source": GIVEN["target"], "target": GIVEN["source"]}
    splits = training_splits(DataConfig(train=[FORWARD, turned, BACKWARD], test=GIVEN))
    assert texts(splits).isdisjoint(EN + DE)


def test_both_directions_give_a_model_for_both_and_need_languages(mt, tmp_path):
    corpus = write(tmp_path / "c.tsv", *map("\t".join, zip(EN, DE, strict=True)))
    command = "train", "--corpus", corpus, "--both-directions", *MINUTE, "--steps", 1, "--out", tmp_path / "run"
    assert "need two languages" in mt(*command, expect=2).err
    printed = mt(*command, "--source-lang", "en", "--target-lang", "de").out
    assert "(greedy) en→de" in printed and "(greedy) de→en" in printed
