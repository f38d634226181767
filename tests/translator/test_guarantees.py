"""These hold whatever the model writes, so the models here write nonsense."""

import re
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt.config.loading import revise
from mt.config.sections import DecodingConfig
from mt.engines.opening import open_folder
from mt.engines.protocol import Hypothesis
from mt.markup import marks
from mt.translator.translator import Translator
from tests import families
from tests.toys import INPUTS, UNSURE, real_data, toy_tokenizer

SPANS = [
    "%s",
    "%d",
    "%5.2f",
    "%(name)s",
    "{count}",
    "{{x}}",
    "${y}",
    "&amp;",
    "https://example.org/a?b=1",
    "me@example.org",
    "9081726",
    "user_id_2",
    "🐶",
]
ANY_SPAN = "|".join(map(re.escape, SPANS))
PLAINLY_PROTECTED = re.compile(r"</?[biu]>|<br/>|https?://[\w./-]+\w|\{[a-z]+\}", re.ASCII)
words = st.lists(
    st.sampled_from(["The", "dog", "sees", "a", "cat.", "CAT", "和平", "é,", *SPANS]), min_size=1, max_size=9
).map(" ".join)
markup = st.recursive(
    words,
    lambda inner: st.lists(
        inner | st.just("<br/>") | st.builds("<{0}>{1}</{0}>".format, st.sampled_from("biu"), inner),
        min_size=1,
        max_size=4,
    ).map(" ".join),
    max_leaves=14,
)
anything = st.lists(
    st.text(st.characters(codec="utf-8", exclude_characters="\n"), max_size=12) | markup, max_size=5
).map("".join)
nonsense = st.lists(
    st.sampled_from(
        [*marks.ALONE[:4], *marks.OPENING[:3], *marks.CLOSING[:3], *SPANS, " ", "Hund", "%", "<b>", "7", "\n", "\ufffd"]
    ),
    max_size=12,
).map("".join)


class Babbler:
    """An engine that answers everything with the same text."""

    can_sample = False

    def __init__(self, text):
        self.ids = toy_tokenizer().encode([text])[0]

    def generate(self, requests, config, no_repeats=0):
        return [[Hypothesis(self.ids, UNSURE)] for _ in requests]


@pytest.fixture(scope="module", params=["own", "nllb"])
def translator(request, untrained, tmp_path_factory):
    if request.param == "own":
        return Translator.load(untrained, beam=2)
    published = Translator.load(families.build(tmp_path_factory.mktemp("nllb"), "nllb"), beam=1)
    metadata = revise(published.metadata, {"directions": [("en", "de")], "length_ratio": 0.2})
    return Translator(published.engine, metadata, published.tokenizer, published.decoding)


def babbling(untrained, text):
    return Translator(Babbler(text), open_folder(untrained).metadata, toy_tokenizer(), DecodingConfig())


def check_any_text(source, output):
    assert "\n" not in output and bool(output.strip()) == bool(source.strip())
    assert source[: len(source) - len(source.lstrip())] == output[: len(source) - len(source.lstrip())]
    assert output.endswith(source[len(source.rstrip()) :])
    assert not Counter(word for word in source.split() if word in SPANS) - Counter(re.findall(ANY_SPAN, output))
    assert not Counter(PLAINLY_PROTECTED.findall(source)) - Counter(PLAINLY_PROTECTED.findall(output))


def check_markup(source, output):
    def tree(element):
        return element.tag, sorted(map(tree, element))

    output = output.replace("%%", "")
    if any(span in source for span in SPANS[:4]):
        assert re.findall(r"%[\d.]*[sdf]", output) == re.findall(r"%[\d.]*[sdf]", source)
    assert [output.count(span) for span in SPANS if span in source] == [
        source.count(span) for span in SPANS if span in source
    ]
    if "<" in source:
        assert tree(ElementTree.fromstring(f"<p>{output}</p>")) == tree(ElementTree.fromstring(f"<p>{source}</p>"))


@settings(max_examples=25)
@given(anything)
def test_any_text_keeps_its_spans_and_white_space_with_an_untrained_model(translator, source):
    check_any_text(source, translator.translate(source))


@pytest.fixture(scope="module")
def t5_small():
    return Translator.load(families.t5_small(), beam=1)


@settings(max_examples=3)
@given(markup)
def test_spans_come_back_from_a_real_published_model(t5_small, source):
    check_markup(source, t5_small.translate(source, to="de"))


@settings(max_examples=300)
@given(anything, nonsense)
def test_any_text_keeps_its_spans_whatever_is_written(untrained, source, written):
    check_any_text(source, babbling(untrained, written).translate(source))


