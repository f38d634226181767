import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mt.dataset.batch import Batch
from mt.dataset.extras.kind import RealPairs
from mt.dataset.extras.markup import MARKUP
from mt.dataset.plan import plan_epoch
from mt.dataset.store import Example, Store, append_examples
from mt.languages import Direction
from mt.markup import marks
from mt.tokenizer.encoding import Encoder
from tests.toys import toy_tokenizer

sentences = st.lists(st.integers(0, 70_000), min_size=1, max_size=30)
examples = st.lists(st.builds(Example, sentences, sentences, st.just(0), st.just(0)), min_size=1, max_size=80)


@given(examples, st.integers(1, 200), st.integers(0, 99), st.integers(0, 3))
def test_an_epoch_has_every_pair_once_within_the_budget(pairs, budget, seed, epoch):
    plan = plan_epoch(Store.of(pairs), [[1]], budget, seed, epoch)
    assert sorted(np.concatenate(plan)) == list(range(len(pairs)))
    assert all(len(rows) == 1 or sum(len(pairs[row].target) for row in rows) <= budget for rows in plan)
    assert list(map(list, plan)) == list(map(list, plan_epoch(Store.of(pairs), [[1]], budget, seed, epoch)))


@given(examples, st.integers(1, 200))
def test_micro_batches_slice_an_update_within_their_padded_size(pairs, size):
    whole = Batch.from_store(Store.of(pairs), np.arange(len(pairs)), 1)
    found = []
    for batch in whole.micro_batches(range(len(pairs)), size, 1):
        sources = batch.source.ids.split(batch.source.real.sum(dim=1).tolist())
        targets = batch.labels.split(batch.target.real.sum(dim=1).tolist())
        assert len(batch) == 1 or len(batch) * max(map(len, sources + targets)) <= size
        found += [Example(source.tolist(), target.tolist(), 0) for source, target in zip(sources, targets, strict=True)]
    assert sorted(found) == sorted(pairs)


def test_weights_repeat_and_thin_corpora_and_each_epoch_differs():
    store = Store.of([Example([1], [1], row // 100) for row in range(200)])
    first, second = (
        np.bincount(np.concatenate(plan_epoch(store, [[2.5, 0.3]], 10, 1, epoch)), minlength=200) for epoch in (0, 1)
    )
    assert (first[:100].sum(), set(first[:100]), first[100:].sum(), set(first[100:])) == (250, {2, 3}, 30, {0, 1})
    assert list(first) != list(second)


@given(pairs=examples)
def test_stored_ids_come_back(tmp_path_factory, pairs):
    folder = tmp_path_factory.mktemp("ids")
    vocab_size = 1 + max(max(*pair.source, *pair.target) for pair in pairs)
    for part in (pairs[:3], pairs[3:]):
        append_examples(folder, vocab_size, part)
    taken = Store.open(folder, vocab_size).target.take(np.arange(len(pairs))[::-1])
    assert taken.ids.tolist() == [token for pair in reversed(pairs) for token in pair.target]


def test_marks_go_round_words_that_translate_each_other():
    random, tokenizer = np.random.default_rng(0), toy_tokenizer()
    words = [index for index, piece in enumerate(tokenizer.pieces) if piece[:1] == "▁" and piece[1:].isalpha()]
    translation = dict(zip(words[:30], words[30:60], strict=True))
    sources = [random.permutation(words[:30])[:5].tolist() for _ in range(400)]
    store = Store.of(
        [Example(source, [translation[word] for word in random.permutation(source)], 0) for source in sources]
    )
    alone, opening, closing = (tokenizer.ids[kind[0]] for kind in (marks.ALONE, marks.OPENING, marks.CLOSING))
    marked = list(MARKUP.examples(RealPairs(store, [Encoder(tokenizer, ["de"], Direction("en", "de"))], [1])))
    assert len(marked) > 390 and {alone, opening} <= {token for each in marked for token in each.source}
    for source, target, *_ in marked:
        assert {translation.get(token, token) for token in source} == set(target)
        if opening in source:
            inside = [set(ids[ids.index(opening) + 1 : ids.index(closing)]) for ids in (source, target)]
            assert {translation[token] for token in inside[0]} == inside[1]
