import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.dataset.batch import Batch
from mt.dataset.plan import plan_epoch
from mt.dataset.shapes import Shape, choose_shapes
from mt.dataset.store import Side, Store
from mt.files import read_lines
from tests.toys import real_data


@given(st.lists(st.builds(Shape, *[st.integers(1, 300)] * 5), min_size=1, max_size=30))
def test_at_most_sixteen_shapes_hold_all_the_batches(batches):
    shapes = choose_shapes(batches)
    assert len(shapes) <= 16
    assert all((np.array(shapes) >= batch).all(axis=1).any() for batch in batches)


def test_batches_of_a_few_kinds_get_exactly_those_shapes_the_cheapest_first():
    kinds = [Shape(2, 32, 32, 56, 48), Shape(100, 8, 8, 720, 800), Shape(10, 80, 96, 760, 800)]
    assert choose_shapes(kinds[::-1] * 5) == kinds


def made_up_lengths():
    random = np.random.default_rng(0)
    target = random.lognormal(3, 0.6, 30_000)
    return [(target * random.normal(0.9, 0.15, len(target))).astype(int), target.astype(int)]


def lengths_of_talks():
    """In words, which vary as pieces do and need no tokenizer."""
    paths = [real_data(f"corpora/iwslt15-en-vi/train.{language}.gz") for language in ("en", "vi")]
    return [np.array([line.count(" ") + 2 for line in read_lines(path)]) for path in paths]


@pytest.mark.parametrize("lengths", [made_up_lengths, lengths_of_talks])
def test_the_shapes_of_one_epoch_hold_the_next_with_little_filler(lengths):
    sides = [Side(np.zeros(each.sum(), np.int32), each) for each in np.clip(lengths(), 1, 256).astype(np.int32)]
    store = Store(*sides, *np.zeros((2, len(sides[0].lengths)), np.int32))
    first, second = (
        [Batch.from_store(store, rows, 1).shape for rows in plan_epoch(store, [[1]], 4000, 1, epoch)]
        for epoch in (0, 1)
    )
    shapes = choose_shapes(first)
    used = np.array([next((shape for shape in shapes if shape.holds(batch)), batch) for batch in second])
    assert np.mean([tuple(each) in shapes for each in used]) > 0.85
    assert (sides[0].lengths.sum() + sides[1].lengths.sum()) / used[:, 3:].sum() > 0.85
