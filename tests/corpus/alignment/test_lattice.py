from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.corpus.alignment.lattice import SHAPES, Band, likely_groups
from mt.corpus.alignment.sentences import align_sentences

SKIP = -2.0


def every_path(scores, i, j):
    """The weight and the groups of each way to align the first i sources with the first j targets."""
    if i == j == 0:
        yield 1.0, []
    for shape, (a, b) in enumerate([*SHAPES, (0, 1)]):
        if a <= i and b <= j:
            weight = np.exp(scores[shape, i, j] if a else SKIP)
            for before, groups in every_path(scores, i - a, j - b):
                yield before * weight, [*groups, (range(i - a, i), range(j - b, j))]


@pytest.mark.parametrize("seed", range(5))
def test_a_groups_probability_is_the_share_of_the_paths_through_it(seed):
    scores = np.random.default_rng(seed).integers(-6, 3, (len(SHAPES), 5, 6)).astype(float)
    shares, total = Counter(), 0
    for weight, groups in every_path(scores, 4, 5):
        total += weight
        shares.update(dict.fromkeys(groups, weight))
    found, _ = likely_groups(Band(4, 5, []), lambda rows, columns: scores[:, rows][:, :, columns], SKIP, gap=-100)
    assert all(group.probability == pytest.approx(shares[group[:2]] / total, abs=0.01) for group in found)
    assert {group[:2] for group in found} >= {key for key, share in shares.items() if all(key) and share > total / 2}


@given(st.integers(1, 3000), st.integers(1, 3000), st.lists(st.tuples(st.floats(0, 0.999), st.floats(0, 0.999))))
def test_any_anchors_leave_a_way_through_the_band(sources, targets, anchors):
    band = Band(sources, targets, [(int(i * sources), int(j * targets)) for i, j in anchors])
    assert band.starts[0] == 0 and band.ends[-1] == targets + 1 and (band.starts[1:] < band.ends[:-1]).all()


TEXTS = st.lists(st.text("ab 7.猫\u0301¨٣", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=6)


@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=2))
def test_any_documents_give_groups_that_neither_cross_nor_overlap(documents):
    for document, groups in zip(documents, align_sentences(documents), strict=True):
        for side, sentences in enumerate(document):
            numbers = [number for group in groups for number in group[side]]
            assert numbers == sorted(set(numbers) & set(range(len(sentences))))
