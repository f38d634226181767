import json
import math
import re
import shutil

import pytest
from sacrebleu import sentence_chrf

from mt.config.loading import revise
from mt.engines.opening import open_folder
from mt.markup.segments import Segment
from mt.storage.model_folder import write_metadata
from mt.translator.split import Sentence, Splitter
from mt.translator.translator import Translator
from tests.toys import TOY, toy_lines, write

DOG, HUND = "The dog sees a cat.", "Der Hund sieht eine Katze."
WOMAN, FRAU = "A woman buys two books.", "Eine Frau kauft zwei Bücher."


@pytest.mark.parametrize("model", ["trained", "exported"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f"{DOG} {WOMAN}  {DOG}", f"{HUND} {FRAU} {HUND}"),
        (f"  {DOG}\t{WOMAN} ", f"  {HUND}\t{FRAU} "),
        (f"<i>{DOG} {WOMAN}</i> <b>{DOG}</b> 🐶", f"<i>{HUND} {FRAU}</i> <b>{HUND}</b> 🐶"),
        (DOG.upper(), HUND.upper()),
        ("The dog\u2028sees a\u00a0c\u00adat.", HUND),
        ("The dog sees a <b>flower</b> in the park.", "Der Hund sieht im Park eine <b>Blume</b>."),
        ("The dog sees two {things} in the park.", "Der Hund sieht im Park zwei {things}."),
        ("The dog sees two 和平.", "Der Hund sieht zwei 和平."),
    ],
)
def test_real_text_is_translated_whole(request, model, source, expected):
    assert Translator.load(request.getfixturevalue(model)).translate(source) == expected


def test_an_overlong_sentence_is_split_and_never_cut_off(trained):
    line, translator = " ".join([DOG[:-1]] * 60 + [WOMAN]), Translator.load(trained)
    metadata = translator.metadata
    direction = metadata.direction(None)
    resources = translator.resources.for_direction(direction)
    splitter = Splitter(metadata, translator.tokenizer, translator.decoding, *resources, direction)
    (block,) = splitter.split(Segment(line))
    sentences = [part for part in block.parts if isinstance(part, Sentence)]
    assert " ".join(sentence.text for sentence in sentences) == line
    assert max(map(len, translator.tokenizer.encode([each.text for each in sentences]))) <= metadata.longest_source
    assert translator.translate(line) == " ".join(translator.translate([sentence.text for sentence in sentences]))


def test_a_glossary_term_is_in_the_output(mt, trained, tmp_path):
    glossary = write(tmp_path / "terms.tsv", "books\tFolianten", "red car\tFlitzer", "car\tWagen", "do\tnie")
    lines = mt(
        "translate", trained, "--glossary", glossary, stdin=f"{WOMAN}\nThe dog sees a Red Car.\n{DOG}\n"
    ).out.splitlines()
    assert lines[0] == "Eine Frau kauft zwei Folianten." and "Flitzer" in lines[1] and lines[2] == HUND


def test_advice_on_a_glossary_names_no_flag_of_training_and_is_otherwise_kept(mt, trained, tmp_path):
    (tmp_path / "terms.tsv").write_bytes("car\tGefährt\n".encode("latin-1"))
    message = mt("translate", trained, "--glossary", tmp_path / "terms.tsv", expect=2).err
    assert "line 1" in message and "--encoding" not in message and "must be in UTF-8" in message
    assert "UTF-8" not in mt("translate", trained, "--glossary", tmp_path / "no --such.tsv", expect=2).err


def test_a_memory_is_asked_before_the_model(mt, trained, tmp_path):
    memory = write(tmp_path / "memory.csv", "de,en", f'"Wau,\nwau.",{DOG}', "Ohne,With %s")
    lines = mt("translate", trained, "--memory", memory, stdin=f" {DOG}\n{WOMAN}\nWith %s\n").out.splitlines()
    assert lines[:2] == [" Wau, wau.", FRAU] and "%s" in lines[2]


