"""No row vanishes uncounted, and one bad unit does not cost its file."""

import json

import openpyxl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mt.corpus.pairs import Pair
from mt.corpus.writer import sentence_pairs
from tests.corpus.catalogues import DE, EN, gettext_file, kept, summary
from tests.toys import TOY, toy_flags, write


def test_a_sheet_without_a_header_is_counted_and_a_formulas_error_is_no_translation(mt, tmp_path):
    workbook = openpyxl.Workbook()
    for row in (("en", "de"), (EN[0], DE[0]), (EN[1], "#N/A")):
        workbook.active.append(row)
    more, hidden = workbook.create_sheet("more"), workbook.create_sheet("old")
    hidden.sheet_state = "hidden"
    for sheet, row in ((more, (EN[2], DE[2])), (more, (EN[3], DE[3])), (hidden, (EN[4], DE[4]))):
        sheet.append(row)
    workbook.save(tmp_path / "c.xlsx")
    found = summary(mt, "--corpus", tmp_path / "c.xlsx")
    assert (found["kept"], found["dropped"]) == (1, {"untranslated": 1, "outside_table": 3})
    assert any("[more] is not read (2 rows)" in warning for warning in found["warnings"])


@pytest.mark.parametrize("languages", [(), ("--source-lang", "en", "--target-lang", "de")])
def test_a_dictionary_may_hold_the_names_of_its_languages(mt, tmp_path, languages):
    entries = [("one", "eins"), ("two", "zwei"), ("red", "rot"), ("English", "Deutsch"), ("sea", "Meer")]
    assert kept(mt, "--corpus", write(tmp_path / "c.tsv", *map("\t".join, entries)), *languages) == entries


def test_rows_above_a_header_are_counted(mt, tmp_path):
    corpus = write(tmp_path / "c.tsv", "Project:\tShop", "English\tGerman", "one\teins", "English\tGerman", "two\tzwei")
    found = summary(mt, "--corpus", corpus)
    assert (found["kept"], found["dropped"], found["directions"]) == (2, {"outside_table": 2}, [["en", "de"]])


def test_the_source_language_c_is_english(mt, tmp_path):
    corpus = gettext_file(tmp_path / "c.po", "de", [("one", "eins")], **{"X-Source-Language": "C"})
    assert kept(mt, "--corpus", corpus, "--source-lang", "en", "--target-lang", "de") == [("one", "eins")]


UNITS = {
    "c.tmx": (
        '<tmx version="1.4"><header srclang="en"/><body>',
        '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>',
        "</body></tmx>",
    ),
    "c.xlf": (
        '<xliff xmlns:x="urn:x"><file source-language="en" target-language="de"><body>',
        '<trans-unit x:y="z"><source>{}</source><target>{}</target></trans-unit>',
        "</body></file></xliff>",
    ),
    "c.jsonl": ("", '{{"en": "{}", "de": "{}"}}', ""),
    "c.po": ("", 'msgid "{}"\nmsgstr "{}"\n', ""),
}
FAULTS = [("c.tmx", each) for each in ("&#xB;", "\x0b", "&", "<b>", "&nbsp;")]
FAULTS += [("c.xlf", "&"), ("c.jsonl", '"'), ("c.po", 'a "b" c')]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("name", "fault"), FAULTS)
def test_a_bad_unit_is_counted_and_the_others_are_read(mt, tmp_path, name, fault, encoding):
    head, unit, foot = UNITS[name]
    spelled = "&amp;" if head else "&"
    units = [unit.format(f"{EN[n]} {spelled}", DE[n] + (fault if n == 20 else "")) for n in range(41)]
    (tmp_path / name).write_text("\n".join([head, *units, foot]), encoding)
    outcome = mt("data", "--corpus", tmp_path / name, "--json", "--out", tmp_path / "kept.tsv")
    (bad,) = json.loads(outcome.out)["examples"]["unreadable"]
    assert bad["line"] == 2 + 20 * (1 + unit.count("\n")) and "passed over" in outcome.err
    assert (tmp_path / "kept.tsv").read_text("utf-8") == "".join(f"{EN[n]} &\t{DE[n]}\n" for n in range(41) if n != 20)


def test_a_file_that_is_cut_short_is_still_refused(mt, tmp_path):
    head, unit, _ = UNITS["c.tmx"]
    corpus = write(tmp_path / "c.tmx", head, *(unit.format(EN[n], "&" if n == 2 else DE[n]) for n in range(9)), "<tu>")
    assert "not well-formed" in mt("data", "--corpus", corpus, expect=2).err


def test_a_side_that_mixes_two_scripts_gets_a_warning(mt, tmp_path):
    cyrillic = str.maketrans(dict.fromkeys(filter(str.isalpha, "".join(DE)), "ж"))
    mixed = write(tmp_path / "c.sr", *(line.translate(cyrillic) if n % 3 else line for n, line in enumerate(DE)))
    assert (
        "mixes Latin (34 texts) and Cyrillic (66 texts)"
        in mt("data", "--source", TOY / "valid.en", "--target", mixed).err
    )
    assert "mixes" not in mt("data", *toy_flags("zh-TW")).err


def test_a_long_paragraph_becomes_sentences_if_both_sides_allow_it(mt, tmp_path):
    corpus = write(
        tmp_path / "c.tsv", f"{' '.join(EN[:40])}\t{' '.join(DE[:40])}", f"{' '.join(EN[40:80])}\t{' '.join(DE[41:80])}"
    )
    assert kept(mt, "--corpus", corpus) == list(zip(EN[:40], DE[:40], strict=True))
    found = summary(mt, "--corpus", corpus)
    assert (found["split"], found["dropped"]) == (1, {"too_long": 1})


@given(st.lists(st.integers(0, len(EN) - 1), min_size=2, max_size=8))
def test_splitting_gives_the_sentences_own_pairs_or_nothing(numbers):
    paragraph = Pair(" ".join(EN[n] for n in numbers), " ".join(DE[n] for n in numbers), "en", "de", "file", 1)
    found = [pair[:2] for pair in sentence_pairs(paragraph)]
    assume(found)  # the test fails if most paragraphs are left whole
    assert found == [(EN[n], DE[n]) for n in numbers]


def test_sentences_that_were_joined_and_divided_are_not_paired():
    source = "Yes. We walked along the river until it grew dark, and then we went home and slept for a long time."
    target = "Ja, wir gingen am Fluss entlang, bis es dunkel wurde. Dann gingen wir heim und schliefen lange."
    assert sentence_pairs(Pair(source, target, "en", "de", "file", 1)) == []


def test_arabic_plurals_are_those_for_one_and_five(mt, tmp_path):
    rule = "nplurals=6; plural=n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5;"
    forms = [
        f'msgstr[{number}] "{text}"'
        for number, text in enumerate(["صفر", "واحد", "اثنان", "%d ملفات", "%d ملفا", "%d ملف"])
    ]
    header = 'msgid ""', f'msgstr "Language: ar\\nPlural-Forms: {rule}\\n"', ""
    catalogue = write(tmp_path / "ar.po", *header, 'msgid "one file"', 'msgid_plural "%d files"', *forms)
    assert mt("data", "--corpus", catalogue, "--out", "-").out == "one file\tواحد\n%d files\t%d ملفات\n"
