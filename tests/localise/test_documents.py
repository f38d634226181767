import json
import re
import shutil
import subprocess

import polib
import pytest
import srt
from lxml import etree

from tests.toys import real_data, untrained_folder, write

DOG, HUND = "The dog sees a cat.", "Der Hund sieht eine Katze."
WOMAN, FRAU = "A woman buys two books.", "Eine Frau kauft zwei Bücher."
HEADER = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
XLIFF_FILES = [
    "xliff12-ImplementationPlan.xlf",
    "xliff20-test02.xlf",
    "stati.sdlxliff",
    "notes.po.sdlxliff",
    "memoq-MQ-12-Test01.mqxliff",
    "memoq-sampe_sch.mqxliff",
]


@pytest.fixture
def translate(mt, trained, tmp_path):
    def run(path, *options, model=trained, expect=0):
        out = tmp_path / f"out{path.suffix}"
        outcome = mt("translate", model, "-i", path, "-o", out, "--beam", 1, *options, expect=expect)
        return outcome.err if expect else out

    return run


def xliff(*units, target="de"):
    body = "".join(f'\n<trans-unit id="{number}">{unit}</trans-unit>' for number, unit in enumerate(units))
    return (
        f'<xliff version="1.2"><file source-language="en" target-language="{target}"><body>{body}</body></file></xliff>'
    )


def test_po_gains_fuzzy_translations_and_no_other_line_changes(translate, tmp_path):
    done, obsolete = '# kept\nmsgid "Yes"\nmsgstr ""\n"Ja"\n', '#~ msgid "Old"\n#~ msgstr ""\n'
    before = [HEADER, done, obsolete, f'#: a.c:1\n#, c-format\nmsgctxt "x"\nmsgid "{DOG}\\n"\nmsgstr ""']
    after = [*before[:3], f'#: a.c:1\n#, fuzzy, c-format\nmsgctxt "x"\nmsgid "{DOG}\\n"\nmsgstr "{HUND}\\n"\n']
    text = translate(write(tmp_path / "a.po", *before)).read_text("utf-8")
    assert re.subn(r"# mt: model \(\w{6}\)\n", "", text) == ("\n".join(after), 1)


@pytest.mark.parametrize(
    ("language", "with_number"), [("de", [0, 1]), ("ru", [1, 1, 1]), ("zh-TW", [1]), ("hch", [0, 1])]
)
def test_plural_forms_follow_the_target_language(translate, tmp_path, language, with_number):
    header = HEADER.replace("Language: de", "Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;").replace(
        "UTF-8", "CHARSET"
    )
    template = write(tmp_path / "a.pot", header, 'msgid "a dog"\nmsgid_plural "%d dogs"\nmsgstr[0] ""\nmsgstr[1] ""')
    catalogue = polib.pofile(str(translate(template, model=untrained_folder(tmp_path / "model", language))))
    assert [form.count("%d") for form in catalogue[0].msgstr_plural.values()] == with_number
    assert catalogue.metadata["Plural-Forms"].startswith(f"nplurals={len(with_number)};")
    assert catalogue.metadata["Language"] == language.replace("-", "_")


def test_an_access_key_survives(translate, tmp_path):
    out = translate(write(tmp_path / "a.po", HEADER, 'msgid "The dog _sees a cat."\nmsgstr ""'))
    assert polib.pofile(str(out))[0].msgstr == "Der Hund _sieht eine Katze."


DOCUMENTS = {
    "a.po": lambda texts: HEADER + "".join(f'\nmsgid "{text}"\nmsgstr ""\n' for text in texts),
    "a.xlf": lambda texts: xliff(*(f"<source>{text}</source>" for text in texts)),
    "a.json": lambda texts: json.dumps(dict(enumerate(texts))),
    "a.srt": lambda texts: "".join(
        f"{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{text}\n\n" for n, text in enumerate(texts, 1)
    ),
}


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_second_run_translates_only_what_is_new_and_keeps_a_reviewers_edits(translate, tmp_path, name):
    out = translate(write(tmp_path / name, DOCUMENTS[name]([DOG])))
    reviewed = (
        out.read_text("utf-8")
        .replace(HUND, "Geprüft.")
        .replace("#, fuzzy\n", "")
        .replace("needs-review-translation", "final")
    )
    out.write_bytes(reviewed.encode())
    text = translate(write(tmp_path / name, DOCUMENTS[name]([DOG, WOMAN]))).read_text("utf-8")
    assert "Geprüft." in text and FRAU in text and HUND not in text
    assert len(re.findall("fuzzy|needs-review", text)) == (name in ("a.po", "a.xlf"))
    assert translate(tmp_path / name).read_text("utf-8") == text


