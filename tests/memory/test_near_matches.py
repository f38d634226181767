import json
import random
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.config.loading import revise
from mt.engines.protocol import Hypothesis
from mt.memory.index import Index
from mt.translator.translator import Translator
from tests.toys import SMALL, toy_flags, write


def edits(one, other):
    row = list(range(len(other) + 1))
    for number, letter in enumerate(one, 1):
        above, row = row, [number]
        for place, second in enumerate(other):
            row.append(min(above[place] + (letter != second), above[place + 1] + 1, row[-1] + 1))
    return row[-1]


phrases = st.lists(st.sampled_from(["open", "the", "file", "folder", "now", "和", "平"]), min_size=1, max_size=4).map(
    " ".join
)


@given(st.lists(phrases, min_size=1, max_size=10), phrases)
def test_the_nearest_text_is_the_one_with_the_fewest_edits_among_those_with_a_word_in_common(texts, query):
    (row,), (similarity,) = Index.of(texts).nearest([query], texts.__getitem__)
    related = [text for text in texts if set(text.split()) & set(query.split())]
    best = max((1 - edits(query, text) / max(len(query), len(text)) for text in related), default=0)
    assert similarity == pytest.approx(best) and (row == -1 if best == 0 else texts[row] in related)


@pytest.fixture(scope="module")
def taught(mt, tmp_path_factory):
    """Each noun has two translations here, so only a match or a glossary can tell which is wanted."""
    folder, chance, rows = tmp_path_factory.mktemp("taught"), random.Random(0), []
    nouns = [
        first + second
        for first in ("bar", "kes", "mil", "lon", "zug", "dip")
        for second in ("ton", "fax", "web", "jim")
    ]
    for words in permutations(nouns, 2):
        targets = [word.upper() + chance.choice(["", "CHEN"]) for word in words]
        rows += [
            f"{verb} {' and '.join(words)}\t{' und '.join(targets)} {verb}en"
            for verb in chance.sample(["pin", "pan", "pun"], 2)
        ]
    corpus = write(folder / "c.tsv", "en\tde", *rows)
    mt(
        "train",
        "--corpus",
        corpus,
        *SMALL,
        "--near-matches",
        "--set",
        "training.terms=0.4",
        "--steps",
        300,
        "--out",
        folder / "run",
    )
    mt("export", folder / "run", "--out", folder / "export")
    return folder


@pytest.mark.parametrize("model", ["run", "export"])
@pytest.mark.parametrize("wording", ["BARTONCHEN und KESFAX", "BARTON und KESFAXCHEN"])
def test_the_model_follows_a_near_match(mt, taught, tmp_path, model, wording):
    memory = write(tmp_path / "m.tsv", f"pin barton and kesfax\t{wording} pinen")
    outcome = mt("translate", taught / model, "--memory", memory, "--json", "--strict", stdin="pan barton and kesfax")
    record = json.loads(outcome.out)
    assert (record["text"], record["origin"], record["match"]) == (f"{wording} panen", "near", 95)
    assert "1 near matches" in outcome.err


@pytest.mark.parametrize("term", ["KESFAX", "KESFAXCHEN"])
def test_the_model_reads_a_term(taught, tmp_path, term):
    translator = Translator.load(taught / "run", glossary=write(tmp_path / "t.tsv", f"kesfax\t{term}"))
    real, asked = translator.engine.generate, []
    translator.engine.generate = lambda requests, *others: asked.extend(requests) or real(requests, *others)
    assert f" und {term} " in translator.translate("pin barton and kesfax")
    assert all("kesfax" in translator.tokenizer.decode(each.source) for each in asked)  # so it needed no blank


def test_the_model_folder_holds_no_training_text(taught):
    assert not any(b"barton and" in path.read_bytes() for path in (taught / "run/model").iterdir())


