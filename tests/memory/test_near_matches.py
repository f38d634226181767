import json
import random
from itertools import chain, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.markup import marks
from mt.memory.index import Index
from mt.translator.near_matches import with_approved_wording
from mt.translator.translator import Translator
from tests.toys import SMALL, scripted, toy_flags, write

READS = {"reads_matches": True}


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
    assert "1 near match," in outcome.err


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
    # Three updates teach no editing of a match, so this one differs only by a typo, and its translation is right.
    memory = write(tmp_path / "m.tsv", "The dog sees a carr.\tDer Hund sieht ein Auto.")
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
    def answer(seen):
        """With a match it writes the match, and without one the source."""
        return pasted if "der Hund" in seen else seen

    translator = scripted(untrained, answer, metadata=READS, memory=write(tmp_path / "m.tsv", entry))
    own_words, old_words = (set(each.split()) for each in (source, entry.split("\t")[0]))
    words = translator.translate(source).split()
    assert own_words - old_words - {"dog"} <= set(words) and not any(
        old in word for old in old_words - own_words for word in words
    )


WORDS = {"the": "der", "dog": "Hund", "sees": "sieht", "cat": "Kater", "bird": "Vogel", "not": "nicht", "now": "jetzt"}


def overlooking(seen):
    """It translates word for word, but beside a match it changes only the last word of that."""
    if "Köter" not in seen:
        return " ".join(WORDS.get(word, word) for word in seen.split())
    return " ".join([*seen[: seen.index("the")].split()[:-1], "Vogel" if "bird" in seen else "Kater"])


@pytest.mark.parametrize("last", ["cat", "bird"])
@pytest.mark.parametrize(("old", "new"), list(permutations(["", "not ", "now "], 2)))
def test_a_match_gives_its_wording_but_not_its_meaning(untrained, tmp_path, old, new, last):
    def german(adverb, noun):
        return " ".join(WORDS[word] for word in f"the dog sees {adverb}the {noun}".split()).replace("Hund", "Köter")

    memory = write(tmp_path / "m.tsv", f"the dog sees {old}the cat\t{german(old, 'cat')}")
    translator = scripted(untrained, overlooking, metadata=READS, memory=memory)
    assert translator.translate(f"the dog sees {new}the {last}") == german(new, last)


@pytest.mark.parametrize("options", [{}, {"mbr": True}])
@pytest.mark.parametrize(
    ("old", "new"), [("10 MB", "10 Mb"), ("10 MW", "10 mW"), ("well", "we'll"), ("x < y", "x > y")]
)
def test_a_capital_or_a_sign_may_be_a_difference(untrained, tmp_path, old, new, options):
    def answer(seen):
        return f"der Köter hat {old}" if "Köter" in seen else seen

    memory = write(tmp_path / "m.tsv", f"the dog has {old}\tder Köter hat {old}")
    assert (
        scripted(untrained, answer, metadata=READS, memory=memory, **options)
        .translate(f"the dog has {new}")
        .endswith(new)
    )


def test_a_match_that_differs_only_in_case_and_stops_is_used_with_the_sources_own(untrained, tmp_path):
    memory = write(tmp_path / "m.tsv", "The Dog sees %s\tDer Köter sieht %s")
    translator = scripted(untrained, lambda _: f"Der Hund sieht {marks.ALONE[0]}.", metadata=READS, memory=memory)
    assert translator.translate("The dog sees {x}.") == "Der Köter sieht {x}."


sentences = st.lists(st.sampled_from([(1,), (2,), (3, 4), (5,), (6,)]), min_size=1)


@given(sentences, sentences)
def test_a_model_without_habits_is_left_alone_and_one_with_nothing_else_gives_the_match(translation, approved):
    assert with_approved_wording(translation, approved, approved) == list(chain(*translation))
    assert with_approved_wording(translation, approved, translation) == list(chain(*approved))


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
