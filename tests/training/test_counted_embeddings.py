import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from mt.dataset.store import Example, Store
from mt.training.counted_embeddings import counted_embeddings

UNRELATED = [chr(0x400 + number) for number in range(100)]  # no two are spelled alike


def likeness(pairs, pieces=UNRELATED, width=32):
    """(pieces, pieces): the cosines, without each piece's own."""
    torch.manual_seed(0)
    store = Store.of([Example(source, target, 0) for source, target in pairs])
    vectors, _ = counted_embeddings(store, np.arange(len(store)), pieces, width)
    return (vectors @ vectors.T).fill_diagonal_(-1)


def test_each_word_lies_nearest_to_its_translation():
    random = np.random.default_rng(0)
    sources = [random.integers(0, 50, 5) for _ in range(500)]
    cosines = likeness((source, source + 50) for source in sources)
    assert cosines[:50].argmax(dim=1).tolist() == list(range(50, 100))


def test_words_that_stand_in_the_same_places_lie_together_although_they_never_meet():
    random = np.random.default_rng(0)
    sources = [random.integers(0, 10, 5) + np.arange(0, 50, 10) for _ in range(500)]
    cosines = likeness(((source, source + 50) for source in sources), width=16)
    assert (cosines[:50, :50].argmax(dim=1) // 10).tolist() == [word // 10 for word in range(50)]


def test_a_word_lies_nearer_to_its_other_forms_than_it_would_by_its_use():
    random = np.random.default_rng(0)
    pairs = [(source, source + 50) for source in random.integers(0, 50, (500, 5))]
    assert likeness(pairs, ["▁Houses", "▁house", *UNRELATED[2:]])[0, 1] > likeness(pairs)[0, 1] + 0.05


SENTENCES = st.lists(st.integers(0, 99), min_size=1, max_size=120)


@settings(max_examples=25)
@given(st.lists(st.tuples(SENTENCES, SENTENCES), min_size=1, max_size=4), st.sampled_from([1, 32, 100]))
def test_any_corpus_gives_finite_embeddings(pairs, width):
    assert likeness(pairs, width=width).isfinite().all()
