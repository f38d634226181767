"""Files as merges, checkouts, links and pipes leave them."""

import json
import shutil
from pathlib import Path

import pytest

from mt.engines.opening import open_folder
from mt.errors import UserError
from mt.formats.suffixes import refuse_structured_lines
from mt.languages import Direction
from mt.storage.checksums import seal
from tests.toys import INPUTS, ROOT, write

MODEL = ROOT / "tests/stored/format-1/export"
TO_JSON = "translate", MODEL, "-i", "en.json", "-o", "de.json"
TO_LINES = "translate", MODEL, "-o", "out.txt"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_crlf(*paths):
    for path in paths:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def test_both_sides_of_a_conflict_in_a_record_count(mt):
    record, sides = Path(".de.json.mt"), []
    for texts in ({"a": "1", "b": "2"}, {"a": "3", "b": "4"}):
        write(Path("en.json"), json.dumps(texts))
        mt(*TO_JSON)
        sides.append(record.read_text())
    record.write_text("<<<<<<< HEAD\n{}=======\n{}>>>>>>> other\n".format(*sides))
    write(Path("de.json"), '{"a": "1", "b": "4", "c": "Von Hand."}')
    write(Path("en.json"), '{"a": "5", "b": "6", "c": "7"}')
    mt(*TO_JSON)
    assert json.loads(Path("de.json").read_text()) == {"a": "5", "b": "6", "c": "Von Hand."}


@pytest.mark.parametrize("damage", ['["a", "b', "\0\0\0", "[1, 2, 3, []]", '{"format": 2}'])
def test_a_damaged_record_is_named_and_nothing_changes(mt, damage):
    write(Path("en.json"), '{"a": "1"}')
    assert "translated 1 new text." in mt(*TO_JSON).err
    record = write(Path(".de.json.mt"), damage)
    write(Path("en.json"), '{"a": "2"}')
    assert ".de.json.mt" in mt(*TO_JSON, expect=2).err
    assert record.read_text() == damage + "\n" and "1" in Path("de.json").read_text()


def test_its_own_lines_stay_its_own_with_crlf(mt):
    mt(*TO_LINES, stdin="1\n2\n")
    with_crlf(Path("out.txt"), Path(".out.txt.mt"))
    assert "kept in" not in mt(*TO_LINES, stdin="3\n").err


def test_a_model_opens_with_crlf_and_a_damaged_export_is_to_be_exported_again(caplog):
    folder = shutil.copytree(MODEL, Path("model"))
    seal(folder)
    with_crlf(*folder.glob("*.json"), folder / "config.yaml")
    assert open_folder(folder).metadata == open_folder(MODEL).metadata and not caplog.text
    write(folder / "config.json", "{}")
    with pytest.raises(UserError, match="mt export"):
        open_folder(folder)


def test_older_copies_become_as_private_as_their_file(mt):
    out = write(Path("out.txt"), "Von Hand.")
    out.chmod(0o644)
    mt(*TO_LINES, stdin="1\n")
    out.chmod(0o600)
    mt(*TO_LINES, stdin="1\n")
    assert Path(".out.txt.~1~").stat().st_mode & 0o777 == 0o600


def test_a_link_to_another_languages_file_is_refused(mt):
    Path("current.json").symlink_to(write(Path("fr.json"), "{}"))
    source = write(Path("en.json"), '{"a": "1"}')
    assert "French" in mt("translate", MODEL, "-i", source, "-o", "current.json", expect=2).err


@pytest.mark.parametrize(
    "text",
    [
        *(f"id{sign}Text\n1{sign}Open the file\n2{sign}Close it" for sign in ",;\t"),
        '"id","Long text"\n1,"Open it, now"\n2,"Close\nit"',
        "en:\n  open: Open the file\n  close: Close it",
        "---\n# Texts\npt-BR:\n  menu:\n    open: Abrir",
    ],
)
def test_a_table_or_yaml_on_standard_input_is_refused(mt, text):
    assert "stdin looks like" in mt("translate", MODEL, stdin=text + "\n", expect=2).err


@pytest.mark.parametrize(
    "text",
    [
        "Yes, please\nNo, thanks\nWell, maybe",
        "About 1,000 came\nAbout 2,000 left\nAbout 3,000 stayed",
        "-a\tall files\n-b\tbrief\n-c\tcount",
        "\tOne\n\tTwo\n\tThree",
        "Options:\n  help: show this\n  quiet: say less",
        "error: no file\nwarning: no name\nnote: see above",
        (INPUTS / "awkward.en").read_bytes().decode(),
    ],
    ids=range(7),
)
def test_prose_is_not_taken_for_a_table_or_yaml(mt, text):
    refuse_structured_lines(text.split("\n"), "stdin", Direction("en", "de"))
    head = "\n".join(text.split("\n")[:3]) + "\n"
    assert mt("translate", MODEL, stdin=head).out.count("\n") == 3
