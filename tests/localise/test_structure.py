"""Whatever a model writes, each format's structure survives, and a second run changes nothing."""

import csv
import io
import json
import re
from pathlib import Path
from xml.sax.saxutils import escape

import docx
import javaproperties
import openpyxl
import polib
import pytest
import srt
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree, html
from markdown_it import MarkdownIt

from mt.engines.protocol import Hypothesis
from mt.formats.suffixes import FORMATS, by_suffix
from mt.localise.document import Options, translate_document
from mt.markup import marks
from mt.translator.translator import Translator

PLACEHOLDERS = ["%s", "%1$d", "{name}", "--all", "a.txt"]
WORDS = ["The", "dog", "sees", "a", "cat.", "it's", "和平", "é,", "12", '"so"', "A&B", "x;", "(no)", *PLACEHOLDERS]
phrases = st.lists(st.sampled_from(WORDS), max_size=5).map(lambda words: " ".join(["dog", *words]))
# A text is a list of phrases, each with a style that the format spells in its own way.
texts = st.lists(st.tuples(phrases, st.sampled_from([0, 0, 1, 2])), min_size=1, max_size=3)
SIGNS = [
    *marks.ALONE[:2],
    *marks.OPENING[:2],
    *marks.CLOSING[:2],
    *"\"'\\<>&*_`[]()|#=-+@:;,!{}% \n",
    "1. ",
    "-->",
    "Hund",
    "ä",
]
nonsense = st.none() | st.lists(st.sampled_from(SIGNS), max_size=10).map("".join)


def spelled(text, styles=("{}", "{}", "{}"), escaped=str):
    return " ".join(styles[style].format(escaped(phrase)) for phrase, style in text)


def tags(text, escaped=escape):
    return spelled(text, ("{}", "<b>{}</b>", "<i>{}</i>"), escaped)


def quoted(text):
    return json.dumps(tags(text, str), ensure_ascii=False)


def codes(text):
    return sorted(re.findall("|".join([*map(re.escape, PLACEHOLDERS), "</?[bi]>"]), text))


def xml_shape(parent):
    """The codes in each child, which may move within it, and its elements, which must nest as they did."""

    def nested(element):
        return sorted((each.tag, sorted(each.items()), nested(each)) for each in element if each.tag != "x")

    return [(codes("".join(child.itertext())), len(child.findall(".//x")), nested(child)) for child in parent]


def markdown_shape(content):
    def inline(token):
        children = token.children or []
        return sorted((each.type, str(each.attrs)) for each in children if each.type != "text"), codes(token.content)

    text = re.sub(r'(?:\n\n)?<a id="[^"]*" data-mt></a>', "", content.decode())
    return [(each.type, each.tag, inline(each)) for each in MarkdownIt().enable("table").parse(text)]


def markdown(texts):
    blocks = "# {}", "{}", "- {}", "> {}", "| {} |\n|---|"
    styles = "{}", "**{}**", "[{}](x.md)"
    return "\n\n".join(
        blocks[number % 5].format(spelled(text, styles)) for number, text in enumerate(texts, len(texts))
    )


def android(texts):
    strings = (tags(text, lambda phrase: re.sub("['\"]", r"\\\g<0>", escape(phrase))) for text in texts)
    return (
        "<resources>"
        + "".join(f'<string name="n{n}">{each}</string>' for n, each in enumerate(strings))
        + "</resources>"
    )


def android_shape(content):
    root = etree.fromstring(content)
    assert not re.search(r"""(?<!\\)(?:\\\\)*['"]""", "".join(root.itertext()))
    return xml_shape(root)


def last_text(unit):
    """The target, or the source if there is none."""
    return [child for child in unit if child.tag != "note"][-1]


def xliff(texts):
    sources = (spelled(text, ("{}", '<g id="1">{}</g>', '<x id="2"/> {}'), escape) for text in texts)
    units = "".join(f'<trans-unit id="{n}"><source>{source}</source></trans-unit>' for n, source in enumerate(sources))
    return f'<xliff version="1.2"><file source-language="en"><body>{units}</body></file></xliff>'


def cues(texts, head, fraction, escaped):
    times = (f"00:00:0{n}{fraction}000 --> 00:00:0{n}{fraction}900" for n in range(9))
    return head + "".join(f"{n}\n{next(times)}\n{tags(text, escaped)}\n\n" for n, text in enumerate(texts, 1))


def cue_shape(content):
    """A sentence may run over several cues, so its codes count for the whole."""
    parsed = list(srt.parse(content.decode().removeprefix("WEBVTT\n\n")))
    assert all(cue.content.strip() and "\n\n" not in cue.content for cue in parsed)
    return [(cue.index, cue.start, cue.end) for cue in parsed], codes(content.decode())


def table(texts):
    return [["key", "en", "de"], *([f"k{n}", tags(text, str), ""] for n, text in enumerate(texts))]


def csv_file(texts):
    csv.writer(content := io.StringIO()).writerows(table(texts))
    return content.getvalue()


def workbook(texts):
    book = openpyxl.Workbook()
    for row in table(texts):
        book.active.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def word_file(texts):
    document = docx.Document()
    for text in texts:
        paragraph = document.add_paragraph()
        for phrase, style in text:
            paragraph.add_run(phrase + " ").bold = bool(style) or None
    document.save(content := io.BytesIO())
    return content.getvalue()


