"""From which budget `training.compile` pays on one thread of a CPU. It takes about four minutes.

python -m scripts.benchmarks.compiling TRAIN.src TRAIN.tgt

The model and the batches are those that the recipe chooses for an hour. Shapes and filler are counted over a whole
epoch. Compiling them all would take too long, so the two commonest are compiled, with an empty compiler cache, and the
time of the second stands for each further one. Plain and compiled updates then take turns on batches of those two.
Other work on the machine spoils the wall times more than the CPU times, which include the compiler's processes.
"""

import os
import resource
import sys
import tempfile
import time
from collections import Counter
from unittest import mock

import numpy as np
import torch

from mt.config.loading import build_config
from mt.corpus.splits import training_splits
from mt.dataset.batch import Batch
from mt.dataset.build import build_dataset, obtain_tokenizer
from mt.dataset.plan import plan_epoch
from mt.hardware import device_name, open_device
from mt.lanes import Lanes
from mt.model.transformer import Transformer
from mt.training.compiling import shapes_for
from mt.training.corpus_size import measure_corpus
from mt.training.distributed import Processes
from mt.training.precision import size_multiple
from mt.training.recipe import choose_recipe
from mt.training.resolve import nominal_hardware
from mt.training.step import TrainStep
from scripts.benchmarks.measuring import print_table

BUDGET = "1h"
TIMED_SHAPES = 2
TIMED_SECONDS = 70


def clocks():
    """Wall seconds, and the CPU seconds of this process and its children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.monotonic(), time.process_time() + children.ru_utime + children.ru_stime])


def prepare(source, target, device):
    settings = {"data": {"train": [{"source": source, "target": target}]}, "training": {"time": BUDGET}, "threads": 1}
    asked = build_config(settings)
    splits = training_splits(asked.data)
    config = choose_recipe(settings, measure_corpus(splits, asked), nominal_hardware(device))
    tokenizer = obtain_tokenizer(splits.train, config.tokenizer)
    return config, len(tokenizer), build_dataset(splits, tokenizer, config, None)


def epoch(dataset, training, number):
    plan = plan_epoch(dataset.store, dataset.weights, training.batch_tokens, training.seed, number)
    return [Batch.from_store(dataset.store, rows, dataset.start_token) for rows in plan]


def micro_batches(batches, training, device):
    multiple = size_multiple(device, training.precision)
    for batch in batches:
        yield from batch.micro_batches(range(len(batch)), training.micro_batch_tokens, multiple)


def cheapest(shapes, micro_batch):
    return next((shape for shape in shapes if shape.holds(micro_batch.shape)), None)


def waste(shapes, parts):
    """Rows of a table. `parts` are the micro-batches of an epoch that the shapes were not chosen from."""
    used = [cheapest(shapes, part) or part.shape for part in parts]
    real = sum(int(part.source.real.sum() + part.target.real.sum()) for part in parts)

    def cells(sizes):
        return sum(each.pairs * (each.longest_source + each.longest_target) for each in sizes) / real

    return [
        ["Shapes in an epoch, plain", f"{len({part.shape for part in parts}):,}"],
        ["Shapes compiled", len(shapes)],
        ["Micro-batches that fit none", f"{np.mean([shape not in shapes for shape in used]):.1%}"],
        ["Filler among the tokens", f"{1 - real / sum(each.source_tokens + each.target_tokens for each in used):.1%}"],
        ["Cells of attention's grid for each token, plain", f"{cells(part.shape for part in parts):.2f}"],
        ["Cells of attention's grid for each token, compiled", f"{cells(used):.2f}"],
    ]


def compile_shapes(step, shapes):
    """Gives the time that each took. The first also pays for starting the compiler."""
    marks = [clocks()]

    class Timed(list):
        """Reads the clocks after each shape of the first pass through it, which is the one that compiles."""

        def __iter__(self):
            for shape in super().__iter__():
                yield shape
                if len(marks) <= len(self):
                    marks.append(clocks())

    with mock.patch("mt.training.step.shapes_for", return_value=Timed(shapes)):
        step.compile([])
    if len(marks) <= len(shapes):
        sys.exit("The model could not be compiled.")
    return np.diff(marks, axis=0)


def time_updates(steps, batches):
    """(updates, steps, clocks). The steps take turns, so that the machine's ups and downs hit both alike."""
    rounds, deadline = [], time.monotonic() + TIMED_SECONDS
    for update, batch in enumerate(batches, 1):
        marks = [clocks()]
        for step in steps:
            step(batch, update, 0.1)
            marks.append(clocks())
        rounds.append(np.diff(marks, axis=0))
        if time.monotonic() > deadline and len(rounds) >= 10:
            break
    return np.array(rounds[4:])  # the first ones fault memory in