@pytest.mark.parametrize("name", DOCUMENTS)
def test_line_ends_stay_and_a_memory_is_used(translate, tmp_path, name):
    (tmp_path / name).write_bytes((DOCUMENTS[name]([DOG]) + "\n").replace("\n", "\r\n").encode("utf-8-sig"))
    content = translate(tmp_path / name, "--memory", write(tmp_path / "m.tsv", f"{DOG}\tGemerkt.")).read_bytes()
    assert b"Gemerkt." in content and content.count(b"\n") == content.count(b"\r\n") > 0


def test_xliff_codes_move_with_their_words(translate, tmp_path):
    units = (
        '<source>The dog sees a <g id="1">flower</g> in the park.<x id="2"/></source><!-- note -->',
        '<source>The dog sees a <bpt id="1">&lt;b></bpt>flower<ept id="1">&lt;/b></ept> in the park.</source><target/>',
    )
    text = translate(write(tmp_path / "a.xlf", xliff(*units))).read_text("utf-8")
    assert (
        '>Der Hund sieht im Park eine <g id="1">Blume</g>.<x id="2"/></target><note from="mt">' in text
        and "<!-- note -->" in text
    )
    assert 'im Park eine <bpt id="1">&lt;b&gt;</bpt>Blume<ept id="1">&lt;/b&gt;</ept>.</target>' in text
    assert text.count('state="needs-review-translation"') == 2


def test_json_keeps_its_layout_keys_and_notes(translate, tmp_path):
    layout = '{\n\t"%s" : [ "%s", 1.50, null ],\n  "b": {"defaultMessage": "%s", "description": "%s"},'
    layout += ' "@b": {"x": "%s"}, "c": ""}'
    out = translate(write(tmp_path / "a.json", layout % (DOG, DOG, WOMAN, DOG, DOG)))
    assert out.read_text("utf-8") == layout % (DOG, HUND, FRAU, DOG, DOG) + "\n"


def test_only_the_branches_of_an_icu_message_are_translated(translate, tmp_path):
    message = "{g, select, f {%s} other {{n, plural, offset:1 =0 {%s} other {%s}}}}"
    out = translate(write(tmp_path / "a.json", json.dumps([message % (WOMAN, DOG, "The dog sees two #.")])))
    assert json.loads(out.read_bytes()) == [message % (FRAU, HUND, "Der Hund sieht zwei #.")]


