import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.config.loading import build_config
from mt.corpus.splits import training_splits
from mt.errors import UserError
from tests.toys import TOY, sets, write

ENTRIES = [("badger", "Dachs"), ("squirrel", "Eichhörnchen"), ("wheelbarrow", "Schubkarre"), ("hedgehog", "Igel")]


def splits_with(path, targets=("de",), **data):
    train = [{"source": str(TOY / "valid.en"), "target": str(TOY / f"valid.{each}")} for each in targets]
    return training_splits(build_config({"data": {"train": train, "dictionary": str(path), **data}}).data)


def entries_of(path):
    (entries,) = splits_with(path).dictionary.values()
    return entries


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("plain.tsv", None, "{0}\t{1}"),
        ("notes.tsv", None, "{0}\t{1}\tseen in the story of the {0}, told in spring"),
        ("parts.tsv", None, "{0}\tn.\t{1}"),
        ("numbered.csv", None, "{2};{0};{1};noun"),
        ("headed.csv", "Notes,German,English", "a {0} is common,{1},{0}"),
        ("turned.tsv", "de\ten", "{1}\t{0}"),
        ("remarks.tsv", None, "{0} (n.)\t{1} [m.]"),
    ],
)
def test_a_list_gives_the_same_entries_however_it_is_laid_out(tmp_path, name, header, row):
    rows = [row.format(*entry, number) for number, entry in enumerate(ENTRIES)]
    assert entries_of(write(tmp_path / name, *filter(None, [header]), *rows)) == ENTRIES


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ("bank\t1. Ufer 2. Bank", [("bank", "Ufer"), ("bank", "Bank")]),
        ("couch, sofa\tSofa; Couch", [("couch", "Sofa"), ("couch", "Couch"), ("sofa", "Sofa"), ("sofa", "Couch")]),
        ("brooms\tPlural von {Besen}: Besen; Kehrbesen", [("brooms", "Kehrbesen")]),
        ("yes, please\tja, bitte", [("yes, please", "ja, bitte")]),
        ("sett\tDachsbau; die Höhle in der ein Dachs wohnt", [("sett", "Dachsbau")]),
        ("sett\t獾穴；獾在地下挖出来居住的洞穴", [("sett", "獾穴")]),
    ],
)
def test_each_sense_and_synonym_is_an_entry(tmp_path, row, expected):
    assert entries_of(write(tmp_path / "words.tsv", row)) == expected


@given(
    st.lists(st.text("abcdefgh", min_size=4, max_size=8), min_size=1, max_size=4, unique=True), st.sampled_from(";,/")
)
def test_no_translation_is_lost(tmp_path_factory, translations, sign):
    path = write(tmp_path_factory.mktemp("words") / "words.tsv", "en\tde", "word\t" + f"{sign} ".join(translations))
    assert entries_of(path) == [("word", each) for each in translations]


def test_a_list_without_a_header_is_turned_round_if_its_spelling_shows_that(tmp_path):
    known = [("children", "Kinder"), ("school", "Schule"), ("beautiful", "schöne"), ("street", "Straße"), *ENTRIES]
    assert entries_of(write(tmp_path / "words.tsv", *(f"{german}\t{english}" for english, german in known))) == known


def test_it_is_neither_cleaned_nor_held_out_and_serves_both_directions(tmp_path):
    path = write(tmp_path / "words.tsv", "en\tde", "ox\tOchsenkarrenzugtier", "taxi\ttaxi")
    splits = splits_with(path, both_directions=True)
    assert [entries[0] for entries in splits.dictionary.values()] == [
        ("ox", "Ochsenkarrenzugtier"),
        ("Ochsenkarrenzugtier", "ox"),
    ]
    assert all(len(entries) == 2 for entries in splits.dictionary.values()) and sum(splits.train.counts.values()) == 200


@pytest.mark.parametrize(
    ("lines", "targets", "words"),
    [
        (["en\tfr", "dog\tchien"], ["de"], "is en→fr, but"),
        (["dog\tHund"], ["de", "zh-TW"], "Head its columns"),
        (["1\t2"], ["de"], "has no entries"),
    ],
)
def test_a_list_that_does_not_fit_is_refused(tmp_path, lines, targets, words):
    with pytest.raises(UserError, match=words):
        splits_with(write(tmp_path / "words.tsv", *lines), targets)


@pytest.mark.parametrize("name", ["valid", "test"])
def test_an_entry_that_is_a_whole_evaluated_pair_is_left_out(tmp_path, name):
    path = write(tmp_path / "words.tsv", "en\tde", "good night\tgute Nacht", "night\tNacht", "thanks\tdanke")
    pairs = write(tmp_path / "pairs.tsv", "en\tde", "Good night!\tGute Nacht!", "Thanks.\tVielen Dank.")
    (entries,) = splits_with(path, **{name: str(pairs)}).dictionary.values()
    assert entries == [("night", "Nacht"), ("thanks", "danke")]


def test_mt_data_counts_the_rows_that_give_nothing_and_never_overwrites_the_list(mt, tmp_path):
    path = write(tmp_path / "words.tsv", "en\tde", "dog\tHund", "sett\tdie Höhle in der ein Dachs wohnt")
    before, corpus = path.read_bytes(), ("--source", TOY / "valid.en", "--target", TOY / "valid.de")
    said = mt("data", *corpus, *sets(data__dictionary=path), "--out", path, expect=2).err
    assert "1, the first on line 3" in said and "also an input" in said and path.read_bytes() == before
