"""A whole project: train, translate, check and review."""

import csv
import difflib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import docx
import openpyxl
import polib
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from mt.config.loading import revise
from mt.formats.document import File
from mt.formats.json_catalogue import JsonDocument
from mt.formats.updating import updated
from mt.languages import Direction
from mt.storage.model_folder import read_metadata, write_metadata
from tests.toys import MINUTE, ROOT, script_every_model, toy_lines, untrained_folder, write

PO_HEADER = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
UNIT = '<trans-unit id="{0}"><source>{1}</source></trans-unit>'
FORMATS = {
    "json": lambda texts: json.dumps(texts, indent=2),
    "po": lambda texts: "\n".join(f'msgctxt "{key}"\nmsgid "{text}"\nmsgstr ""\n' for key, text in texts.items()),
    "xml": lambda texts: "<resources>{}</resources>".format(
        "".join(f'\n  <string name="{key}">{text}</string>' for key, text in texts.items())
    ),
    "properties": lambda texts: "\n".join(f"{key}={text}" for key, text in texts.items()),
    "strings": lambda texts: "\n".join(f'"{key}" = "{text}";' for key, text in texts.items()),
    "xlf": lambda texts: '<xliff version="1.2"><file><body>{}</body></file></xliff>'.format(
        "".join(UNIT.format(*each) for each in texts.items())
    ),
    "xcstrings": lambda texts: json.dumps({"sourceLanguage": "en", "strings": {text: {} for text in texts.values()}}),
    "csv": lambda texts: "\n".join(f"{key},{text}" for key, text in {"key": "en", **texts}.items()),
    "yml": lambda texts: "en:" + "".join(f"\n  {key}: {text}" for key, text in texts.items()),
    "mdx": lambda texts: "\n\n".join(f"## {text}" for text in texts.values()),
    "md": lambda texts: "\n\n".join(texts.values()),
}


def put(name, *lines):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return write(Path(name), *lines)


def project(*files, languages=("de",), **more):
    section = {"source_lang": "en", "languages": languages, "model": "runs/{lang}"} | more
    put("mt.yaml", json.dumps({"project": section | {"files": [{"source": a, "target": b} for a, b in files]}}))


def snapshot():
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def engine(tmp_path, monkeypatch):
    """The models of de and fr put "zu" before each sentence."""
    monkeypatch.chdir(tmp_path)
    for code in ("de", "fr"):
        untrained_folder(Path("runs", code), code)
    return script_every_model(monkeypatch, lambda source: f"zu {source}")


@pytest.fixture
def states(mt, engine):
    def run(*options):
        files = json.loads(mt("check", "mt.yaml", "--json", "--fail-on", "", *options).out)["files"]
        return [(text["key"], text["state"]) for each in files for text in each["texts"]]

    return run


