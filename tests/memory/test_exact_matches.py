import json
import re
import shutil

import polib
import pytest

from mt.translator.translator import Translator
from tests.toys import INPUTS, ROOT, TOY, real_data, write

MEMORY = INPUTS / "memory"
DOG, HUND = "The dog sees a cat.", "Der Hund sieht eine Katze."
HEADER = 'msgid ""\nmsgstr "Language: {}\\nContent-Type: text/plain; charset=UTF-8\\n"\n'


def texts(catalogue):
    return [(entry.msgctxt, entry.msgid, entry.msgstr, entry.msgstr_plural) for entry in catalogue]


def test_access_keys_and_contexts_come_back_as_written(mt, untrained):
    outcome = mt("translate", untrained, "-i", MEMORY / "new.pot", "--memory", MEMORY / "old.po", "--strict")
    assert texts(polib.pofile(outcome.out)) == texts(polib.pofile(str(MEMORY / "old.po")))
    assert outcome.out.count("# mt: exact match") == 5 and "5 exact matches, 0 near" in outcome.err


@pytest.mark.parametrize("name", ["wget--2-wget.po", "transmission-gtk--1-transmission-gtk.po", "okular--1-okular.po"])
def test_a_real_catalogue_comes_back_from_itself(mt, untrained, tmp_path, name):
    path = real_data(f"corpora/debian-en-de/new-apps/{name}")
    emptied = polib.pofile(str(path))
    for entry in emptied:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    emptied.save(str(tmp_path / "empty.po"))
    filled = mt("translate", untrained, "-i", tmp_path / "empty.po", "--memory", path).out
    assert texts(polib.pofile(filled)) == texts(polib.pofile(str(path)))


def test_every_plural_form_comes_back(mt, untrained, tmp_path):
    entry = 'msgid "a dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\nmsgstr[2] "{}"'
    header = HEADER.format("de").replace("Language", "Plural-Forms: nplurals=3; plural=n==1?0:n<5?1:2;\\nLanguage")
    memory = write(tmp_path / "old.po", header, entry.format("eins", "%d wenige ", "%d viele"))
    filled = mt(
        "translate", untrained, "-i", write(tmp_path / "a.po", header, entry.format("", "", "")), "--memory", memory
    )
    assert polib.pofile(filled.out)[0].msgstr_plural == {0: "eins", 1: "%d wenige ", 2: "%d viele"}


def test_a_memorys_codes_stand_for_those_of_any_format(mt, untrained, tmp_path):
    records = mt("translate", untrained, "-i", MEMORY / "codes.en", "--memory", MEMORY / "codes.tmx", "--json").out
    found = [json.loads(line) for line in records.splitlines()]
    assert [each["text"] for each in found[:3]] == [
        "Ein Herr reicht %s einen Ball.",
        "Ein <b>Köter</b> flitzt.",
        "Ein Kater schlummert.",
    ]
    assert [(each["origin"], each["match"]) for each in found] == [("exact", 100)] * 3 + [("model", None)]
    page = write(tmp_path / "a.md", "# A [dog](x.md)", "", "A [dog](x.md)", "runs.")
    assert "Ein [Köter](x.md) flitzt." in mt("translate", untrained, "-i", page, "--memory", MEMORY / "codes.tmx").out


def test_another_placeholder_is_no_exact_match(untrained, tmp_path):
    translator = Translator.load(
        untrained, memory=write(tmp_path / "m.tsv", "See %s now\tSieh %s", "One | Two\tEins | Zwei")
    )
    assert origins(translator, ["See %d now", "See %s now", "One | Two"]) == ["model", "exact", "exact"]


def test_the_earlier_file_wins_and_then_the_more_frequent(mt, untrained, tmp_path):
    first = write(tmp_path / "a.tsv", "one\toft", "one\toft", "one\tselten", "two\talt", "two\tneu")
    second = write(tmp_path / "b.tsv", *["one\tanders"] * 3, "three\tdrei")
    assert (
        mt("translate", untrained, "--memory", first, "--memory", second, stdin="one\ntwo\nthree\n").out
        == "oft\nneu\ndrei\n"
    )


