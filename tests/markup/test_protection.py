import gzip
import re
from unittest.mock import patch

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from mt.checks.codes import loses_codes
from mt.checks.numbers import missing_numbers
from mt.checks.repetition import break_loops, loops
from mt.evaluation import scores
from mt.markup import marks, protection
from mt.markup.masking import mask_pair
from mt.markup.protection import protect, user_patterns
from mt.markup.segments import Segment
from tests.toys import real_data


def codes(text, *patterns):
    return [code.text for code in protect(Segment.of(text), *patterns).codes]


@settings(max_examples=1500)
@given(
    st.lists(st.sampled_from([*"   -.,1(µ", "--", "20", "999", "a", "m", "Word", "abcdefg"]), max_size=7).map("".join)
)
def test_the_shortcut_for_plain_prose_passes_over_no_code(text):
    with patch.object(protection, "_MAY_HOLD_CODES", re.compile("")):
        expected = codes(text)
    assert codes(text) == expected


PROTECTED = [
    "%s", "%-10.3lf", "%1$s", "%*d", "%'d", "%02hhx", "%@", "%%", "%(user name)s", "%(n).2f", "%1", "%{n}",
    "{name}", "{0}", "{}", "{x:>{width}}", "{n, number}", "{{name}}", "{{ user.name }}", "${x}", "$HOME", "$USER$",
    "$t(menu.open)", "@:common.dog", ":user_name", "<script>var a = 1;</script>",
    "<br/>", '<a href="x.html?a=1&amp;b=2">', "</b>", "<!-- a > b -->", "&amp;", "&#x27;",
    "https://example.org/a_b?c=1#d", "http://x.org/wiki/A_(b)", "www.example.travel", "example.org/path", "bbc.co.uk",
    "first.last+tag@mail.example.org", "100455", "snake_case_name", "getElementById", "A1B2C3D4E5",
    "123e4567-e89b-12d3-a456-426614174000",
    "%H:%M", "%d/%d", "%d%%", "%s.%s", "%Y-%m-%dT%H:%M:%S", "%dx%d", "%-d", "%Ey", "%Id", "%<count>d", "%<PRIu64>",
    "#{name}", "%PLACE%", "__name__", "%#@dogs@", "%1$#@dogs@", "{'@'}", "{ $user }", "[[page]]", "@name@", "<<x>>",
    "{city}, {country}", "yyyy-MM-dd", "HH:mm", "-f", "-nv", "--no-clobber", "--output-file=FILE", "--color[=WHEN]",
    "robots.txt", "/etc/file/magic", "./run", "~/.bashrc", "C:\\new\\dir", "*.txt", "src/main/java", "os.path.join",
    "open()", "ls(1)", "std::vector", "C++", "1.2.3", "#hashtag", "name=%s", "`open door`", "``open door``",
    ":ref:`red-book`", "<code>open door</code>", '<span translate="no">Red <b>Dog</b></span>', "<kbd>Ctrl</kbd>",
    "IllegalAccessException", "onMessage(text)", "{0}%", '""', '<a title="a > b">', '<i class="fa fa-dog"></i>',
    "🐶", "👩🏽‍💻", "🇹🇼", "1️⃣", "⚽",
]  # fmt: skip


@pytest.mark.parametrize("span", PROTECTED)
@pytest.mark.parametrize("sentence", ["See {}.", "See ({}) now", "請看{}。"])
def test_a_code_is_found_whole_and_without_its_surroundings(sentence, span):
    assert codes(sentence.replace("{}", span)) == [span]


@pytest.mark.parametrize(
    "text",
    [
        "50% done, 20 % left, 100%cotton",
        "Q&A; R&D and/or km/h, Ctrl+Click",
        "It costs $5 in 2019 (or -15°C), at 10:45 on 03/04/2021...",
        "The U.S. e.g. McDonald's iPhone; a Ph.D. with file(s) [sic]--or not",
        "Chil_dren",
        "JavaScript and MacDonald",
        "Do a",
        "Save _as",
        "Kaffeebecher und -tassen für Lehrer*innen",
        "هل ذهبتَ إلى السوق؟ نعم، ذهبت و/أو عدت بـ١٢٣ ديناراً؛ شكراً.",
        "क्या आप हिन्दी बोलते हैं? हाँ, मैं थोड़ी-सी बोलता हूँ। डॉ॰ शर्मा",
        "他說：「你好，世界！」（約3.5公里）……《紅樓夢》、iPhone。",
        "Mba'éichapa reiko? Che ha'e g̃uahẽ hag̃ua, mba`e ha`e ko´ág̃a ñe’ẽ.",
        "می‌خواهم col·legi צה״ל",
    ],
)
def test_ordinary_text_has_no_codes(text):
    assert codes(text) == []


@pytest.mark.parametrize("pattern", ["EEE, MMM d, yyyy", "h:mm a", "MMMM Do YYYY"])
def test_a_text_that_is_a_dates_pattern_is_one_code(pattern):
    assert codes(pattern) == [pattern]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<Unknown>", ["<", ">"]),
        ("<none>", ["<", ">"]),
        ("Title: <no title>", ["<", ">"]),
        ("cp <file>", ["<file>"]),
        ("<span>", ["<span>"]),
        ("<input disabled>", ["<input disabled>"]),
        ("<Trans>a dog</Trans>", ["<Trans>", "</Trans>"]),
        ("a *Required field", []),
        ("takes *args", ["*args"]),
    ],
)
def test_words_in_angle_brackets_or_after_a_star_are_words(text, expected):
    assert codes(text) == expected


