"""The code that a GPU runs, checked without one.

Tensors on the `meta` device have no values, but show what would mix devices or make the host wait. With `is_cpu`
denied, a CPU takes the GPU's branches with real values.
"""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from mt.config.sections import DecodingConfig, TrainingConfig
from mt.dataset.batch import Batch
from mt.dataset.shapes import Shape
from mt.devices.distributed import Processes
from mt.devices.lanes import Lanes
from mt.engines.protocol import Request
from mt.engines.torch_engine import TorchEngine
from mt.training.loss import Objective
from mt.training.step import TrainStep
from tests.toys import CPU, random_model, random_store, toy_tokenizer

aten = torch.ops.aten
STORE = random_store(24)
BATCH = Batch.from_store(STORE, np.arange(24), 1)
REQUESTS = [Request([70 + place for place in range(length)], cap, cap) for length, cap in ((5, 9), (2, 4), (7, 6))]
SEARCHES = {
    "beam": DecodingConfig(beam=3),
    "greedy": DecodingConfig(beam=1),
    "sampling": DecodingConfig(beam=3, sample=True, top_k=20, top_p=0.9),
}


class Watch(TorchDispatchMode):
    """Notes what the host reads from the meta device, and makes up the answers."""

    def __init__(self):
        super().__init__()
        self.reads, self.mixed = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        if not any(each.is_meta for each in tensors):
            return operation(*args, **kwargs)
        if any(not each.is_meta and each.ndim for each in tensors):  # CUDA too takes a single number from the host
            self.mixed.append(operation)
        if operation.overloadpacket in (aten.to, aten._to_copy) and CPU in (*args[1:], kwargs.get("device")):
            self.reads.append(operation)
            return torch.full(args[0].shape, toy_tokenizer().end, dtype=args[0].dtype)
        if operation.overloadpacket in (aten.item, aten._local_scalar_dense):
            self.reads.append(operation)
            return max(request.cap for request in REQUESTS)
        if operation is aten.nonzero.default:  # one sentence ends at each step
            self.reads.append(operation)
            return torch.empty(len(args[0]) - 1, args[0].ndim, dtype=torch.long, device="meta")
        if operation.overloadpacket in (aten.index, aten.index_put, aten.index_put_):
            self.reads += [operation for index in args[1] if index is not None and index.dtype == torch.bool]
        return operation(*args, **kwargs)  # anything else that needs values raises an error here


@contextmanager
def gpu_branches():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.Tensor, "is_cpu", property(lambda _: False))
        patch.setattr("mt.training.worker.size_multiple", lambda *_: 64)
        yield


def train_step(device="cpu", dropout=0, **settings):
    model = random_model(dropout=dropout).to(device)
    return TrainStep(model, STORE.target_counts(23), TrainingConfig(**settings), Processes(), Lanes())


def engine(device="cpu", members=1, **options):
    tokenizer = toy_tokenizer()
    models = [random_model(len(tokenizer), seed) for seed in range(members)]
    for model in models:
        model.output_bias.data[tokenizer.end] += 3  # so that some translations end before their cap
    return TorchEngine([model.to(device) for model in models], tokenizer, **options)


def test_the_watch_sees_reads_and_mixed_devices():
    x = torch.zeros(3, device="meta")
    with Watch() as watch:
        x.tolist(), x.sum().item(), x.nonzero(), x[torch.tensor([0, 1])]
    assert (len(watch.reads), len(watch.mixed)) == (3, 1)


@pytest.mark.parametrize("settings", [{}, {"sampled_softmax": True, "optimizer": "adam", "micro_batch_tokens": 120}])
def test_an_update_mixes_no_devices_and_reads_nothing_back(settings):
    step = train_step("meta", dropout=0.1, **settings)
    with Watch() as watch:
        loss = step(BATCH, 1, 1.0)
    assert loss.is_meta and watch.mixed == watch.reads == []


@pytest.mark.parametrize("search", SEARCHES)
def test_a_step_of_search_mixes_no_devices_and_reads_back_once(search):
    on_meta = engine("meta", members=2)
    counts = []
    for sentences in (1, 3):  # which take as many steps
        with Watch() as watch:
            on_meta.generate(REQUESTS[:sentences], SEARCHES[search])
        assert watch.mixed == []
        counts.append(len(watch.reads))
    assert counts[1] - counts[0] == 2


def test_scoring_mixes_no_devices_and_reads_back_once():
    on_meta, sources = engine("meta", members=2), [request.source for request in REQUESTS]
    with Watch() as watch:
        on_meta.score(sources, sources)
    assert watch.mixed == [] and len(watch.reads) == 1


@pytest.mark.parametrize("sampled", [False, True])
def test_the_gpu_branches_give_the_same_update(sampled):
    steps = [train_step(sampled_softmax=sampled) for _ in range(2)]
    expected = steps[0](BATCH, 1, 0.1)
    with gpu_branches():
        torch.testing.assert_close(steps[1](BATCH, 1, 0.1), expected)
    torch.testing.assert_close(*(step.tensors()["momentum"] for step in steps), atol=1e-7, rtol=1e-4)


def test_a_batch_that_is_filled_up_for_a_cuda_graph_gives_the_same_gradient():
    model = random_model()
    objective, filled = Objective(model, 0.1, "fp32"), BATCH.filled(Shape(*(size + 9 for size in BATCH.shape)))
    with gpu_branches():
        losses = [objective(batch, None, None) for batch in (BATCH, filled)]
        gradients = [torch.autograd.grad(loss, list(model.parameters())) for loss in losses]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_only_attention_to_the_source_is_given_a_mask(monkeypatch):
    fused, calls = torch.nn.functional.scaled_dot_product_attention, []

    def record(query, key, value, mask=None, is_causal=False):
        calls.append((mask is not None, is_causal))
        return fused(query, key, value, mask, is_causal=is_causal)

    monkeypatch.setattr("torch.nn.functional.scaled_dot_product_attention", record)
    with gpu_branches():
        random_model(encoder_layers=1, decoder_layers=1)(BATCH.source, BATCH.target)
    assert calls == [(True, False), (False, True), (True, False)]


@pytest.mark.parametrize("search", SEARCHES)
def test_the_gpu_branches_find_the_same_translations(search):
    expected = engine().generate(REQUESTS, SEARCHES[search])
    with gpu_branches():
        found = engine().generate(REQUESTS, SEARCHES[search])
    assert found == [[(ids, pytest.approx(total, abs=1e-4)) for ids, total in each] for each in expected]


def test_search_in_bf16_finds_nearly_as_likely_translations():
    exact, low = engine(), engine(search_dtype=torch.bfloat16)
    expected, sources = exact.generate(REQUESTS, SEARCHES["beam"]), [request.source for request in REQUESTS]
    with gpu_branches():
        found = low.generate(REQUESTS, SEARCHES["beam"])
    means = [[total / (len(ids) + 1) for (ids, total), *_ in each] for each in (found, expected)]
    assert means[0] != means[1] and means[0] == pytest.approx(means[1], rel=0.05)
    assert low.score(sources, sources) == exact.score(sources, sources)


@pytest.mark.parametrize("search", SEARCHES)
def test_search_ranks_no_empty_tensor_since_mps_cannot(search, monkeypatch):
    topk, sizes = torch.Tensor.topk, []
    monkeypatch.setattr(torch.Tensor, "topk", lambda tensor, k: sizes.append(tensor.numel()) or topk(tensor, k))
    with gpu_branches():
        engine().generate(REQUESTS, SEARCHES[search])
    assert min(sizes) > 0
