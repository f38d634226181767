"""All that needs a GPU, with no network: python -m scripts.benchmarks.gpu CORPORA [PART ...]

CORPORA is a folder with `multi30k/` and `iwslt15-en-vi/`. The parts are tests, speed, multi30k and iwslt, and all run
unless some are named. With `--cpu` in place of the folder, the same steps run small, on the CPU and the toy corpus.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from mt.config.loading import build_config
from mt.dataset.batch import Batch
from mt.dataset.plan import plan_epoch
from mt.dataset.store import Example, Store
from mt.devices.distributed import Processes
from mt.devices.hardware import DTYPES, device_name, fastest_precision, open_device
from mt.devices.lanes import Lanes
from mt.engines.opening import open_folder
from mt.engines.torch_engine import TorchEngine, load_model
from mt.files import read_lines
from mt.model.size import layer_weights
from mt.model.transformer import Transformer
from mt.training.speed import measure_flops
from mt.training.step import TrainStep
from mt.translator.translator import Translator
from scripts.benchmarks.measuring import MT, measure, print_table, settings

DENSE_BF16_PEAKS = {"H100 PCIe": 756e12, "H100": 989e12, "H200": 989e12, "A100": 312e12}  # from the data sheets
# The folder, its languages and splits, the seconds to train, the BLEU to reach, and the tokenizer it is scored with.
CORPORA = {
    "multi30k": ("multi30k", ("en", "de"), ("train", "val", "test_2016_flickr"), 60, "38", "13a"),
    "iwslt": ("iwslt15-en-vi", ("en", "vi"), ("train", "dev", "test"), 480, "32.79", "none"),
}
PARTS = "tests", "speed", *CORPORA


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


def our_update(config, vocab_size, store, device, plan, compiles):
    """Gives the update, and the seconds that compiling took."""
    model = Transformer(config.model, vocab_size, 0.1).to(device)
    step = TrainStep(model, store.target_counts(vocab_size), config.training, Processes(), Lanes())
    start = time.monotonic()
    if compiles:
        step.compile(Batch.from_store(store, rows, 1) for rows in plan)
    return lambda rows, number: step(Batch.from_store(store, rows, 1), number, 0.1), time.monotonic() - start


def training_speed(device, small):
    """If compiling fails, a warning says so, and the compiled rows time the plain step."""
    shape = {"model": {"width": 32, "encoder_layers": 1}} if small else {"preset": "base"}
    vocab_size, batch_tokens, updates = (2000, 1000, 12) if small else (32_000, 25_000, 80)
    precision = fastest_precision(device)
    config = build_config(shape | {"training": {"precision": precision, "micro_batch_tokens": 2 * batch_tokens}})
    store = random_store(vocab_size, batch_tokens * updates // 29)
    plan = plan_epoch(store, [[1]], batch_tokens, 1, 0)
    peak = next((peak for name, peak in DENSE_BF16_PEAKS.items() if name in device_name(device)), None)
    product = measure_flops(device, precision)[precision]
    flops_per_token = 6 * (sum(layer_weights(config.model)) + vocab_size * config.model.width)

    plain = tokens_per_second(plain_loop(config.model, vocab_size, store, device, precision), plan, store)
    yield [f"`nn.Transformer` in {precision}, target tokens/s", f"{plain:,.0f}", ""]
    for name, compiles in (("`mt`", False), ("`mt` compiled", True)):
        update, seconds = our_update(config, vocab_size, store, device, plan, compiles)
        speed = tokens_per_second(update, plan, store)
        flops = speed * flops_per_token
        yield from [
            [f"{name}, target tokens/s", f"{speed:,.0f}", ""],
            [f"{name}, times `nn.Transformer`", f"{speed / plain:.2f}", "2"],
            [f"{name}, fraction of the dense bf16 peak", f"{flops / peak:.0%}" if peak else "unknown device", "35%"],
            [f"{name}, fraction of a measured matrix product", f"{flops / product:.0%}", ""],
        ]
    yield ["Compiling, seconds", f"{seconds:.0f}", ""]


def decoding_speed(device, run, lines):
    folder = open_folder(run)
    model, rows, outputs = load_model(folder).to(device), [], []
    for precision in ("fp32", "bf16"):
        engine = TorchEngine([model], folder.tokenizer, DTYPES[precision])
        translator = Translator(engine, folder.metadata, folder.tokenizer, folder.metadata.decoding)
        translator.translate(lines[:50])
        start = time.monotonic()
        outputs.append(translator.translate(lines))
        rows.append([f"Beam 5 in {precision}, sentences/s", f"{len(lines) / (time.monotonic() - start):,.0f}", ""])
    return [*rows, ["The same line in both", f"{np.mean(np.equal(*outputs)):.1%}", ""]]


def quality(device, corpora, name):
    """Train with no config. Without `corpora`, the toy corpus stands in."""
    folder, languages, splits, seconds, goal, tokenize = CORPORA[name]
    if corpora:
        files = [corpora / folder / f"{split}.{language}.gz" for split in splits for language in languages]
    else:
        files = [Path("data", f"{split}.{side}") for split in ("train", "valid", "test") for side in ("en", "de")]
        folder, seconds = f"The toy corpus for {folder}", 12
    flags = "--source", "--target", "--valid-source", "--valid-target", "--test-source", "--test-target"
    data = [word for pair in zip(flags, files, strict=True) for word in pair]
    scoring = settings(evaluation__tokenize=tokenize)
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        measure(*MT, "train", *data, "--time", seconds, "--device", device.type, "--out", run, *scoring)
        bleu = json.loads((run / "result.json").read_bytes())["test"]["bleu"]
        rows = [[f"{folder}, BLEU after {seconds} s", f"{bleu:.2f}", goal]]
        return rows + (decoding_speed(device, run, list(read_lines(files[4]))) if name == "multi30k" else [])


def run_tests():
    """Gives pytest's last line, and whether all passed."""
    command = sys.executable, "-m", "pytest", "-q", "-m", "gpu", "tests/training", "tests/engines"
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout, done.stderr, file=sys.stderr)
    return done.stdout.strip().rpartition("\n")[2], done.returncode == 0


def main(where, *parts):
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
    small, passed = where == "--cpu", True
    device = open_device("cpu" if small else "cuda", None)
    print_table([device_name(device), "Measured", "Goal on an H100"], [])
    for part in parts or PARTS:
        if part == "tests":
            summary, passed = run_tests()
            rows = [["GPU tests", summary, ""]]
        elif part == "speed":
            rows = training_speed(device, small)
        else:
            rows = quality(device, None if small else Path(where), part)
        for row in rows:  # at once, so that a later part that fails loses nothing
            print(f"| {' | '.join(row)} |", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main(*sys.argv[1:])
