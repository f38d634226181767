"""How fast a device computes, as far as the recipe must know."""

import time
from dataclasses import dataclass

import torch

from mt.config.fields import Precision
from mt.devices.hardware import DTYPES, fastest_precision

# Operations a second that one core or card is assumed to do, in a run that must not depend on a measurement.
_NOMINAL_FLOPS = {"cpu": 8e10, "mps": 2e12, "cuda": 6e13}
_BF16_GAIN_ON_A_CPU = 4  # a Zen 5 core does about 290 GFLOP/s in bf16, and a Zen 3 core 80 in fp32
_LEAST_GAIN_OF_BF16 = 1.3  # how much faster its products must be, to make up for converting to it
_GAIN_OF_THREADS = 0.7  # the speed grows about with this power of their number


@dataclass(frozen=True)
class Hardware:
    kind: str  # cpu, cuda or mps
    precision: Precision
    flops: float  # of large matrix products, over all processes
    memory: float = 0  # bytes of one GPU
    processes: int = 1
    cores: float = 1  # a CPU's threads and processes together do the work of this many


def estimate_hardware(device: torch.device, processes: int, is_timed: bool) -> Hardware:
    """Of all threads and processes together. Only a run against the clock may time it: others must be repeatable."""
    precision, flops = fastest_precision(device), _NOMINAL_FLOPS[device.type]
    if is_timed:
        measured = measure_flops(device, precision, "fp32" if device.type == "cpu" else precision)
        if measured.get("fp32", 0) > measured[precision] / _LEAST_GAIN_OF_BF16:
            precision = "fp32"
        flops = measured[precision]
    elif device.type == "cpu" and precision == "bf16":
        flops *= _BF16_GAIN_ON_A_CPU
    cores = processes * (torch.get_num_threads() ** _GAIN_OF_THREADS if device.type == "cpu" else 1)
    memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0
    return Hardware(device.type, precision, flops * cores, memory, processes, cores)


def measure_flops(device: torch.device, *precisions: Precision) -> dict[Precision, float]:
    """Floating-point operations a second in a matrix product like those of training. It takes about 0.3 s.

    The precisions take turns, so that a slow spell of the computer cannot make one look worse than another.
    A CPU is timed on one thread, since several would wait for each other whenever a core is busy.
    """
    rows, size = (2048, 256) if device.type == "cpu" else (16384, 1024)
    factors = {each: torch.ones(rows, size, device=device, dtype=DTYPES[each]) for each in precisions}
    fastest, deadline, rounds = dict.fromkeys(precisions, float("inf")), time.perf_counter() + 0.3, 0
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        while time.perf_counter() < deadline or rounds < 5:
            for precision, factor in factors.items():
                start = time.perf_counter()
                (factor @ factor[:size].T)[0, 0].item()
                fastest[precision] = min(fastest[precision], time.perf_counter() - start)
            rounds += 1
    finally:
        torch.set_num_threads(threads)
    return {precision: 2 * rows * size * size / seconds for precision, seconds in fastest.items()}
