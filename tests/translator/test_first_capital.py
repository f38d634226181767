import shutil

import pytest
import yaml

from mt import Translator
from tests.toys import SMALL, toy_lines, write


@pytest.fixture(scope="module")
def in_lower_case(mt, tmp_path_factory):
    """A run whose corpus has capitals only in its sources."""
    folder = tmp_path_factory.mktemp("lower")
    pairs = zip(toy_lines("train.en"), map(str.lower, toy_lines("train.de")), strict=True)
    corpus = write(folder / "c.tsv", "en\tde", *map("\t".join, pairs))
    mt("train", "--corpus", corpus, *SMALL, "--steps", 100, "--out", folder / "run")
    return folder / "run"


def test_the_corpus_decides_whether_a_first_capital_is_kept(trained, in_lower_case):
    assert Translator.load(trained).metadata.keeps_first_capital
    assert all(map(str.islower, Translator.load(in_lower_case).translate(toy_lines("test.en")[:20])))


def edited(run, folder, **changes):
    config = shutil.copytree(run / "model", folder) / "config.yaml"
    config.write_text(yaml.safe_dump(yaml.safe_load(config.read_bytes()) | changes), "utf-8")
    return folder


@pytest.mark.parametrize(("lowered", "expected"), [(slice(0, None, 20), True), (slice(0, None, 5), False)])
def test_each_direction_must_keep_nine_capitals_in_ten(mt, tmp_path, lowered, expected):
    swiss = toy_lines("valid.de")
    swiss[lowered] = map(str.lower, swiss[lowered])
    large = write(tmp_path / "de.tsv", "en\tde", *map("{}\t{}".format, toy_lines("train.en"), toy_lines("train.de")))
    small = write(tmp_path / "gsw.tsv", "en\tgsw", *map("{}\t{}".format, toy_lines("valid.en"), swiss))
    mt("train", "--corpus", large, "--corpus", small, *SMALL, "--steps", 1, "--out", tmp_path / "run")
    assert Translator.load(tmp_path / "run").metadata.keeps_first_capital == expected


def test_a_later_part_of_a_long_sentence_gains_no_capital(in_lower_case, tmp_path):
    source = ", ".join(line.rstrip(".") for line in toy_lines("test.en")[:4]) + "."
    plain = edited(in_lower_case, tmp_path / "plain", longest_source=16)
    keeping = edited(in_lower_case, tmp_path / "keeping", longest_source=16, keeps_first_capital=True)
    assert Translator.load(keeping).translate(source) == Translator.load(plain).translate(source).capitalize()


def test_a_translation_gains_its_sources_first_capital_and_nothing_else(mt, in_lower_case, tmp_path):
    keeping = edited(in_lower_case, tmp_path / "model", keeps_first_capital=True)
    mt("export", keeping, "--quantization", "fp32", "--out", tmp_path / "export")
    sources = toy_lines("test.en")[:20]
    hasty = [source.lower() for source in sources]
    plain = Translator.load(in_lower_case)
    expected = [*map(str.capitalize, plain.translate(sources)), *plain.translate(hasty)]
    for model in (keeping, tmp_path / "export"):
        assert Translator.load(model).translate(sources + hasty) == expected
