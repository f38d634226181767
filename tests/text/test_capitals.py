import pytest

from mt.text.capitals import capitalised


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("ein Hund", "de", "Ein Hund"),
        ("iyi", "tr", "İyi"),
        ("ırmak", "tr", "Irmak"),
        ("έπιπλο", "el", "Έπιπλο"),
        ("მაგიდა", "ka", "მაგიდა"),
        ("", "en", ""),
    ],
)
def test_a_first_capital_follows_the_language(text, language, expected):
    assert capitalised(text, language) == expected
