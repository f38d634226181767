"""What commands do to the files that are there. A stored export translates, since it starts quickly."""

import csv
import json
import os
import shutil
import stat
import subprocess
import time
from importlib import import_module
from pathlib import Path

import polib
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mt.errors import UserError
from mt.formats.json_catalogue import JsonDocument
from mt.languages import Direction
from mt.localise.language_in_path import refuse_other_language
from mt.storage.atomic import locked
from mt.storage.output import Output
from tests.toys import INPUTS, ROOT, spawn, write

MODEL = ROOT / "tests/stored/format-1/export"
DOG = "The dog sees a cat."


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(INPUTS / "writing", tmp_path / "work"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


def start(*arguments, **options):
    import_module("ctranslate2")  # if it is missing, that shows here and not only in the process
    return spawn(*arguments, **{"cwd": None, "stdin": subprocess.PIPE} | options)


def finish(process, stdin=b"", expect=0):
    log = process.communicate(stdin)[1].decode()
    assert process.returncode == expect and "Traceback" not in log, log
    return log


def wait_until_translated(*processes):
    """Each has then read its files, and waits for the lock."""
    while len(list(Path().glob(".partial-*/content"))) < len(processes):
        assert all(process.poll() is None for process in processes)
        time.sleep(0.01)


def everything():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def rows(path, **dialect):
    return list(csv.reader(Path(path).read_text("utf-8-sig").splitlines(), **dialect))


def model_for(language):
    config = shutil.copytree(MODEL, f"../{language}") + "/config.yaml"
    Path(config).write_text(Path(config).read_text().replace("- de\n", f"- {language}\n"))
    return f"../{language}"


def test_a_correction_that_is_saved_during_the_run_stays():
    path = Path("edit.po")
    with locked(path):
        wait_until_translated(process := start("translate", MODEL, "-i", path, "-o", path))
        path.write_text(path.read_text().replace("Alt.", "Korrigiert."))
    assert "merged again" in finish(process)
    first, *others = polib.pofile(str(path))
    assert first.msgstr == "Korrigiert." and others and all(entry.msgstr for entry in others)


def test_two_languages_fill_one_table_at_once():
    with locked(Path("two.csv")):
        processes = [start("translate", each, "-i", "two.csv", "-o", "two.csv") for each in (MODEL, model_for("es"))]
        wait_until_translated(*processes)
    list(map(finish, processes))
    assert len(rows("two.csv")) == 31 and all(map(all, rows("two.csv")))


@pytest.mark.parametrize("header", ["key,en", "key,en,de,es"])
def test_two_languages_fill_another_table_in_turn(mt, header):
    write(Path("in.csv"), header, f"a,{DOG}")
    german, spanish = (("translate", each, "-i", "in.csv", "-o", "out.csv") for each in (MODEL, model_for("es")))
    mt(*german)
    write(Path("out.csv"), ",".join(rows("out.csv")[0]), f"a,{DOG},Von Hand.")
    assert all("kept in" not in mt(*command).err for command in (spanish, german, spanish))
    assert rows("out.csv")[0] == ["key", "en", "de", "es"] and rows("out.csv")[1][2] == "Von Hand."
    assert rows("out.csv")[1][3]
    write(Path("in.csv"), header, "b,A dog.")
    mt(*spanish)
    assert "Von Hand." in Path(".out.csv.~1~").read_text()


def test_two_languages_fill_another_string_catalogue_in_turn(mt):
    write(Path("in.xcstrings"), json.dumps({"sourceLanguage": "en", "strings": {DOG: {}}}))
    for model in (MODEL, model_for("es"), MODEL):
        assert "kept in" not in mt("translate", model, "-i", "in.xcstrings", "-o", "out.xcstrings").err
    assert list(json.loads(Path("out.xcstrings").read_bytes())["strings"][DOG]["localizations"]) == ["de", "es"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "guide.de.md"], "--format"),
        (["-i", "keys.tsv", "-o", "keys.de.tsv"], "no header that names the languages"),
        (["-i", "book.SFM"], "USFM"),
        (["-i", "wrong-language/en.json", "-o", "wrong-language/fr.json"], "named as French"),
    ],
)
def test_a_slip_is_refused_and_no_file_changes(arguments, words):
    write(Path("guide.de.md"), "Von Hand.")
    before = everything()
    assert words in finish(start("translate", MODEL, *arguments), Path("guide.md").read_bytes(), expect=2)
    assert everything() == before


