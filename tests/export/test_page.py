"""The exported page, in a real browser."""

import json
import shutil

import pytest
import sentencepiece

from mt import Translator
from mt.config.data import NormalizationConfig
from mt.config.loading import revise
from mt.config.sections import TokenizerConfig
from mt.errors import Failure
from mt.export.page import runtime
from mt.export.tokenizer_json import tokenizer_json
from mt.files import digest
from mt.published.tokenizers import MarianTokenizer
from mt.storage.model_folder import read_metadata, write_metadata
from mt.tokenizer.learning import train_tokenizer, with_whole_words
from scripts.benchmarks.browser import CHROMIUM, PHONE, chromium, hosted, token_ids, typed, visit
from tests.toys import ROOT, real_data, toy_lines

DOG, HUND = "The dog sees a cat.", "Der Hund sieht eine Katze."
MULTILINGUAL = ROOT / "tests/stored/format-1/multilingual"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("no Chromium is on the PATH")
    try:
        runtime()
    except Failure as error:
        pytest.skip(error.cause)
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_page(**PHONE) as page:
        yield page


@pytest.fixture
def export(mt, tmp_path):
    def export(model):
        shutil.rmtree(site := tmp_path / "host/a translator", ignore_errors=True)
        mt("export", model, "--format", "onnx", "--quantization", "fp32", "--out", site, "--threads", 1)
        return site

    return export


def raw(model, lines, to=None):
    return Translator.load(model, raw=True, beam=1).translate(lines, to=to)


def test_the_page_translates_as_the_model_does_also_offline_and_follows_a_new_export(page, export, trained):
    site, requests, lines = export(trained), [], toy_lines("test.en")[:100]
    page.context.on("request", lambda request: requests.append(request))
    with hosted(site.parent) as host:
        url = f"{host}a%20translator/"
        assert "also works offline" in visit(page, url)
        loaded = len(requests)
        assert typed(page, "\n".join(lines)).split("\n") == raw(trained, lines)
        assert typed(page, f"{DOG}  {DOG}\n\n12 <> 3") == f"{HUND} {HUND}\n\n12 <> 3"
        assert typed(page, "<!-- 1 --> &#49;") == "<!-- 1 --> &#49;"
        assert len(requests) == loaded and page.evaluate("document.documentElement.scrollWidth") == 390
    visit(page, url + "index.html")
    page.locator("#source").press_sequentially(DOG)
    assert page.text_content("#target[aria-busy=false]") == HUND

    export(MULTILINGUAL)
    port = int(host.split(":")[2].strip("/"))
    with hosted(site.parent, port):
        visit(page, url)
    visit(page, url)
    for index, to in enumerate(["de", "zh-TW"]):
        page.select_option("select", index=index)
        assert [typed(page, DOG)] == raw(MULTILINGUAL, [DOG], to)
    assert typed(page, f"{DOG} {DOG}") == 2 * raw(MULTILINGUAL, [DOG], "zh-TW")[0]
    assert all(request.url.startswith(host) for request in requests)


def test_the_page_follows_the_models_spelling_and_loses_nothing_of_a_long_sentence(page, export, trained, tmp_path):
    model = shutil.copytree(trained / "model", tmp_path / "model")
    changes = {
        "directions": [("en", "ar")],
        "normalization": {"nfc": True, "characters": {"ó": "o", "|": "."}},
        "spelling": {"en": {"stops": ["|"]}},
        "longest_source": 8,
    }
    write_metadata(model, revise(read_metadata(model), changes))
    with hosted(export(model)) as url:
        visit(page, url)
    assert typed(page, "The do\u0301g sees a cat| The dog sees a cat|") == f"{HUND} {HUND}"
    assert typed(page, " ".join([DOG[:-1]] * 4)).count("Hund") == 4
    assert [page.get_attribute(field, "dir") for field in ("#source", "#target")] == ["ltr", "rtl"]
    sentences = ["Mrs. Smith met J. Doe at a.com?x=1 today.", "ឆ្កែ។", "ውሻ፡፡", "狗。", "Yes|", "No"]
    split = """async text => (await import("./translator.js")).sentences(
        text, JSON.parse(document.querySelector("#settings").textContent).directions[0].source)"""
    with hosted(tmp_path / "host/a translator", int(url.split(":")[2].strip("/"))):
        for each in (sentences, ["the dog sleeps.", "it is 3.5 m. long.", "über uns"]):
            assert page.evaluate(split, " ".join(each)) == each


def test_a_damaged_file_is_named(page, export, untrained):
    site = export(untrained)
    (site / "tokenizer.json").write_text("{}")
    with hosted(site) as url:
        assert "tokenizer.json has changed" in visit(page, url)


def tokens_in_the_page(page, site, tokenizer, lines, tags=()):
    """With another tokenizer in the place of the site's."""
    file, index = site / "tokenizer.json", site / "index.html"
    old = digest(file)
    file.write_text(json.dumps(tokenizer_json(tokenizer, NormalizationConfig(), dict(tags))))
    index.write_bytes(index.read_bytes().replace(old.encode(), digest(file).encode()))
    with hosted(site) as url:
        visit(page, url)
        return token_ids(page, lines)


def ntrex():
    paths = sorted(real_data("corpora/ntrex128").glob("*.txt"))
    return [line for path in paths for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("type", ["bpe", "unigram", "char"])
def test_the_pages_tokens_are_sentencepieces(page, export, untrained, type):
    seen = [line for code in ("en", "de", "zh-TW") for line in toy_lines(f"valid.{code}")] + ["<s> </x> 01"]
    lines = [*toy_lines("test.zh-TW"), *toy_lines("test.de"), " a  </s> <0x41><unk> ", "😀ជា ж\u00a0ﬁ", "aaa\tb"]
    lines += ["ʼñandú, ʼñandús <b> k'ak'2 鼯鼠鼯", "a >>ŋ<< b"]
    tokenizer = train_tokenizer(seen, TokenizerConfig(type=type, vocab_size=600))
    if type == "unigram":  # as with a dictionary
        tokenizer = with_whole_words(tokenizer, ["ʼñandú <b> k'ak'2 鼯鼠"])
    tags = {tokenizer.ids["<to:0>"]: ">>ŋ<<"}
    expected = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.files["tokenizer.model"]).encode(lines)
    assert tokens_in_the_page(page, export(untrained), tokenizer, lines, tags) == expected


def test_the_pages_tokens_are_sentencepieces_in_real_text_of_several_scripts(page, export, untrained):
    lines = ntrex()
    tokenizer = train_tokenizer(lines[::10], TokenizerConfig(vocab_size=6000))
    expected = sentencepiece.SentencePieceProcessor(model_proto=tokenizer.files["tokenizer.model"]).encode(lines)
    assert tokens_in_the_page(page, export(untrained), tokenizer, lines) == expected


def test_the_pages_tokens_are_those_of_a_real_opus_mt_tokenizer(page, export, untrained):
    tokenizer = MarianTokenizer.read(real_data("corpora/opus-mt-tokenizers/en-mg"))
    lines = real_data("corpora/ntrex128/newstest2019-src.eng.txt").read_text("utf-8").splitlines()
    lines = [" ".join(line.split()) for line in lines]
    assert tokens_in_the_page(page, export(untrained), tokenizer, lines) == tokenizer.encode_raw(lines)