def answer(path, **answers):
    """For a source, the translation to type or None, and the mark."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.rows
    for row in (dict(zip((cell.value for cell in header), cells, strict=True)) for cells in rows):
        text, row["approve"].value = answers.get(row["source"].value.split()[-1], (None, None))
        row["translation"].value = text or row["translation"].value
    book.save(path)


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_whole_cycle_in_each_format(mt, states, suffix):
    source = put(f"en/a.{suffix}", FORMATS[suffix]({"a": "a dog", "b": "a cat", "c": "a bird"}))
    target = source if suffix in ("xcstrings", "csv") else Path(f"de/a.{suffix}")
    project((str(source), str(target).replace("de/", "{lang}/")), languages=["de", "fr"])
    assert "missing" in mt("check", "mt.yaml", expect=3).out
    mt("translate", "--project", "mt.yaml")
    mt("check", "mt.yaml")
    mt("check", "mt.yaml", "--fail-on", "unreviewed", expect=3)
    assert [state for _, state in states()] == ["machine"] * 6

    mt("review", "mt.yaml", "--to", "de", "--out", "review.xlsx")
    answer("review.xlsx", dog=("ein Hund & so", None), cat=(None, "x"))
    for _ in range(2):
        assert "2 taken" in mt("review", "mt.yaml", "--apply", "review.xlsx").err
    assert [state for _, state in states("--to", "de")] == ["machine"] and len(states("--to", "fr")) == 3
    assert re.search(r"ein Hund (&|&amp;) so", target.read_text("utf-8"))

    shutil.rmtree("runs")
    before = snapshot()
    mt("translate", "--project", "mt.yaml", "--strict")
    mt("check", "mt.yaml")
    assert snapshot() == before


def test_a_changed_source_is_outdated_until_a_person_approves_and_an_old_row_is_refused(mt, states):
    project(("en.json", "{lang}.json"))
    put("en.json", '{"a": "a dog", "b": "a cat", "c": "a bird"}')
    put("de.json", '{"a": "ein Hund"}')
    mt("translate", "--project", "mt.yaml")
    mt("review", "mt.yaml", "--out", "old.xlsx")
    put("en.json", '{"a": "the dog", "b": "the cat", "c": "a bird"}')
    assert "'a'" in mt("check", "mt.yaml", expect=3).out
    assert states() == [("a", "outdated"), ("b", "outdated"), ("c", "machine")]
    answer("old.xlsx", cat=("eine Katze", "x"), bird=(None, "x"))
    assert "its source has changed" in mt("review", "mt.yaml", "--apply", "old.xlsx", expect=3).err
    for _ in range(2):
        mt("translate", "--project", "mt.yaml", "--strict", expect=3)
        assert states() == [("a", "outdated"), ("b", "machine")]
    assert json.loads(Path("de.json").read_bytes()) == {"a": "ein Hund", "b": "zu the cat", "c": "zu a bird"}
    mt("review", "mt.yaml", "--out", "new.xlsx")
    answer("new.xlsx", dog=(None, "yes"))
    mt("review", "mt.yaml", "--apply", "new.xlsx")
    mt("translate", "--project", "mt.yaml", "--strict")


@pytest.mark.parametrize(
    ("typed", "mark", "reason"), [("ohne", "x", "lacks a placeholder"), (None, "maybe", "neither"), (" ", "", "empty")]
)
def test_a_bad_answer_is_refused(mt, states, typed, mark, reason):
    project(("en.json", "{lang}.json"))
    put("en.json", '{"a": "{n} dogs", "b": "a cat"}')
    mt("translate", "--project", "mt.yaml")
    mt("review", "mt.yaml", "--out", "r.xlsx")
    answer("r.xlsx", dogs=(typed, mark), cat=("aus der Tabelle", ""))
    put("de.json", Path("de.json").read_text().replace("zu a cat", "von Hand"))
    before = snapshot()
    said = mt("review", "mt.yaml", "--apply", "r.xlsx", expect=3).err
    assert reason in said and "has been changed in de.json" in said and snapshot() == before


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        ("json", '{"a": "{n} dogs"}', '{"a": "viele Hunde"}'),
        ("po", '#, c-format\nmsgid "%d dogs"\nmsgstr ""', '#, c-format\nmsgid "%d dogs"\nmsgstr "viele Hunde"'),
    ],
)
def test_a_broken_text_stays_so_until_it_is_approved(mt, states, name, source, target):
    project((f"en.{name}", f"{{lang}}.{name}"))
    put(f"en.{name}", source)
    put(f"de.{name}", target)
    for _ in range(2):
        mt("translate", "--project", "mt.yaml", "--strict", expect=3)
        assert [state for _, state in states()] == ["broken"]
    mt("review", "mt.yaml", "--out", "r.xlsx")
    answer("r.xlsx", dogs=(None, "x"))
    mt("review", "mt.yaml", "--apply", "r.xlsx")
    assert states() == []


def test_a_review_begins_with_the_most_doubtful_and_holds_only_text(mt, engine):
    folder = Path("runs/de")
    weights = {"constant": 0, "confidence": 100}
    write_metadata(folder, revise(read_metadata(folder), {"quality": weights}))
    engine.answer = lambda source: {"=SUM(A1) zu": {"a dog": -3, "a cat": -30, "a bird": -10}[source]}
    project(("en.json", "{lang}.json"))
    put("en.json", '{"dog": "a dog", "cat": "a cat", "bird": "a bird"}')
    mt("translate", "--project", "mt.yaml")
    mt("review", "mt.yaml", "--out", "r.xlsx")
    sheet = openpyxl.load_workbook("r.xlsx").active
    assert [cell.value for cell in sheet["C"]] == ["key", "cat", "bird", "dog"]
    assert sheet["H2"].value.startswith("=") and sheet["H2"].data_type == "s"

    mt("review", "mt.yaml", "--out", "r.csv")
    rows = list(csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines()))
    with Path("r.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([("id", "approve", "translation"), *((row["id"], "X", row["translation"]) for row in rows)])
    mt("review", "mt.yaml", "--apply", "r.csv")
    mt("check", "mt.yaml", "--fail-on", "unreviewed")
    assert json.loads(Path("de.json").read_bytes())["dog"].startswith("=")


@pytest.fixture
def apply(mt, engine):
    """Translates a file, lets `change` work on the rows of its review, and applies them."""

    def run(suffix, content, change, expect):
        project((f"en.{suffix}", f"{{lang}}.{suffix}"))
        put(f"en.{suffix}", content)
        mt("translate", "--project", "mt.yaml")
        mt("review", "mt.yaml", "--out", "r.csv")
        with Path("r.csv").open(encoding="utf-8-sig", newline="") as file:
            rows = change(*sorted(csv.DictReader(file), key=lambda row: row["source"]))
        with Path("r.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        return mt("review", "mt.yaml", "--apply", "r.csv", expect=expect).err, Path(f"de.{suffix}").read_text("utf-8")

    return run


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda a, b: [a | {"translation": "eins"}, a | {"translation": "zwei"}], "another row"),
        (lambda a, b: [a | {"id": b["id"]}, b | {"id": a["id"]}], "Sort whole rows"),
        (lambda a, b: [a | {"translation": "??? ???"}, b | {"translation": "????"}], "question marks"),
    ],
)
def test_rows_that_a_spreadsheet_has_muddled_approve_nothing(apply, states, change, reason):
    said, _ = apply("json", '{"a": "a dog", "b": "a cat"}', change, expect=3)
    assert said.count(reason) == 2 and states() == [("a", "machine"), ("b", "machine")]


def test_an_edit_that_leaves_a_tag_open_is_refused(apply):
    said, text = apply("mdx", "A <Mark>red</Mark> dog", lambda a: [a | {"translation": "Ein <Mark>Hund"}], expect=3)
    assert "<Mark>" in said and "Hund" not in text


def test_a_review_can_be_applied_twice(mt, apply):
    apply("md", "a dog", lambda a: [a | {"translation": "1 < 2 & *3"}], expect=0)
    assert "0 refused" in mt("review", "mt.yaml", "--apply", "r.csv").err


def test_a_no_break_space_is_an_edit(apply):
    _, text = apply("json", '{"a": "a dog"}', lambda a: [a | {"translation": "zu a\u00a0dog"}], expect=0)
    assert json.loads(text) == {"a": "zu a\u00a0dog"}


@pytest.mark.parametrize(("suffix", "opening", "closing"), [("xml", "<b>", "</b>"), ("xlf", '<g id="1">', "</g>")])
def test_an_edit_that_would_damage_the_file_is_refused_and_the_others_are_taken(apply, suffix, opening, closing):
    def change(tagged, plain):
        return [tagged | {"translation": f"{closing}ein{opening} Hund"}, plain | {"translation": "eine Katze"}]

    content = FORMATS[suffix]({"a": f"{opening}a{closing} dog", "b": "a cat"})
    said, text = apply(suffix, content, change, expect=3)
    assert "row 2 is refused" in said and "eine Katze" in text and "Hund" not in text


@pytest.mark.parametrize("name", ["r.csv", "r.xlsx"])
def test_a_review_that_nobody_has_touched_approves_nothing(mt, engine, name):
    texts = ["=a dog", "- a cat", "a\u00a0bird", " two\r\nlines\t", "a _x000A_ b", "a\x07b", '"a" b', "007", "TRUE dog"]
    engine.answer = lambda source: f"{source} zu"
    project(("en.json", "{lang}.json"))
    put("en.json", json.dumps(dict(enumerate(texts))))
    mt("translate", "--project", "mt.yaml")
    mt("review", "mt.yaml", "--out", name)
    assert " 0 taken, 0 refused" in mt("review", "mt.yaml", "--apply", name).err


def test_a_reviewer_need_not_know_a_formats_escapes(mt, engine):
    project(("values/strings.xml", "values-{lang}/strings.xml"))
    put("values/strings.xml", FORMATS["xml"]({"a": "it\\'s <b>a</b> dog"}))
    mt("translate", "--project", "mt.yaml")
    mt("review", "mt.yaml", "--out", "r.xlsx")
    answer("r.xlsx", dog=("gibt's <b>ein</b> < zwei", "x"))
    mt("review", "mt.yaml", "--apply", "r.xlsx")
    (string,) = etree.parse("values-de/strings.xml").getroot()
    assert (string.text, string[0].text, string[0].tail) == ("gibt\\'s ", "ein", " < zwei")


def test_an_approved_translation_serves_every_format_and_an_unreviewed_one_does_not(mt, engine):
    project(("en.json", "{lang}.json"), ("a.pot", "{lang}.po"), ("values/strings.xml", "values-{lang}/strings.xml"))
    put("en.json", '{"a": "a dog", "b": "a cat"}')
    put("a.pot", 'msgid "a dog"\nmsgstr ""\n\nmsgid "a cat"\nmsgstr ""')
    put("de.po", PO_HEADER.format("de"), 'msgid "a dog"\nmsgstr "\'n Hund"\n\n#, fuzzy\nmsgid "a cat"\nmsgstr "Maus"')
    put("values/strings.xml", FORMATS["xml"]({"a": "a dog"}))
    mt("translate", "--project", "mt.yaml")
    assert json.loads(Path("de.json").read_bytes()) == {"a": "'n Hund", "b": "zu a cat"}
    assert ">\\'n Hund<" in Path("values-de/strings.xml").read_text()
    cat = polib.pofile("de.po").find("a cat")
    assert cat.msgstr == "zu a cat" and "Maus" in cat.tcomment and not list(Path().glob(".*~"))


@pytest.mark.skipif(not shutil.which("msgmerge"), reason="GNU msgmerge is not installed")
def test_a_guess_that_msgmerge_has_copied_with_mts_own_note_is_translated_anew(mt, states):
    project(("a.pot", "{lang}.po"))
    put("a.pot", PO_HEADER.format(""), 'msgid "open the big folder"\nmsgstr ""')
    mt("translate", "--project", "mt.yaml")
    put("a.pot", PO_HEADER.format(""), 'msgid "close the big folder"\nmsgstr ""')
    subprocess.run(["msgmerge", "-q", "-o", "de.po", "de.po", "a.pot"], check=True)
    assert states() == [("close the big folder", "outdated")]
    mt("translate", "--project", "mt.yaml")
    assert polib.pofile("de.po")[0].msgstr == "zu close the big folder"


@pytest.mark.parametrize(
    ("suffix", "target"),
    [
        ("json", '{\n\t"c" : "C",\n\t"gone" : "G",\n\t"a" : "A",\n\t"z" : "Z"\n}'),
        ("xml", "<!-- mine -->\n" + FORMATS["xml"]({"c": "C", "gone": "G", "a": "A", "z": "Z"})),
        ("properties", "# mine\nc : C\\\n  C\ngone G\na=A"),
        ("strings", '/* mine */\n"c"="C";\n"gone"="G";\n"a"="A";'),
        (
            "po",
            PO_HEADER.format("de")
            + '\n#: x.c:1\nmsgctxt "c"\nmsgid "a bird"\nmsgstr ""\n"C "\n"C"\n\nmsgid "gone"\nmsgstr "G"\n'
            + '\nmsgctxt "a"\nmsgid "a dog"\nmsgstr "A"',
        ),
    ],
)
def test_a_catalogue_only_gains_lines_and_keeps_its_own_keys_order_and_comments(mt, states, suffix, target):
    project((f"en.{suffix}", f"{{lang}}.{suffix}"))
    put(f"en.{suffix}", FORMATS[suffix]({"a": "a dog", "b": "a cat", "c": "a bird"}))
    path = put(f"de.{suffix}", target)
    mt("translate", "--project", "mt.yaml")
    changes = [line for line in difflib.ndiff(target.splitlines(), path.read_text().splitlines()) if line[0] in "+-"]
    assert all(line[0] == "+" for line in changes) and sum("zu a cat" in line for line in changes) == 1
    assert [state for _, state in states()] == ["machine"] and not list(Path().glob(".*~"))


def test_a_translator_may_vary_by_number_where_the_source_does_not_or_the_other_way_round(mt, states):
    project(("en.json", "{lang}.json"))
    source = {"a": "{n} long", "b": {"one": "a dog", "other": "{n} dogs"}, "c": "a cat"}
    target = {"a": {"one": "eins lang", "other": "{n} lang"}, "b": "{n} Hund(e)"}
    put("en.json", json.dumps(source))
    put("de.json", json.dumps(target))
    for _ in range(2):
        mt("translate", "--project", "mt.yaml", "--strict")
        assert json.loads(Path("de.json").read_bytes()) == target | {"c": "zu a cat"}
    put("en.json", json.dumps(source | {"a": "{n} short"}))
    assert states() == [("a", "outdated"), ("c", "machine")]


trees = st.dictionaries(
    st.sampled_from("abcd"),
    st.recursive(st.sampled_from(["x", "y"]), lambda inner: st.dictionaries(st.sampled_from("abc"), inner, min_size=1)),
    min_size=1,
)


@given(trees, trees, st.sampled_from([None, 2, "\t"]))
def test_nested_json_is_updated_as_dictionaries_would_be(old, new, indent):
    def merged(one, other):
        both = isinstance(one, dict) and isinstance(other, dict)
        return one | {key: merged(one.get(key), value) for key, value in other.items()} if both else other

    texts = json.dumps(old, indent=indent), json.dumps(new, indent=4)
    documents = (JsonDocument(File(Path("a.json"), text.encode()), Direction("en", "de")) for text in texts)
    assert json.loads(updated(*documents).content) == merged(old, new)


def test_peoples_documents_are_taken_as_they_are(mt, states):
    project(("docs/**/*.md", "docs/{lang}/**/*.md"))
    put("docs/a.md", "a dog\n\n    code\n\na cat")
    put("docs/more/b.md", "a dog\n\na cat")
    same, other = put("docs/de/a.md", "ein Hund\n\n    Code\n\neine Katze"), put("docs/de/more/b.md", "Beides.")
    assert "does not follow" in mt("translate", "--project", "mt.yaml", "--strict", expect=3).err
    assert "Code" in same.read_text() and other.read_text() == "Beides.\n"
    assert [state for _, state in states()] == ["missing"] * 2
    put("docs/a.md", "a cat\n\n    other code\n\na dog")
    shutil.rmtree("runs")
    mt("translate", "--project", "mt.yaml")
    assert same.read_text() == "eine Katze\n\n    other code\n\nein Hund\n"


SERIES = {
    "md": "\n\n".join,
    "html": lambda texts: "\n".join(f"<p>{text}</p>" for text in texts),
    "json": lambda texts: json.dumps({"list": texts}),
}


@pytest.mark.parametrize("suffix", SERIES)
def test_a_persons_paragraph_or_item_has_the_states_of_a_key(mt, states, suffix):
    def run(sources, texts):
        put(f"en.{suffix}", SERIES[suffix](sources))
        path = put(f"de.{suffix}", SERIES[suffix](texts))
        for _ in range(2):
            mt("translate", "--project", "mt.yaml")
        assert path.read_text() == SERIES[suffix](texts) + "\n" and not list(Path().glob(".*~"))
        return [state for _, state in states()]

    project((f"en.{suffix}", f"{{lang}}.{suffix}"))
    assert run(["a dog", "a cat"], ["ein Hund", "eine Katze"]) == []
    assert run(["a dog", "a bird", "a cat"], ["ein Hund", "ein Vogel", "eine Katze"]) == []
    assert run(["the dog", "a bird", "a cat"], ["der Hund", "ein Vogel", "eine Katze"]) == []
    assert run(["the dog", "a bird", "no cat"], ["der Hund", "ein Vogel", "eine Katze"]) == ["outdated"]
    assert run(["the dog", "a bird", "no cat"], ["der Hund", "ein Vogel", "keine Katze"]) == []


def test_a_translators_own_paragraph_is_not_taken_for_that_of_a_later_source(mt, engine):
    project(("en.md", "{lang}.md"))
    put("en.md", "a dog")
    for text in ("ein Hund", "ein Hund\n\nAnmerkung"):
        put("de.md", text)
        mt("translate", "--project", "mt.yaml")
    put("en.md", "a dog\n\na cat")
    mt("translate", "--project", "mt.yaml")
    assert "zu a cat" in Path("de.md").read_text() and "Anmerkung" in Path(".de.md.~1~").read_text()


@pytest.mark.parametrize("suffix", ["xlf", "json", "xml", "yml", "po"])
def test_a_key_that_has_left_the_source_stays_while_others_change(mt, engine, suffix):
    project((f"en.{suffix}", f"{{lang}}.{suffix}"))
    for texts in ({"a": "a dog", "b": "a cat"}, {"b": "the cat"}, {"b": "the cat", "c": "a bird"}):
        put(f"en.{suffix}", FORMATS[suffix](texts))
        mt("translate", "--project", "mt.yaml")
    assert [Path(f"de.{suffix}").read_text().count(f"zu {text}") for text in ("a dog", "the cat", "a bird")] == [1] * 3


def test_an_unreviewed_text_stays_so_when_it_is_copied_to_another_key(mt, states):
    project(("en.json", "{lang}.json"))
    put("en.json", '{"a": "a dog"}')
    mt("translate", "--project", "mt.yaml")
    put("en.json", '{"a": "a dog", "b": "a dog", "c": "a hound"}')
    put("de.json", json.dumps(dict.fromkeys("abc", "zu a dog")))
    for _ in range(2):
        assert states() == [("a", "machine"), ("b", "machine")]
        mt("translate", "--project", "mt.yaml")


@pytest.mark.parametrize("pattern", ["**", "**.md"])
def test_two_stars_reach_into_folders_without_a_slash(mt, engine, pattern):
    project((f"en/{pattern}", f"{{lang}}/{pattern}"))
    put("en/a.md", "a dog")
    put("en/more/b.md", "a cat")
    files = json.loads(mt("check", "mt.yaml", "--json", expect=3).out)["files"]
    assert [each["file"] for each in files] == ["de/a.md", "de/more/b.md"]


def test_a_word_document_is_reviewed_with_its_formatting(mt, states):
    project(("en.docx", "{lang}.docx"))
    document = docx.Document()
    document.add_paragraph("see the big ").add_run("dog").bold = True
    document.save("en.docx")
    mt("translate", "--project", "mt.yaml")
    mt("review", "mt.yaml", "--out", "r.xlsx")
    book = openpyxl.load_workbook("r.xlsx")
    book.active["H2"] = book.active["G2"].value.replace("see the big", "sieh & den").replace("dog", "Hund")
    book.save("r.xlsx")
    mt("review", "mt.yaml", "--apply", "r.xlsx")
    runs = docx.Document("de.docx").paragraphs[0].runs
    assert [(run.text, run.bold) for run in runs] == [("sieh & den ", None), ("Hund", True)] and states() == []


def test_a_file_of_the_wrong_kind_is_named_with_what_to_do(mt, engine):
    assert "other.yaml has no `project`" in mt("check", put("other.yaml", "preset: tiny"), expect=2).err
    project(("en.json", "{lang}.json"))
    Path("r.csv").write_text("id,approve,translation\na:b:c:d:0,x,Bär\n", "cp1252")
    assert "CSV in UTF-8" in mt("review", "mt.yaml", "--apply", "r.csv", expect=2).err


def test_a_target_that_is_a_link_to_its_source_is_refused(mt, engine):
    project(("en.md", "{lang}.md"))
    Path("de.md").symlink_to(put("en.md", "a dog"))
    assert "no link to a source" in mt("translate", "--project", "mt.yaml", expect=2).err


def test_a_glossary_may_be_in_another_encoding(mt, engine):
    project(("en.json", "{lang}.json"), glossary=["terms.tsv"])
    put("en.json", '{"a": "a bear"}')
    Path("terms.tsv").write_text("bear\tBär\n", "cp1252")
    mt("translate", "--project", "mt.yaml", "--encoding", "cp1252")
    assert "Bär" in json.loads(Path("de.json").read_bytes())["a"]


def test_a_catalogue_of_english_serves_as_a_template(mt, engine):
    project(("en/a.po", "{lang}/a.po"))
    put("en/a.po", PO_HEADER.format("en"), 'msgid "a dog"\nmsgstr "a dog"')
    mt("translate", "--project", "mt.yaml")
    assert (polib.pofile("de/a.po").metadata["Language"], polib.pofile("de/a.po")[0].msgstr) == ("de", "zu a dog")


@pytest.mark.parametrize(
    ("suffix", "code", "existing", "expected"),
    [
        ("po", "pt-BR", None, "pt_BR"),
        ("po", "sr-Latn", None, "sr@latin"),
        ("xml", "pt-BR", None, "pt-rBR"),
        ("xml", "sr-Latn", None, "b+sr+Latn"),
        ("json", "pt_BR", None, "pt-BR"),
        ("json", "pt-BR", "pt-br", "pt-br"),
        ("json", "pt-BR", "pt", "pt-BR"),
        ("po", "zh-Hans", "zh_Hans", "zh_Hans"),
        ("properties", "de", "de_DE", "de_DE"),
    ],
)
def test_a_language_is_spelled_as_the_format_or_an_existing_file_has_it(mt, engine, suffix, code, existing, expected):
    project((f"en/*.{suffix}", f"x/{{lang}}/*.{suffix}"), languages=[code])
    put(f"en/a.{suffix}", FORMATS[suffix]({"a": "a dog"}))
    put(f"x/{existing or 'fi'}/other.{suffix}", "")
    (file,) = json.loads(mt("check", "mt.yaml", "--json", expect=3).out)["files"]
    assert file["file"] == f"x/{expected}/a.{suffix}"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (("none.json", "{lang}.json"), "there is no file none.json"),
        (("en.json", "all.json"), "several files or languages"),
        (("en.json", "en.json"), "several files or languages"),
        (("en.po", "en.po"), "several files or languages"),
        (("*.json", "{lang}.json"), "does not fit"),
        (("en.json", "{lang}.po"), "named as a .po file"),
        (("en.txt", "{lang}.txt"), "plain text"),
    ],
)
def test_a_project_that_cannot_work_is_refused(mt, engine, files, words):
    project(files, languages=["de", "fr"])
    put("en.json", '{"a": "a dog"}')
    put("en.txt", "a dog")
    put("en.po", FORMATS["po"]({"a": "a dog"}))
    before = snapshot()
    assert words in mt("translate", "--project", "mt.yaml", expect=2).err and snapshot() == before


def test_training_learns_only_what_is_approved_and_starts_anew_when_that_changes(mt, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project(("en.json", "{lang}.json"), languages=["de", "zh-TW"], model="runs/app")
    sources = toy_lines("valid.en")[:60]
    put("en.json", json.dumps({str(key): text for key, text in enumerate([*sources, "A new text"])}))
    for code in ("de", "zh-TW"):
        put(f"{code}.json", json.dumps({str(key): text for key, text in enumerate(toy_lines(f"valid.{code}")[:60])}))
    train = "train", "--project", "mt.yaml", *MINUTE, "--steps", 1

    def pairs():
        return sum(json.loads(Path("runs/app/run.json").read_bytes())["data"]["counts"].values())

    mt(*train)
    metadata = read_metadata(Path("runs/app/model"))
    assert (metadata.target_langs, metadata.reads_matches, pairs()) == (["de", "zh-TW"], True, 120)
    mt("translate", "--project", "mt.yaml", "--beam", 1)
    assert "already finished" in mt(*train).err
    mt("review", "mt.yaml", "--to", "de", "--out", "r.xlsx")
    answer("r.xlsx", text=("Ein neuer Text", "x"))
    mt("review", "mt.yaml", "--apply", "r.xlsx")
    for mistake in (("--corpus", "none.tsv"), ("--init", "runs/app")):
        mt(*train, *mistake, expect=2)
        assert pairs() == 120 and not Path("runs/app.~1~").exists()
    mt(*train)
    assert pairs() == 121 and Path("runs/app.~1~/result.json").exists()


def test_the_manuals_ci_script_runs_and_does_without_torch(mt, engine):
    page = (ROOT / "docs/projects.md").read_text("utf-8")
    (config,), (script,) = (re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL) for language in ("yaml", "bash"))
    put("mt.yaml", config)
    put("locale/app.pot", FORMATS["po"]({"a": "a dog"}))
    put("res/values/strings.xml", FORMATS["xml"]({"a": "a dog"}))
    put("docs/en/guide/a.md", "a dog")
    put(
        "old.tmx",
        "<tmx><body><tu>",
        *(f'<tuv xml:lang="{code}"><seg>a</seg></tuv>' for code in ("en", "de")),
        "</tu></body></tmx>",
    )
    folder = untrained_folder(Path("runs/app"))
    write_metadata(folder, revise(read_metadata(folder), {"directions": [("en", "de"), ("en", "pt-BR")]}))
    engine.generate = lambda requests, *rest, real=engine.generate: real(
        [each._replace(source=each.source[1:]) for each in requests], *rest
    )
    mt("translate", "--project", "mt.yaml")
    assert all(map(Path.exists, map(Path, ("locale/pt_BR/LC_MESSAGES/app.po", "res/values-pt-rBR", "docs/de/guide"))))

    without_torch = "import sys; sys.modules['torch'] = None; from mt.cli.main import main; main()"
    prelude = f'mt() {{ PYTHONPATH="{ROOT}" "{sys.executable}" -c "{without_torch}" "$@"; }}\n'
    done = subprocess.run(["bash", "-c", prelude + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert openpyxl.load_workbook("review.xlsx").active.max_row == 1 + 6