def yaml_file(texts):
    styles = [None, "'", '"', "|", ">"]
    strings = [spelled(text) for text in texts]
    members = (
        f"  k{n}: " + yaml.safe_dump(text, default_style=styles[len(text) % 5], width=20).replace("\n", "\n    ")
        for n, text in enumerate(strings)
    )
    flow = yaml.safe_dump(strings, default_flow_style=True, width=999)
    return "en:\n" + "".join(member.replace("...", "").rstrip() + "\n" for member in members) + f"  list: {flow}"


def yaml_shape(content):
    (messages,) = yaml.safe_load(content).values()
    return [codes(each) for each in (*messages.pop("list"), *messages.values())]


def table_shape(rows):
    return [(key, source, codes(target or source)) for key, source, target in rows]


def csv_shape(content):
    rows = list(csv.reader(io.StringIO(content.decode(), newline=""), strict=True))
    assert not any(target.startswith(tuple("=+-@")) for *_, target in rows)
    return table_shape(rows)


def xcstrings_shape(content):
    entries = json.loads(content)["strings"].items()
    return {key: codes(entry["localizations"]["de"]["stringUnit"]["value"] if entry else key) for key, entry in entries}


# For each suffix: how to make a file of some texts, and what of a file must not change.
KINDS = {
    ".po": (
        lambda texts: "".join(f'msgctxt "{n}"\nmsgid {quoted(text)}\nmsgstr ""\n\n' for n, text in enumerate(texts)),
        lambda content: [(each.msgid, codes(each.msgstr or each.msgid)) for each in polib.pofile(content.decode())],
    ),
    ".xlf": (xliff, lambda content: xml_shape(map(last_text, etree.fromstring(content).iter("trans-unit")))),
    ".json": (
        lambda texts: '{"a": ' + quoted(texts[0]) + ', "b": [' + ", ".join(map(quoted, texts)) + "]}",
        lambda content: [codes(each) for each in (json.loads(content)["a"], *json.loads(content)["b"])],
    ),
    ".xml": (android, android_shape),
    ".strings": (
        lambda texts: "".join(f'/* note */\n"k{n}" = {quoted(text)};\n' for n, text in enumerate(texts)),
        lambda content: [codes(json.loads(each)) for each in re.findall(r'^"k\d" = (.*);$', content.decode(), re.M)],
    ),
    ".xcstrings": (
        lambda texts: json.dumps({"sourceLanguage": "en", "strings": {tags(text, str): {} for text in texts}}),
        xcstrings_shape,
    ),
    ".properties": (
        lambda texts: javaproperties.dumps(
            {f"k {n}": tags(text, str) for n, text in enumerate(texts)}, timestamp=False
        ),
        lambda content: {key: codes(value) for key, value in javaproperties.loads(content.decode()).items()},
    ),
    ".md": (markdown, markdown_shape),
    ".mdx": (markdown, markdown_shape),
    ".yml": (yaml_file, yaml_shape),
    ".docx": (word_file, lambda content: [codes(each.text) for each in docx.Document(io.BytesIO(content)).paragraphs]),
    ".html": (
        lambda texts: "<div>" + "".join(f"<p>{tags(text)}</p>\n" for text in texts) + "</div>",
        lambda content: xml_shape(html.fromstring(content.decode())),
    ),
    ".srt": (lambda texts: cues(texts, "", ",", str), cue_shape),
    ".vtt": (lambda texts: cues(texts, "WEBVTT\n\n", ".", escape), cue_shape),
    ".csv": (csv_file, csv_shape),
    ".tsv": (
        lambda texts: "".join("\t".join(row) + "\n" for row in table(texts)),
        lambda content: table_shape(line.split("\t") for line in content.decode().split("\n")[:-1]),
    ),
    ".xlsx": (workbook, lambda content: table_shape(openpyxl.load_workbook(io.BytesIO(content)).active.values)),
}


class Babbler:
    can_sample = False

    def __init__(self, ids):
        self.ids = ids

    def generate(self, requests, config, no_repeats=0):
        return [[Hypothesis(self.ids, -1.0)] for _ in requests]


@pytest.fixture(scope="module")
def translators(untrained):
    return Translator.load(untrained, beam=1), Translator.load(untrained)


def test_every_format_is_tried():
    assert {by_suffix(Path("a" + suffix)) for suffix in KINDS} == set(FORMATS)


@pytest.mark.parametrize("suffix", KINDS)
@settings(max_examples=25)
@given(texts=st.lists(texts, min_size=1, max_size=3), written=nonsense)
def test_structure_survives_and_a_second_run_changes_nothing(translators, tmp_path_factory, suffix, texts, written):
    """The untrained model writes, or else an engine that writes the signs of every syntax."""
    translator = translators[written is not None]
    if written is not None:
        translator.engine = Babbler(translator.tokenizer.encode([written])[0])
    make, shape = KINDS[suffix]
    folder, content = tmp_path_factory.mktemp("structure"), make(texts)
    source, output = folder / f"in{suffix}", folder / f"out{suffix}"
    source.write_bytes(content if isinstance(content, bytes) else content.encode())
    runs = []
    for _ in range(2):
        translate_document(translator, FORMATS[by_suffix(source)].document, source, output, Options())
        runs.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert shape(output.read_bytes()) == shape(source.read_bytes())
    assert runs[0] == runs[1]
