"""The lines in `tests/inputs/text`. The toy model knows few of their words, so these judge structure, not meaning."""

import json
import re
import shutil

import pytest

from mt.config.loading import revise
from mt.engines.opening import open_folder
from mt.engines.protocol import Hypothesis
from mt.markup import marks
from mt.storage.model_folder import write_metadata
from mt.translator.translator import Translator
from tests.toys import INPUTS, Echo, scripted, toy_tokenizer, write


@pytest.fixture
def echoing(trained, monkeypatch):
    translator = Translator.load(trained)
    translator.engine = Echo(translator.tokenizer)
    monkeypatch.setattr(translator.tokenizer, "unknown_characters", lambda _: set())
    return translator


def lines(name):
    return (INPUTS / "text" / name).read_text("utf-8").splitlines()


KEPT = {
    "placeholders.en": [
        ["%d%%"], ["%H:%M"], ["%d/%d"], ["{city}, {country}"], ["%s.%s"], ["#{name}"], ["%PLACE%"], ["100"],
        ["%<count>d"], ["%Id"], ["$1", "$2"], ["__name__"],
    ],
    "numbers.en": [
        ["283.82"], ["2,200,112"], ["204.72"], ["4140", "1533"], ["10:45", "03/04/2021"], ["-15"],
        ["555-0142"], ["0.5"],
    ],
    "options.en": [["  --protocol-directories      "], ["robots.txt", "/etc/file/magic"], ["--output-file=FILE"]],
}  # fmt: skip


@pytest.mark.parametrize("name", KEPT)
@pytest.mark.parametrize("model", ["trained", "exported", "untrained"])
def test_what_is_not_prose_comes_back_once_and_a_number_does_or_has_a_warning(mt, request, model, name):
    outputs = mt("translate", request.getfixturevalue(model), "--beam", 1, "--json", "-i", INPUTS / "text" / name).out
    for output, kept in zip(map(json.loads, outputs.splitlines()), KEPT[name], strict=True):
        lost = [each for each in kept if output["text"].count(each) != 1]
        assert not lost or (all(each.lstrip("-")[0].isdigit() for each in lost) and "digits" in output["warnings"])


def test_a_percent_sign_before_a_word_is_prose(echoing):
    assert echoing.translate("A 100%cotton shirt.") == "A 100%COTTON SHIRT."


def test_html_is_translated_block_by_block_around_what_stays(echoing):
    assert echoing.translate(lines("html.en")) == [
        'A MAN HOLDS A <span translate="no">Red Dog</span> SIGN.',
        "A WOMAN TYPES <code>open door</code> ON A COMPUTER.",
        "A LITTLE GIRL IS PLAYING IN THE WATER.",
        "A MAN'S DOG RUNS ON THE BEACH.",
        "<p>A DOG RUNS.</p><p>A MAN SITS.</p>",
        "<td>A DOG</td><td>A CAT</td>",
        "<h1>TWO DOGS</h1><p>A MAN SITS ON A BENCH.</p>",
    ]
    assert echoing.engine.seen[-4:] == ["A dog", "A cat", "Two dogs", "A man sits on a bench."]


@pytest.mark.parametrize("model", ["trained", "untrained"])
def test_markdown_keeps_its_marks_links_and_code(request, model):
    shapes = [
        r"## \w.*", r"- \w.*", r".*\*\*\S[^*]*\*\*.*", r".*\[[^]]+\]\(docs/red-book.md\).*",
        r".*\[[^]]+\]\(https://example.org/book\).*", r".*`open door`.*",
    ]  # fmt: skip
    outputs = Translator.load(request.getfixturevalue(model), beam=1).translate(lines("markdown.en"))
    assert [output for shape, output in zip(shapes, outputs, strict=True) if not re.fullmatch(shape, output)] == []
    assert outputs[2].count("*") == 6


def test_abbreviations_end_no_sentence_and_a_list_mark_stays(echoing):
    assert echoing.translate(lines("edges.en"))[2] == "- A DOG RUNS."
    assert echoing.engine.seen[:3] == [*lines("edges.en")[:2], "A dog runs."]


def test_a_label_gains_no_full_stop_and_keeps_its_ellipsis(trained):
    *_, ellipsis, dog, shirt, water = Translator.load(trained).translate(lines("edges.en"))
    assert ellipsis.endswith("…") and not any(label.endswith(".") for label in (dog, shirt, water))