def test_an_existing_model_can_learn_it(mt, trained, tmp_path):
    mt("train", *toy_flags(), "--init", trained, "--near-matches", "--steps", 3, "--out", tmp_path / "run")
    memory = write(tmp_path / "m.tsv", "The dog sees a cat.\tDer Hund sieht eine Katze.")
    origins = [
        json.loads(mt("translate", model, "--memory", memory, "--json", stdin="The dog sees a car.").out)["origin"]
        for model in (trained, tmp_path / "run")
    ]
    assert origins == ["model", "near"]


@pytest.mark.parametrize(
    ("source", "entry", "pasted"),
    [
        ("the dog sees 12 cats", "the dog sees 13 cats\tder Hund sieht 13", "der Hund sieht 13"),
        ("the dog sees Anna now", "the dog sees Hanna now\tder Hund sieht Hanna", "der Hund sieht Hanna"),
        ("the dog sees Hannah now", "the dog sees Anna now\tder Hund sieht Anna", "ein Hund sieht Annas"),
        ("the dog sees nano now", "the dog sees vim now\tder Hund sieht vim", "ein Hund sieht vim"),
        ("the dog sees W now", "the dog sees S now\tder Hund sieht S", "ein Hund sieht S"),
        ("the dog never sees a cat", "the dog now sees a cat\tder Hund sieht sie", "der Hund sieht sie"),
        ("the dog sees {x} now", "the cat sees %s now\tder Hund sieht es %s", "der Hund sieht es %s"),
    ],
)
def test_a_matchs_numbers_names_and_placeholders_never_displace_the_sources(untrained, tmp_path, source, entry, pasted):
    class Paster:
        """With a match it writes the match, and without one the source."""

        can_sample = False

        def generate(self, requests, config, no_repeats=0):
            wrong = tokenizer.encode([pasted])[0]
            return [
                [Hypothesis(wrong if each.source.count(tokenizer.end) > 1 else each.source[:-1], -1.0)]
                for each in requests
            ]

    translator = Translator.load(untrained, memory=write(tmp_path / "m.tsv", entry))
    tokenizer, translator.engine = translator.tokenizer, Paster()
    translator.metadata = revise(translator.metadata, {"reads_matches": True})
    assert translator.translate(source) == source


def test_a_matchs_translation_is_outdated_even_with_a_word_of_the_models_own(untrained, tmp_path):
    class Overlooker:
        """It says Hund for Köter, and beside the match it overlooks that the "not" is gone."""

        can_sample = False

        def generate(self, requests, config, no_repeats=0):
            def answer(source):
                is_negative = source.count(tokenizer.end) > 1 or "not" in tokenizer.decode(source)
                return "der Hund sieht die Katze nicht" if is_negative else "der Hund sieht die Katze"

            return [[Hypothesis(tokenizer.encode([answer(each.source)])[0], -1.0)] for each in requests]

    memory = write(tmp_path / "m.tsv", "the dog does not see the cat\tder Köter sieht die Katze nicht")
    translator = Translator.load(untrained, memory=memory)
    tokenizer, translator.engine = translator.tokenizer, Overlooker()
    translator.metadata = revise(translator.metadata, {"reads_matches": True})
    assert translator.translate("the dog does see the cat") == "der Hund sieht die Katze"


def test_a_match_that_differs_only_in_case_and_stops_is_used_with_the_sources_own(untrained, tmp_path):
    translator = Translator.load(untrained, memory=write(tmp_path / "m.tsv", "The Dog sees %s\tDer Hund sieht %s"))
    translator.metadata = revise(translator.metadata, {"reads_matches": True})
    assert translator.translate("The dog sees {x}.") == "Der Hund sieht {x}."


def test_data_says_how_repetitive_a_corpus_is(mt, tmp_path):
    chance = random.Random(0)
    unlike = [" ".join("".join(chance.choices("abcdefghij", k=5)) for _ in range(4)) for _ in range(200)]
    assert (
        json.loads(
            mt(
                "data", "--corpus", write(tmp_path / "c.tsv", *(f"{each}\t{each[::-1]}" for each in unlike)), "--json"
            ).out
        )["near_matches"]
        == 0
    )
    assert "--near-matches" in mt("data", *toy_flags()).out
