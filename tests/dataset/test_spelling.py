"""The corpus decides what a word is, and how a sentence ends. The languages here are invented."""

import random
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt import Translator
from mt.config.data import DataConfig
from mt.corpus.splits import read_splits
from mt.dataset.spelling import spellings_of
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.text.sentences import split_sentences
from mt.text.spelling import Spelling
from tests.toys import INPUTS, MINUTE, SMALL, real_data, scripted, sets, write

NOUNS = {"dog": "ts+k+", "cat": "misa", "child": "nu7nu", "woman": "uk+ra", "man": "ku=tewa", "teacher": "+kita"}
VERBS = {"sees": "p+xeiya", "hears": "pu'ena", "helps": "pipar+", "finds": "ma2ta3"}
ADJECTIVES = {"big": "amepa", "old": "uk+", "small": "||tsimu"}


def invented_pairs(stop="."):
    pairs = [
        (f"{ADJECTIVES[kind]} {NOUNS[who]} {NOUNS[whom]} {VERBS[verb]}{stop}", f"the {kind} {who} {verb} the {whom}.")
        for kind, (who, whom), verb in product(ADJECTIVES, permutations(NOUNS, 2), VERBS)
    ]
    random.Random(0).shuffle(pairs)
    return pairs


def table(path, pairs):
    return write(path, "source\ttarget", *map("\t".join, pairs))


def found_in(**corpus):
    data = DataConfig(train=[corpus], cleaning={"misaligned": False})
    return spellings_of(read_splits(data, hold_out=False).train, data)


def test_a_language_that_spells_with_signs_and_digits_is_translated_both_ways(mt, tmp_path):
    test, train = invented_pairs()[:12], invented_pairs()[12:]
    corpus = "--corpus", table(tmp_path / "c.tsv", train), "--source-lang", "hch", "--target-lang", "en"
    recipe = "--both-directions", *SMALL, *sets(training__dropout=0, training__phrases=0), "--steps", 250
    outcome = mt("train", *corpus, *recipe, "--out", tmp_path / "run")
    assert "hch uses + 2 3 7 = | as letters" in outcome.err
    for to, (sources, expected) in (("en", zip(*test, strict=True)), ("hch", [*zip(*test, strict=True)][::-1])):
        outcome = mt("translate", tmp_path / "run", "--to", to, "--strict", stdin="\n".join(sources))
        assert outcome.out.splitlines() == list(expected)
    tokenizer = Translator.load(tmp_path / "run").tokenizer
    assert [len(ids) for ids in tokenizer.encode(["ts+k+", "nu7nu", "||tsimu"])] == [1, 1, 1]


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        (["--letters", "^+"], "a^ ts+k+ \ufdd0"),
        (["--letters", ""], "\ufdd0 \ufdd1 \ufdd2"),
        (["--letters", "", "--set", 'data.normalization.characters={"+": "ɨ"}'], "\ufdd0 tsɨkɨ \ufdd1"),
    ],
)
def test_the_flag_and_the_normalisation_say_what_a_letter_is(mt, tmp_path, options, seen):
    corpus = table(tmp_path / "c.tsv", invented_pairs())
    mt("train", "--corpus", corpus, *options, *MINUTE, "--steps", 1, "--out", tmp_path / "run")
    translator = scripted(tmp_path / "run", str)
    assert translator.translate("a a^ ts+k+ https://x.org/a+b").endswith(" https://x.org/a+b")
    assert translator.engine.searches[0] == [f"a {seen}"]


def test_a_tone_mark_before_a_word_is_no_option_and_no_dash(untrained):
    spelling = found_in(path=str(INPUTS / "spelling/tone-marks.tsv"))
    assert spelling == {"und": Spelling(letters="+-=")}
    translator = scripted(untrained, str, metadata={"spelling": spelling})
    translator.translate("-Gbato -ya =mlu.")
    assert translator.engine.searches[0] == ["-Gbato -ya =mlu."]


def test_the_signs_of_placeholders_may_be_letters(tmp_path):
    pairs = [(f"a%ku $ina {source}", target) for source, target in invented_pairs()]
    spelling = found_in(path=str(table(tmp_path / "c.tsv", pairs)), source_lang="hch")["hch"]
    assert {"%", "$"} <= set(spelling.letters)
    assert [code.text for code in protect(Segment.of("a%ku $ina %s %1$d"), spelling=spelling).codes] == ["%s", "%1$d"]


