"""A text's state lasts from run to run, also for a single file. The files are those of `tests/inputs/project`."""

import json
import shutil
from pathlib import Path

import polib
import pytest

from mt.markup import marks
from tests.toys import INPUTS, script_every_model, untrained_folder, write


@pytest.fixture
def translate(mt, untrained, tmp_path, monkeypatch):
    """With a model that writes capitals, in a copy of the inputs."""
    monkeypatch.chdir(shutil.copytree(INPUTS / "project", tmp_path / "project"))

    def run(source, output, *options, model=untrained, expect=0):
        return mt("translate", model, "-i", source, "-o", output, *options, expect=expect).err

    run.engine = script_every_model(monkeypatch, str.upper)
    run.engine.answer = lambda source: source.upper() + "X" * source[-1:].isalpha()  # so that it is no copy
    return run


def load(name):
    return json.loads(Path(name).read_bytes())


def test_a_text_whose_source_has_changed_is_outdated_until_it_is_edited(translate):
    output = Path("changed-source/de.json")
    translate("changed-source/en.v1.json", output, "--strict")
    for _ in range(2):
        said = translate("changed-source/en.v2.json", output, "--strict", expect=3)
        assert "'action', line 2: the source of this translation has changed" in said and "2 outdated" in said
        assert load(output)["action"] == "Datei entfernen"
    output.write_text(output.read_text("utf-8").replace("entfernen", "behalten"), "utf-8")
    said = translate("changed-source/en.v2.json", output, "--strict", expect=3)
    assert "'action'" not in said and "'limit'" in said
    output.write_text(output.read_text("utf-8").replace("5", "50"), "utf-8")
    translate("changed-source/en.v2.json", output, "--strict")


def test_a_list_without_a_record_keeps_its_corrections(translate):
    write(Path("de.json"), '{"same": ["ein Hund", "eine Katze"]}')
    translate(write(Path("en.json"), '{"same": ["a dog", "a cat"], "new": ["a bird"]}'), "de.json")
    assert load("de.json") == {"same": ["ein Hund", "eine Katze"], "new": ["A BIRDX"]}


def test_a_text_is_current_again_if_its_source_changes_back(translate):
    for version, code in (("v1", 0), ("v2", 3), ("v1", 0)):
        translate(f"changed-source/en.{version}.json", "changed-source/de.json", "--strict", expect=code)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("json", '{"a": "the 3 dogs"}'),
        ("po", 'msgid "the 3 dogs"\nmsgstr ""'),
        ("xml", '<resources><string name="a">the 3 dogs</string></resources>'),
        ("csv", "en,de\nthe 3 dogs,"),
        ("xcstrings", '{"sourceLanguage": "en", "strings": {"the 3 dogs": {}}}'),
        ("xlf", "<xliff><file><body><trans-unit><source>the 3 dogs</source></trans-unit></body></file></xliff>"),
    ],
)
def test_a_warning_fails_strict_on_every_run_until_the_text_is_edited(translate, suffix, content):
    translate.engine.answer = lambda _: {"die 4 Hunde": -0.5}
    source, output = write(Path(f"in.{suffix}"), content), Path(f"out.{suffix}")
    for _ in range(2):
        assert "1 digits" in translate(source, output, "--strict", expect=3)
    output.write_text(output.read_text("utf-8").replace("die 4", "die 3"), "utf-8")
    translate(source, output, "--strict")


def test_guesses_are_counted_and_can_be_translated(translate):
    assert "2 guess" in translate("fuzzy/de.po", "fuzzy/de.po", "--strict", expect=3)
    assert polib.pofile("fuzzy/de.po")[0].msgstr == "Den Ordner öffnen"
    translate("fuzzy/de.po", "fuzzy/de.po", "--redo", "--strict")
    folder, files = polib.pofile("fuzzy/de.po")
    assert (folder.msgstr, files.msgstr) == ("DELETE THE FOLDERX", "SAVED %(count)d FILESX")
    assert "Den Ordner öffnen" in folder.tcomment and folder.fuzzy and not folder.previous_msgid


