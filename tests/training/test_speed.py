import itertools

import pytest
import torch
from torch.overrides import TorchFunctionMode

from mt.config.presets import shape
from mt.devices.hardware import Hardware
from mt.model.transformer import Transformer
from mt.training.corpus_size import CorpusSize
from mt.training.recipe import choose_recipe, tokens_per_second
from mt.training.speed import estimate_hardware, measure_flops
from tests.toys import CPU

ZEN_5 = {"bf16": Hardware("cpu", "bf16", 465e9, 1.54e9), "fp32": Hardware("cpu", "fp32", 107e9, 1.29e9)}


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
    ("precision", "model", "batch_tokens", "measured"),
    [
        ("bf16", shape(2, 1, 64, 2, 128), 500, 26_002),
        ("bf16", shape(2, 2, 128, 2, 256), 1000, 17_484),
        ("bf16", shape(4, 2, 192, 4, 384), 3200, 9_529),
        ("fp32", shape(2, 2, 128, 2, 256), 1000, 9_738),
        ("fp32", shape(4, 2, 192, 4, 384), 3200, 3_843),
    ],
)
def test_the_estimate_is_near_the_speed_that_a_real_core_had(precision, model, batch_tokens, measured):
    corpus, core = CorpusSize(7e5, 0.9, 100, 23, 500), ZEN_5[precision]
    config = choose_recipe({"model": model, "training": {"time": 600, "batch_tokens": batch_tokens}}, corpus, core)
    assert tokens_per_second(config, corpus, core) == pytest.approx(measured, rel=0.2)


def test_a_core_that_multiplies_as_fast_but_runs_a_model_slower_plans_a_shorter_run(monkeypatch):
    ticks, plans, forward = itertools.count(), [], Transformer.forward
    monkeypatch.setattr("mt.training.speed.time.perf_counter", lambda: next(ticks) / 1000)
    for milliseconds in (10, 40):

        def slow_forward(*arguments, milliseconds=milliseconds):
            list(itertools.islice(ticks, milliseconds))
            return forward(*arguments)

        monkeypatch.setattr(Transformer, "forward", slow_forward)
        core = estimate_hardware(CPU, 1, is_timed=True)
        plans.append(choose_recipe({"training": {"time": 600}}, CorpusSize(5e5, 1, 100, 20, 500), core).training)
    quick, slow = plans
    assert quick.batch_tokens > slow.batch_tokens
    assert quick.phrases > slow.phrases
