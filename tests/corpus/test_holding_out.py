import json

import pytest

from mt.config.data import DataConfig
from mt.corpus.filters import text_key
from mt.corpus.splits import training_splits
from mt.engines.opening import open_folder
from tests.toys import INPUTS, MINUTE, sets, toy_lines, write

VARIETIES = INPUTS / "varieties"


def with_variants(folder):
    """Each source is there three times, with another case, ending or access key."""
    pairs = list(zip(toy_lines("train.en"), toy_lines("train.de"), strict=True))[:200]
    spellings = str, lambda text: text.title().rstrip(".?"), lambda text: f"_{text}…"
    return write(folder / "c.tsv", "en\tde", *(f"{spell(en)}\t{spell(de)}" for spell in spellings for en, de in pairs))


def letters(text):
    return "".join(filter(str.isalnum, text.lower()))


def varieties(*codes):
    return [
        {"source": f"{VARIETIES}/train.en", "target": f"{VARIETIES}/train.{name}", "target_lang": code}
        for name, code in zip(("pt-BR", "pt-PT"), codes, strict=True)
    ]


@pytest.mark.parametrize("given", [False, True])
def test_no_validation_source_is_trained_on_in_another_spelling(tmp_path, given):
    valid = [write(tmp_path / "v.tsv", "en\tde", f"{toy_lines('train.en')[0].upper()}\tJa")] * given
    splits = training_splits(DataConfig(train=with_variants(tmp_path), valid=valid))
    trained = {letters(source) for source, _ in splits.train.texts(splits.train.rows())}
    assert len(trained) > 150 and trained.isdisjoint(letters(pair.source) for pair in splits.valid)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Save &As...", "save as…", True),
        ("打开(_O)", "打开", True),
        ("Öffnen", "O\u0308FFNEN (jetzt)", False),
        ("Öffnen", "O\u0308FFNEN!", True),
        ("Page 1", "Page 2", False),
        ("कम", "काम", False),
        ("?", "!", False),
    ],
)
def test_a_key_is_blind_to_case_punctuation_and_access_keys_only(one, other, same):
    assert (text_key(one) == text_key(other)) == same


@pytest.mark.parametrize(
    ("codes", "count"),
    [
        (("pt-BR", "pt-PT"), 2),
        (("pt_BR", "pt"), 2),
        (("sr", "sr@latin"), 2),
        (("zh", "zh-TW"), 2),
        (("ca", "ca@valencia"), 2),
        (("pt-BR", "pt_BR"), 1),
        (("sv", "sv-SE"), 1),
        (("zh-Hant", "zh_TW"), 1),
    ],
)
def test_two_varieties_are_two_targets_and_two_spellings_are_one(codes, count):
    splits = training_splits(DataConfig(train=varieties(*codes)))
    assert [direction.target_lang for direction in splits.train.directions] == list(codes[:count])


def test_a_pair_that_two_varieties_share_is_no_duplicate():
    twice = [corpus | {"target": f"{VARIETIES}/train.pt-BR"} for corpus in varieties("pt-BR", "pt-PT")]
    assert "duplicate" not in training_splits(DataConfig(train=twice)).train.counts


def test_each_variety_is_validated_by_itself_and_a_child_gets_a_tag_for_a_new_one(mt, tmp_path):
    def train(name, codes, *options):
        config = write(tmp_path / "c.yaml", json.dumps({"data": dict.fromkeys(("train", "valid"), varieties(*codes))}))
        flags = *sets(data__cleaning__overlap=False, training__valid_pairs=4), "--steps", 1, "--out", tmp_path / name
        mt("train", config, *options, *flags)
        validated = json.loads((tmp_path / name / "result.json").read_bytes())["valid"]["directions"]
        return list(validated), open_folder(tmp_path / name).metadata.target_langs

    assert train("parent", ("pt", "gl"), *MINUTE)[1] == ["pt", "gl"]
    validated, offered = train("child", ("pt-BR", "pt-PT"), "--init", tmp_path / "parent", "--threads", 1)
    assert validated == ["en→pt-BR", "en→pt-PT"] and offered == ["pt", "gl", "pt-BR"]
