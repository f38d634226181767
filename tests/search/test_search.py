import itertools
from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mt.config.sections import DecodingConfig
from mt.model.incremental import IncrementalDecoder
from mt.model.packing import Packed
from mt.search.beam import beam_search, best_continuations
from mt.search.sampling import sample
from mt.search.state import Bounds, Ensemble
from tests.toys import CPU, random_model

START, END, VOCABULARY = 1, 2, 5
WIDEST_BEAM = 400
SOURCES = [[3, 4, 0, 2], [4, 2], [0, 0, 3, 4, 3, 2]]


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def begin(model, sources, caps):
    return IncrementalDecoder(model, Packed.of(sources, CPU), WIDEST_BEAM, max(caps)), Bounds(
        START, END, torch.tensor(caps)
    )


def full_pass(model, source, target):
    """Log-probabilities after each prefix of the target, and after all of it, with no cache."""
    return model.logits(model(Packed.of([source], CPU), Packed.of([[START, *target]], CPU))).log_softmax(-1)


@pytest.mark.parametrize(("seed", "penalty"), [(0, 0.0), (1, 1.0), (2, 0.6)])
def test_wide_beam_finds_the_exhaustive_best(seed, penalty):
    model, words = random_model(VOCABULARY, seed), [0, 1, 3, 4]
    ended = [[*ids, END] for length in (1, 2, 3) for ids in itertools.product(words, repeat=length)]
    targets = ended + [list(ids) for ids in itertools.product(words, repeat=4)]
    for source, found in zip(SOURCES, beam_search(*begin(model, SOURCES, [4] * 3), WIDEST_BEAM, penalty), strict=True):
        totals = [float(full_pass(model, source, target)[range(len(target)), target].sum()) for target in targets]
        total, best = max(zip(totals, targets, strict=True), key=lambda each: each[0] / len(each[1]) ** penalty)
        assert found[0] == ([token for token in best if token != END], pytest.approx(total, abs=1e-4))
        assert len(found) == len(targets)


@pytest.mark.parametrize("seed", range(4))
def test_beam_of_one_equals_greedy_search(seed):
    model, caps = random_model(VOCABULARY, seed), [9, 3, 6]
    model.output_bias[END] += 1.5
    for source, cap, found in zip(SOURCES, caps, beam_search(*begin(model, SOURCES, caps), 1, 1.0), strict=True):
        greedy = []
        while len(greedy) < cap and END not in greedy:
            scores = full_pass(model, source, greedy)[-1]
            scores[END] -= 0 if greedy else 1000
            greedy.append(int(scores.argmax()))
        assert [ids for ids, _ in found] == [[token for token in greedy if token != END]]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_wide_beam_without_repeats_finds_just_the_translations_that_have_none(size):
    def has_no_repeat(ids):
        runs = [tuple(ids[start : start + size]) for start in range(len(ids) - size + 1)]
        return len(runs) == len(set(runs))

    model, words = random_model(VOCABULARY), [0, 1, 3, 4]
    every = [list(ids) for length in (1, 2, 3, 4) for ids in itertools.product(words, repeat=length)]
    (found,) = beam_search(*begin(model, SOURCES[:1], [4]), WIDEST_BEAM, 1.0, no_repeats=size)
    assert sorted(ids for ids, _ in found) == sorted(filter(has_no_repeat, every))


def test_the_batch_changes_no_translation():
    model, caps = random_model(), [12, 4, 8]
    together = beam_search(*begin(model, SOURCES, caps), 4, 1.0)
    alone = [beam_search(*begin(model, [source], [cap]), 4, 1.0)[0] for source, cap in zip(SOURCES, caps, strict=True)]
    assert [[ids for ids, _ in each] for each in together] == [[ids for ids, _ in each] for each in alone]
    assert [len(each[0][0]) <= cap for each, cap in zip(together, caps, strict=True)] == [True] * 3


def test_the_empty_translation_never_wins():
    model = random_model()
    model.output_bias[END] = 50
    assert all(len(ids) == 1 for each in beam_search(*begin(model, SOURCES, [9] * 3), 3, 0.0) for ids, _ in each)


@given(st.integers(10, 3000), st.integers(1, 5), st.integers(1, 10), st.integers(0, 99))
def test_the_best_continuations_are_those_of_a_full_sort(vocabulary, hypotheses, count, seed):
    random = torch.Generator().manual_seed(seed)
    totals = torch.randn(3, hypotheses, generator=random, dtype=torch.float64)
    log_probs = torch.randn(3 * hypotheses, vocabulary, generator=random, dtype=torch.float64)
    extended = log_probs + totals.view(-1, 1)
    best, rows, tokens = best_continuations(totals, log_probs, count)
    assert best.equal(extended.view(3, -1).sort(descending=True).values[:, :count])
    assert best.equal(extended[rows, tokens])


def test_an_ensemble_averages_probabilities():
    models = random_model(seed=1), random_model(seed=2)
    state = Ensemble([begin(model, SOURCES[:1], [5])[0] for model in models])
    expected = sum(full_pass(model, SOURCES[0], []).exp() for model in models) / 2
    torch.testing.assert_close(state.step(torch.tensor([START])).exp(), expected)


@pytest.mark.parametrize("options", [{}, {"temperature": 0.5}, {"top_k": 2}, {"top_p": 0.6}])
def test_samples_follow_the_asked_distribution(options):
    model = random_model(VOCABULARY, 3)
    found = sample(*begin(model, SOURCES[:1] * 20, [1] * 20), range(20), DecodingConfig(beam=200, **options))
    counts = Counter(ids[0] for each in found for ids, _ in each)
    weights = (
        (full_pass(model, SOURCES[0], [])[0] / options.get("temperature", 1)).exp().index_fill(0, torch.tensor(END), 0)
    )
    allowed = []
    for token in weights.argsort(descending=True).tolist()[: options.get("top_k")]:
        allowed += [token] if weights[allowed].sum() < options.get("top_p", 1) * weights.sum() else []
    for token in range(VOCABULARY):
        expected = float(weights[token] / weights[allowed].sum()) if token in allowed else 0
        assert counts[token] / 4000 == pytest.approx(expected, abs=0.03 if expected else 0)


def test_a_sample_depends_on_its_seed_alone_and_reports_its_probability():
    model, config = random_model(VOCABULARY), DecodingConfig(beam=3)
    together = sample(*begin(model, SOURCES, [9, 4, 7]), [5, 6, 7], config)
    (alone,) = sample(*begin(model, SOURCES[2:], [7]), [7], config)
    assert [ids for ids, _ in alone] == [ids for ids, _ in together[2]]
    for ids, total in alone:
        target = [*ids, END][:7]
        assert total == pytest.approx(
            float(full_pass(model, SOURCES[2], target)[range(len(target)), target].sum()), abs=1e-4
        )
