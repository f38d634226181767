import shutil

import pytest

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


def test_a_translation_gains_its_sources_first_capital_and_nothing_else(mt, in_lower_case, tmp_path):
    config = shutil.copytree(in_lower_case / "model", tmp_path / "model") / "config.yaml"
    config.write_text(config.read_text("utf-8").replace("first_capital: false", "first_capital: true"), "utf-8")
    mt("export", config.parent, "--quantization", "fp32", "--out", tmp_path / "export")
    sources = toy_lines("test.en")[:20]
    hasty = [source.lower() for source in sources]
    plain = Translator.load(in_lower_case)
    expected = [*map(str.capitalize, plain.translate(sources)), *plain.translate(hasty)]
    for model in (config.parent, tmp_path / "export"):
        assert Translator.load(model).translate(sources + hasty) == expected
