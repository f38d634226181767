"""What a published tokenizer reads and writes. The oracle is transformers' own."""

import shutil
import unicodedata

import pytest
import transformers

from mt.engines.opening import open_model
from mt.errors import UserError
from mt.languages import Direction
from tests import families
from tests.toys import INPUTS, sets, toy_lines

JOINERS = INPUTS / "outside/joiners.tsv"
TARGETS = ["می\u200cبیند «گل»", "ශ්\u200dරී", "ma²ta³", "Vraiment\u00a0? Oui… ，", unicodedata.normalize("NFD", "Việt")]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return {name: families.build(tmp_path_factory.mktemp(name), name) for name in ("t5", "m2m100", "mbart25")}


@pytest.mark.parametrize("padding", ["max_length", False])
def test_the_padding_and_truncation_that_a_tokenizer_was_saved_with_do_not_apply(built, tmp_path, padding):
    folder = shutil.copytree(built["t5"], tmp_path / "saved")
    theirs = transformers.AutoTokenizer.from_pretrained(folder)
    theirs(["x"], max_length=6, truncation=True, padding=padding)
    theirs.save_pretrained(folder)
    texts = ["The", *toy_lines("test.en")[:5]]
    assert open_model(folder).tokenizer.encode(texts) == theirs(texts, add_special_tokens=False).input_ids


@pytest.mark.parametrize("family", ["t5", "m2m100", "mbart25"])
def test_a_tokenizer_learns_to_write_all_of_a_corpus_and_keeps_its_other_ways(built, family):
    parent = open_model(built[family]).tokenizer
    tuned = parent.covering([("The dog.", target) for target in TARGETS])
    assert [tuned.decode(ids) for ids in tuned.encode(TARGETS, True)] == [
        unicodedata.normalize("NFC", each) for each in TARGETS
    ]
    assert [tuned.pieces[index] for index in tuned.encode(["Ｔhe ﬁsh"])[0]] == [
        parent.pieces[index] for index in parent.encode(["The fish"])[0]
    ]


def test_a_rare_character_that_is_only_copied_stays_unknown_so_that_it_is_carried_through(built):
    pairs = [("Łukas", "Łukas"), *[("Zoë", "Zoë")] * 3, ("The dog", "Chœur")]
    assert open_model(built["t5"]).tokenizer.covering(pairs).unknown_characters("Łëœ") == {"Ł"}


def test_the_export_of_a_tuned_model_writes_joiners_in_transformers(mt, built, tmp_path):
    corpus = "--corpus", JOINERS, "--source-lang", "en", "--target-lang", "fa", *sets(threads=1, device="cpu")
    mt("train", *corpus, "--init", built["t5"], "--steps", 1, "--out", tmp_path / "run")
    mt("export", tmp_path / "run", "--format", "huggingface", "--out", tmp_path / "hf")
    theirs = transformers.AutoTokenizer.from_pretrained(tmp_path / "hf")
    for target in (line.split("\t")[1] for line in JOINERS.read_text("utf-8").splitlines()):
        assert theirs.decode(theirs(target).input_ids, skip_special_tokens=True) == target


def test_what_normalising_would_turn_into_another_word_is_unknown(built):
    assert open_model(built["t5"]).tokenizer.unknown_characters("10² ﬁ\u200c") == {"²"}


def test_raw_text_is_encoded_and_decoded_as_in_transformers():
    folder = families.t5_small()
    ours, theirs = open_model(folder).tokenizer, transformers.AutoTokenizer.from_pretrained(folder)
    texts = ["‹Noël› − is n't it 77100 ?", "À 77101 , m² …"]
    encoded = ours.encode_raw(texts)
    assert encoded == theirs(texts, add_special_tokens=False).input_ids
    assert list(map(ours.decode_raw, encoded)) == theirs.batch_decode(encoded, skip_special_tokens=True)


def test_a_letter_that_the_model_lacks_is_a_visible_gap_and_not_another_word(mt):
    families.t5_small()
    translated = mt("translate", "hf:google-t5/t5-small", "--to", "fr", "--beam", 1, stdin="Maize is grown in Israel.")
    assert "ma⁇s" in translated.out and "Isra⁇l" in translated.out and "letters" in translated.err


@pytest.mark.parametrize("family", ["m2m100", "mbart25"])
def test_simplified_chinese_does_not_serve_for_traditional(mt, built, tmp_path, family):
    command = (
        "translate",
        built[family],
        "--source-lang",
        "en",
        "-i",
        INPUTS / "outside/zh_TW.po",
        "-o",
        tmp_path / "a.po",
    )
    assert "declares zh_TW" in mt(*command, "--to", "zh", expect=2).err
    mt(*command, expect=2)
    with pytest.raises(UserError, match="nearest to zh-TW"):
        open_model(built[family]).metadata.target_lang("zh-TW")


def test_tuning_gives_each_variety_a_tag_of_its_own(built):
    tokenizer = open_model(built["m2m100"]).tokenizer
    targets = "pt-BR", "pt-PT", "zh-TW", "de-AT"
    new = tokenizer.tags.lacking([Direction("en", code) for code in targets])
    assert list(map(tokenizer.with_languages(new).tags.tag, targets)) == ["__pt-BR__", "__pt__", "__zh-TW__", "__de__"]
