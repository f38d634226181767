import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import torch

from mt.config.sections import TrainingConfig
from mt.dataset.store import Example, Store
from mt.errors import Failure
from mt.lanes import Lanes
from mt.training.initialisation import cooccurrence_embeddings
from mt.training.learner import Learner
from mt.training.ranks import Ranks
from tests.toys import random_model

RANDOM = np.random.default_rng(0)
STORE = Store.of(
    [Example(*(RANDOM.integers(3, 23, RANDOM.integers(2, 9)).tolist() for _ in "st"), 0) for _ in range(24)]
)
ROWS = np.arange(24)


def learner(device="cpu", hook=None, lanes=None, dropout=0, **settings):
    model = random_model(dropout=dropout).to(device)
    if hook:
        model.decoder_norm.register_forward_hook(lambda _, __, output: hook(output))
    return Learner(model, STORE, 1, TrainingConfig(**settings), Ranks(), lanes or Lanes())


@pytest.fixture
def lanes():
    with ThreadPoolExecutor(3) as pool:
        yield Lanes(3, pool)


def momentum_after_one_update(made):
    """It is proportional to the clipped gradient."""
    made.update(ROWS, 1, 1.0)
    return made.state()["momentum"].cpu()


def test_micro_batches_add_up_to_the_whole_update():
    torch.testing.assert_close(*(momentum_after_one_update(learner(micro_batch_tokens=size)) for size in (20, 1000)))


@pytest.mark.parametrize("rows", [ROWS, ROWS[:2]], ids=["many pairs", "fewer pairs than lanes"])
def test_lanes_add_up_to_the_whole_update(lanes, rows):
    learners = [learner(lanes=each, sampled_softmax=True) for each in (Lanes(), lanes)]
    torch.testing.assert_close(*([made.update(rows, update, 0.1) for update in (1, 2, 3)] for made in learners))
    torch.testing.assert_close(*(made.state() for made in learners), atol=1e-4, rtol=1e-3)


def test_lanes_give_the_same_bytes_in_whatever_order_their_threads_run(lanes):
    def dawdle(_):
        time.sleep(random.random() / 100)

    learners = [learner(lanes=each, dropout=0.3, hook=dawdle) for each in (Lanes(3), lanes)]
    for made, update in product(learners, range(1, 6)):
        made.update(ROWS, update, 1.0)
    torch.testing.assert_close(*(made.state() for made in learners), atol=0, rtol=0)


def test_the_gradient_is_clipped():
    momentum = momentum_after_one_update(learner(optimizer="adam", clip_norm=0.01))
    assert momentum.norm() == pytest.approx(0.1 * 0.01, rel=1e-3)


def short_of_memory(limit):
    def hook(output):
        if len(output) > limit:
            raise torch.OutOfMemoryError("injected")

    return hook


def test_running_out_of_memory_halves_the_micro_batch_and_keeps_the_update():
    torch.testing.assert_close(*(momentum_after_one_update(learner(hook=short_of_memory(size))) for size in (25, 1000)))


def test_running_out_of_memory_on_one_pair_is_a_message(lanes):
    with pytest.raises(Failure, match="out of memory"):
        learner(hook=short_of_memory(0), lanes=lanes).update(ROWS, 1, 1.0)


def test_an_update_with_a_nan_is_skipped_and_many_stop_the_run():
    factor = [float("nan")]
    made = learner(hook=lambda output: output * factor[0])
    before = made.state()["weights"].clone()
    made.update(ROWS, 1, 1.0)
    assert torch.equal(made.state()["weights"], before)
    factor[0] = 1.0
    made.update(ROWS, 2, 1.0)
    made.check_health()
    assert not torch.equal(made.state()["weights"], before)
    factor[0] = float("inf")
    for update in range(3, 23):
        made.update(ROWS, update, 1.0)
    assert all(tensor.isfinite().all() for tensor in made.state().values())
    with pytest.raises(Failure, match="diverged"):
        made.check_health()


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_half_precision_gives_nearly_the_gradient_of_fp32(device, precision):
    low, exact = (momentum_after_one_update(made) for made in (learner(device, precision=precision), learner()))
    assert (low - exact).norm() < 0.05 * exact.norm()


@pytest.mark.gpu
def test_an_update_never_makes_the_host_wait():
    made = learner("cuda", precision="fp16")
    made.update(ROWS, 1, 1.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = made.update(ROWS, 2, 1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


def test_counted_embeddings_put_each_word_nearest_to_its_translation():
    sources = [RANDOM.integers(0, 50, 5) for _ in range(500)]
    torch.manual_seed(0)
    vectors, _ = cooccurrence_embeddings(Store.of([Example(source, source + 50, 0) for source in sources]), 100, 16)
    assert (vectors[:50] @ vectors[50:].T).argmax(dim=1).tolist() == list(range(50))
