"""Translating again into a file that people have worked on."""

import json
import re

import pytest

from tests.toys import write

DOG, HUND = "The dog sees a cat.", "Der Hund sieht eine Katze."
WOMAN = "A woman buys two books."
ENTRY, CUE = f'msgid "{DOG}"\nmsgstr "{{}}"', "1\n00:00:0{},000 --> 00:00:05,000\n{}"
UNIT = (
    '<xliff version="1.2"><file source-language="en" target-language="de"><body>'
    f'<trans-unit id="1"><source>{DOG}</source>{{}}</trans-unit></body></file></xliff>'
)


def again(mt, model, folder, suffix, source, earlier, *options, expect=0):
    files = write(folder / f"in{suffix}", source), write(folder / f"out{suffix}", earlier)
    return mt("translate", model, "-i", files[0], "-o", files[1], *options, expect=expect), files[1]


@pytest.mark.parametrize(
    ("suffix", "source", "earlier"),
    [
        (".po", ENTRY.format(""), 'msgid "Gone"\nmsgstr "by hand"'),
        (".po", ENTRY.format(""), '#~ msgid "' + DOG + '"\n#~ msgstr "by hand"'),
        (".po", ENTRY.format("Ja"), ENTRY.format("by hand")),
        (".json", json.dumps({"a": DOG}), '{"gone": "by hand"}'),
        (".json", json.dumps({"a": [DOG, DOG]}), '{"a": ["by hand"]}'),
        (".srt", CUE.format(1, DOG), CUE.format(2, "by hand")),
        (".xlf", UNIT.format(""), UNIT.format("<target>Ja</target><note>by hand</note>")),
        (".xlf", UNIT.format("<target>Ja</target>"), UNIT.format("<target>by hand</target>")),
    ],
    ids=range(8),
)
def test_work_that_the_new_output_has_no_place_for_is_kept_in_a_copy(mt, trained, tmp_path, suffix, source, earlier):
    write(tmp_path / f".out{suffix}.~1~", "an older copy")
    outcome, out = again(mt, trained, tmp_path, suffix, source, earlier)
    assert f"kept in {tmp_path}/.out{suffix}.~2~" in outcome.err and "by hand" not in out.read_text()
    assert (tmp_path / f".out{suffix}.~2~").read_text() == earlier + "\n"
    assert "kept in" not in mt("translate", trained, "-i", tmp_path / f"in{suffix}", "-o", out).err


def test_comments_and_obsolete_entries_of_a_catalogue_are_carried_over(mt, trained, tmp_path):
    header = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
    template = f"# SOME TITLE.\n#, fuzzy\n{header}# Theirs.\n#: new.c:2\n{ENTRY.format('')}"
    top, obsolete = "# German texts.\n#\n\n", f'# {"Long ago. " * 9}End.\n#~ msgid "Gone"\n#~ msgstr "Weg"\n'
    earlier = f"{top}{header}# Mine.\n# Theirs.\n#: old.c:1\n{ENTRY.format('Ja')}\n\n{obsolete}"
    expected = earlier.replace("old.c:1", "new.c:2")
    for text in (earlier, expected):
        outcome, out = again(mt, trained, tmp_path, ".po", template, text)
        assert out.read_text() == expected and "kept in" not in outcome.err


def test_a_kept_message_that_lacks_a_new_placeholder_is_flagged(mt, trained, tmp_path):
    outcome, out = again(mt, trained, tmp_path, ".json", '{"a": "{n} dogs"}', '{"a": "Hunde"}', "--strict", expect=3)
    assert "line 1: this translation lacks a placeholder" in outcome.err and json.loads(out.read_text()) == {
        "a": "Hunde"
    }


@pytest.mark.parametrize(("state", "text"), [("new", HUND), ("needs-translation", HUND), ("final", DOG)])
def test_a_copied_source_is_translated_if_its_state_says_so(mt, trained, tmp_path, state, text):
    source = write(tmp_path / "in.xlf", UNIT.format(f'<target state="{state}">{DOG}</target>'))
    assert f">{text}</target>" in mt("translate", trained, "-i", source).out


@pytest.mark.parametrize(("source", "output"), [("a.toml", "b.txt"), ("a.pot", "b.json"), ("a.en", "b.po")])
def test_a_format_is_never_mangled_or_replaced_by_another(mt, trained, tmp_path, source, output):
    mt("translate", trained, "-i", write(tmp_path / source, DOG), "-o", write(tmp_path / output, "old"), expect=2)
    assert (tmp_path / output).read_text() == "old\n"


