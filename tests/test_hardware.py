import pytest
import torch
from torch.overrides import TorchFunctionMode

from mt.hardware import measure_flops, open_device
from tests.toys import CPU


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


def test_mps_is_used_only_when_asked_for(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert [open_device(name, None).type for name in ("auto", "mps")] == ["cpu", "mps"]
