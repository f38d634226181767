from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.languages import (
    best_labels,
    best_matches,
    best_offers,
    for_apple,
    for_bcp47,
    for_flutter,
    for_gettext,
    from_label,
    from_path,
    from_suffix,
    is_same,
    parse,
)


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("en", ["EN-US", "de"], ["EN-US"]),
        ("en-GB", ["en-US", "en_gb"], ["en_gb"]),
        ("zh-TW", ["zh-CN"], []),
        ("zh-TW", ["zh", "zh-Hans", "zh-Hant"], ["zh-Hant"]),
        ("zh-TW", ["zh"], []),
        ("zh", ["zh-TW"], []),
        ("sr@latin", ["sr", "sr_RS", "sr-Cyrl"], []),
        ("sr", ["sr@latin"], []),
        ("uz@cyrillic", ["uz", "uzn_Cyrl"], ["uzn_Cyrl"]),
        ("pa-PK", ["pa"], []),
        ("sd-IN", ["sd-Arab"], []),
        ("fat", ["ak"], []),
        ("de-easy", ["de"], ["de"]),
        ("hch-Latn", ["hch"], ["hch"]),
        ("pt", ["pt-BR", "pt-PT"], ["pt-BR", "pt-PT"]),
        ("pt-AO", ["pt-BR", "pt-PT"], ["pt-PT"]),
        ("pt_PT_ao90", ["pt-BR", "pt"], ["pt"]),
        ("es-MX", ["es", "es-ES", "es-419"], ["es-419"]),
        ("ca_ES", ["ca@valencia", "ca"], ["ca"]),
        ("ko-KR", ["kor_Hang"], ["kor_Hang"]),
        ("bs", ["hr"], []),
        ("de", ["deu_Latn"], ["deu_Latn"]),
        ("xyzzy", ["XYZZY", "en"], ["XYZZY"]),
    ],
)
def test_codes_match_their_variants_but_not_another_script(wanted, offered, expected):
    assert best_matches(wanted, offered) == expected


@pytest.mark.parametrize(
    ("name", "code"),
    [("train.de", "de"), ("a.b.zh-TW.gz", "zh-TW"), ("news.aym.txt", "aym"), ("train.src", None), ("source.txt", None)],
)
def test_a_suffix_gives_the_language(name, code):
    assert from_suffix(Path(name)) == code


@pytest.mark.parametrize(
    ("label", "code"),
    [(" GERMAN ", "de"), ("Deutsch", "de"), ("Chinese (Traditional)", "zh-Hant"), ("text_de", "de"), ("Notes", None)],
)
def test_a_heading_gives_the_language(label, code):
    assert from_label(label, ["de"]) == code


@pytest.mark.parametrize(
    ("name", "code"),
    [("values-b+sr+Latn/a.xml", "sr-Latn"), ("values-pt-rBR/a.xml", "pt-BR"), ("es-419.json", "es-419")],
)
def test_a_path_gives_the_language(name, code):
    assert from_path(Path(name)) == code


@pytest.mark.parametrize(
    "spellings",
    [
        "sr-Latn sr@latin SR_latn srp_Latn b+sr+Latn sh",
        "pt-BR pt_BR pt-rBR pob pt_BR.UTF-8 por-Latn-BR",
        "de deu ger de@euro",
        "he iw heb",
        "nb no nob nor",
        "zh-Hant zh-CHT cmn_Hant",
        "ca-valencia ca@valencia",
        "en en_XX",
    ],
)
def test_every_spelling_of_a_code_is_read_alike(spellings):
    assert len(set(map(parse, spellings.split()))) == 1


@given(st.text("adeLtn-_@.+x1 é*", max_size=14))
def test_any_code_is_accepted_and_serves_for_itself(code):
    assert best_matches(code, [code, "fr"]) == [code] and is_same(code, code)
    assert all(isinstance(spell(code), str) for spell in (for_bcp47, for_gettext, for_apple))


def test_a_vague_code_serves_only_where_a_person_has_chosen_it():
    assert best_labels("zh-TW", ["en", "zh"]) == ["zh"] and best_offers("zh-TW", ["en", "zh"]) == []
    assert best_labels("zh", ["zh-CN", "zh-TW"]) == ["zh-CN", "zh-TW"]
    assert best_offers("zh", ["en", "zh-TW"]) == ["zh-TW"] and best_offers("zh", ["zh-CN", "zh-TW"]) == ["zh-CN"]


@pytest.mark.parametrize("spell", [for_bcp47, for_gettext, for_apple, for_flutter])
def test_a_model_serves_for_the_code_that_it_has_written_into_a_file(spell):
    codes = ["prs", "prs_Arab", "twi", "tzm-Tfng", "sat_Beng", "mn-Mong", "zh-Hant-CN", "de-easy", "qaa", "iw", "no"]
    assert [code for code in codes if not best_matches(spell(code), [code])] == []


def test_small_languages_and_a_projects_own_codes_are_told_apart_like_others():
    assert is_same("hch", "hch_Latn") and is_same("hch", "hch-MX")
    assert not is_same("en-old", "en-new") and not is_same("qaa", "qab")


@pytest.mark.parametrize(
    ("label", "code"),
    [
        ("Portuguese (Brazil)", "pt-BR"), ("Português (Portugal)", "pt-PT"), ("Serbian (Latin)", "sr-Latn"),
        ("Serbian (Cyrillic, Serbia)", "sr-Cyrl-RS"), ("Spanish (Latin America)", "es-419"), ("English (UK)", "en-GB"),
        ("English [US]", "en-US"), ("Swedish (SV)", "sv"), ("German (MT)", "de"), ("Spanish (Traditional)", "es"),
        ("Chinese (Hong Kong)", "zh-HK"), ("German (reviewed)", "de"),
    ],
)  # fmt: skip
def test_a_heading_gives_the_script_and_the_region(label, code):
    assert from_label(label, ["pt"]) == code
