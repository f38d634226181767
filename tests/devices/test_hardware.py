import pytest
import torch

from mt.devices.hardware import open_device
from mt.errors import UserError
from tests.toys import CPU


def test_mps_is_used_only_when_asked_for(monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: True)
    assert [open_device(name, None).type for name in ("auto", "mps")] == ["cpu", "mps"]


@pytest.fixture
def p100(monkeypatch):
    """As a build of torch without code for it shows it."""

    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for…")

    answers = {"is_available": True, "is_initialized": True, "device_count": 1, "get_device_name": "Tesla P100"}
    for name, answer in (answers | {"get_device_capability": (6, 0), "get_arch_list": ["sm_75", "sm_80"]}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch, "ones", no_kernel)


def test_a_card_that_torch_has_no_code_for_is_passed_over_and_refused_by_name(p100, monkeypatch):
    monkeypatch.setattr("mt.devices.hardware.log.warning", (warnings := []).append)
    assert open_device("auto", None) == CPU
    assert all(word in warnings[0] for word in ("Tesla P100", "no kernel image", "sm_60", "sm_75 sm_80", "CPU"))
    with pytest.raises(UserError, match="Tesla P100"):
        open_device("cuda", None)


def test_a_card_on_which_cuda_does_not_start_is_passed_over(p100, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    for name in ("get_device_name", "get_device_capability"):
        monkeypatch.setattr(torch.cuda, name, torch.ones)
    assert open_device("auto", None) == CPU
