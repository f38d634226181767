import itertools
from dataclasses import replace

import pytest
import torch
from torch.overrides import TorchFunctionMode

from mt.config.presets import shape
from mt.devices.hardware import Hardware
from mt.model.transformer import Transformer
from mt.training.corpus_size import CorpusSize
from mt.training.recipe import choose_recipe, tokens_per_second
from mt.training.speed import estimate_hardware, measure_flops, seconds_per_token
from tests.toys import CPU

ZEN_5 = Hardware("cpu", "bf16", 465e9, other_work_per_second=1.54e9)
ZEN_5_IN_FP32 = Hardware("cpu", "fp32", 107e9, other_work_per_second=1.29e9)


@pytest.mark.parametrize("threads", [3], indirect=True)
def test_precisions_are_timed_in_turns_on_one_thread_so_that_other_programs_cannot_decide_between_them(threads):
    products = []

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if "matmul" in function.__name__:
                products.append((args[0].dtype, torch.get_num_threads()))
            return function(*args, **kwargs or {})

    with Watch():
        assert list(measure_flops(CPU, "bf16", "fp32")) == ["bf16", "fp32"]
    assert torch.get_num_threads() == threads
    assert products == [(torch.bfloat16, 1), (torch.float32, 1)] * max(2, len(products) // 2)


@pytest.mark.parametrize(
    ("core", "model", "batch_tokens", "measured"),
    [
        (ZEN_5, shape(2, 1, 64, 2, 128), 500, 26_002),
        (ZEN_5, shape(2, 2, 128, 2, 256), 1000, 17_484),
        (ZEN_5, shape(4, 2, 192, 4, 384), 3200, 9_529),
        (ZEN_5_IN_FP32, shape(2, 2, 128, 2, 256), 1000, 9_738),
        (ZEN_5_IN_FP32, shape(4, 2, 192, 4, 384), 3200, 3_843),
        (replace(ZEN_5, flops=755e9, cores=1.62), shape(2, 2, 128, 2, 256), 1200, 24_748),
    ],
)
def test_the_estimate_is_near_the_speed_that_a_real_core_had(core, model, batch_tokens, measured):
    corpus = CorpusSize(7e5, 0.9, 100, 23, 500)
    config = choose_recipe({"model": model, "training": {"time": 600, "batch_tokens": batch_tokens}}, corpus, core)
    assert tokens_per_second(config, corpus, core) == pytest.approx(measured, rel=0.2)


@pytest.mark.parametrize("threads", [1], indirect=True)
@pytest.mark.parametrize("milliseconds", [10, 40])
def test_the_estimate_for_the_timed_model_is_the_time_that_it_took(monkeypatch, threads, milliseconds):
    ticks, passes, forward = itertools.count(), [], Transformer.forward

    def slow_forward(model, source, target):
        list(itertools.islice(ticks, milliseconds - 1))
        passes.append((model, len(target.ids)))
        return forward(model, source, target)

    monkeypatch.setattr("mt.training.speed.time.perf_counter", lambda: next(ticks) / 1000)
    monkeypatch.setattr(Transformer, "forward", slow_forward)
    core = estimate_hardware(CPU, 1, is_timed=True)
    model, tokens = passes[0]
    matrices = [weight for weight in model.parameters() if weight.ndim == 2 and weight.grad is not None]
    operations = 6 * sum(weight.numel() for weight in matrices)
    assert tokens * seconds_per_token(model.config, operations, 10**9, core) == pytest.approx(milliseconds / 1000, 1e-3)
