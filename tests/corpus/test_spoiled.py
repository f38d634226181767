"""What spoils a corpus is found, and ordinary tables and glossaries are read as they are meant."""

import pytest

from mt.config.data import DataConfig
from mt.corpus.splits import read_splits
from tests.corpus.catalogues import DE, EN, kept, summary
from tests.corpus.test_misaligned import invented, table
from tests.toys import INPUTS, MINUTE, real_data, sets, write

CORPORA = INPUTS / "corpora"
EN_DE = "--source-lang", "en", "--target-lang", "de"


def rows(path):
    return [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()]


def test_a_file_that_is_the_other_way_round_is_dropped_and_named(mt):
    flags = "--corpus", CORPORA / "swapped", *EN_DE
    assert kept(mt, *flags) == rows(CORPORA / "swapped/good.tsv")
    assert any("backwards.tsv: 50 pairs from line 1 on are swapped" in each for each in summary(mt, *flags)["warnings"])
    assert len(kept(mt, *flags, *sets(data__cleaning__swapped=False))) == 150


@pytest.mark.parametrize("han", [False, True])
@pytest.mark.parametrize("every", [2, 5, 50])
def test_swapped_pairs_are_found_among_the_others(mt, tmp_path, every, han):
    pairs = invented(500, 300, han=han)
    mixed = [pair[::-1] if number >= 250 and number % (every // 2) == 0 else pair for number, pair in enumerate(pairs)]
    found = summary(mt, "--corpus", table(tmp_path / "c.tsv", mixed))
    assert found["dropped"] == {"swapped": len(set(mixed) - set(pairs))}
    assert all(example["line"] > 250 for example in found["examples"]["swapped"])


def test_nothing_is_swapped_between_two_sides_of_one_language(mt, tmp_path):
    sources = [source for source, _ in invented(600, 300)]
    corpus = table(tmp_path / "c.tsv", zip(sources[:300], sources[300:], strict=True))
    assert "swapped" not in summary(mt, "--corpus", corpus)["dropped"]


def test_a_range_joins_its_verses(mt, tmp_path):
    found = kept(mt, "--source", CORPORA / "verses.en", "--target", CORPORA / "verses.qaa")
    for side, name in enumerate(("verses.en", "verses.qaa")):
        assert (
            " ".join(pair[side] for pair in found).split()
            == (CORPORA / name).read_text("utf-8").replace("<range>", "").split()
        )
    assert len(found) == 57 and all(source.count(".") == target.count(".") for source, target in found)

    source = write(tmp_path / "a.en", "<range>", "One.", "<range>", "Three.", "Four.", "", "Six.")
    target = write(tmp_path / "a.de", "Null.", "Eins.", "Zwei.", "<range>", "Vier, fünf.", "<range>", "Sechs.")
    assert kept(mt, "--source", source, "--target", target) == [("One. Three.", "Eins. Zwei."), ("Six.", "Sechs.")]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tokenised.tsv", "looks tokenised"),
        ("subwords.tsv", "looks split into subwords"),
        ("two-chinese-scripts.tsv", "mixes Simplified Chinese (32 texts) and Traditional Chinese (32 texts)"),
    ],
)
def test_a_warning_names_the_cause(mt, name, words):
    warnings = summary(mt, "--corpus", CORPORA / name, *EN_DE)["warnings"]
    assert warnings and all(words in warning for warning in warnings)


def test_training_gives_the_same_warnings(mt, tmp_path):
    flags = "--corpus", CORPORA / "tokenised.tsv", *EN_DE
    said = mt("train", *flags, *MINUTE, "--steps", 1, "--out", tmp_path / "run").err
    assert [warning in said for warning in summary(mt, *flags)["warnings"]] == [True, True]


@pytest.mark.parametrize("flags", [(), EN_DE])
def test_a_late_row_of_codes_is_a_pair(mt, tmp_path, flags):
    assert kept(mt, "--corpus", CORPORA / "late-header.tsv", *flags) == rows(CORPORA / "late-header.tsv")
    titled = write(tmp_path / "c.tsv", "Project\tShop", "Year\t2024", "en\tde", f"{EN[0]}\t{DE[0]}")
    assert kept(mt, "--corpus", titled, *flags) == [(EN[0], DE[0])]


def test_rows_that_name_their_languages_are_chosen_by_them(mt, tmp_path):
    corpus = write(tmp_path / "c.csv", "dog,Hund,EN,DE", "dog,chien,EN,FR", "cat,Katze,EN,DE")
    assert kept(mt, "--corpus", corpus, *EN_DE) == [("dog", "Hund"), ("cat", "Katze")]
    assert "no row from anything into ja" in mt("data", "--corpus", corpus, "--target-lang", "ja", expect=2).err


@pytest.mark.parametrize("name", ["glossary-excel.csv", "glossary-with-comment.txt", "glossary-with-languages.csv"])
def test_a_glossary_as_people_keep_it_is_used_whatever_the_inputs_encoding(mt, untrained, name):
    flags = "--glossary", CORPORA / name, "--encoding", "windows-1252", "--beam", 1
    assert "Köter" in mt("translate", untrained, *flags, stdin="dog\n").out


@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        (("iwslt15-en-vi/dev.en.gz", "iwslt15-en-vi/dev.vi.gz"), ["tokenised"] * 2),
        (("ntrex128/newstest2019-ref.hin.txt", "ntrex128/newstest2019-ref.jpn.txt"), []),
        (("wmt22/generaltest2022.en-zh.src.en", "wmt22/generaltest2022.en-zh.ref.A.zh"), []),
        (("americasnlp21-es-hch/dev.es.gz", "americasnlp21-es-hch/dev.hch.gz"), []),
    ],
)
def test_of_real_corpora_only_the_tokenised_one_gets_a_warning(files, kinds):
    source, target = (str(real_data(f"corpora/{name}")) for name in files)
    corpus = read_splits(DataConfig(train={"source": source, "target": target}), hold_out=False).train
    assert [warning.kind for warning in corpus.warnings] == kinds and "swapped" not in corpus.counts
