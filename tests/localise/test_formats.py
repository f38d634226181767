"""The files in `tests/inputs/documents`, each read back by a parser that is not ours."""

import csv
import io
import json
import re
import shutil
import zipfile

import javaproperties
import openpyxl
import polib
import pytest
import srt
from lxml import etree, html
from openpyxl.chart import BarChart
from openpyxl.comments import Comment

from mt.config.loading import build_config
from mt.corpus.splits import read_splits
from mt.markup import marks
from mt.markup.masking import mask_pair
from tests.toys import INPUTS, Echo, untrained_folder, write

DOCUMENTS = INPUTS / "documents"


@pytest.fixture
def shout(mt, tmp_path, monkeypatch):
    """Translates a file with an engine that only puts each sentence in capitals, so that the right output is known."""
    seen = []

    def load_engine(folders, *_):
        engine = Echo(folders[0].tokenizer)
        engine.seen = seen
        monkeypatch.setattr(folders[0].tokenizer, "unknown_characters", lambda _: set())
        return engine

    def run(path, *options, to="de", out=None, expect=0):
        out = out or tmp_path / f"out{path.suffix}"
        model = tmp_path / f"model-{to}"
        if not model.exists():
            untrained_folder(model, to, longest_source=200)
        run.err = mt("translate", model, "-i", path, "-o", out, *options, expect=expect).err
        return out.read_bytes().decode() if out.exists() and out.suffix != ".xlsx" else out

    monkeypatch.setattr("mt.translator.translator.load_engine", load_engine)
    run.seen = seen
    return run


def with_capitals(name, *phrases):
    """The input, with these phrases in capitals and nothing else changed."""
    text = (DOCUMENTS / name).read_text("utf-8")
    for phrase in phrases:
        assert phrase in text
        text = text.replace(phrase, phrase.upper())
    return text


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("Localizable.strings", ["Open the file", "Delete %@ from the list?"]),
        ("messages.properties", ["Open the file", "Delete {0} from the list?"]),
        ("sub.vtt", ["Open the file."]),
        ("description.json", ["A dog runs.", "The cat sleeps on the bed."]),
        (
            "override-codes.srt",
            ["Two men play football", "A child plays in the sand", "A woman reads a book",
             "A dog runs on the beach", "A man sits on a bench"],
        ),
        (
            "dialogue.srt",
            ["A girl jumps", "A boy swims", "A dog runs", "A cat sleeps",
             "A man in a blue\nshirt is running", "A dog jumps", "A girl sings a song"],
        ),
    ],
)  # fmt: skip
def test_only_the_texts_change(shout, name, phrases):
    assert shout(DOCUMENTS / name) == with_capitals(name, *phrases)


def test_a_cue_of_two_lines_is_one_sentence(shout):
    shout(DOCUMENTS / "dialogue.srt")
    assert [each for each in shout.seen if "shirt" in each] == ["A man in a blue shirt is running."]


def test_android_keeps_escapes_drops_untranslatable_strings_and_gains_plural_forms(shout):
    root = etree.fromstring(shout(DOCUMENTS / "strings.xml", to="ru").encode())
    assert [each.text for each in root.iter("string")] == ["OPEN THE FILE", "DELETE %1$s? YOU CAN\\'T UNDO THIS."]
    forms = {each.get("quantity"): each.text for each in root.iter("item")}
    assert forms == {"one": "%d FILE", "few": "%d FILES", "many": "%d FILES", "other": "%d FILES"}


def test_what_android_does_not_translate_stays_out_of_the_translation(shout, tmp_path):
    values = '<string-array name="a" tools:ignore="MissingTranslation"><item>on</item></string-array>'
    page = '<resources xmlns:tools="t">{}\n  <string name="c">{}</string>\n</resources>'
    source = write(tmp_path / "a.xml", page.format(f'\n  {values}<string name="b" translatable="FALSE"/>', "a dog"))
    assert shout(source) == page.format("", "A DOG") + "\n"