@settings(max_examples=400)
@given(markup, nonsense)
def test_spans_come_back_exactly_once_nested_and_in_order_whatever_is_written(untrained, source, written):
    check_markup(source, babbling(untrained, written).translate(source))


@pytest.mark.parametrize(
    ("source", "written", "expected", "warnings"),
    [
        ("The dog sees %s.", "Er sieht {a}.", "Er sieht %s.", ()),
        ("The dog sees %s.", "Er sieht.", "Er sieht %s.", ("repaired",)),
        ("a %s sees %d", "{b} von {a}", "%s von %d", ("repaired",)),
        ("a {x} sees {y}", "{b} von {a}", "{y} von {x}", ()),
        ("<p>The dog</p>", "Der Hund", "<p>Der Hund</p>", ()),
        ("see example.org", "{a}sehen", "example.org sehen", ()),
        ("The 3 dogs", "Die 4 Hunde", "Die 4 Hunde", ("digits",)),
        ("The dogs", "Die 4 Hunde", "Die 4 Hunde", ("digits",)),
        ("The 3 dogs", "Die drei Hunde", "Die drei Hunde", ()),
        ("The dog", "Der %s Hund", "Der Hund", ("repaired",)),
        ("The dog", "Der _Hund", "Der _Hund", ("signs",)),
        ("The dog", "Der /usr/hund", "Der /usr/hund", ("signs",)),
        ("The (dog)", "Der Hund", "Der Hund", ("signs",)),
        ("The dog:", "Der Hund", "Der Hund:", ()),
        ("see --all now", "sieh{a}-Option", "sieh --all Option", ()),
        ("a **dog** here", "ein Hof\ufde0hund \ufde8hier", "ein **Hofhund** hier", ()),
        ("dog", "Hund Hund Hund Hund Hund", "Hund", ("loop",)),
        ("%s has ten", "{a} hat 10 %", "%s hat 10 %%", ()),
        ("{x} has ten", "{a} hat 10 %", "{x} hat 10 %", ()),
        ("%n has ten", "{a} hat 10 %", "%n hat 10 %", ()),
        ("%s has 50", "{a} için %50", "%s için %%50", ()),
        ("<b>a</b> and b", "\ufde0ein\ufde8 & der", "<b>ein</b> &amp; der", ()),
        ("%1 has ten", "{a} hat 10 %", "%1 hat 10 %", ()),
        ("The dog", " ", "The dog", ("untranslated",)),
    ],
)
def test_repairs_are_small_and_flagged(untrained, source, written, expected, warnings):
    ((best,),) = babbling(untrained, written.format(a=marks.ALONE[0], b=marks.ALONE[1])).alternatives([source])
    assert (best.text, best.warnings) == (expected, warnings)


def test_a_translation_that_loses_a_placeholder_is_retried_with_a_wider_beam(untrained):
    class WiserWithAWideBeam(Babbler):
        def generate(self, requests, config, no_repeats=0):
            beams.append(config.beam)
            wise = Babbler(f"{marks.ALONE[0]} sieht er.")
            return Babbler.generate(wise if config.beam > 5 else self, requests, config)

    beams, translator = [], babbling(untrained, "")
    translator.engine = WiserWithAWideBeam("Er sieht.")
    found = [best for best, *_ in translator.alternatives(["He sees {x}.", "He sees."])]
    assert [(each.text, each.warnings) for each in found] == [("{x} sieht er.", ()), ("Er sieht.", ())]
    assert beams == [5, 16]


@pytest.mark.parametrize(
    "line", ["", " \t ", "?", "12345", "3.14 + 2", "<br/>", "https://example.org", "🐶 ⚽", "Ωμέγα", "dog" * 70]
)
def test_a_line_with_nothing_to_translate_passes_through(untrained, line):
    assert babbling(untrained, "Unsinn").translate(line) == line


@pytest.mark.parametrize("news", [False, True], ids=["awkward lines", "news"])
@pytest.mark.parametrize("model", ["trained", "exported"])
def test_real_files_keep_every_line_and_span(mt, request, news, model):
    path = real_data("corpora/ntrex128/newstest2019-src.eng.txt") if news else INPUTS / "awkward.en"
    sources = path.read_bytes().decode().replace("\r\n", "\n").removesuffix("\n").split("\n")[:: 15 if news else 1]
    outputs = mt("translate", request.getfixturevalue(model), "--beam", 1, stdin="\n".join(sources)).out.split("\n")[
        :-1
    ]
    for source, output in zip(sources, outputs, strict=True):
        check_any_text(source, output)
