"""How fast a device trains, as far as the recipe must know.

Time goes to matrix products and to other work, such as norms and softmax. Products grow with the square of the width,
and the rest with the width. So other work is counted as the products' operations, divided by the width.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch

from mt.config.fields import Precision
from mt.config.presets import shape
from mt.config.sections import ModelConfig
from mt.devices.hardware import DTYPES, Hardware, fastest_precision
from mt.devices.precision import autocast
from mt.model.packing import Packed
from mt.model.size import depth, layer_weights
from mt.model.transformer import Transformer

# Operations a second that one core or card is assumed to do, in a run that must not depend on a measurement.
_NOMINAL_FLOPS = {"cpu": 8e10, "mps": 2e12, "cuda": 6e13}
_BF16_GAIN_ON_A_CPU = 4  # a Zen 5 core does 290 GFLOP/s or more in bf16, and a Zen 3 core 80 in fp32
_LEAST_GAIN_OF_BF16 = 1.3  # how much faster its products must be, to make up for converting to it
_GAIN_OF_THREADS = 0.7  # the speed grows about with this power of their number
# Calls from Python and the optimiser, in an update of any size. More cores hardly help. Fitted to three shapes.
_OTHER_WORK_OF_A_LAYER = 5.6e6
_HALF_SPEED_WIDTH = {"cuda": 1000, "mps": 110}  # at which half the time goes to other work than products
_SECONDS_TO_LAUNCH_A_LAYER = 0.002  # on a GPU
_TIMED_SECONDS, _FEWEST_TIMED_ROUNDS = 0.3, 5


def seconds_per_token(model: ModelConfig, operations: float, batch_tokens: int, hardware: Hardware) -> float:
    """An estimate, for a token whose products take so many `operations`."""
    layers, in_products = depth(model), operations / hardware.flops
    if hardware.kind == "cpu":
        other_work = operations / model.width / hardware.cores + _OTHER_WORK_OF_A_LAYER * layers / batch_tokens
        return in_products + other_work / hardware.other_work_per_second
    computing = in_products * (1 + _HALF_SPEED_WIDTH[hardware.kind] / model.width)
    return max(computing, _SECONDS_TO_LAUNCH_A_LAYER * layers / batch_tokens)


def estimate_hardware(device: torch.device, processes: int, is_timed: bool) -> Hardware:
    """Of all threads and processes together. Only a run against the clock may time it: others must be repeatable."""
    precision, flops = fastest_precision(device), _NOMINAL_FLOPS[device.type]
    is_cpu = device.type == "cpu"
    if is_timed:
        measured = measure_flops(device, precision, "fp32" if is_cpu else precision)
        if measured.get("fp32", 0) > measured[precision] / _LEAST_GAIN_OF_BF16:
            precision = "fp32"
        flops = measured[precision]
    elif is_cpu and precision == "bf16":
        flops *= _BF16_GAIN_ON_A_CPU
    cores = processes * (torch.get_num_threads() ** _GAIN_OF_THREADS if is_cpu else 1)
    memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0
    hardware = Hardware(device.type, precision, flops * cores, memory, processes, cores)
    if is_timed and is_cpu:
        return replace(hardware, other_work_per_second=_measure_other_work(device, precision, flops))
    return hardware


def measure_flops(device: torch.device, *precisions: Precision) -> dict[Precision, float]:
    """Floating-point operations a second in a matrix product like those of training."""
    rows, size = (2048, 256) if device.type == "cpu" else (16384, 1024)

    def multiply(factor: torch.Tensor) -> None:
        (factor @ factor[:size].T)[0, 0].item()

    factors = [torch.ones(rows, size, device=device, dtype=DTYPES[each]) for each in precisions]
    times = _least_seconds([partial(multiply, factor) for factor in factors])
    return {each: 2 * rows * size * size / seconds for each, seconds in zip(precisions, times, strict=True)}


def _measure_other_work(device: torch.device, precision: Precision, flops: float) -> float:
    """How much a core does in a second, from the time that a small model takes beyond that of its products.

    The products cannot tell it: a Xeon with AMX multiplies faster than a Zen 5, and trains at half its speed.
    """
    config = ModelConfig.model_validate(shape(1, 1, 128, 2, 256))
    model, sentences = Transformer(config, vocab_size=1), Packed.of([[0] * 32] * 16, device)

    def forward_and_backward() -> None:
        with autocast(device, precision):
            hidden = model(sentences, sentences)
        hidden.sum().backward()

    (seconds,) = _least_seconds([forward_and_backward])
    operations = 6 * sum(layer_weights(config)) * len(sentences.ids)
    # Products that were timed in a busy spell might seem to take all of the time, so a quarter is always left.
    in_other_work = max(seconds - operations / flops, seconds / 4)
    return operations / config.width / in_other_work


def _least_seconds(tasks: Sequence[Callable[[], None]]) -> list[float]:
    """The tasks take turns, so that a slow spell of the computer cannot make one look worse than another.

    A CPU is timed on one thread, since several would wait for each other whenever a core is busy.
    """
    least, deadline, rounds = [math.inf] * len(tasks), time.perf_counter() + _TIMED_SECONDS, 0
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        while time.perf_counter() < deadline or rounds < _FEWEST_TIMED_ROUNDS:
            for index, task in enumerate(tasks):
                start = time.perf_counter()
                task()
                least[index] = min(least[index], time.perf_counter() - start)
            rounds += 1
    finally:
        torch.set_num_threads(threads)
    return least