@pytest.mark.parametrize("suffix", [".md", ".html", ".xml", ".csv", ".docx", ".yaml", ".tmx", ".json", ".md.gz"])
def test_lines_never_go_into_a_structured_file_unasked(mt, suffix):
    out = write(Path(f"out{suffix}"), "Von Hand.")
    assert "is named as" in mt("translate", MODEL, "-o", out, expect=2).err and out.read_text() == "Von Hand.\n"


@pytest.mark.parametrize("name", ["book.SFM", "guide.md", "edit.po", "two.csv", "wrong-language/en.json"])
def test_a_structured_input_without_a_name_is_translated_as_lines_only_when_asked(mt, name):
    text = "\n".join(Path(name).read_text().splitlines()[:12]) + "\n"
    assert "stdin looks like" in mt("translate", MODEL, stdin=text, expect=2).err
    assert mt("translate", MODEL, "--format", "text", stdin=text).out.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("input", "output", "is_refused"),
    [
        ("en.json", "app_fr.json", True),
        ("en.json", "dist/en.json", True),
        ("en.json", "locales/fr/common/app.json", True),
        ("en.json", "pt-br/app.json", True),
        ("en.json", "de/fr.json", True),
        ("a.xml", "res/values-b+sr+Latn/strings.xml", True),
        ("a.xml", "res/values-fr-rCA-night/strings.xml", True),
        ("fr/LC_MESSAGES/a.po", "fr/LC_MESSAGES/a.po", True),
        ("docs/en/a.md", "docs/en/a.fr.md", True),
        ("a.en", "a.fr.gz", True),
        ("a.en", "fr/a.txt", True),
        ("docs/it/a.md", "docs/it/a.it.md", True),
        ("en.json", "French.json", True),
        ("en.json", "fra.json", True),
        ("en.json", "french/app.json", True),
        ("en.json", "my-app-it.json", True),
        ("English.json", "German.json", False),
        ("en/french.md", "de/french.md", False),
        ("en.json", "src/nav.json", False),
        ("a.en", "what-is-it.txt", False),
        ("docs/it/net/vpn/a.md", "site/de/it/net/vpn/a.md", False),
        ("app_en.json", "de/app_en.json", False),
        ("de/LC_MESSAGES/os.po", "de/LC_MESSAGES/os.po", False),
        ("a.en", "runs/ml/beam/a.hyp", False),
        ("a.en", "tmp8k2j1_fr", False),
        ("en.json", "de-AT.json", False),
        ("a.xml", "res/values-night/strings.xml", False),
        ("docs/en/a.md", "docs/en/a.de.md", False),
        ("docs/en/os.md", "docs/de/os.md", False),
        ("os.po", "de/LC_MESSAGES/os.po", False),
        ("a.md", "how-to.md", False),
        ("hr/en.csv", "hr/en.csv", False),
        ("a.en", "a.en.hyp", False),
        ("a.en", "a.mt", False),
        ("a.en", "en-de/hyp.en-de.txt", False),
        ("part.ab", "done/part.ab", False),
    ],
)
def test_an_output_that_is_named_for_another_language_is_refused(mt, input, output, is_refused):
    contents = {
        ".json": '{"a": "1"}',
        ".xml": '<resources><string name="a">1</string></resources>',
        ".po": 'msgid "1"\nmsgstr ""',
        ".csv": "en,de\n1,",
    }
    Path(input).parent.mkdir(parents=True, exist_ok=True)
    command = "translate", MODEL, "-i", write(Path(input), contents.get(Path(input).suffix, "1")), "-o", output
    assert ("is named as" in mt(*command, expect=2 * is_refused).err) == is_refused
    if is_refused:
        mt(*command, "--ignore-languages")
    assert Path(output).exists()


