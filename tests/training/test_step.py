import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
import torch

from mt.config.sections import TrainingConfig
from mt.dataset.batch import Batch
from mt.dataset.store import Example, Store
from mt.devices.distributed import Processes
from mt.devices.lanes import Lanes
from mt.errors import Failure
from mt.training.loss import Objective, SampledPieces
from mt.training.optimizer import flatten_gradients, in_flat_order
from mt.training.step import TrainStep
from tests.toys import random_model, random_store

STORE = random_store(24)
BATCH = Batch.from_store(STORE, np.arange(24), 1)


def train_step(device="cpu", hook=None, lanes=None, dropout=0, **settings):
    model = random_model(dropout=dropout).to(device)
    if hook:
        model.decoder_norm.register_forward_hook(lambda _, __, output: hook(output))
    return TrainStep(model, STORE.target_counts(23), TrainingConfig(**settings), Processes(), lanes or Lanes())


@pytest.fixture
def lanes():
    with ThreadPoolExecutor(3) as pool:
        yield Lanes(3, pool)


def momentum_after_one_update(step):
    """It is proportional to the clipped gradient."""
    step(BATCH, 1, 1.0)
    return step.tensors()["momentum"].cpu()


def test_micro_batches_add_up_to_the_whole_update():
    torch.testing.assert_close(*(momentum_after_one_update(train_step(micro_batch_tokens=size)) for size in (20, 1000)))


@pytest.mark.parametrize(
    "batch", [BATCH, Batch.from_store(STORE, np.arange(2), 1)], ids=["many pairs", "fewer pairs than lanes"]
)
def test_lanes_add_up_to_the_whole_update(lanes, batch):
    steps = [train_step(lanes=each, sampled_softmax=True, embedding_rate=0.05) for each in (Lanes(), lanes)]
    torch.testing.assert_close(*([step(batch, update, 0.1) for update in (1, 2, 3)] for step in steps))
    torch.testing.assert_close(*(step.tensors() for step in steps), atol=1e-4, rtol=1e-3)


def test_lanes_give_the_same_bytes_in_whatever_order_their_threads_run(lanes):
    def dawdle(_):
        time.sleep(random.random() / 100)

    steps = [train_step(lanes=each, dropout=0.3, hook=dawdle) for each in (Lanes(3), lanes)]
    for step, update in product(steps, range(1, 6)):
        step(BATCH, update, 1.0)
    torch.testing.assert_close(*(step.tensors() for step in steps), atol=0, rtol=0)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("sampled", [None, SampledPieces(torch.arange(23), torch.ones(23))], ids=["full", "sampled"])
def test_gradients_added_to_the_flat_vector_are_those_of_plain_autograd(tied, sampled):
    plain, flattened = (random_model(tied_embeddings=tied) for _ in range(2))
    flat = flatten_gradients(flattened)
    for model, micro_batch in product((plain, flattened), BATCH.micro_batches(range(24), 60, 1)):
        Objective(model, 0.1, "fp32")(micro_batch, sampled, None).backward()
    expected = torch.cat([each.grad.flatten() for each in in_flat_order(plain)])
    torch.testing.assert_close(flat, expected, atol=1e-4, rtol=1e-4)


def test_muon_gives_the_same_weights_in_parts_as_in_whole_stacks(monkeypatch):
    whole, in_parts = train_step(), train_step()
    whole(BATCH, 1, 1.0)
    monkeypatch.setattr("mt.training.optimizer._WEIGHTS_IN_A_CACHE", 700)
    in_parts(BATCH, 1, 1.0)
    torch.testing.assert_close(in_parts.tensors(), whole.tensors())


def test_the_gradient_is_clipped():
    momentum = momentum_after_one_update(train_step(optimizer="adam", clip_norm=0.01))
    assert momentum.norm() == pytest.approx(0.1 * 0.01, rel=1e-3)


def short_of_memory(limit):
    def hook(output):
        if len(output) > limit:
            raise torch.OutOfMemoryError("injected")

    return hook


def test_running_out_of_memory_halves_the_micro_batch_and_keeps_the_update():
    torch.testing.assert_close(
        *(momentum_after_one_update(train_step(hook=short_of_memory(size))) for size in (25, 1000))
    )