def test_android_markup_quotes_and_references_come_through(shout, tmp_path):
    body = """<string name="a">See <xliff:g id="n">%1$s dogs</xliff:g> in <b>the</b> &app;</string>
    <string name="b"><![CDATA[A <i>dog</i> & a cat]]></string><string name="c">@string/a</string>
    <string name="d">"a  dog's"\\nbone \\u0061</string><string-array name="e"><item>a dog</item></string-array>"""
    page = '<!DOCTYPE resources [<!ENTITY app "Notes">]><resources xmlns:xliff="urn:x">{}</resources>'
    expected = """<string name="a">SEE <xliff:g id="n">%1$s dogs</xliff:g> IN <b>THE</b> &app;</string>
    <string name="b"><![CDATA[A <i>DOG</i> & A CAT]]></string><string name="c">@string/a</string>
    <string name="d">A DOG\\'S\\nBONE A</string><string-array name="e"><item>A DOG</item></string-array>"""
    assert shout(write(tmp_path / "a.xml", page.format(body))) == page.format(expected) + "\n"


def test_a_string_catalogue_gains_a_language_with_its_plural_forms(shout, tmp_path):
    catalogue = json.loads((DOCUMENTS / "Localizable.xcstrings").read_bytes())
    forms = {
        name: {"stringUnit": {"state": "translated", "value": text}}
        for name, text in (("one", "a dog"), ("other", "%lld dogs"))
    }
    catalogue["strings"] |= {
        "n": {"localizations": {"en": {"variations": {"plural": forms}}}},
        "Bare": {},
        "Name": {"shouldTranslate": False},
    }
    strings = json.loads(shout(write(tmp_path / "a.xcstrings", json.dumps(catalogue)), to="ru"))["strings"]
    added = {key: entry.get("localizations", {}).pop("ru", None) for key, entry in strings.items()}
    assert strings == catalogue["strings"] | {"Bare": {"localizations": {}}} and added["Name"] is None
    assert added["Open the file"] == {"stringUnit": {"state": "needs_review", "value": "OPEN THE FILE"}}
    values = {name: form["stringUnit"]["value"] for name, form in added["n"]["variations"]["plural"].items()}
    assert values == dict.fromkeys(("one", "few", "many", "other"), "%lld DOGS")


def test_markdown_keeps_front_matter_code_and_tables(shout):
    phrases = "Install the program", "Open the ", "**file** and run", "the files. See the [user guide]", "Name", "Size"
    assert shout(DOCUMENTS / "guide.md") == with_capitals("guide.md", *phrases).replace("to copy\n", "TO COPY ")


def test_markdown_links_by_label_lists_and_alerts_survive(shout, tmp_path):
    source = '> [!NOTE]\n> see [dogs] and ![a cat](c.png "a title")  \n> again\n\n- [x] a\n  dog[^1]\n\n[dogs]: d.md'
    expected = (
        '> [!NOTE]\n> SEE [DOGS][dogs] AND ![A CAT](c.png "A TITLE")  \n> AGAIN\n\n- [x] A DOG[^1]\n\n[dogs]: d.md\n'
    )
    assert shout(write(tmp_path / "a.md", source)) == expected


def test_html_translates_text_and_alt_and_names_its_language(shout):
    page = html.fromstring(shout(DOCUMENTS / "page.html"))
    assert (page.get("lang"), page.findtext(".//title"), page.find(".//img").get("alt")) == (
        "de",
        *["OPEN THE FILE"] * 2,
    )
    assert html.tostring(page.find(".//p"), with_tail=False) == b"<p>OPEN THE <b>SELECTED FILE</b> IN A NEW WINDOW.</p>"
    assert "color: red" in page.findtext(".//style") and page.findtext(".//code") == "make install"


def test_html_leaves_what_is_marked_or_is_code(shout, tmp_path):
    page = (
        '<div translate="no" title="a"><p>a dog<p translate="yes">{}</p>a cat</div><pre>a\n  dog</pre>'
        '<ul><li title="{}">{} {{{{ a > b }}}}<li><a href="x">{}</a> <a href="y">{}</a></ul><script>a("<p>")</script>'
    )
    words = "one", "two", "three &amp; four", "five", "six"
    expected = page.format(*map(str.upper, words)).replace("&AMP;", "&amp;")
    assert shout(write(tmp_path / "a.html", page.format(*words))) == expected + "\n"
    assert shout.seen[-2:] == ["five", "six"]


