import pytest
import regex

from mt.text import faults, marks
from mt.text.masking import mask_pair
from mt.text.spans import find_spans

PROTECTED = [
    "%s", "%-10.3lf", "%1$s", "%*d", "%'d", "%02hhx", "%@", "%%", "%(user name)s", "%(n).2f", "%1", "%{n}",
    "{name}", "{0}", "{}", "{x:>{width}}", "{n, number}", "{{name}}", "{{ user.name }}", "${x}", "$HOME", "$USER$",
    "$t(menu.open)", "@:common.dog", ":user_name", "<script>var a = 1;</script>",
    "<br/>", '<a href="x.html?a=1&amp;b=2">', "</b>", "<!-- a > b -->", "&amp;", "&#x27;",
    "https://example.org/a_b?c=1#d", "http://x.org/wiki/A_(b)", "www.example.travel", "example.org/path", "bbc.co.uk",
    "first.last+tag@mail.example.org", "100455", "snake_case_name", "getElementById", "A1B2C3D4E5",
    "123e4567-e89b-12d3-a456-426614174000", "🐶", "👩🏽‍💻", "🇹🇼", "1️⃣", "⚽",
]  # fmt: skip


@pytest.mark.parametrize("span", PROTECTED)
@pytest.mark.parametrize("sentence", ["See {}.", "See ({}) now", "請看{}。"])
def test_a_span_is_found_whole_and_without_its_surroundings(sentence, span):
    assert [each.text for each in find_spans(sentence.replace("{}", span))] == [span]


@pytest.mark.parametrize(
    "text",
    ["50% done, 20 % left", "a < b and c > d", "Q&A; R&D", "It costs $5 in 2019.", "The U.S. e.g. McDonald's iPhone"],
)
def test_ordinary_text_has_no_spans(text):
    assert find_spans(text) == []


def test_spans_that_both_sides_share_become_the_same_marks():
    a, b, opening, closing = marks.ALONE[0], marks.ALONE[1], marks.OPENING[0], marks.CLOSING[0]
    masked = mask_pair("{x} gives <b>it</b> to {y} 123456", "{y} bekommt <b>es</b> von {x}")
    assert masked == (f"{a} gives {opening}it{closing} to {b} 123456", f"{b} bekommt {opening}es{closing} von {a}")


@pytest.mark.parametrize(
    ("source", "translation", "changed"),
    [
        ("1,500 or 2.5", "2,5 oder 1.500", False),
        ("12 000", "12000", False),
        ("42", "٤٢", False),
        ("in 1984", "1948", True),
    ],
)
def test_a_number_counts_as_changed_only_if_its_digits_are(source, translation, changed):
    assert faults.changes_numbers(source, translation) == changed


def test_a_loop_is_broken_unless_the_source_has_one():
    assert faults.break_loops("Ein Hund und ein Hund und ein Hund und ein Hund und ein Ball") == "Ein Hund und ein Ball"
    assert faults.loops("Dog", "狗狗狗狗狗狗") and not faults.loops("no no no no", "nein nein nein nein")


def test_the_quick_search_misses_no_emoji_and_no_digit():
    everything = "".join(map(chr, range(0x110000)))
    emoji = regex.findall(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]", everything)
    numbers = [5 * digit for digit in regex.findall(r"\d", everything)]
    assert [text for text in emoji + numbers if not find_spans(f"a {text} b")] == []