def test_a_true_minus_sign_stays_with_its_number():
    assert codes("It is −15.5 degrees, and 3 − 2 is 1.") == ["−15.5", "−"]


def test_a_unit_with_the_micro_sign_is_protected():
    assert codes("It is 61 µm wide.") == ["µm"]


def changes_numbers(source, translation):
    return scores.changes_numbers(source, source, translation, "und")


@pytest.mark.parametrize(("check", "piece"), [(loops, "a\t"), (changes_numbers, "1 "), (loses_codes, " :a:`b")])
def test_a_long_line_of_one_thing_passes_as_its_own_translation(check, piece):
    assert not check(piece * 2000, piece * 2000)


def test_a_role_is_found_anywhere_in_a_long_text():
    assert codes("See :ref:`the red book`. " * 400) == [":ref:`the red book`"] * 400


def test_one_lost_placeholder_is_noticed_among_many():
    placeholders = [f"{{name{number}}}" for number in range(200)]
    source = " and ".join(placeholders)
    assert not loses_codes(source, " und ".join(reversed(placeholders)))
    assert loses_codes(source, " und ".join(placeholders[1:]))


def test_codes_that_both_sides_share_become_the_same_marks():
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
    assert changes_numbers(source, translation) == changed


def test_a_loop_is_broken_unless_the_source_has_one():
    assert break_loops("Ein Hund und ein Hund und ein Hund und ein Hund und ein Ball") == "Ein Hund und ein Ball"
    assert loops("Dog", "狗狗狗狗狗狗") and not loops("no no no no", "nein nein nein nein")


def test_the_quick_search_misses_no_emoji_and_no_digit():
    everything = "".join(map(chr, range(0x110000)))
    emoji = regex.findall(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]", everything)
    numbers = [
        5 * digit
        for digit in regex.findall(r"(?V1)[\d--[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\uff10-\uff19]]", everything)
    ]
    assert [text for text in emoji + numbers if not codes(f"a {text} b")] == []


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("ntrex128/newstest2019-ref.hin.txt", 0.0005),
        ("ntrex128/newstest2019-ref.zho-TW.txt", 0.003),
        ("americasnlp21-es-gn/dev.gn", 0.003),
        ("multi30k/val.de.gz", 0.0005),
    ],
)
def test_real_prose_has_next_to_no_codes(name, most):
    path = real_data(f"corpora/{name}")
    lines = (gzip.decompress(path.read_bytes()) if name.endswith("gz") else path.read_bytes()).decode().split("\n")
    assert sum(len(codes(line)) for line in lines) <= most * sum(len(line.split()) for line in lines)


def test_a_users_patterns_and_names_are_protected():
    patterns = user_patterns([r"ACME-\w+"], ["Red Dog", "C.A"])
    assert codes("Red Dogs see Red Dog, a red dog, CIA and ACME-one.", patterns) == ["Red Dog", "ACME-one"]


@pytest.mark.parametrize(
    ("source", "language", "translation", "missing"),
    [
        ("283.82 and 2,200,112", "de", "2.200.112 und 283,82", []),
        ("0.05", "de", "0,5", ["0.05"]),
        ("283", "de", "283,82", ["283"]),
        ("2.125", "de", "2125", ["2.125"]),
        ("1,500", "de", "1,5", ["1,500"]),
        ("at -15", "de", "bei 15", ["-15"]),
        ("at -15", "de", "bei −15", []),
        ("10-15 of COVID-19", "de", "10 bis 15 von Covid 19", []),
        ("10:45 on 03/04/2021", "de", "4.3.2021 um 10.45", []),
        ("555-0142", "de", "555-142", ["555-0142"]),
        ("5 and 5", "de", "5", ["5"]),
        ("2 dogs, 3 cats", "de", "zwei Hunde, vier Katzen", ["3"]),
        ("the 3rd", "ru", "третьего", []),
        ("120,000 and 12,000", "zh", "12万和1万2000", []),
        ("120,000", "zh", "13万", ["120,000"]),
        ("11 PM and 3:30 p.m.", "de", "23.00 Uhr und 15:30", []),
        ("11 AM", "de", "23 Uhr", ["11"]),
        ("1.2 million", "ja", "120万", []),
        ("1,200,000", "hi", "12 लाख", []),
        ("1,200,000", "hi", "१२,००,०००", []),
    ],
)
def test_a_number_keeps_its_value_and_sign_in_any_spelling(source, language, translation, missing):
    assert missing_numbers(source, "en", translation, language) == missing


@pytest.mark.parametrize("digits", range(26, 34))
@pytest.mark.parametrize("after", ["", ".5", " trillion"])
def test_a_number_of_any_length_is_missed_when_it_is_gone(digits, after):
    assert len(missing_numbers(f"There are {'7' * digits}{after}", "en", "Es gibt viele", "de")) == 1


def test_numbered_arguments_are_no_lost_placeholders():
    assert not loses_codes("'%s' instead of '%d'", "statt „%2$d“ nun „%1$s“")
    assert loses_codes("'%s' instead of '%d'", "nun „%1$s“")