def test_a_table_gains_only_its_empty_cells(shout, tmp_path):
    assert list(csv.reader(io.StringIO(shout(DOCUMENTS / "ui.csv"))))[1:] == [
        ["open_file", "Open the file", "OPEN THE FILE"],
        ["delete", "Delete the file, then close", "DELETE THE FILE, THEN CLOSE"],
    ]
    (tmp_path / "b.csv").write_bytes(b'\xef\xbb\xbfTitle\r\nGerman;English\r\n;"a\nb"\r\n"Ja";yes\r\n')
    assert (
        shout(tmp_path / "b.csv", out=tmp_path / "b.csv")
        == '\ufeffTitle\r\nGerman;English\r\n"A\nB";"a\nb"\r\n"Ja";yes\r\n'
    )
    assert shout(write(tmp_path / "c.tsv", "id\ten", "1\ta dog")) == "id\ten\tde\n1\ta dog\tA DOG\n"
    lines = write(tmp_path / "d.tsv", "a dog\ta cat")
    assert shout(lines, "--format", "text", out=tmp_path / "lines.tsv") == "A DOG\tA CAT\n"


def test_a_workbook_keeps_all_else_and_its_new_cells_are_text(shout, tmp_path):
    book = openpyxl.Workbook()
    for row in (["en", "de", "count"], ["a dog", None, "=1+1"], ["- a cat", None], ["yes", "Ja"]):
        book.active.append(row)
    book.active.add_chart(BarChart())
    book.save(tmp_path / "a.xlsx")
    out = shout(tmp_path / "a.xlsx")
    sheet = openpyxl.load_workbook(out).active
    assert [(cell.value, cell.data_type) for cell in sheet["B"]][1:] == [("A DOG", "s"), ("- A CAT", "s"), ("Ja", "s")]
    assert sheet["C2"].value == "=1+1" and "xl/charts/chart1.xml" in zipfile.ZipFile(out).namelist()


def test_properties_keep_javas_rules_for_apostrophes_and_escapes(shout, tmp_path):
    source = write(tmp_path / "a.properties", "a = it''s {0}", "b: it's caf\\u00e9 \\", "   time")
    output = shout(source)
    assert output.isascii() and javaproperties.loads(output) == {"a": "IT''S {0}", "b": "IT'S CAFÉ TIME"}


def xliff_targets(text):
    return list(etree.fromstring(text.encode()).iter("{*}target"))


def test_codes_that_are_named_as_pairs_nest_as_in_the_source(mt, untrained):
    targets = xliff_targets(mt("translate", untrained, "--beam", 1, "-i", DOCUMENTS / "paired-codes.xlf").out)
    orders = [[code.get("id") for code in target] for target in targets]
    assert orders == [["START_BOLD_TEXT", "START_LINK", "CLOSE_LINK", "CLOSE_BOLD_TEXT"]] * 12


def test_a_wrapped_unit_is_one_sentence(shout):
    wrapped, flat = xliff_targets(shout(DOCUMENTS / "wrapped.xlf"))
    assert wrapped.text.strip() == flat.text and len(set(shout.seen)) == 1


def test_apples_plural_variables_stay(shout):
    texts = [target.text for target in xliff_targets(shout(DOCUMENTS / "apple.xliff"))]
    assert texts[:3] == ["%#@dogs@", "A MAN WALKS WITH %#@animals@ IN THE PARK.", "%1$#@children@"]


def test_xliff_follows_its_own_rules(shout, tmp_path):
    units = """<trans-unit id="1"><source>a dog</source><seg-source>a dog</seg-source></trans-unit>
    <trans-unit id="2" mq:locked="locked"><source>a cat</source><target/></trans-unit>"""
    page = f'<xliff version="1.2" xmlns:mq="MQXliff"><file source-language="en"><body>{units}</body></file></xliff>'
    first, locked = etree.fromstring(shout(write(tmp_path / "a.xlf", page)).encode()).iter("trans-unit")
    assert [each.tag for each in first] == ["source", "seg-source", "target", "note"] and not locked.findtext("target")
    source = '<source>a <sm id="m" translate="no"/>Red &amp; Dog<em startRef="m"/> runs</source>'
    page = (
        f'<xliff version="2.0" srcLang="en"><file id="f"><unit id="u"><segment>{source}</segment></unit></file></xliff>'
    )
    (target,) = xliff_targets(shout(write(tmp_path / "b.xliff", page)))
    assert "".join(target.itertext()) == "A Red & Dog RUNS"


def test_forms_between_bars_are_translated_alone(shout, tmp_path):
    messages = json.loads(shout(DOCUMENTS / "vue.json"))
    assert messages["three"] == "NO DOGS | ONE DOG | {count} DOGS" and {"no dogs", "one dog"} <= set(shout.seen)
    assert messages["literal"] == "A MAN WRITES TO A WOMAN {'@'} HOME."
    russian = json.loads(shout(DOCUMENTS / "vue.json", to="ru", out=tmp_path / "ru.json"))
    assert russian["three"] == "NO DOGS" + " | {count} DOGS" * 3


