"""Translating again into a file that people have worked on."""

import json

import pytest

from tests.toys import write

DOG, HUND = "The dog sees a cat.", "Der Hund sieht eine Katze."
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
        (".po", ENTRY.format(""), "# by hand\n" + ENTRY.format("Ja")),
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
    write(tmp_path / f"out{suffix}.~1~", "an older copy")
    outcome, out = again(mt, trained, tmp_path, suffix, source, earlier)
    assert f"kept in {out}.~2~" in outcome.err and "by hand" not in out.read_text()
    assert (tmp_path / f"out{suffix}.~2~").read_text() == earlier + "\n"
    assert "kept in" not in mt("translate", trained, "-i", tmp_path / f"in{suffix}", "-o", out).err


def test_a_kept_message_that_lacks_a_new_placeholder_is_flagged(mt, trained, tmp_path):
    outcome, out = again(mt, trained, tmp_path, ".json", '{"a": "{n} dogs"}', '{"a": "Hunde"}', "--strict", expect=3)
    assert "line 1: this translation lacks a placeholder" in outcome.err and json.loads(out.read_text()) == {
        "a": "Hunde"
    }


@pytest.mark.parametrize(("state", "text"), [("new", HUND), ("needs-translation", HUND), ("final", DOG)])
def test_a_copied_source_is_translated_if_its_state_says_so(mt, trained, tmp_path, state, text):
    source = write(tmp_path / "in.xlf", UNIT.format(f'<target state="{state}">{DOG}</target>'))
    assert f">{text}</target>" in mt("translate", trained, "-i", source).out


@pytest.mark.parametrize(("source", "output"), [("a.yml", "b.txt"), ("a.pot", "b.json"), ("a.en", "b.po")])
def test_a_format_is_never_mangled_or_replaced_by_another(mt, trained, tmp_path, source, output):
    mt("translate", trained, "-i", write(tmp_path / source, DOG), "-o", write(tmp_path / output, "old"), expect=2)
    assert (tmp_path / output).read_text() == "old\n"
