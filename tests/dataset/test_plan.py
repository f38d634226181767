import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mt.dataset import store as stores
from mt.dataset.markup import Alphabet, marked_examples
from mt.dataset.plan import micro_batches, plan_epoch
from mt.dataset.store import Example, Store

sentences = st.lists(st.integers(0, 70_000), min_size=1, max_size=30)
examples = st.lists(st.builds(Example, sentences, sentences, st.just(0)), min_size=1, max_size=80)


@given(examples, st.integers(1, 200), st.integers(0, 99), st.integers(0, 3))
def test_an_epoch_has_every_pair_once_within_the_budget(pairs, budget, seed, epoch):
    plan = plan_epoch(Store.of(pairs), [1], budget, seed, epoch)
    assert sorted(np.concatenate(plan)) == list(range(len(pairs)))
    assert all(len(rows) == 1 or sum(len(pairs[row].target) for row in rows) <= budget for rows in plan)
    assert list(map(list, plan)) == list(map(list, plan_epoch(Store.of(pairs), [1], budget, seed, epoch)))


@given(examples, st.integers(1, 200))
def test_micro_batches_slice_an_update_within_their_padded_size(pairs, size):
    batches = micro_batches(Store.of(pairs), np.arange(len(pairs)), size)
    assert sorted(np.concatenate(batches)) == list(range(len(pairs)))
    for rows in batches:
        assert len(rows) == 1 or len(rows) * max(len(side) for row in rows for side in pairs[row][:2]) <= size


def test_weights_repeat_and_thin_corpora_and_each_epoch_differs():
    store = Store.of([Example([1], [1], row // 100) for row in range(200)])
    first, second = (
        np.bincount(np.concatenate(plan_epoch(store, [2.5, 0.3], 10, 1, epoch)), minlength=200) for epoch in (0, 1)
    )
    assert (first[:100].sum(), set(first[:100]), first[100:].sum(), set(first[100:])) == (250, {2, 3}, 30, {0, 1})
    assert list(first) != list(second)


@given(pairs=examples)
def test_stored_ids_come_back(tmp_path_factory, pairs):
    folder = tmp_path_factory.mktemp("ids")
    vocab_size = 1 + max(max(*pair.source, *pair.target) for pair in pairs)
    for part in (pairs[:3], pairs[3:]):
        stores.append(folder, vocab_size, part)
    taken = Store.open(folder, vocab_size).target.take(np.arange(len(pairs))[::-1])
    assert taken.ids.tolist() == [token for pair in reversed(pairs) for token in pair.target]


def test_marks_go_round_words_that_translate_each_other():
    random, every = np.random.default_rng(0), np.ones(300, bool)
    sources = [random.permutation(50)[:6] for _ in range(400)]
    store = Store.of([Example(source, random.permutation(source) + 100, 0) for source in sources])
    alphabet = Alphabet(every, every, every, 299, range(200, 216), range(220, 228), range(230, 238))
    marked = list(marked_examples(store, alphabet))
    assert (
        len(marked) > 390 and any(220 in each.source for each in marked) and any(200 in each.source for each in marked)
    )
    for source, target, _ in marked:
        assert {token if token >= 200 else token + 100 for token in source} == set(target)
        if 220 in source:
            inside = [set(ids[ids.index(220) + 1 : ids.index(230)]) for ids in (source, target)]
            assert {token + 100 for token in inside[0]} == inside[1]