@pytest.mark.parametrize(
    ("language", "forms"), [("ru", "one few many other"), ("cs", "one few many other"), ("zh", "other")]
)
def test_i18next_gets_the_keys_that_the_language_needs(shout, language, forms):
    messages = json.loads(shout(DOCUMENTS / "i18next.json", to=language))
    assert list(messages) == [*(f"dog_{form}" for form in forms.split()), "quoted"]
    assert (
        messages["dog_other"] == "{{count}} DOGS RUN." and messages["quoted"] == "A MAN WRITES '{'HELLO'}' ON A WALL."
    )


def test_an_icu_message_gets_the_branches_that_the_language_needs(shout, tmp_path):
    source = write(tmp_path / "a.json", json.dumps({"k": "I see {n, plural, =0 {none} one {a dog} other {# dogs}}."}))
    expected = "I SEE {n, plural, =0 {NONE} one {# DOGS} few {# DOGS} many {# DOGS} other {# DOGS}}."
    assert json.loads(shout(source, to="ru")) == {"k": expected}


def test_a_description_is_a_note_in_chromes_catalogues(shout, tmp_path):
    chrome = shutil.copy(DOCUMENTS / "description.json", tmp_path / "messages.json")
    assert json.loads(shout(chrome))["error"] == {"message": "A DOG RUNS.", "description": "The cat sleeps on the bed."}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "sphinx.pot",
            [
                "A MAN READS :ref:`red-book` IN THE PARK.",
                "A WOMAN TYPES ``open door`` ON A COMPUTER.",
                "A BOY OPENS :file:`garden/water.txt` ON A COMPUTER.",
                "A GIRL READS `A BOOK <https://example.org/book>`_ ON A BENCH.",
                "A MAN HOLDS THIS SIGN::",
            ],
        ),
        ("escapes.pot", ["A \\033[1mBIG DOG\\033[0m RUNS ON THE BEACH.", "A MAN SITS IN A CAFÉ WITH A DOG."]),
        (
            "access-keys.pot",
            ["MO_VE THE BALL", "CHIL_DREN", "RED HO_USE", "_CHILDREN", "CHIL&DREN",
             "A MAN WORKS IN R&D.", "A WOMAN WRITES _id ON A SIGN."],
        ),
    ],
)  # fmt: skip
def test_po_entries_keep_their_markup_escapes_and_access_keys(shout, name, expected):
    assert re.findall(r'^msgstr "(?!Content)(.+)"', shout(DOCUMENTS / name), re.MULTILINE) == expected
    if name == "access-keys.pot":
        assert shout.seen[:6] == [
            "Move the ball",
            "Children",
            "Red house",
            "Children",
            "Children",
            "A man works in R&D.",
        ]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("app_de.ts", None, "lconvert"),
        ("icu-deep.json", None, "line 1: .* limit of 20"),
        ("a.txt", '<?xml version="1.0"?>', "--format"),
        ("a", "\ufeff<!DOCTYPE html>", "--format"),
        ("a.xml", "<book>A dog.</book>", "not Android's resources"),
        ("a.csv", "a dog,a cat", "no header that names the languages"),
        ("a.csv", "en,de\na dog, a cat,x", "line 2: more cells"),
        ("a.strings", '"a" = "b";\n"c" = "d"', "line 2"),
        ("a.properties", "a=b\nc=\\u12", "line 2"),
        ("a.vtt", "00:01.000 --> 00:02.000\nHi", "WEBVTT"),
        ("a.xcstrings", "[]", "not a string catalogue"),
        ("a.md", ">" * 200 + " a", "line 1: nested past"),
    ],
)
def test_what_cannot_be_translated_whole_is_refused(shout, tmp_path, name, content, words):
    out = shout(write(tmp_path / name, content) if content else DOCUMENTS / name, expect=2)
    assert re.search(words, shout.err) and not out.exists()


def test_the_format_can_be_named(shout, mt, tmp_path):
    assert shout(write(tmp_path / "a.md", "    a dog"), "--format", "text") == "    A DOG\n"
    assert mt("translate", tmp_path / "model-de", "--format", "json", stdin='{"a": "a dog"}').out == '{"a": "A DOG"}'


def test_an_output_that_would_lose_the_structure_is_not_written(shout, tmp_path, monkeypatch):
    monkeypatch.setattr("mt.formats.json_catalogue.JsonDocument.spelled", lambda self, unit, text: text)
    assert not shout(DOCUMENTS / "list-v1.json", expect=1).exists() and "structure" in shout.err