def times(first_shape, further_shape, shapes, updates):
    """Rows of a table, with a column for each clock. A saving counts only if it is beyond two standard errors."""
    cost = first_shape + (shapes - 1) * further_shape
    plain, compiled = updates.mean(axis=0)
    saved = 1 - compiled / plain
    error = 2 * (updates[:, 0] - updates[:, 1]).std(axis=0, ddof=1) / len(updates) ** 0.5 / plain
    budgets = [
        f"{seconds / fraction / 60:,.0f} min" if fraction > doubt else "none"
        for seconds, fraction, doubt in zip(cost, saved, error, strict=True)
    ]
    return [
        ["Compiling the first shape", *(f"{each:.0f} s" for each in first_shape)],
        ["Compiling a further one", *(f"{each:.0f} s" for each in further_shape)],
        [f"All {shapes}, extrapolated", *(f"{each:.0f} s" for each in cost)],
        ["A plain update", *(f"{1000 * each:.0f} ms" for each in plain)],
        ["A compiled update", *(f"{1000 * each:.0f} ms" for each in compiled)],
        ["Time saved", *(f"{fraction:.1%} ± {doubt:.1%}" for fraction, doubt in zip(saved, error, strict=True))],
        ["Budget from which compiling pays", *budgets],
    ]


def main(source, target):
    device = open_device("cpu", 1)
    config, vocab_size, dataset = prepare(source, target, device)
    model, training = config.model, config.training
    shapes = shapes_for(micro_batches(epoch(dataset, training, 0), training, device))
    batches = epoch(dataset, training, 1)
    parts = list(micro_batches(batches, training, device))
    recipe = (
        f"{model.encoder_layers}+{model.decoder_layers} × {model.width}, {training.batch_tokens:,} tokens an update"
    )
    print_table([f"{recipe}, dropout {training.dropout}", ""], waste(shapes, parts))

    uses = Counter(filter(None, (cheapest(shapes, part) for part in parts)))
    timed = sorted((shape for shape, _ in uses.most_common(TIMED_SHAPES)), key=shapes.index)
    batches = [
        batch
        for batch in batches
        if all(cheapest(shapes, part) in timed for part in micro_batches([batch], training, device))
    ]
    steps = []
    for _ in ("plain", "compiled"):
        torch.manual_seed(0)
        network = Transformer(model, vocab_size, training.dropout, training.word_dropout)
        steps.append(TrainStep(network, dataset.store.target_counts(vocab_size), training, Processes(), Lanes()))
    with tempfile.TemporaryDirectory() as cache:
        # With one thread the compiler's processes are children that end, so that their time is counted.
        os.environ.update(TORCHINDUCTOR_CACHE_DIR=cache, TORCHINDUCTOR_COMPILE_THREADS="1")
        first_shape, further_shape = compile_shapes(steps[1], timed)
        start = steps[0].tensors()["weights"].clone()
        rows = times(first_shape, further_shape, len(shapes), time_updates(steps, batches))
    print()
    print_table([f"{device_name(device)}, {training.precision}", "Wall time", "CPU time"], rows)
    if not training.dropout:  # whose masks would differ
        plain, compiled = (step.tensors()["weights"] - start for step in steps)
        difference = (compiled - plain).norm() / plain.norm()
        print(f"\nWhat the two steps added to the weights differs by {difference:.1e} of its norm.")


if __name__ == "__main__":
    main(*sys.argv[1:])
