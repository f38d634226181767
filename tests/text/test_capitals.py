import pytest

from mt.text.capitals import capitalised, loses_first_capital


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("ein Hund", "de", "Ein Hund"),
        ("iyi", "tr", "İyi"),
        ("ırmak", "tr", "Irmak"),
        ("ijs", "nl", "IJs"),
        ("έπιπλο", "el", "Έπιπλο"),
        ("მაგიდა", "ka", "მაგიდა"),
        ("", "en", ""),
    ],
)
def test_a_first_capital_follows_the_language(text, language, expected):
    assert capitalised(text, language) == expected


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        ("The continent grows.", "bara hili linakua.", True),
        ("Open", "открыть", True),
        ("The continent grows.", "Bara hili linakua.", False),
        ("the continent grows.", "bara hili linakua.", False),
        ("Run npm", "npm ausführen", False),
        ("Start npm", "npm을 시작", False),
        ("Start vim", "vimin käynnistys", False),
        ("Error", "error", True),
        ("Man overboard", "mann über Bord", True),
        ("Microseconds", "µs", False),
        ("Alpha particles", "α-частицы", False),
        ("The town", "η πόλη", True),
        ("The table", "მაგიდა", False),
        ("Restart the phone", "iPhone neu starten", False),
        ("The President spoke.", "uMongameli ukhulumile.", False),
        ("Two dogs", "2 Hunde", False),
        ("Two dogs", "两只狗", False),
        ("A dog", "'n hond", False),
        ("A dog", "", False),
        ("", "hond", False),
    ],
)
def test_only_a_plain_first_word_needs_the_sources_capital(source, translation, expected):
    assert loses_first_capital(source, translation) == expected
