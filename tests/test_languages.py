from pathlib import Path

import pytest

from mt.languages import best_matches, from_label, from_suffix
from mt.metrics import pick_tokenizer


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("en", ["EN-US", "de"], ["EN-US"]),
        ("en-GB", ["en-US", "en_gb"], ["en_gb"]),
        ("zh-TW", ["zh-CN"], []),
        ("zh-TW", ["zh", "zh-Hans", "zh-Hant"], ["zh-Hant"]),
        ("zh", ["zh-CN", "zh-TW"], ["zh-CN", "zh-TW"]),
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
    ("language", "text", "tokenizer"),
    [("zh-TW", "", "zh"), ("jpn", "", "ja-mecab"), ("gn", "", "13a"), (None, "你好。", "zh"), ("und", "Hello", "13a")],
)
def test_bleu_is_tokenised_by_language_or_else_by_script(language, text, tokenizer):
    assert pick_tokenizer(language, [text]) == tokenizer