@pytest.mark.parametrize(
    ("source", "written", "expected"),
    [
        ("Remove the selected files?", "Die Dateien entfernen", "Die Dateien entfernen?"),
        ("The dog runs.", "Der Hund rennt", "Der Hund rennt."),
        ("The dog runs.", "Der Hund rennt!", "Der Hund rennt!"),
        ("The dog runs.", "สุนัขวิ่ง", "สุนัขวิ่ง"),
        ("狗在跑吗？", "Rennt der Hund", "Rennt der Hund?"),
        ("ልጁ ዳቦ ገዛ፡፡", "Der Hund rennt", "Der Hund rennt."),
        ("Τι κάνεις εδώ;", "Was machst du", "Was machst du?"),
        ("ماذا تفعل هنا؟", "Was machst du", "Was machst du?"),
        ("Անուն:", "Name", "Name"),
        ("Dog:", "Hund.", "Hund:"),
        ("Dog…", "Hund", "Hund…"),
        ("Dog: {x}", f"Hund {marks.ALONE[0]}", "Hund {x}"),
        ("Max.", "Maximum", "Maximum"),
    ],
)
def test_a_sentence_keeps_its_stop(untrained, source, written, expected):
    assert scripted(untrained, lambda _: written).translate(source) == expected


def test_the_model_does_not_see_the_dots_that_a_line_begins_with(echoing):
    assert echoing.translate("...and the dog runs.") == "...AND THE DOG RUNS."
    assert echoing.engine.seen == ["and the dog runs."]


def test_a_templates_statements_keep_their_order(echoing, monkeypatch):
    def backwards(requests, config, no_repeats=0):
        texts = [echoing.tokenizer.decode(request.source[:-1]) for request in requests]
        turned = [" ".join(reversed(text.split())) for text in texts]
        return [[Hypothesis(ids, -1.0)] for ids in echoing.tokenizer.encode(turned)]

    monkeypatch.setattr(echoing.engine, "generate", backwards)
    translation = echoing.translate("a {% if x %} dog {% else %} cat {% endif %} runs")
    assert translation == "runs {% if x %} cat {% else %} dog {% endif %} a"


def test_one_word_never_gives_the_end_of_a_word(untrained):
    class Stammerer:
        can_sample = False

        def generate(self, requests, config, no_repeats=0):
            whole = [Hypothesis(toy_tokenizer().encode(["Hund"])[0], -6.0)] if config.beam > 5 else []
            return [[Hypothesis([toy_tokenizer().ids["n"]], -3.0), *whole] for _ in requests]

    translator = Translator.load(untrained)
    translator.engine = Stammerer()
    assert translator.translate("Dog") == "Hund"


@pytest.mark.parametrize(
    ("source", "log_probability", "is_replaced"),
    [
        ("The dog sees a cat in the park.", -11.0, True),
        ("The dog sees a cat in the park.", -90.0, False),
        ("The dog sees a cat and the dog sees a cat.", -11.0, False),
    ],
)
def test_a_repeated_phrase_gives_way_unless_the_source_has_one_or_the_model_insists(
    untrained, source, log_probability, is_replaced
):
    stutter, fluent = "Der Hund sieht eine Katze und der Hund sieht eine Katze.", "Der Hund sieht im Park eine Katze."

    class Stutterer:
        can_sample = False

        def generate(self, requests, config, no_repeats=0):
            text, total = (fluent, log_probability) if no_repeats else (stutter, -15.0)
            return [[Hypothesis(toy_tokenizer().encode([text])[0], total)] for _ in requests]

    translator = Translator.load(untrained)
    translator.engine = Stutterer()
    assert translator.translate(source) == (fluent if is_replaced else stutter)


def test_a_wrapped_sentence_is_translated_whole_and_wrapped_again(echoing):
    text = "  -x, --extra   the dog sees a cat and the woman buys two\n                books in the park\nthe end\n"
    assert echoing.translate(text) == text[:16] + text[16:].upper()
    assert echoing.engine.seen == ["the dog sees a cat and the woman buys two books in the park", "the end"]


def test_an_options_value_has_one_name_in_both_columns(trained):
    output = Translator.load(trained).translate("  --see=DOG   The cat sees a DOG.")
    name = re.match(r"  --see=(\w+)   ", output)[1]
    assert name.isupper() and output.count(name) == 2


@pytest.mark.parametrize(("language", "expected"), [("tr", "BİR SAHİLDE"), ("de", "BIR SAHILDE")])
def test_capitals_follow_the_target_language(trained, tmp_path, language, expected):
    class Turkish:
        can_sample = False

        def generate(self, requests, config, no_repeats=0):
            return [[Hypothesis(folder.tokenizer.encode(["Bir sahilde"])[0], -1.0)] for _ in requests]

    folder = open_folder(shutil.copytree(trained / "model", tmp_path / "model"))
    write_metadata(folder.path, revise(folder.metadata, {"directions": [("en", language)]}))
    translator = Translator.load(folder.path)
    translator.engine = Turkish()
    assert translator.translate("THE DOG SEES A CAT") == expected


def test_names_and_patterns_are_kept_by_flag_or_in_yaml(mt, trained, tmp_path):
    text = "The dog sees two books.\n"
    config = write(tmp_path / "c.yaml", "decoding: {keep: [books]}")
    for options in (("--keep", "books"), ("--protect", "bo+ks"), ("--config", config)):
        record = json.loads(mt("translate", trained, *options, "--json", stdin=text).out)
        assert (record["text"], record["warnings"]) == ("Der Hund sieht zwei books.", [])
    assert "regular expression" in mt("translate", trained, "--protect", "(", expect=2).err
