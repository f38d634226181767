"""All that needs a GPU, in under 8 minutes and with no network: python -m scripts.benchmarks.gpu MULTI30K_FOLDER

With `--cpu` in place of the folder, the same steps run small, on the CPU and the synthetic corpus.
"""

import json
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

import mt
from mt.config.loading import build_config, revise
from mt.dataset.batch import Batch
from mt.dataset.plan import plan_epoch
from mt.dataset.store import Example, Store
from mt.files import read_lines
from mt.hardware import DTYPES, device_name, fastest_precision, measure_flops, open_device
from mt.lanes import Lanes
from mt.model.transformer import Transformer
from mt.training.distributed import Processes
from mt.training.recipe import layer_weights
from mt.training.step import TrainStep
from scripts.benchmarks.measuring import MT, measure, print_table

DENSE_BF16_PEAKS = {"H100 PCIe": 756e12, "H100": 989e12, "H200": 989e12, "A100": 312e12}  # from the data sheets


def random_store(vocab_size, pairs):
    random = np.random.default_rng(0)
    lengths = random.integers(10, 50, pairs)
    return Store.of(
        [Example(*(random.integers(3, vocab_size, each + random.integers(-3, 4)) for _ in "st"), 0) for each in lengths]
    )


def plain_loop(model, vocab_size, store, device, precision):
    """One update of torch.nn.Transformer in mixed precision, as a tutorial would write it, with as many weights."""
    shape = model.width, model.heads, model.encoder_layers, model.decoder_layers, 3 * model.feed_forward // 2
    network = nn.Transformer(*shape, dropout=0.1, batch_first=True).to(device)
    table = nn.Embedding(vocab_size, model.width).to(device)
    optimizer = torch.optim.AdamW([*network.parameters(), table.weight], 1e-4, fused=True)
    scaler = torch.amp.GradScaler(device.type, enabled=precision == "fp16")

    def padded(ids, lengths):
        grid = np.zeros((len(lengths), lengths.max()), np.int64)
        grid[np.arange(lengths.max()) < lengths[:, None]] = ids
        return torch.from_numpy(grid).to(device)

    def update(rows, _):
        source, target = (padded(*side.take(rows)) for side in (store.source, store.target))
        causal = network.generate_square_subsequent_mask(target.shape[1], device)
        masks = {"src_key_padding_mask": source == 0, "memory_key_padding_mask": source == 0}
        with torch.autocast(device.type, DTYPES[precision], enabled=precision != "fp32"):
            hidden = network(table(source), table(target.roll(1, 1)), tgt_mask=causal, tgt_is_causal=True, **masks)
            logits = F.linear(hidden, table.weight).flatten(0, 1)
            loss = F.cross_entropy(logits, target.flatten(), ignore_index=0, label_smoothing=0.1)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        return loss.detach()

    return update


def tokens_per_second(update, plan, store):
    warm = len(plan) // 4
    [update(rows, number) for number, rows in enumerate(plan[:warm], 1)][-1].item()
    start = time.monotonic()
    [update(rows, number) for number, rows in enumerate(plan[warm:], warm + 1)][-1].item()
    return sum(int(store.target.lengths[rows].sum()) for rows in plan[warm:]) / (time.monotonic() - start)


def training_speed(device, preset, vocab_size, batch_tokens, updates):
    precision, config = fastest_precision(device), build_config({"preset": preset})
    store = random_store(vocab_size, batch_tokens * updates // 29)
    plan = plan_epoch(store, [1], batch_tokens, 1, 0)
    settings = {"precision": precision, "micro_batch_tokens": 2 * batch_tokens, "sampled_softmax": False}
    model = Transformer(config.model, vocab_size, 0.1).to(device)
    step = TrainStep(model, store.target_counts(vocab_size), revise(config.training, settings), Processes(), Lanes())
    ours = tokens_per_second(lambda rows, number: step(Batch.from_store(store, rows, 1), number, 0.1), plan, store)
    plain = tokens_per_second(plain_loop(config.model, vocab_size, store, device, precision), plan, store)
    peak = next((peak for name, peak in DENSE_BF16_PEAKS.items() if name in device_name(device)), math.nan)
    flops = ours * 6 * (sum(layer_weights(config.model)) + vocab_size * config.model.width)
    return [
        [f"`{preset}` in {precision}, target tokens/s", f"{ours:,.0f}"],
        ["plain loop, target tokens/s", f"{plain:,.0f}"],
        ["share of the data sheet's peak", "unknown device" if math.isnan(peak) else f"{flops / peak:.0%}"],
        ["share of a measured matrix product", f"{flops / measure_flops(device, precision)[precision]:.0%}"],
    ]


def quality_and_decoding(device, files, seconds):
    with tempfile.TemporaryDirectory() as folder:
        flags = ("--source", "--target", "--test-source", "--test-target")
        data = [word for pair in zip(flags, files, strict=True) for word in pair]
        measure(*MT, "train", *data, "--time", seconds, "--device", device.type, "--out", Path(folder, "run"))
        bleu = json.loads(Path(folder, "run/result.json").read_bytes())["test"]["bleu"]
        translator, lines = mt.Translator.load(Path(folder, "run"), device=device.type), list(read_lines(files[2]))
    translator.translate(lines[:50])
    start = time.monotonic()
    translator.translate(lines)
    return [
        [f"BLEU after {seconds} s", f"{bleu:.1f}"],
        ["beam 5, sentences/s", f"{len(lines) / (time.monotonic() - start):,.0f}"],
    ]


def main(where):
    small = where == "--cpu"
    device = open_device("cpu" if small else "cuda", None)
    tests = measure(
        sys.executable, "-m", "pytest", "-q", "-m", "gpu", "tests/training", "tests/engines", allowed=(0, 1)
    ).output
    print(tests if "failed" in tests else "", end="")
    if small:
        files = [Path("data", f"{split}.{side}") for split in ("train", "test") for side in ("en", "de")]
    else:
        files = [Path(where, f"{split}.{side}.gz") for split in ("train", "test_2016_flickr") for side in ("en", "de")]
    rows = [["GPU tests", tests.strip().splitlines()[-1]]]
    rows += training_speed(device, *(("tiny", 2000, 1000, 12) if small else ("base", 32_000, 25_000, 80)))
    rows += quality_and_decoding(device, files, 12 if small else 60)
    print_table([device_name(device), ""], rows)
    sys.exit("failed" in tests or "error" in tests)


if __name__ == "__main__":
    main(*sys.argv[1:])