def test_a_corrected_cue_stays_beside_another_with_the_same_times(shout, tmp_path):
    corrected = shout(DOCUMENTS / "same-times.srt").replace("A DOG RUNS", "By hand")
    write(tmp_path / "out.srt", corrected[:-1])
    assert shout(DOCUMENTS / "same-times.srt") == corrected and "kept in" not in shout.err
    assert [cue.content for cue in srt.parse(corrected)] == ["By hand ON THE BEACH.", "A WOMAN READS A BOOK."]


def test_a_correction_follows_its_source_through_a_list(shout, tmp_path):
    write(tmp_path / "out.json", shout(DOCUMENTS / "list-v1.json").replace("A DOG RUNS", "By hand"))
    assert json.loads(shout(DOCUMENTS / "list-v2.json")) == {"l": ["A MAN SITS.", "By hand."]}
    assert "kept in" not in shout.err


@pytest.mark.parametrize(("suffix", "paragraph"), [(".md", "{}\n"), (".html", "<p>{}</p>")])
def test_corrections_of_a_page_survive_edits_of_its_source_or_are_copied(shout, tmp_path, suffix, paragraph):
    def page(name, *texts):
        return write(tmp_path / f"{name}{suffix}", *map(paragraph.format, texts))

    shout(page("in", "one", "two", "three"))
    page("out", "ONE", "by hand", "THREE")
    assert shout(page("in", "new", "three", "two")) == page("right", "NEW", "THREE", "by hand").read_text()
    assert "kept in" not in shout.err
    assert "by hand" not in shout(page("in", "new", "three", "twice")) and "kept in" in shout.err
    assert "by hand" in (tmp_path / f".out{suffix}.~1~").read_text()

    page("out", "NEW", "mine", "TWICE")
    (tmp_path / f".out{suffix}.mt").unlink()
    assert "mine" not in shout(tmp_path / f"in{suffix}") and "mine" in (tmp_path / f".out{suffix}.~2~").read_text()


def test_a_change_outside_the_texts_is_copied_before_it_is_replaced(shout, tmp_path):
    shout(write(tmp_path / "in.md", "a dog", "", "    code"))
    shout(write(tmp_path / "in.md", "a dog", "", "    other"))
    assert "kept in" not in shout.err
    write(tmp_path / "out.md", "A DOG", "", "    by hand")
    shout(tmp_path / "in.md")
    assert "by hand" in (tmp_path / ".out.md.~1~").read_text()


def test_under_a_changed_key_a_persons_text_stays_and_the_models_is_renewed(shout, tmp_path):
    shout(write(tmp_path / "in.json", '{"a": "one", "b": "two"}'))
    write(tmp_path / "out.json", '{"a": "ONE", "b": "by hand"}')
    assert json.loads(shout(write(tmp_path / "in.json", '{"a": "un", "b": "deux"}'))) == {"a": "UN", "b": "by hand"}
    assert "source of this translation has changed" in shout.err


def test_inline_codes_of_a_memory_become_marks_in_training(mt, tmp_path):
    corpus = read_splits(build_config({"data": {"train": str(INPUTS / "memory/codes.tmx")}}).data, False).train
    masked = [mask_pair(*pair) for pair in corpus.tagged_texts(corpus.rows())]
    alone, opening, closing = marks.ALONE[0], marks.OPENING[0], marks.CLOSING[0]
    assert masked[0] == (f"A man gives {alone} a ball.", f"Ein Herr reicht {alone} einen Ball.")
    assert masked[1] == (f"A {opening}dog{closing} runs.", f"Ein {opening}Köter{closing} flitzt.")


# In each, the phrases between « and » are translated, and nothing else changes.
MARKED_FILES = {
    "php.html": '<p>«a dog»</p>\n<?php if ($a > 1) { echo "a cat"; } ?>\n<p>«a cat»</p>',
    "icon-font.html": '<button><i class="material-icons">delete</i> «remove it»</button>',
    "hints.html": '<optgroup label="«dogs»"></optgroup><textarea placeholder="«type here»">as typed</textarea>',
    "admonition.md": '!!! note "«read this»"\n    «a dog»\n\n    «a cat»\n\n        make install\n\n=== "«a tab»"\n',
    "admonition-as-code.md": '```\n!!! note "read this"\n```\n',
    "untranslated.md": '«a dog»\n\n<div translate="no">\n\nred dog\n\n</div>\n\n«a cat»\n',
    "no-prose.md": "[TOC]\n\n{% highlight sh %}\nmake it\n\nrun it\n{% endhighlight %}\n\n$$\na b\n\nc\n$$\n\n«a dog»",
    "link.xml": '<resources><string name="a"><![CDATA[«see» <a href="b">«the dog»</a>]]></string></resources>',
    "item.xml": '<resources><item type="string" name="a">«a dog»</item><item type="id" name="b">red</item></resources>',
    "choice.properties": "a=«it has» {0,choice,0#«no files»|1#«one file»|1<{0,number} «files»}.\n",
    "inflected.strings": '"a" = "^[%lld «file»](inflect: true) «left»";',
}


