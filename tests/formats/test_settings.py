"""What a program reads in a catalogue still works after translation."""

import json

import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.formats.settings import is_setting
from tests.toys import INPUTS, write

PROJECT = INPUTS / "project"


def test_values_that_are_no_messages_stay(rot13):
    values = json.loads((PROJECT / "values.json").read_text())
    assert json.loads(rot13(PROJECT / "values.json")) == values | {"title": "N qbt ehaf."}
    assert rot13(PROJECT / "values.properties") == (PROJECT / "values.properties").read_text()
    rot13.check("a.strings", '"dir" = "rtl";\n"no" = "«no»";')
    rot13.check("a.xml", '<resources><string name="app_locale">en</string><string name="a">«it»</string></resources>')


def test_a_translators_own_setting_is_kept_and_no_memory_changes_one(rot13, tmp_path):
    write(tmp_path / "out.json", '{"dir": "rtl"}')
    memory = write(tmp_path / "m.tsv", "en\tde", "false\tfalsch")
    source = write(tmp_path / "a.json", '{"dir": "ltr", "on": "false"}')
    assert json.loads(rot13(source, "--memory", memory)) == {"dir": "rtl", "on": "false"}


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("a", "en-US", True), ("languageCode", "en", True), ("date_format", "F j, Y", True),
        (("formats", "long"), "January 2, 2006", True), ("timeFormat", "LT", True), ("a", "no", False),
        ("a", "False", False), ("dateFormat", "Date format", False), ("color", "color", False),
        ("language", "English", False), ("month", "January", False), ("icon", "An icon", False),
    ],
)  # fmt: skip
def test_a_word_is_a_setting_only_if_its_key_says_so(key, value, expected):
    assert is_setting(key, value) == expected


@given(st.text("dMyJan ,-_.é1", max_size=12))
def test_a_text_with_an_ordinary_word_is_no_setting(rest):
    assert not is_setting("format", f"{rest} days") and not is_setting("format", f"a, {rest} days")


def test_a_plural_form_that_another_message_takes_in_stays(rot13):
    messages = json.loads(rot13(PROJECT / "nested.json", to="zh"))
    assert list(messages) == ["book_one", "book_other", "buy", "sell"]
    assert messages["buy"].endswith("$t(book_one)") and messages["sell"].endswith('$t(book, {"count": {{n}} })')


def test_the_prose_of_a_manual_page_is_translated_and_its_code_stays_whole(rot13):
    assert [entry.msgstr for entry in polib.pofile(rot13(PROJECT / "man.pot"))] == [
        "Hfr B<--force> gb birejevgr gur I<bhgchg svyr>.",
        "Gur bcgvba vf vtaberq vs I<anzr> vf abg n qverpgbel.",
        "B<Qb abg erzbir gur svyr> juvyr gur cebtenz vf ehaavat.",
        "Frr B<list>(1) naq L<Some::Module> sbe zber vasbezngvba.",
        "Pnyy C<open file> orsber lbh ernq gur qngn.",
        "Ercbeg reebef gb E<lt>bugs@example.orgE<gt>.",
    ]


@pytest.mark.parametrize(
    "marked",
    [
        "«Call» C<< $a->open file >> «now»",
        "«See» L<«the manual»|perlfunc/open file> «now»",
        "«Do» B<«not»> «run» B<ls> «or» B<I<«any other»> «tool»>",
        "«Use» C<a E<gt> b and B<the c>> «now»",
    ],
)
def test_pods_codes_may_nest_and_have_several_brackets(rot13, marked):
    rot13.check("a.properties", f"a={marked}")
