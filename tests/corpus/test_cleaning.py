import pytest

from mt.config.data import DataConfig
from mt.corpus.splits import training_splits
from tests.corpus.catalogues import summary
from tests.toys import TOY, sets, toy_flags, toy_lines, write

CLEAN = list(map("\t".join, zip(toy_lines("valid.en"), toy_lines("valid.zh-TW"), strict=True)))
DIRT = {
    "empty": ("A lonely sentence.\t ", "empty=no"),
    "duplicate": (CLEAN[0].replace(" ", "  "), "duplicates=no"),
    "too_long": ("long " * 300 + "\t" + "長" * 450, "max_characters=null"),
    "length_ratio": ("Hi.\t" + "很長的句子" * 9, "max_ratio=null"),
    "copy": ("那隻 dog\t那隻 dog", "copies=no"),
    "wrong_script": ("The dog sees the cat in the park.\tСобака видит", "script=no"),
    "overlap": (toy_lines("test.en")[0] + "\t那匹馬今天在公園裡看著車。", "overlap=no"),
}


@pytest.mark.parametrize("reason", DIRT)
def test_each_kind_of_dirt_is_counted_shown_and_can_be_kept(mt, tmp_path, reason):
    line, switch = DIRT[reason]
    arguments = (
        "--corpus",
        write(tmp_path / "c.tsv", *CLEAN, line),
        *sets(data__test=f"{{source: {TOY}/test.en, target: {TOY}/test.zh-TW}}"),
    )
    found = summary(mt, *arguments)
    assert (found["read"], found["kept"], found["dropped"]) == (101, 100, {reason: 1})
    assert [(each["file"], each["line"]) for each in found["examples"][reason]] == [(str(tmp_path / "c.tsv"), 101)]
    assert reason not in summary(mt, *arguments, "--set", f"data.cleaning.{switch}")["dropped"]


def test_kept_pairs_are_written_one_to_a_line(mt, tmp_path):
    corpus = write(tmp_path / "c.csv", "en,de", '"two\nlines","ein\tTab"', "same,same", "a\u2028b,c\x85d")
    assert mt("data", "--corpus", corpus, "--out", "-").out == "two lines\tein Tab\na b\tc d\n"
    assert "also an input" in mt("data", "--corpus", corpus, "--out", corpus, expect=2).err


def test_a_changed_file_is_read_again(mt, tmp_path):
    outputs = [
        mt("data", "--corpus", write(tmp_path / "c.tsv", line), "--out", "-").out for line in ("aa\tbb", "aa\tcc")
    ]
    assert outputs == ["aa\tbb\n", "aa\tcc\n"]


def test_a_missing_line_is_located(mt, tmp_path):
    german = toy_lines("train.de")
    del german[1200]
    arguments = "data", "--source", TOY / "train.en", "--target", tmp_path / "short.de"
    write(tmp_path / "short.de", *german)
    assert (
        "has 2,499.\nLine N of one file must translate line N of the other. Lengths stop matching near line 1,201"
        in mt(*arguments, expect=2).err
    )
    write(tmp_path / "short.de", *german, "Ende.")
    assert "shifted against each other from near line 1,201" in mt(*arguments).err
    assert summary(mt, *toy_flags())["warnings"] == []


def test_varying_spellings_are_pointed_out_and_the_advice_unifies_them(mt, tmp_path):
    corpus = write(tmp_path / "c.tsv", "he says\the'i", "he is\tha’e", "a thing\tmba´e", "today\tko'a\u0301ra")
    hint = next(each for each in summary(mt, "--corpus", corpus)["warnings"] if "one letter" in each)
    advice = hint.rpartition("set ")[2].replace(": ", "=", 1)
    kept = mt("data", "--corpus", corpus, "--set", advice, *sets(data__normalization__nfc="true"), "--out", "-").out
    assert [line.split("\t")[1] for line in kept.splitlines()] == ["he'i", "ha'e", "mba'e", "ko'ára"]


def test_held_out_sources_are_not_trained_on(tmp_path):
    corpus = write(
        tmp_path / "c.tsv", *(f"source {number}\tZiel {number} {version}" for number in range(200) for version in "ab")
    )
    splits = training_splits(DataConfig(train=[corpus]))
    trained_on = {source for source, _ in splits.train.texts(splits.train.rows())}
    assert len(splits.valid) == 10 and len(trained_on) == 190
    assert trained_on.isdisjoint(pair.source for pair in splits.valid)


@pytest.mark.parametrize(
    ("rows", "warned"),
    [
        (["Yes.\tJa.", '"He said ""no""."\tNein.'], "line 2"),
        (['"Yes."\t"Ja."', '"No."\t"Nein."'], "line 1"),
        (['"Yes."\t"Ja."', '"No," he said, "no."\tNein.'], None),
    ],
)
def test_a_tsv_that_a_spreadsheet_quoted_gets_a_warning(mt, tmp_path, rows, warned):
    warnings = summary(mt, "--corpus", write(tmp_path / "c.tsv", *rows), "--source-lang", "en", "--target-lang", "de")[
        "warnings"
    ]
    assert [f"{warned}: the text looks quoted" in warning for warning in warnings] == [True] * bool(warned)


@pytest.mark.parametrize("flags", [(), ("--both-directions",)])
def test_of_two_files_the_quoted_one_is_named(mt, tmp_path, flags):
    source, target = write(tmp_path / "c.en", "Yes.", "No."), write(tmp_path / "c.de", "Ja.", '"Er sagt ""nein""."')
    (warning,) = summary(mt, "--source", source, "--target", target, *flags)["warnings"]
    assert warning.startswith(f"{target}, line 2: the text looks quoted")