def test_sound_translations_raise_no_alarm_and_a_broken_one_is_named_by_its_key(translate):
    assert "warning" not in translate("stale/en.json", "stale/de.json", "--strict")
    write(
        Path("stale/en.json"), json.dumps({"new": "Open"} | load("stale/en.json") | {"phone": "Call {name}"}, indent=1)
    )
    said = translate("stale/en.json", "stale/de.json", "--strict", expect=3)
    assert "'phone', line 6: this translation lacks a placeholder of its source, {name}" in said
    assert '"phone"' in Path("stale/de.json").read_text("utf-8").splitlines()[5]


@pytest.mark.parametrize("given", [["old.de.json"], ["old.en.json", "old.de.json"], ["old.*.json"]])
def test_a_pair_of_catalogues_is_a_memory_and_is_not_cleaned(translate, given):
    memories = [word for name in given for word in ("--memory", f"memory/{name}")]
    source = write(Path("en.json"), json.dumps(load("memory/en.json") | {"save": "Save the file"}))
    translate(source, "de.json", *memories)
    assert load("de.json") == {"menu.home": "Home", "save": "Datei sichern"}


CZECH = {"1 dog": "1 pes", "2 dogs": "2 psi", "5 dogs": "5 psů", f"{marks.ALONE[0]} dogs": f"{marks.ALONE[0]} psů"}


@pytest.fixture
def czech(translate, tmp_path):
    translate.engine.answer = CZECH.get
    return untrained_folder(tmp_path / "czech", "cs")


def test_each_plural_form_is_translated_with_a_number_that_takes_it(translate, czech):
    translate("plural.pot", "cs.po", "--strict", model=czech)
    assert polib.pofile("cs.po")[0].msgstr_plural == {0: "%d pes", 1: "%d psi", 2: "%d psů"}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.json", '{"dog_one": "{{count}} dog", "dog_other": "{{count}} dogs"}', '"dog_few": "{{count}} psi"'),
        ("a.json", '{"a": "{n, plural, one {# dog} other {# dogs}}"}', "one {# pes} few {# psi}"),
        (
            "a.xml",
            '<resources><plurals name="a"><item quantity="other">%d dogs</item></plurals></resources>',
            ">%d psi<",
        ),
    ],
)
def test_so_are_the_forms_of_other_formats(translate, czech, name, content, expected):
    translate.engine.answer = lambda source: CZECH.get(source, source)
    translate(write(Path(name), content), f"out.{name}", model=czech)
    assert expected in Path(f"out.{name}").read_text("utf-8")


def test_a_form_whose_number_does_not_come_back_is_translated_with_its_placeholder(translate, czech):
    translate.engine.answer = (CZECH | {"2 dogs": "dva psi"}).get
    translate("plural.pot", "cs.po", "--strict", model=czech)
    assert polib.pofile("cs.po")[0].msgstr_plural[1] == "%d psů"


def test_a_corpus_leaves_out_what_nobody_has_reviewed(mt, translate):
    write(Path("de.json"), '{"a": "ein Hund"}')
    translate(write(Path("en.json"), '{"a": "a dog", "b": "a cat"}'), "de.json")
    translate(write(Path("t.csv"), "en,de", "a dog,ein Hund", "a cat,"), "t.csv")
    for flags in (("--source", "en.json", "--target", "de.json"), ("--corpus", "t.csv")):
        mt("data", *flags, "--out", "pairs.jsonl")
        assert list(load("pairs.jsonl").values()) == ["a dog", "ein Hund"]


def test_a_changed_source_is_seen_in_a_table_that_holds_it(translate):
    table = write(Path("t.csv"), "en,de", "a dog,ein Hund", "a cat,")
    translate(table, table, "--strict")
    table.write_text(table.read_text().replace("a dog", "no dog").replace("a cat", "no cat"))
    for _ in range(2):
        assert "1 outdated" in translate(table, table, "--strict", expect=3)
    assert table.read_text().splitlines()[1:] == ["no dog,ein Hund", "no cat,NO CATX"]