def test_running_out_of_memory_while_packing_halves_the_micro_batch_too(monkeypatch):
    expected, real = momentum_after_one_update(train_step()), Batch._select

    def select(batch, pairs, multiple):
        if len(pairs) > 12:
            raise MemoryError
        return real(batch, pairs, multiple)

    monkeypatch.setattr(Batch, "_select", select)
    torch.testing.assert_close(momentum_after_one_update(train_step()), expected)


def test_running_out_of_memory_on_one_pair_is_a_message(lanes):
    with pytest.raises(Failure, match="out of memory"):
        train_step(hook=short_of_memory(0), lanes=lanes)(BATCH, 1, 1.0)


@pytest.mark.parametrize("embedding_rate", [0, 0.05])
def test_an_update_with_a_nan_is_skipped_and_many_stop_the_run(embedding_rate):
    factor = [float("nan")]
    step = train_step(hook=lambda output: output * factor[0], embedding_rate=embedding_rate)
    before = step.tensors()["weights"].clone()
    step(BATCH, 1, 1.0)
    assert torch.equal(step.tensors()["weights"], before)
    factor[0] = 1.0
    step(BATCH, 2, 1.0)
    step.check_health()
    assert not torch.equal(step.tensors()["weights"], before)
    factor[0] = float("inf")
    for update in range(3, 23):
        step(BATCH, update, 1.0)
    assert all(tensor.isfinite().all() for tensor in step.tensors().values())
    with pytest.raises(Failure, match="diverged"):
        step.check_health()


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_half_precision_gives_nearly_the_gradient_of_fp32(device, precision):
    low, exact = (momentum_after_one_update(step) for step in (train_step(device, precision=precision), train_step()))
    assert (low - exact).norm() < 0.05 * exact.norm()


@pytest.mark.gpu
def test_an_update_never_makes_the_host_wait():
    step = train_step("cuda", precision="fp16", embedding_rate=0.05)
    step(BATCH, 1, 1.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step(BATCH, 2, 1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


def test_a_batch_holds_the_pairs_of_its_rows_with_the_targets_shifted():
    store = Store.of([Example([3, 2], [4, 5, 2], 0), Example([6, 7, 8, 2], [9, 2], 0), Example([10, 2], [11, 2], 0)])
    batch = Batch.from_store(store, np.array([2, 0, 1]), 1)
    (longest,), (two,) = batch.micro_batches([2], 100, 1), batch.micro_batches([0, 1], 6, 4)
    assert (longest.source.ids.tolist(), longest.target.ids.tolist()) == ([6, 7, 8, 2], [1, 9])
    assert (two.target.ids.tolist(), two.labels.tolist()) == ([1, 4, 5, 1, 11, 0, 0, 0], [4, 5, 2, 11, 2])
    assert [len(each) for each in batch.micro_batches([0, 1, 2], 6, 1)] == [1, 2]


@pytest.mark.parametrize("averaging", [0, 0.5])
def test_the_averaged_model_weighs_each_update_by_a_power_of_its_number(averaging):
    """With a half, update n counts in proportion to n. With none, only the last one counts."""
    step, history = train_step(averaging=averaging), []
    for update in range(1, 7):
        step(BATCH, update, 1.0)
        history.append(step.tensors()["weights"].clone())
    expected = sum(n * weights for n, weights in enumerate(history, 1)) / 21 if averaging else history[-1]
    torch.testing.assert_close(torch.cat([each.flatten() for each in in_flat_order(step.averaged_model)]), expected)


def test_fp16_lowers_its_loss_scale_until_the_gradient_fits_and_then_learns():
    step = train_step(precision="fp16", hook=lambda output: output * 100)
    start, scales, changed = step.tensors()["weights"].clone(), [], []
    for update in range(1, 13):
        step(BATCH, update, 0.01)
        scales.append(float(step.tensors()["loss_scale_share"]))
        changed.append(not torch.equal(step.tensors()["weights"], start))
    skipped = changed.index(True)
    assert skipped > 1 and scales[:skipped] == [0.5**n for n in range(1, skipped + 1)]
    assert scales[skipped] > scales[skipped - 1]
