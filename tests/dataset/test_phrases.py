"""Pairs that are strung from phrases, in invented languages whose right translations are known."""

import random
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mt.config.loading import build_config
from mt.config.sections import TokenizerConfig
from mt.corpus.splits import training_splits
from mt.dataset.build import build_dataset
from mt.dataset.extras.kind import RealPairs
from mt.dataset.extras.phrases import PHRASES
from mt.dataset.plan import plan_epoch
from mt.dataset.store import REAL, Example, Store
from mt.languages import Direction
from mt.markup import marks
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.learning import train_tokenizer
from tests.toys import TOY, toy_tokenizer

CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices("abcdefghijklm", k=5)) for _ in range(80)]
LATIN = {word: "".join(CHANCE.choices("nopqrstuvwxyz", k=6)) for word in WORDS}
HAN = {word: chr(0x4E00 + number) for number, word in enumerate(WORDS)}
SENTENCES = [CHANCE.sample(WORDS, CHANCE.randint(4, 10)) for _ in range(600)]


def strung(*corpora, share=0.1, languages=("xa",), weights=None):
    """Each corpus is a part, with the next of the target languages. Gives each example's source, target and part."""
    texts = [text for pairs in corpora for pair in pairs for text in pair]
    tokenizer = train_tokenizer(texts, TokenizerConfig(vocab_size=1500))
    encoders = [Encoder(tokenizer, languages, Direction("en", each)) for each in islice(cycle(languages), len(corpora))]
    real = [Example(*ids, part) for part, pairs in enumerate(corpora) for ids in encoders[part].masked_pair_ids(pairs)]
    weights = weights or [1] * len(corpora)
    examples = list(PHRASES.examples(RealPairs(Store.of(real), encoders, weights, phrase_share=share)))
    assert all(each.source[: len(encoders[0].tags)] == encoders[each.part].tags for each in examples)
    return [(tokenizer.decode(each.source), tokenizer.decode(each.target), each.part) for each in examples]


def translated(dictionary, space=" ", order=list):
    return [(" ".join(words), space.join(dictionary[word] for word in order(words))) for words in SENTENCES]


def test_each_language_gets_new_sentences_that_are_right_and_as_long_as_its_own():
    examples = strung(translated(LATIN), translated(HAN, ""), languages=("xa", "xb"))
    for part, dictionary in enumerate((LATIN, HAN)):
        own = [(source.split(), target.replace(" ", "")) for source, target, each in examples if each == part]
        assert len(own) > 500
        assert np.mean([target == "".join(map(dictionary.get, source)) for source, target in own]) > (0.95, 0.7)[part]
        assert np.mean([source in SENTENCES for source, _ in own]) < 0.1
        assert np.mean([len(source) for source, _ in own]) == pytest.approx(7, abs=2)


@pytest.mark.parametrize("files", [1, 200])
def test_a_phrase_keeps_words_together_that_change_places(files):
    def in_swapped_twos(words):
        return [word for start in range(0, len(words), 2) for word in reversed(words[start : start + 2])]

    pairs = translated(LATIN, order=in_swapped_twos)
    examples = strung(*(pairs[number::files] for number in range(files)))
    complete = [sorted(target.split()) == sorted(map(LATIN.get, source.split())) for source, target, _ in examples]
    assert len(examples) > 500 and np.mean(complete) > 0.95


def test_a_capital_stays_at_the_start_and_a_stop_at_the_end():
    examples = strung([(f"{source.capitalize()}.", f"{target.capitalize()}.") for source, target in translated(LATIN)])
    texts = [text for example in examples for text in example[:2]]
    assert sum(text[0].isupper() and text[-1] == "." for text in texts) > 50
    assert not any("." in text[:-1] or text[1:] != text[1:].lower() for text in texts)


def test_an_ending_never_joins_another_word():
    def with_ending(text, word):
        return text.replace(word, f"{word}'s")

    pairs = [
        (with_ending(source, WORDS[0]), with_ending(target, LATIN[WORDS[0]])) for source, target in translated(LATIN)
    ]
    assert {word for source, _, _ in strung(pairs) for word in source.split() if "'" in word} == {f"{WORDS[0]}'s"}


@pytest.mark.parametrize("sign", "'-\u200c")
def test_no_phrase_ends_at_a_sign_within_a_word(sign):
    pairs = [(source, target.replace(" ", sign, 1)) for source, target in translated(LATIN)]
    pairs = [(source, target) for source, target in pairs if source.split()[0] in WORDS[:20]]
    pairs += [pair for pair in translated(LATIN) if set(pair[0].split()).isdisjoint(WORDS[:20])]
    words = {word for _, target in pairs for word in target.split()}
    examples = strung(pairs, share=0.3)
    assert examples and {word for _, target, _ in examples for word in target.split()} <= words


def test_each_part_gets_examples_by_its_weight():
    pairs = translated(LATIN)
    parts = [part for *_, part in strung(pairs[:100], pairs[100:], share=0.5, weights=[5, 0.2])]
    assert np.bincount(parts) == pytest.approx([3000, 600], rel=0.2)


def test_a_sample_is_like_an_epoch_however_large_a_light_part_is():
    store = Store.of([Example([2], [2], int(number >= 1000)) for number in range(100_000)])
    rows = RealPairs(store, [], [1, 1 / 33]).shuffled()
    assert sorted(rows) == list(range(100_000))
    assert np.bincount(store.parts[rows[:2000]]) == pytest.approx([500, 1500], rel=0.15)


def test_the_few_phrases_of_a_corpus_of_labels_do_not_fill_the_share():
    labels = [(word, LATIN[word]) for word in WORDS] * 50
    assert len(strung(labels + translated(LATIN)[:3], share=2)) < 0.25 * len(labels)


def test_no_phrase_has_a_mark():
    mark = marks.ALONE[0]
    examples = strung(
        [(source.replace(" ", f" {mark} ", 1), f"{target} {mark}") for source, target in translated(LATIN)]
    )
    assert examples and not any(mark in source + target for source, target, _ in examples)


IDS = st.lists(st.integers(3, 399), max_size=130)


@settings(max_examples=25)
@given(st.lists(st.tuples(IDS, IDS), min_size=1, max_size=6))
def test_any_corpus_gives_whole_examples_of_its_own_pieces(pairs):
    tokenizer = toy_tokenizer()
    store = Store.of([Example([*source, tokenizer.end], [*target, tokenizer.end], 0) for source, target in pairs])
    for example in PHRASES.examples(
        RealPairs(store, [Encoder(tokenizer, ["de"], Direction("en", "de"))], [1], phrase_share=1)
    ):
        for ids, side in zip(example[:2], (store.source, store.target), strict=True):
            assert ids.index(tokenizer.end) == len(ids) - 1 > 0 and set(ids) <= set(side.ids.tolist())


def test_an_epoch_has_the_share_that_was_asked_for_and_the_limits_of_length_stay():
    data = {"train": {"source": str(TOY / "train.en"), "target": str(TOY / "train.de")}}
    configs = [build_config({"data": data, "training": {"markup": 0, "phrases": share}}) for share in (0, 0.2)]
    plain, dataset = (build_dataset(training_splits(each.data), toy_tokenizer(), each, None) for each in configs)
    kinds = dataset.store.kinds[np.concatenate(plan_epoch(dataset.store, dataset.weights, 500, 1, 0))]
    assert (kinds != REAL).sum() == pytest.approx(0.2 * len(plain.store), abs=1)
    assert dataset.metadata == plain.metadata