def test_a_sentence_over_two_cues_is_translated_whole(translate, tmp_path):
    cues = "I know that the dog", "sees a cat.", f"- {DOG}\n- {WOMAN}", "<i>The dog sees\na cat.</i>"
    first, second, dialogue, italic = (
        cue.content.strip()
        for cue in srt.parse(translate(write(tmp_path / "a.srt", DOCUMENTS["a.srt"](cues))).read_text("utf-8"))
    )
    assert f"{first} {second}" == "Ich weiß, dass der Hund eine Katze sieht." and dialogue == f"- {HUND}\n- {FRAU}"
    assert italic.count("\n") == 1 and italic.replace("\n", " ") == f"<i>{HUND}</i>"


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.po", HEADER.replace(": de", ": fr"), "declares fr.*\n.*--ignore-languages"),
        ("a.xlf", xliff("<source>a</source>", target="zh-CN"), "declares zh-CN"),
        ("a.po", HEADER + "\nmsgid nonsense\nwhat", "line 6"),
        ("a.xlf", "<xliff>\n<file></xliff>", "line 2"),
        ("a.json", '{\n"a": "b"\n"c": 1}', "line 3"),
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\nHi\n\n2\n00:00:0x --> later\nHo", "line 6: .*\n.*00:01:02,300"),
    ],
    ids=lambda value: value[:8],
)
def test_a_wrong_file_is_refused_and_nothing_is_written(translate, tmp_path, name, text, words):
    assert re.search(words, translate(write(tmp_path / name, text), expect=2))
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["django-es.po", "nautilus-af.po"])
def test_real_po_files_keep_their_lines_and_pass_msgfmt_when_refilled(translate, tmp_path, name):
    path = real_data(f"corpora/l10n-files/{name}")
    out = translate(path, "--ignore-languages")
    original, kept = polib.pofile(str(path)), polib.pofile(str(out))
    assert [(each.msgid, each.occurrences, each.comment) for each in kept] == [
        (each.msgid, each.occurrences, each.comment) for each in original
    ]
    assert [str(new) for old, new in zip(original, kept, strict=True) if old.translated()] == [
        str(old) for old in original.translated_entries()
    ]
    out.unlink()
    for entry in original:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    original.save(str(tmp_path / "empty.po"))
    out = translate(tmp_path / "empty.po", "--ignore-languages")
    assert all(
        each.fuzzy and all(each.msgstr_plural.values() or [each.msgstr])
        for each in polib.pofile(str(out))
        if not each.obsolete
    )
    if not shutil.which("msgfmt"):
        pytest.skip("GNU msgfmt is not installed")
    checked = subprocess.run(
        ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "out.mo", out], capture_output=True, text=True
    )
    assert checked.returncode == 0, checked.stderr


def without_targets(path):
    tree = etree.parse(path)
    for target in tree.xpath("//*[local-name()='target'][not(ancestor::*[local-name()='alt-trans'])]"):
        target.getparent().remove(target)
    for path in ("//*[local-name()='note'][@from='mt' or @category='mt']", "//*[local-name()='notes'][not(*)]"):
        for note in tree.xpath(path):
            note.getparent().remove(note)
    return tree


def structure(tree):
    review = re.compile("(sub)?[sS]tate|conf|origin$|approved|.*}status")
    return [
        (each.tag, (each.text or "").strip(), {k: v for k, v in each.items() if not review.match(k)})
        for each in tree.iter()
    ]


@pytest.mark.parametrize("name", XLIFF_FILES)
def test_real_xliff_files_keep_their_structure_and_every_target_is_filled(translate, tmp_path, name):
    path = real_data(f"corpora/l10n-files/{name}")
    out = translate(path, "--ignore-languages")
    assert structure(without_targets(out)) == structure(without_targets(path))
    old, new = (
        {"".join(each.itertext()).strip() for each in etree.parse(file).iter("{*}target")} for file in (path, out)
    )
    assert old - {""} <= new
    out.unlink()
    without_targets(path).write(tmp_path / name)
    units = etree.parse(translate(tmp_path / name, "--ignore-languages")).iter("{*}trans-unit", "{*}segment")
    for unit in (
        each for each in units if each.get("translate") != "no" and len(each.find("{*}source").xpath("node()"))
    ):
        source, target = unit.findall("{*}source") + unit.findall("{*}seg-source"), unit.find("{*}target")
        codes = [
            sorted((each.tag, each.get("id", "")) for each in side.iterdescendants()) for side in (source[-1], target)
        ]
        assert codes[0] == codes[1] and bool("".join(target.itertext()).strip()) == bool(
            "".join(source[-1].itertext()).strip()
        )


@pytest.mark.parametrize("name", ["hf-course-welcome.en.srt", "hf-course-welcome.ru.srt"])
def test_real_subtitles_keep_their_numbers_and_times(translate, name):
    path = real_data(f"corpora/l10n-files/{name}")
    before, after = (list(srt.parse(file.read_text("utf-8-sig"))) for file in (path, translate(path)))
    assert [(cue.index, cue.start, cue.end) for cue in after] == [(cue.index, cue.start, cue.end) for cue in before]
    assert len(after) == 103 and all(cue.content.strip() for cue in after)