def test_n_best_lists_have_a_fixed_number_of_lines_and_json_has_the_scores(mt, trained):
    lines = mt("translate", trained, "--n-best", 3, stdin=f"{DOG}\n\n").out.splitlines()
    assert lines[0] == HUND and len(set(lines[:3])) == 3 and lines[3:] == [""] * 3
    record = json.loads(mt("translate", trained, "--n-best", 3, "--json", stdin=DOG).out)
    assert [each["text"] for each in (record, *record["alternatives"])] == lines[:3]
    assert record["confidence"] == pytest.approx(math.exp(record["score"])) and record["warnings"] == []
    assert 1 > record["confidence"] > record["alternatives"][0]["confidence"]


def test_samples_repeat_with_their_seed_whatever_the_batch(mt, untrained):
    def draw(seed, *more):
        return mt("translate", untrained, "--sample", "--seed", seed, *more, stdin=f"{DOG}\n" * 4).out

    assert draw(1) == draw(1, "--set", "decoding.batch_tokens=1") != draw(2)
    assert len(set(draw(1).splitlines())) == 4


def test_minimum_bayes_risk_picks_the_sample_that_agrees_most(trained):
    options = {"sample": True, "beam": 8, "temperature": 1.2, "top_k": 3}
    (samples,) = Translator.load(trained, n_best=8, **options).alternatives([WOMAN])
    texts = [each.text for each in samples]
    best = max(texts, key=lambda text: sum(sentence_chrf(text, [other]).score for other in texts))
    assert Translator.load(trained, mbr=True, **options).translate(WOMAN) == best


def test_an_ensemble_needs_one_tokenizer(mt, trained, untrained):
    assert mt("translate", trained, trained / "model", stdin=DOG).out == HUND + "\n"
    assert "cannot form an ensemble" in mt("translate", trained, untrained, expect=2).err


def test_strict_exits_with_3_after_writing_everything(mt, trained, untrained):
    assert mt("translate", trained, "--strict", stdin=DOG).out == HUND + "\n"
    crowded = mt(
        "translate",
        untrained,
        "--strict",
        stdin="The dog sees %s %d %s %d {a} {b} {c} {d} {e} {f} {g} {h}.\n",
        expect=3,
    )
    assert re.search("line 1: .*repaired", crowded.err) and "{h}" in crowded.out


def test_the_model_folders_defaults_and_normalisation_apply(mt, trained, tmp_path):
    folder = open_folder(shutil.copytree(trained / "model", tmp_path / "model"))
    changes = {"decoding": {"n_best": 2}, "normalization": {"characters": {"hound": "dog"}}}
    write_metadata(folder.path, revise(folder.metadata, changes))
    assert mt("translate", folder.path, stdin="The hound sees a cat.").out.splitlines()[::2] == [HUND]
    config = write(tmp_path / "c.yaml", "decoding: {n_best: 4}")
    assert len(mt("translate", folder.path, "--config", config, stdin=DOG).out.splitlines()) == 4


def test_score_prefers_the_right_translation_and_marks_what_is_too_long(mt, trained, tmp_path):
    source, target = write(tmp_path / "s", DOG, DOG, DOG), write(tmp_path / "t", HUND, FRAU, "Hund " * 400)
    right, wrong, too_long = map(float, mt("score", trained, "--source", source, "--target", target).out.split())
    assert 0 > right > wrong + 10 and math.isnan(too_long)
    assert mt("score", trained, "--source", source, "--target", TOY / "test.de", expect=2).out == ""


def test_a_long_input_keeps_its_order(trained, monkeypatch):
    translator, lines = Translator.load(trained, beam=1), toy_lines("test.en")
    whole = translator.translate(lines)
    monkeypatch.setattr("mt.translator.translator._BLOCK_LINES", 7)
    assert translator.translate(iter(lines)) == whole
