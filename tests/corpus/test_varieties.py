"""Which files, columns and units are of the language that is asked for."""

import pytest

from tests.corpus.catalogues import DE, EN, gettext_file, kept, summary
from tests.toys import write

PAIRS = list(zip(EN, DE, strict=True))
EN_DE = "--source-lang", "en", "--target-lang", "de"


@pytest.mark.parametrize(("name", "header"), [("en_GB", "en_GB"), ("en@quot", "en@quot"), ("en", "en"), ("en_GB", "")])
def test_an_english_catalogue_of_a_folder_is_not_read_backwards(mt, tmp_path, name, header):
    gettext_file(tmp_path / "po/de.po", "de", PAIRS[:1])
    english = gettext_file(tmp_path / f"po/{name}.po", header, [("The color is gray.", "The colour is grey.")])
    assert summary(mt, "--corpus", tmp_path / "po", *EN_DE)["passed_over"] == {str(english): "other_language"}


def test_a_named_catalogue_is_read_backwards_if_asked_for_by_its_very_language(mt, tmp_path):
    assert kept(mt, "--corpus", gettext_file(tmp_path / "en.po", "en", [(DE[0], EN[0])]), *EN_DE) == PAIRS[:1]
    mt("data", "--corpus", gettext_file(tmp_path / "en_GB.po", "en_GB", PAIRS[:1]), *EN_DE, expect=2)


@pytest.mark.parametrize(
    ("header", "codes", "name"),
    [("sr", ["sr", "sr@latin"], "{}/LC_MESSAGES/app.mo"), ("zh", ["zh_CN", "zh_TW"], "{}.po"),
     ("pt", ["pt", "pt_BR"], "{}.po")],
)  # fmt: skip
def test_a_name_refines_a_vague_header(mt, tmp_path, header, codes, name):
    for code, pair in zip(codes, PAIRS, strict=False):
        gettext_file(tmp_path / "po" / name.format(code), header, [pair], **{"Project-Id-Version": "app"})
    for code, pair in zip(codes, PAIRS, strict=False):
        assert kept(mt, "--corpus", tmp_path / "po", "--target-lang", code) == [pair]


def test_a_header_may_have_the_languages_name(mt, tmp_path):
    gettext_file(tmp_path / "po/a.po", "de", PAIRS[:1])
    gettext_file(tmp_path / "po/b.po", "German", PAIRS[1:2])
    assert kept(mt, "--corpus", tmp_path / "po", *EN_DE) == PAIRS[:2]


def test_a_headings_script_and_region_choose_the_column(mt, tmp_path):
    headings = "English (US)\tPortuguese (Brazil)\tPortuguese (Portugal)\tSerbian (Cyrillic)"
    table = "--corpus", write(tmp_path / "a.tsv", headings, "\t".join([EN[0], *DE[:3]])), "--source-lang", "en"
    for code, text in zip(["pt-BR", "pt_PT", "sr"], DE, strict=False):
        assert kept(mt, *table, "--target-lang", code) == [(EN[0], text)]
    assert "no column is headed sr@latin" in mt("data", *table, "--target-lang", "sr@latin", expect=2).err


def test_one_target_language_of_an_xliff_file_can_be_chosen(mt, tmp_path):
    codes = ["pt-BR", "pt-PT", "zh-TW"]
    files = (
        f'<file source-language="en" target-language="{code}"><body><trans-unit id="1">'
        f"<source>{source}</source><target>{target}</target></trans-unit></body></file>"
        for code, (source, target) in zip(codes, PAIRS, strict=False)
    )
    path = write(tmp_path / "a.xlf", '<xliff version="1.2">', *files, "</xliff>")
    for code, pair in zip(codes, PAIRS, strict=False):
        for corpus in (path, tmp_path / "*.xlf"):
            assert kept(mt, "--corpus", corpus, "--target-lang", code) == [pair]
    assert list(summary(mt, "--corpus", path, "--target-lang", "pt-PT")["warnings"]) == []
    assert "not anything into ja" in mt("data", "--corpus", path, "--target-lang", "ja", expect=2).err


def test_an_entry_is_fuzzy_however_its_flags_are_parted(mt, tmp_path):
    path = gettext_file(tmp_path / "de.po", "de", PAIRS[:1])
    write(path, path.read_text("utf-8"), "#, no-wrap fuzzy", f'msgid "{EN[1]}"', f'msgstr "{DE[1]}"')
    assert kept(mt, "--corpus", path) == PAIRS[:1]