def test_each_sentence_of_a_line_is_looked_up(trained, tmp_path):
    translator = Translator.load(trained, memory=write(tmp_path / "m.tsv", "Hello there.\tGrüß Gott."))
    assert translator.translate(f"Hello there. {DOG}") == f"Grüß Gott. {HUND}"


@pytest.mark.parametrize("filler", [0, 8000], ids=["read anew", "cached"])
def test_a_correction_shows_in_the_next_translation(untrained, tmp_path, filler):
    rows = [f"sentence number {number}\tSatz Nummer {number}" for number in range(filler)]
    translator = Translator.load(untrained, memory=write(tmp_path / "m.tsv", *rows, "one\teins"))
    assert translator.translate("one") == "eins"
    write(tmp_path / "m.tsv", *rows, "one\teins", "one\tEINS")
    assert translator.translate("one") == "EINS"


def test_each_target_language_gets_its_own_entries(tmp_path):
    model, unnamed = ROOT / "tests/stored/format-1/multilingual", write(tmp_path / "m.tsv", f"{DOG}\tGemerkt.")
    translator = Translator.load(model, to="de", memory=unnamed)
    assert translator.translate(DOG, to="de") == "Gemerkt." and "狗" in translator.translate(DOG, to="zh-TW")
    both, german = (
        write(tmp_path / "both.tsv", "en\tzh-TW\tde", "one\t一\teins"),
        shutil.copy(MEMORY / "old.po", tmp_path),
    )
    translator = Translator.load(model, memory=[german, both])
    assert [translator.translate("one", to=code) for code in ("de", "zh-TW")] == ["eins", "一"]
    assert Translator.load(model, to="zh-TW", memory=[german, both]).translate("one", to="zh-TW") == "一"
    with pytest.raises(ValueError, match="which of the target languages"):
        Translator.load(model, memory=unnamed)


def test_evaluate_translates_with_a_memory(mt, untrained, tmp_path):
    pairs = zip(*((TOY / f"valid.{side}").read_text("utf-8").splitlines() for side in ("en", "de")), strict=True)
    memory = write(tmp_path / "m.tsv", *map("\t".join, pairs))
    scoring = "evaluate", "--source", TOY / "valid.en", "--ref", TOY / "valid.de", "--memory", memory
    mt(*scoring, "--model", untrained, "--min-chrf", 99.9)
    assert "--model" in mt(*scoring, "--hyp", TOY / "valid.de", expect=2).err


def origins(translator, lines):
    return [best.origin for best, *_ in translator.alternatives(lines)]


def test_an_entry_that_would_break_printf_is_passed_over(untrained, tmp_path):
    plural = 'msgid "%d file"\nmsgid_plural "%d files"\nmsgstr[0] "eine Datei"\nmsgstr[1] "%d Dateien"'
    segments = "Move <ph x='1'/> to <ph x='2'/>", "Nach <ph x='2'/> geht <ph x='1'/>"
    unit = "".join(
        f"<tuv xml:lang='{code}'><seg>{text}</seg></tuv>" for code, text in zip(("en", "de"), segments, strict=True)
    )
    memories = [
        write(tmp_path / "a.po", HEADER.format("de"), plural),
        write(tmp_path / "b.tsv", "Copy %s to %s\tKopiere %s", "Delete it\t%s löschen"),
        write(tmp_path / "c.tmx", f"<tmx version='1.4'><header srclang='en'/><body><tu>{unit}</tu></body></tmx>"),
    ]
    translator = Translator.load(untrained, memory=memories)
    assert origins(translator, ["%d file", "Copy %s to %s", "Delete it", "Move %s to %d"]) == ["model"] * 4
    assert translator.translate(["%d files", "Move {a} to {b}"]) == ["%d Dateien", "Nach {b} geht {a}"]