def test_a_catalogue_that_declares_its_language_is_filled_whatever_its_name(mt):
    path = write(Path("os.po"), 'msgid ""', 'msgstr "Language: de\\n"', "", 'msgid "1"', 'msgstr ""')
    mt("translate", MODEL, "-i", path, "-o", path)
    assert polib.pofile(str(path))[0].msgstr == "1"


def test_the_folders_of_the_system_name_no_language(monkeypatch):
    monkeypatch.setenv("HOME", "/home/li")
    arguments = Path("/Users/ann/en.json"), JsonDocument, Direction("en", "de")
    for output in ("/var/folders/sv/8c1x/T/out.json", "/home/li/out.json"):
        refuse_other_language(Path(output), *arguments)
    with pytest.raises(UserError, match="Swedish"):
        refuse_other_language(Path("/Users/ann/sv/common/out.json"), *arguments)


def test_android_builds_after_a_kill_and_a_copy():
    out = Path("android/res/values-de/strings.xml")
    command = "translate", MODEL, "-i", "android/res/values/strings.xml", "-o", out
    with locked(out):
        process = start(*command)
        while not list(out.parent.glob(".partial-*/record")):
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
        process.communicate()
    after_the_kill = shutil.copytree("android/res", "killed")
    assert ".strings.xml.~1~" in finish(start(*command))
    assert sorted(os.listdir(out.parent)) == [".strings.xml.mt", ".strings.xml.~1~", "strings.xml"]  # noqa: PTH208
    assert "example.org" not in out.read_text() and "Alter Text" in (out.parent / ".strings.xml.~1~").read_text()
    if not shutil.which("aapt2"):
        pytest.skip("Android's aapt2 is not installed")
    for resources in (after_the_kill, "android/res"):
        subprocess.run(["aapt2", "compile", "--dir", resources, "-o", "compiled.zip"], check=True)


def test_a_rerun_replaces_its_own_lines_and_copies_a_persons(mt):
    out, command = Path("out.txt"), ("translate", MODEL, "-o", "out.txt")
    assert [mt(*command, stdin=line).err for line in ("1\n", "2\n")] == ["", ""] and out.read_text() == "2\n"
    write(out, "Von Hand.").chmod(0o600)
    assert "kept in .out.txt.~1~" in mt(*command, stdin="").err
    assert Path(".out.txt.~1~").read_text() == "Von Hand.\n" and not out.read_text()
    assert [stat.S_IMODE(path.stat().st_mode) for path in Path().glob("*out.txt*")] == [0o600] * 3


def test_lines_that_are_saved_during_the_run_stay_and_so_does_the_translation():
    out = write(Path("out.txt"), "Alt.")
    out.chmod(0o640)
    wait_until_translated(process := start("translate", MODEL, "-o", out))
    assert [stat.S_IMODE(path.stat().st_mode) for path in Path().glob(".partial-*-mt")] == [0o700]
    write(out, "Von Hand.")
    assert ".out.txt.~1~" in finish(process, b"1\n", expect=1)
    assert (out.read_text(), Path(".out.txt.~1~").read_text()) == ("Von Hand.\n", "1\n")


def test_an_output_that_is_moved_away_during_the_run_is_written_anew():
    out = write(Path("out.txt"), "Von Hand.")
    with Output(out).replaced() as stream:
        stream.write(b"1\n")
        out.rename("old.txt")
    assert out.read_text() == "1\n" and not list(Path().glob(".*~"))


def test_a_file_that_is_only_named_like_a_leftover_stays(mt):
    notes = write(Path(".partial-2024-notes.txt"), "Von Hand.")
    mt("translate", MODEL, "-o", "out.txt", stdin="1\n")
    assert notes.read_text() == "Von Hand.\n"


