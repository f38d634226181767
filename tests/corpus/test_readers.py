import csv
import hashlib
import io
import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from xml.etree import ElementTree
from xml.sax.saxutils import escape

import openpyxl
import pytest
from babel.messages.pofile import read_po
from hypothesis import given
from hypothesis import strategies as st

from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from tests.toys import real_data, sets, write

PAIRS = [("Hello, you", "Hallo; du"), ('"Yes," he said', "„Ja“, sagte er"), ("No", "Nein")]


def read(path, source_lang="en", target_lang="de", **options):
    return [pair[:2] for pair in read_pairs(Corpus((path,), source_lang, target_lang, **options)) if not pair.skip]


def as_csv(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def as_tmx(pairs, codes=("EN-US", "de-DE")):
    units = (
        "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in zip(codes, pair, strict=True))
        for pair in pairs
    )
    return "<tmx><header/><body>" + "".join(f"<tu>{unit}</tu>" for unit in units) + "</body></tmx>"


def escaped(pairs):
    return [(escape(source), escape(target)) for source, target in pairs]


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


WRITERS = {
    "tsv": lambda pairs: "".join(f"{source}\t{target}\n" for source, target in [("en", "de"), *pairs]),
    "csv": lambda pairs: as_csv([("id", "German", "English"), *((1, b, a) for a, b in pairs)]),
    "semicolons.csv": lambda pairs: as_csv([("en", "de"), *pairs], ";"),
    "jsonl": lambda pairs: "".join(json.dumps({"id": 1, "de": b, "en": a}) + "\n" for a, b in pairs),
    "nested.jsonl": lambda pairs: "".join(json.dumps({"translation": {"en": a, "de": b}}) + "\n" for a, b in pairs),
    "tmx": lambda pairs: as_tmx(escaped(pairs)),
    "xlf": lambda pairs: (
        '<xliff><file source-language="de" target-language="en">'
        + "".join(f"<trans-unit><source>{b}</source><target>{a}</target></trans-unit>" for a, b in escaped(pairs))
        + "</file></xliff>"
    ),
    "po": lambda pairs: "".join(f"msgid {quoted(a)}\nmsgstr {quoted(b)}\n\n" for a, b in pairs),
}
letters = st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(" ,;\"'\\<&\u2028")
texts = st.text(letters, max_size=20).map(lambda text: f"a {text} z")


@pytest.mark.parametrize("suffix", WRITERS)
@given(
    pairs=st.lists(st.tuples(texts, texts), min_size=1, max_size=6),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_every_format_gives_back_the_pairs_written(tmp_path_factory, suffix, pairs, encoding):
    path = tmp_path_factory.mktemp("corpus") / f"corpus.{suffix}"
    path.write_bytes(WRITERS[suffix](pairs).encode(encoding))
    assert read(path) == pairs


UNTIDY_TABLES = {
    "no header": PAIRS,
    "title": [["Our sentences"], ["exported", "today"], [], [" EN-us ", "Deutsch"], *PAIRS],
    "empty rows": [["source", "target"], ["", ""], PAIRS[0], [], *PAIRS[1:], ["", ""]],
    "extra columns": [["", "ID", "de", "fr", "notes", "en"], *(["", 1, b, "oui", "", a] for a, b in PAIRS)],
    "numbered, no header": [[number, *pair] for number, pair in enumerate(PAIRS)],
    "repeated header": [["en", "de"], PAIRS[0], ["en", "de"], *PAIRS[1:]],
}


@pytest.mark.parametrize("rows", UNTIDY_TABLES.values(), ids=UNTIDY_TABLES)
def test_an_untidy_table_gives_the_same_pairs(tmp_path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    write(tmp_path / "t.tsv", *("\t".join(map(str, row)) for row in rows))
    for name, delimiter in (("t.csv", ","), ("semi.csv", ";")):
        (tmp_path / name).write_bytes(as_csv(rows, delimiter).encode())
    assert [read(path) for path in tmp_path.iterdir()] == [PAIRS] * 4


@pytest.mark.parametrize(
    ("name", "text", "target", "words"),
    [
        ("t.tsv", "en\tzh-CN\nHi\t嗨", "zh-TW", "no column is headed zh-TW"),
        ("t.tsv", "en\tzh-CN\tzh-TW\nHi\t嗨\t嗨", "zh", "`data.target_lang`"),
        ("t.tsv", "Hi there\tHallo da\tSalut toi", "de", "3 columns and no header.*\n.*`data.source_column`"),
        ("t.tsv", "just one column", "de", "no row with two columns"),
        ("t.csv", 'en,de\nfine,gut\n"open,offen\nmore,mehr', "de", "line 3: a quoted field"),
        ("t.jsonl", '{"en": "a", "de": "b"}\n{"en": ', "de", "line 2"),
        ("t.jsonl", '{"a": "x", "b": "y"}', "de", "`data.source_column`"),
        ("t.xlsx", "not a workbook", "de", "not an xlsx workbook"),
        ("t.tmx", "<tmx>\n<tu>\n</tmx>", "de", "line 3: not well-formed"),
        ("t.tmx", as_tmx([("a", "b")], ("en", "zh-CN")), "zh-TW", "Its languages are en, zh-CN"),
        ("t.tmx", as_tmx([("<hi>" * 300 + "</hi>" * 300, "b")]), "de", "past a limit"),
        ("t.xlf", WRITERS["xlf"](PAIRS), "fr", "translates de into en"),
        ("t.po", 'msgid "a"\nmsgstr "b"\nnonsense here', "de", "line 3: not valid PO"),
    ],
    ids=lambda value: value[:12],
)
def test_what_is_ambiguous_or_broken_names_its_cause(tmp_path, name, text, target, words):
    with pytest.raises(UserError, match=words):
        read(write(tmp_path / name, text), target_lang=target)


def test_columns_can_be_given_by_number_or_heading(tmp_path):
    table = write(tmp_path / "t.tsv", "first\tsecond\tthird", "a b\tc d\te f")
    assert read(table, source_column="Third", target_column="first") == [("e f", "a b")]
    assert read(table, source_column="2", target_column="3") == [("second", "third"), ("c d", "e f")]


def test_a_stray_tab_drops_its_row_instead_of_cutting_it(tmp_path):
    table = write(tmp_path / "t.tsv", "a a\tb b", "c\tc\td d", "e e\tf f")
    assert [(pair.line, pair.skip) for pair in read_pairs(Corpus((table,)))] == [(1, ""), (2, "malformed"), (3, "")]


def test_inline_codes_do_not_leak(tmp_path):
    source = "Press<ph>&lt;br/&gt;</ph>the <bpt>{\\b </bpt>r<hi>e</hi>d<ept>}</ept> key<it>&lt;i&gt;</it><!-- x -->."
    assert read(write(tmp_path / "t.tmx", as_tmx([(source, "b")]))) == [("Press the red key.", "b")]


def test_entities_are_neither_fetched_nor_expanded_without_bound(tmp_path):
    secret = write(tmp_path / "secret", "hidden")
    doubling = '<!ENTITY e0 "laugh">' + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for declaration in (f'<!ENTITY e9 SYSTEM "{secret.as_uri()}">', doubling):
        with pytest.raises(UserError, match="not well-formed XML, or past a limit"):
            read(write(tmp_path / "t.tmx", f"<!DOCTYPE tmx [{declaration}]>" + as_tmx([("&e9;", "b")])))


def test_a_corpus_under_a_url_is_fetched_once_and_checked(mt, tmp_path):
    corpus = write(tmp_path / "c.tsv", "Hello\tHallo")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command = "data", "--corpus", "c.tsv", "--out", "-", *sets(data__root=f"http://127.0.0.1:{server.server_port}")
    right, wrong = (
        sets(data__checksums=f"{{c.tsv: {hashlib.sha256(each).hexdigest()}}}") for each in (corpus.read_bytes(), b"")
    )
    assert "needs a checksum" in mt(*command, expect=2).err
    assert "does not have the SHA-256" in mt(*command, *wrong, expect=2).err
    assert mt(*command, *right).out == "Hello\tHallo\n"
    server.shutdown()
    server.server_close()
    assert mt(*command, *right).out == mt(*command, *right, *sets(data__root=tmp_path)).out == "Hello\tHallo\n"


def test_real_xml_files_have_as_many_segments_as_another_parser_finds():
    paths = [path for path in real_data("corpora/l10n-files").iterdir() if re.search("tmx|xlf|xliff", path.suffix)]
    assert len(paths) == 11
    for path in paths:
        root, pairs = ElementTree.parse(path), list(read_pairs(Corpus((path,))))
        assert len(pairs) == sum(len(root.findall(f".//{{*}}{name}")) for name in ("tu", "trans-unit", "segment")), path
        if "translate-toolkit" in path.name:
            assert [text for pair in pairs for text in pair[:2]] == [each.text for each in root.iterfind(".//seg")]
        if "stati" in path.name:  # of seven translations, one is a draft and two are rejected
            assert [pair.source[-1] for pair in pairs if not pair.skip] == list("1357")


@pytest.mark.parametrize(("name", "fuzzy", "obsolete"), [("nautilus-af.po", 115, 653), ("django-es.po", 0, 0)])
def test_real_po_files_give_what_babel_reads(name, fuzzy, obsolete):
    path = real_data(f"corpora/l10n-files/{name}")
    pairs, expected = list(read_pairs(Corpus((path,)))), []
    for message in read_po(io.StringIO(path.read_text("utf-8"))):
        forms = (
            list(zip(message.id, message.string, strict=True))
            if message.pluralizable
            else [(message.id, message.string)]
        )
        expected += forms if message.id and not message.fuzzy and all(target for _, target in forms) else []
    assert [pair[:2] for pair in pairs if not pair.skip] == expected
    assert [sum(pair.skip == reason for pair in pairs) for reason in ("fuzzy", "obsolete")] == [fuzzy, obsolete]


@pytest.mark.parametrize(("name", "count"), [("cmn.txt", 30_979), ("cmn-attributed.txt", 29_155)])
def test_the_tatoeba_files_give_their_first_two_columns(name, count):
    path = real_data(f"corpora/tatoeba-cmn-en/{name}")
    expected = [tuple(line.split("\t")[:2]) for line in path.read_text("utf-8-sig").split("\n") if "\t" in line]
    assert [pair for pair in read(path, "en", "zh") if pair[1]] == expected and len(expected) == count