def test_a_correction_in_an_earlier_table_wins_over_a_plural_form(mt, untrained, tmp_path):
    entry = 'msgid "a dog"\nmsgid_plural "%d dogs"\nmsgstr[0] "{}"\nmsgstr[1] "{}"'
    old = write(tmp_path / "old.po", HEADER.format("de"), entry.format("ein Hund", "%d Hund"))
    new = write(tmp_path / "new.po", HEADER.format("de"), entry.format("", ""))
    filled = mt(
        "translate", untrained, "-i", new, "--memory", write(tmp_path / "a.tsv", "%d dogs\t%d Hunde"), "--memory", old
    )
    assert polib.pofile(filled.out)[0].msgstr_plural == {0: "ein Hund", 1: "%d Hunde"}


def test_an_xliff_file_comes_back_from_itself_and_keeps_a_persons_note(mt, untrained, tmp_path):
    units = [
        ("a", '_Save <x id="1"/>', '<x id="1"/> _sichern'),
        ("b", 'One<x id="1" ctype="lb"/>two', 'Eins<x id="1" ctype="lb"/>zwei'),
        ("verb", "Open", "Öffnen"),
        ("state", "Open", "Offen"),
    ]

    def file(name, unit):
        body = "".join(unit.format(*each) for each in units)
        languages = 'source-language="en" target-language="de"'
        return write(tmp_path / name, f'<xliff version="1.2"><file {languages}><body>{body}</body></file></xliff>')

    memory = file("old.xlf", '<trans-unit id="{0}" resname="{0}"><source>{1}</source><target>{2}</target></trans-unit>')
    new = file(
        "new.xlf", '<trans-unit id="{0}" resname="{0}"><source>{1}</source><note>mt: ask first</note></trans-unit>'
    )
    filled = mt("translate", untrained, "-i", new, "--memory", memory).out
    assert re.findall("<target[^>]*>(.*?)</target>", filled) == [target for *_, target in units]
    assert filled.count("<note>mt: ask first</note>") == len(units)


def test_a_half_saved_glossary_does_not_hold_back_the_memory(untrained, tmp_path):
    glossary, memory = write(tmp_path / "t.tsv", "dog\tHund"), write(tmp_path / "m.tsv", "one\teins")
    translator = Translator.load(untrained, glossary=glossary, memory=memory)
    write(glossary, "dog\tHund", "dog\tKöter")
    write(memory, "one\tdie Eins")
    assert translator.translate(["one", "dog"]) == ["die Eins", "Hund"]


def test_a_catalogue_that_names_no_language_is_used_with_a_warning(mt, untrained, tmp_path):
    memory = write(tmp_path / "m.po", 'msgid "one"\nmsgstr "uno"')
    outcome = mt("translate", untrained, "--memory", memory, stdin="one\n")
    assert outcome.out == "uno\n" and "taken to be in de" in outcome.err


def test_redo_is_refused_for_plain_text(mt, untrained, tmp_path):
    output = write(tmp_path / "a.de", "von Hand")
    mt("translate", untrained, "-i", write(tmp_path / "a.en", "one"), "-o", output, "--redo", expect=2)
    assert output.read_text() == "von Hand\n"


@pytest.mark.parametrize(
    ("target", "origin"),
    [("%2$d bei %1$s", "exact"), ("%1$d bei %2$s", "model"), ("%2$d bei %s", "model"), ("%2$d %1$s %3$s", "model")],
)
def test_a_match_may_reorder_its_arguments_by_their_numbers(untrained, tmp_path, target, origin):
    translator = Translator.load(untrained, memory=write(tmp_path / "m.tsv", f"See %s and %d\t{target}"))
    assert origins(translator, ["See %s and %d"]) == [origin]