@pytest.mark.parametrize("name", MARKED_FILES)
def test_all_prose_is_translated_and_nothing_else(shout, tmp_path, name):
    path = tmp_path / name
    path.write_text(re.sub("[«»]", "", MARKED_FILES[name]), "utf-8")
    assert shout(path, "--strict") == re.sub("«(.*?)»", lambda phrase: phrase[1].upper(), MARKED_FILES[name])


def test_the_link_after_a_heading_stays_out_of_the_sentence(shout, tmp_path):
    path = tmp_path / "heading.html"
    path.write_text('<h2>a dog<a href="#a" title="a link">&para;</a></h2>')
    assert shout(path) == '<h2>A DOG<a href="#a" title="A LINK">&para;</a></h2>'
    assert sorted(shout.seen) == ["a dog", "a link"]


def test_a_column_of_comments_on_a_language_is_not_that_language(shout, tmp_path):
    path = tmp_path / "unity.csv"
    path.write_text("Key,English(en),English(en) Comments,German(de)\nk,a dog,a button,\n")
    assert shout(path).endswith("\nk,a dog,a button,A DOG\n")


def test_a_row_is_known_by_its_key_in_any_column(shout, tmp_path):
    write(tmp_path / "out.csv", "en,de,key", "open,by hand,status")
    output = shout(write(tmp_path / "a.csv", "en,de,key", "open,,menu", "open,,status"))
    assert output == "en,de,key\nopen,OPEN,menu\nopen,by hand,status\n"


def test_a_repeated_header_gains_the_new_column_too(shout, tmp_path):
    assert shout(write(tmp_path / "a.csv", "key,en", "a,dog", "key,en")) == "key,en,de\na,dog,DOG\nkey,en,de\n"


def test_what_was_added_to_a_table_is_copied(shout, tmp_path):
    write(tmp_path / "out.csv", "key,en,de", "b,,by hand")
    shout(write(tmp_path / "a.csv", "key,en,de", "b,,"))
    assert "kept in" in shout.err
    book = openpyxl.Workbook()
    book.active.append(["en", "de"])
    book.save(tmp_path / "a.xlsx")
    book.active["A1"].comment = Comment("by hand", "reviewer")
    book.save(tmp_path / "out.xlsx")
    shout(tmp_path / "a.xlsx")
    assert "kept in" in shout.err


def test_a_brace_between_quotation_marks_is_icus_only_in_formats_that_have_icu(shout, tmp_path):
    output = shout(write(tmp_path / "a.po", "msgid \"expected '{' before '%s'\"", 'msgstr ""'))
    assert polib.pofile(output)[0].msgstr == "EXPECTED '{' BEFORE '%s'"


def test_lines_may_end_in_a_carriage_return_alone(shout, tmp_path):
    (tmp_path / "a.md").write_bytes(b"# a dog\r\ra cat\r")
    assert shout(tmp_path / "a.md") == "# A DOG\n\nA CAT\n"


@pytest.mark.parametrize("translation", ["=SUM(A1)", "+Hund", "-Hund", "@Hund"])
def test_a_translation_never_becomes_a_formula(mt, trained, tmp_path, translation):
    memory = "--memory", write(tmp_path / "memory.tsv", "en\tde", f"dog\t{translation}")
    mt("translate", trained, *memory, "-i", write(tmp_path / "a.csv", "en,de", "dog,"), "-o", tmp_path / "b.csv")
    assert (tmp_path / "b.csv").read_text("utf-8").splitlines()[1] == f"dog,\u2060{translation}"

    book = openpyxl.Workbook()
    for row in (["en", "de"], ["dog"]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    mt("translate", trained, *memory, "-i", tmp_path / "a.xlsx", "-o", tmp_path / "b.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "b.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == (translation, "s")