def test_signs_that_translators_carry_over_are_no_letters(tmp_path):
    pairs = [(f"Set user_{n} to a+b{n} with --all", f"Setze mit --all a+b{n} für user_{n}") for n in range(50)]
    keys = [(f"_Open &file {n}.", f"&Datei {n} ö_ffnen.") for n in range(50)]
    labels = [(f"Name {n}:", f"Nom {n} :") for n in range(20)]
    assert found_in(path=str(table(tmp_path / "c.tsv", pairs + keys + labels))) == {}


def test_a_digit_that_ends_words_is_a_tone_unless_they_also_stand_without_it(tmp_path):
    nouns = {"text": "teksti", "number": "luku", "name": "nimi", "expression": "lauseke"}
    things = list(permutations(nouns, 3))
    numbered = [(f"{nouns[a].title()}1: {nouns[b]} tai {nouns[c]}", f"{a}: a {b} or {c}") for a, b, c in things]
    assert found_in(path=str(table(tmp_path / "numbered.tsv", numbered))) == {}
    tones = [(f"{nouns[a]}1 {nouns[b]}3 tai {nouns[c]}1", f"{a}: a {b} or {c}") for a, b, c in things]
    assert found_in(path=str(table(tmp_path / "tones.tsv", tones))) == {"und": Spelling(letters="13")}


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("americasnlp21-es-hch/train.es.gz", "americasnlp21-es-hch/train.hch.gz", {"hch": Spelling(letters="+")}),
        ("mafand-en-sw/dev.en.gz", "mafand-en-sw/dev.sw.gz", {}),
    ],
)
def test_real_corpora_show_their_letters(source, target, expected):
    source, target = (str(real_data(f"corpora/{name}")) for name in (source, target))
    assert found_in(source=source, target=target, target_lang=target.split(".")[-2]) == expected


@pytest.mark.parametrize("stop", [" ::", ":", "|", " ¦"])
def test_the_corpus_shows_how_its_sentences_end(untrained, tmp_path, stop):
    spelling = found_in(path=str(table(tmp_path / "c.tsv", invented_pairs(stop))), source_lang="hch")
    assert spelling["hch"].stops == (stop.strip(),)
    sentences = [f"amepa misa pipar+{stop}", f"uk+ misa pu'ena{stop}"]
    translator = scripted(untrained, str, metadata={"spelling": {"en": spelling["hch"]}})
    translator.translate(" ".join(sentences))
    assert translator.engine.searches[0] == sentences


@pytest.mark.parametrize(
    ("text", "count"),
    [
        *((line, 3) for line in (INPUTS / "spelling/input.am").read_text("utf-8").splitlines()),
        ((INPUTS / "spelling/input.km").read_text("utf-8").splitlines()[-1], 3),
        ("ང་འགྲོ། །ཁོ་ཡོང་། ཁྱོད་སྡོད།", 3),
        ("Πού είσαι; Εδώ είμαι.", 2),
        ("ሰላም ኣሎ:: ጽቡቕ እዩ::", 2),
        ("Նա եկավ: Ես գնացի:", 2),
        ("वह आया | मैं गया|", 2),
        ("ផ្លែឈើ ។ល។ គឺល្អ។", 1),
        ("მე იქ წავედი. ის აქ მოვიდა.", 2),
        ("ne xei niuki. ta uki tewa.", 2),
        ("max. size of it", 1),
        ("It has a max. size of ten", 1),
        ("Note: It is 10:45; We go.", 1),
    ],
)
def test_any_model_knows_the_stops_of_other_scripts(text, count):
    assert len(split_sentences(text, "und")) == count
    assert not protect(Segment.of(text)).codes


def test_a_bar_in_a_menu_is_no_stop():
    assert [code.text for code in protect(Segment.of("होम | संपर्क करें")).codes] == ["|"]


@given(
    st.text("ab +7-:|។.", max_size=20), st.text("+7-:|^]\\", max_size=3), st.lists(st.sampled_from([":", "::", "|"]))
)
def test_regular_text_keeps_each_character_in_its_place(text, letters, stops):
    regular = Spelling(letters=letters, stops=stops).regular(text)
    assert [new for new, old in zip(regular, text, strict=True) if old in "ab "] == [
        old for old in text if old in "ab "
    ]
