"""Each format's own way with language codes, and what only Xcode has."""

import json
import shutil

import polib
import pytest
from lxml import etree

from tests.toys import INPUTS, script_every_model, untrained_folder, write

OUTSIDE = INPUTS / "outside"


@pytest.fixture
def translate(mt, tmp_path, monkeypatch):
    script_every_model(monkeypatch, lambda text: text.replace("dog", "Hund"))

    def run(path, target_lang="de", expect=0):
        model, out = untrained_folder(tmp_path / f"model-{target_lang}", target_lang), tmp_path / f"out{path.suffix}"
        run.err = mt("translate", model, "-i", path, "-o", out, expect=expect).err
        return out

    return run


def localizations(path):
    (entry,) = json.loads(path.read_bytes())["strings"].values()
    return entry["localizations"]


@pytest.mark.parametrize(
    ("code", "gettext", "xliff", "apple", "flutter"),
    [
        ("pt_BR", "pt_BR", "pt-BR", "pt-BR", "pt_BR"),
        ("sr@latin", "sr@latin", "sr-Latn", "sr-Latn", "sr_Latn"),
        ("sr-Latn", "sr@latin", "sr-Latn", "sr-Latn", "sr_Latn"),
        ("zh-Hant", "zh_TW", "zh-Hant", "zh-Hant", "zh_Hant"),
        ("zh_CN", "zh_CN", "zh-CN", "zh-Hans", "zh_CN"),
        ("deu_Latn", "de", "de", "de", "de"),
        ("ca-valencia", "ca@valencia", "ca-valencia", "ca-valencia", "ca"),
    ],
)
def test_each_format_gets_its_own_spelling_of_a_code(translate, tmp_path, code, gettext, xliff, apple, flutter):
    assert polib.pofile(str(translate(OUTSIDE / "formats.pot", code))).metadata["Language"] == gettext
    assert etree.parse(translate(OUTSIDE / "one.xlf", code)).getroot().get("trgLang") == xliff
    assert set(localizations(translate(OUTSIDE / "subst.xcstrings", code))) == {"en", apple}
    arb = write(tmp_path / "app.arb", '{"@@locale": "en", "a": "A dog"}')
    assert json.loads(translate(arb, code).read_bytes())["@@locale"] == flutter
    page = write(tmp_path / "page.html", '<html lang="en"><p>A dog</p></html>')
    assert f'lang="{xliff}"' in translate(page, code).read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "wrong", "right"),
    [("sr@latin.po", "sr", "sr-Latn"), ("sr@latin.po", "sr_RS", "sr_RS@latin"), ("zh_TW.po", "zh", "zh-Hant")],
)
def test_a_catalogue_in_another_script_is_refused(translate, name, wrong, right):
    assert not translate(OUTSIDE / name, wrong, expect=2).exists() and "declares" in translate.err
    assert polib.pofile(str(translate(OUTSIDE / name, right))).metadata["Language"] == name.removesuffix(".po")


def test_xcodes_argument_stays_whole(translate):
    forms = localizations(translate(OUTSIDE / "subst.xcstrings"))["de"]["substitutions"]["dogs"]["variations"]["plural"]
    assert [forms[name]["stringUnit"]["value"] for name in ("one", "other")] == ["%arg Hund", "%arg Hunds"]


def test_a_string_catalogue_is_a_corpus_of_its_reviewed_translations(mt, tmp_path):
    rows = [("A dog runs.", "Ein Hund rennt.", "translated"), ("A cat sits.", "Eine Katze sitzt.", "needs_review")]
    strings = {en: {"localizations": {"de": {"stringUnit": {"state": state, "value": de}}}} for en, de, state in rows}
    corpus = write(tmp_path / "a.xcstrings", json.dumps({"sourceLanguage": "en", "strings": strings}))
    mt("data", "--corpus", corpus, "--target-lang", "de", "--out", tmp_path / "kept.tsv")
    assert (tmp_path / "kept.tsv").read_text("utf-8") == "A dog runs.\tEin Hund rennt.\n"


def test_a_set_of_phrases_is_translated_and_a_translators_own_set_stays(translate, tmp_path):
    out = translate(OUTSIDE / "shortcuts.xcstrings")
    values = ["Find a Hund in ${applicationName}", "Show a Hund in ${applicationName}"]
    assert localizations(out)["de"] == {"stringSet": {"state": "needs_review", "values": values}}

    edited = json.loads(out.read_bytes())
    own = {"stringSet": {"state": "translated", "values": ["Hundesuche in ${applicationName}"]}}
    next(iter(edited["strings"].values()))["localizations"]["de"] = own
    out.write_text(json.dumps(edited))
    assert localizations(translate(shutil.copy(out, tmp_path / "edited.xcstrings")))["de"] == own


def test_a_role_of_restructured_text_is_kept(mt, untrained):
    assert ":ref:`intro`" in mt("translate", untrained, "-i", OUTSIDE / "role.en").out


def test_an_earlier_arb_file_keeps_its_subtags_in_flutters_spelling(translate, tmp_path):
    write(tmp_path / "out.arb", '{"@@locale": "zh-TW"}')
    arb = write(tmp_path / "app.arb", '{"@@locale": "en", "a": "A dog"}')
    assert json.loads(translate(arb, "zh-Hant").read_bytes())["@@locale"] == "zh_TW"