def test_a_link_stays_and_the_copy_lies_beside_its_file(mt):
    Path("private").mkdir(0o700)
    Path("link.txt").symlink_to(write(Path("private/real.txt"), "Von Hand."))
    mt("translate", MODEL, "-o", "link.txt", stdin="1\n")
    assert Path("link.txt").is_symlink() and Path("private/real.txt").read_text() == "1\n"
    assert Path("private/.real.txt.~1~").read_text() == "Von Hand.\n" and not list(Path().glob(".*"))


def test_standard_output_by_its_name_is_added_to_and_not_replaced():
    with write(Path("log"), "Von Hand.").open("ab") as log:
        finish(start("translate", MODEL, "-o", "/dev/stdout", stdout=log), b"1\n")
    assert Path("log").read_text() == "Von Hand.\n1\n" and not list(Path().glob(".*"))


def test_data_writes_no_formula_and_replaces_no_file():
    write(Path("kept.tsv"), "Von Hand.")
    finish(start("data", "--corpus", "formula.tsv", "--out", "kept.tsv", "--dropped", "d.tsv"))
    cells = [cell for name in ("kept.tsv", "d.tsv") for row in rows(name, dialect="excel-tab") for cell in row]
    assert {"\u2060=1+1", "\u2060=SUM(A1)", '\u2060"Hello" he said'} < set(cells)
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    assert Path(".kept.tsv.~1~").read_text() == "Von Hand.\n"
    assert "named as a .tmx" in finish(start("data", "--corpus", "formula.tsv", "--out", "x.tmx"), expect=2)


cell = st.sampled_from(["=1+1", "-v", '"a" b', '"=a"', "#N/A", "\u2060a", "a;b,c", "English", "de", "source", "target"])


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".jsonl"])
@settings(max_examples=5)
@given(pairs=st.lists(st.tuples(cell, cell), min_size=1, max_size=12, unique=True))
@example(pairs=[("English", "Deutsch"), ("en", "de"), ("source", "target")])
def test_a_written_table_reads_back_as_the_same_pairs(mt, suffix, pairs):
    as_they_are = "--source-lang", "en", "--target-lang", "de", "--set", "data.cleaning={copies: no, swapped: no}"
    files = [write(Path(name), *(pair[side] for pair in pairs)) for side, name in enumerate(("a.en", "a.de"))]
    mt("data", "--source", files[0], "--target", files[1], *as_they_are, "--out", f"kept{suffix}")
    mt("data", "--corpus", f"kept{suffix}", *as_they_are, "--out", "again.jsonl")
    assert [tuple(json.loads(line).values()) for line in Path("again.jsonl").read_bytes().splitlines()] == pairs


def test_a_correction_keeps_its_row_in_a_long_table_of_repeated_cells(mt):
    def table(version):
        return ["| Version | Linux | Mac |", "|---|---|---|", *(f"| {n}.{version} | 7 | 7 |" for n in range(500))]

    mt("translate", MODEL, "-i", write(Path("old.md"), *table(0)), "-o", "out.md")
    out = Path("out.md")
    out.write_text(out.read_text().replace("| 300.0 | 7 |", "| 300.0 | Von Hand |"))
    assert "kept in" not in finish(start("translate", MODEL, "-i", write(Path("new.md"), *table(1)), "-o", out))
    assert out.read_text().splitlines()[2:] == [
        line.replace("| 300.1 | 7 |", "| 300.1 | Von Hand |") for line in table(1)[2:]
    ]


def test_a_record_of_an_earlier_release_still_tells_who_wrote_what(mt):
    """The second text of each output has been changed since the record was written."""
    shutil.copytree(ROOT / "tests/stored/7826799/records", ".", dirs_exist_ok=True)
    memory = "--memory", write(Path("memory.tsv"), f"{DOG}\tNeu.")
    for suffix in (".md", ".json", ".csv"):
        assert "kept in" not in mt("translate", MODEL, "-i", f"in{suffix}", "-o", f"out{suffix}", *memory, "--redo").err
        assert {"Neu.", "Von Hand."} == {
            each for each in ("Neu.", "Von Hand.") if each in Path(f"out{suffix}").read_text()
        }