TWO_TEXTS = {
    ".po": f'msgid "{DOG}"\nmsgstr ""\n\nmsgid "{WOMAN}"\nmsgstr ""',
    ".xlf": UNIT.format(f'</trans-unit><trans-unit id="2"><source>{WOMAN}</source>'),
    ".xliff": '<xliff version="2.0" srcLang="en"><file id="f"><unit id="u">'
    f"<segment><source>{DOG}</source></segment><segment><source>{WOMAN}</source></segment></unit></file></xliff>",
    ".csv": f"en,de\n{DOG},\n{WOMAN},",
    ".json": json.dumps({"a": DOG, "b": WOMAN}),
    ".md": f"{DOG}\n\n{WOMAN}",
}


@pytest.mark.parametrize(
    ("suffix", "in_place"), [*((each, False) for each in TWO_TEXTS), (".po", True), (".csv", True)]
)
def test_redo_renews_only_what_nobody_has_changed(mt, trained, tmp_path, suffix, in_place):
    source = write(tmp_path / f"in{suffix}", TWO_TEXTS[suffix])
    out = source if in_place else tmp_path / f"out{suffix}"
    memory = write(tmp_path / "m.tsv", f"{DOG}\tNeu eins.", f"{WOMAN}\tNeu zwei.")
    command = "translate", trained, "-i", source, "-o", out
    mt(*command)
    out.write_text(out.read_text("utf-8").replace(HUND, "Geprüft."), "utf-8")
    mt(*command, "--memory", memory)
    assert "Neu" not in out.read_text("utf-8")
    outcome = mt(*command, "--memory", memory, "--redo")
    text = out.read_text("utf-8")
    assert "Geprüft." in text and "Neu zwei." in text and "Neu eins." not in text and "kept in" not in outcome.err
    assert text.count("mt: exact match") == (suffix in (".po", ".xlf", ".xliff"))


def test_redo_leaves_what_a_reviewer_has_approved_as_it_is(mt, trained, tmp_path):
    path = write(tmp_path / "de.po", ENTRY.format(""))
    mt("translate", trained, "-i", path, "-o", path)
    path.write_text(path.read_text("utf-8").replace("#, fuzzy\n", ""), "utf-8")
    mt("translate", trained, "-i", path, "-o", path, "--redo", "--memory", write(tmp_path / "m.tsv", f"{DOG}\tNeu."))
    assert HUND in path.read_text("utf-8")


def test_a_note_carries_the_warnings(mt, untrained, tmp_path):
    crowded = write(tmp_path / "a.po", 'msgid "The dog sees %s and %d and {a} and {b} and {c} now."', 'msgstr ""')
    assert re.search("# mt: model;.* repaired", mt("translate", untrained, "-i", crowded).out)


def test_a_unit_whose_code_has_changed_is_translated_anew(mt, trained, tmp_path):
    unit = UNIT.replace(DOG, 'The dog sees <ph id="1">{}</ph>.')
    _, out = again(
        mt,
        trained,
        tmp_path,
        ".xlf",
        unit.format("%cat", ""),
        unit.format("%car", '<target>Er <ph id="1">%car</ph></target>'),
    )
    assert "%car" not in out.read_text()


def test_a_plural_form_that_a_translator_added_is_not_lost(mt, trained, tmp_path):
    def catalogue(**languages):
        forms = {
            code: {name: {"stringUnit": {"value": text}} for name, text in own.items()}
            for code, own in languages.items()
        }
        entry = {"localizations": {code: {"variations": {"plural": own}} for code, own in forms.items()}}
        return json.dumps({"sourceLanguage": "en", "strings": {"k": entry}})

    english = {"one": "a dog", "other": "dogs"}
    again(
        mt,
        trained,
        tmp_path,
        ".xcstrings",
        catalogue(en=english),
        catalogue(en=english, de={"zero": "by hand", "one": "x"}),
    )
    assert "by hand" in (tmp_path / ".out.xcstrings.~1~").read_text()


def test_changed_neighbours_are_moved_only_with_a_copy(mt, trained, tmp_path):
    source, out = write(tmp_path / "in.md", DOG, "", WOMAN), tmp_path / "out.md"
    mt("translate", trained, "-i", source, "-o", out)
    write(out, "Both in one.", "", "A translator's note.")
    assert "kept in" not in mt("translate", trained, "-i", source, "-o", out).err
    write(out, "Both in one!", "", "A translator's note!")
    assert "kept in" in mt("translate", trained, "-i", write(source, WOMAN, "", DOG), "-o", out).err


def test_escapes_of_another_encoding_are_respelled(mt, trained, tmp_path):
    header = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=ISO-8859-1\\n"\n'
    source = write(tmp_path / "a.po", header, 'msgid "A caf\\351"', 'msgstr ""')
    assert 'msgid "A café"' in mt("translate", trained, "-i", source).out
