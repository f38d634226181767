"""python-docx makes the documents and reads them back."""

import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from lxml import etree

from tests.toys import write

NAMES = nsdecls("w", "r")


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, shown):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{mark}"/></w:r>' for mark in ("begin", "separate", "end"))
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{run(shown)}{end}"


def saved(path, *paragraphs):
    document = docx.Document()
    for content in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {NAMES}>{content}</w:p>"))
    document.save(path)
    return path


def test_a_sentence_that_is_split_over_runs_is_translated_whole_and_keeps_its_formatting(rot13, tmp_path):
    pieces = run("The d"), "<w:proofErr/>", run("og is ", '<w:lang w:val="en-GB"/>'), run("big", "<w:b/>"), run(" now.")
    (paragraph,) = docx.Document(rot13(saved(tmp_path / "a.docx", "".join(pieces)))).paragraphs
    assert [(each.text, each.bold) for each in paragraph.runs] == [
        ("Gur qbt vf ", None),
        ("ovt", True),
        (" abj.", None),
    ]
    assert rot13.seen[0].startswith("The dog is ")


def test_headings_tables_headers_and_notes_are_translated(rot13, tmp_path):
    document = docx.Document()
    document.add_heading("A dog")
    document.add_table(1, 1).cell(0, 0).text = "a cat\tand a cow"
    document.sections[0].header.paragraphs[0].text = "a hen"
    document.save(source := tmp_path / "a.docx")
    with zipfile.ZipFile(source, "a") as archive:
        for name in ("footnotes", "endnotes"):
            archive.writestr(f"word/{name}.xml", f"<w:{name} {NAMES}><w:p>{run('a pig')}</w:p></w:{name}>")
    result = docx.Document(out := rot13(source))
    assert [(each.text, each.style.name) for each in result.paragraphs] == [("N qbt", "Heading 1")]
    assert result.tables[0].cell(0, 0).text == "n png\tnaq n pbj"
    assert result.sections[0].header.paragraphs[0].text == "n ura"
    assert all(b">n cvt<" in zipfile.ZipFile(out).read(f"word/{name}.xml") for name in ("footnotes", "endnotes"))


def test_links_fields_and_references_keep_their_places(rot13, tmp_path):
    def content(see, dog, on, cat):
        link = f'<w:hyperlink w:anchor="top">{run(dog)}</w:hyperlink>'
        note = '<w:r><w:footnoteReference w:id="2"/></w:r>'
        code = run("make all", '<w:rStyle w:val="VerbatimChar"/>')
        return run(see) + link + note + run(on) + field("DATE", "Monday"), field('HYPERLINK "a"', cat) + code

    def outline(path):
        elements = docx.Document(path).element.iter()
        return [(etree.QName(each).localname, each.attrib, each.text) for each in elements if "Pr" not in each.tag]

    out = rot13(saved(tmp_path / "a.docx", *content("See ", "the dog", " on ", "a cat")))
    assert outline(out) == outline(saved(tmp_path / "right.docx", *content("Frr ", "gur qbt", " ba ", "n png")))


def test_a_correction_survives_with_its_formatting_and_the_sources_own_links(rot13, tmp_path):
    def linked(text, name):
        return run(text) + f'<w:hyperlink r:id="{name}">{run("here")}</w:hyperlink>'

    rot13(saved(tmp_path / "a.docx", linked("See ", "rId7"), run("a dog")))
    saved(rot13.out, run("By ", "<w:i/>") + linked("my hand ", "rId99"), run("n qbt"))
    out = rot13(saved(tmp_path / "a.docx", run("a cat"), linked("See ", "rId7"), run("a dog")))
    paragraphs = docx.Document(out).paragraphs
    assert [each.text for each in paragraphs] == ["n png", "By my hand here", "n qbt"]
    assert paragraphs[1].runs[0].italic and 'r:id="rId7"' in paragraphs[1]._p.xml


@pytest.mark.parametrize("length", [0, 5000])
def test_a_damaged_document_is_refused(rot13, tmp_path, length):
    source = saved(tmp_path / "a.docx") if length else write(tmp_path / "a.docx", "A dog.")
    source.write_bytes(source.read_bytes()[: length or None])
    assert not rot13(source, expect=2).exists() and "not a whole Word document" in rot13.err
