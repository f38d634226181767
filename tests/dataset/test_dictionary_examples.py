"""A dictionary's entries in the sentences of a corpus that translates word by word."""

import random

import pytest

from mt.config.sections import TokenizerConfig
from mt.dataset.extras.dictionary import DICTIONARY
from mt.dataset.extras.kind import RealPairs
from mt.dataset.store import Example, Store
from mt.languages import Direction
from mt.markup import marks
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.learning import train_tokenizer

DIRECTION = Direction("en", "qaa")


def taught(entries, syllables=("ka", "mi", "tu", "re", "so"), letters="", synthetic=(False,)):
    """The corpus's target words, and the extra examples with their texts. Only the last part has pairs."""
    chance = random.Random(0)
    words = {"".join(chance.sample("bdfglo", 4)): "".join(chance.sample(syllables, 3)) for _ in range(40)}
    sentences = [chance.sample(sorted(words), 5) for _ in range(300)]
    pairs = [(" ".join(each), " ".join(map(words.get, each))) for each in sentences]
    tokenizer = train_tokenizer([text for pair in pairs for text in pair], TokenizerConfig(vocab_size=600), letters)
    encoders = [Encoder(tokenizer, ["qaa"], DIRECTION, synthetic=each) for each in synthetic]
    store = Store.of([Example(*ids, len(encoders) - 1) for ids in encoders[-1].pair_ids(pairs)])
    real = RealPairs(store, encoders, [1] * len(encoders), [DIRECTION] * len(encoders), {DIRECTION: entries})
    examples = list(DICTIONARY.examples(real))
    return set(words.values()), examples, [tokenizer.decode(each.target[:-1]) for each in examples]


@pytest.mark.parametrize(
    ("syllables", "letters"),
    [(("कि", "मा", "तु", "रे", "सो"), ""), (("k+", "m+", "t+", "'u", "'e"), "+'")],
    ids=["vowel signs", "signs as letters"],
)
def test_entries_reach_sentences_whatever_a_language_spells_with(syllables, letters):
    _, _, texts = taught([("new", "neu")], syllables, letters)
    assert " ".join(texts[1:]).split().count("neu") == 30


def test_an_entry_never_takes_the_place_of_half_a_word():
    known, _, texts = taught([("new", "neu")], ("ka", "mi", "tu'", "re", "so'", "la", "pe"))
    assert len(texts) > 1 and set(" ".join(texts).split()) <= known | {"neu"}


def test_an_entry_with_a_placeholder_is_taught_only_by_itself():
    _, _, texts = taught([("%s files", "%s Dateien"), ("new", "neu")])
    assert [text for text in texts if "Dateien" in text] == [f"{marks.ALONE[0]} Dateien"]


def test_entries_go_with_a_part_that_has_pairs():
    _, examples, _ = taught([("new", "neu")], synthetic=(False, False))
    assert {each.part for each in examples} == {1}


def test_a_direction_of_only_synthetic_pairs_gets_the_bare_entries_without_a_tag():
    assert taught([("new", "neu")], synthetic=(True,))[1] == taught([("new", "neu")])[1][:1]
