"""Which device to compute on, and in which precision."""

import logging
import re
from dataclasses import dataclass

import torch

from mt.config.fields import Precision
from mt.devices.cpu import keep_freed_memory
from mt.errors import UserError

log = logging.getLogger(__name__)

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass(frozen=True)
class Hardware:
    kind: str  # cpu, cuda or mps
    precision: Precision
    flops: float  # of large matrix products, over all threads and processes
    memory: float = 0  # bytes of one GPU
    processes: int = 1
    cores: float = 1  # a CPU's threads and processes together do the work of this many
    other_work_per_second: float = 8e8  # of one core, besides products; the default is a Zen 3's


def open_device(name: str, threads: int | None, local_rank: int = 0) -> torch.device:
    """Check that the device exists, and set up torch for it."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UserError(f"there is no device '{name}'.", "$device should be auto, cpu, mps, cuda or cuda:N.")
    is_auto = name == "auto"
    if is_auto:  # never MPS, which is unmeasured and keeps memory for every new shape of batch
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(f"cuda:{local_rank}" if name == "cuda" else name)
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if (device.index or 0) >= present[device.type]:
        raise UserError(
            f"the device {device} is absent: torch {torch.__version__} sees {present[device.type]} of its kind.",
            "Use $device cpu, or install a build of torch for that device.",
        )
    if device.type == "cuda" and (cause := _why_unusable(device)):
        if not is_auto:
            raise UserError(cause, "Use $device cpu, or install a build of torch for that card.")
        log.warning(f"{cause} The CPU is used instead. To use the card, install a build of torch for it.")
        device = torch.device("cpu")
    if device.type == "cuda":
        torch.cuda.set_device(device)
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for every sentence length
    if threads:
        torch.set_num_threads(threads)
    keep_freed_memory()
    return device


def _why_unusable(card: torch.device) -> str | None:
    """torch calls a card available even if its build has no code for it, as for a P100. Only a kernel shows that."""
    try:
        torch.ones(1, device=card).item()
    except Exception as error:  # torch's errors on starting CUDA have no common base
        if is_out_of_memory(error):
            raise UserError(f"{card} has no free memory.", "Wait for it, or choose another $device.") from None
        built_for, said = " ".join(torch.cuda.get_arch_list()), str(error).partition("\n")[0]
        if not torch.cuda.is_initialized():  # asking about the card would raise the same error
            return f"torch {torch.__version__} cannot start CUDA ({said})."
        major, minor = torch.cuda.get_device_capability(card)
        return (
            f"torch {torch.__version__} cannot compute on the {device_name(card)} ({said}). "
            f"That card is sm_{major}{minor}, and this build is for {built_for}."
        )
    return None


def device_name(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return str(torch.cpu.get_capabilities().get("cpu_name", "CPU")) if device.type == "cpu" else "Apple GPU"


def fastest_precision(device: torch.device) -> Precision:
    """By the device's instructions. On Intel CPUs without AMX, bf16 products are slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    amd = "AMD" in str(features.get("cpu_name"))
    return "bf16" if features.get("amx_bf16") or (amd and features.get("avx512_bf16")) else "fp32"


def is_out_of_memory(error: BaseException) -> bool:
    """CUDA has an error type for it; the CPU and MPS allocators have only their words."""
    words = "out of memory", "can't allocate memory", "not enough memory"
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(word in str(error) for word in words)
