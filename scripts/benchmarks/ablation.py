"""The recipe with one part taken out at a time, on one thread.

python -m scripts.benchmarks.ablation WORK TRAIN.src TRAIN.tgt VALID.src VALID.tgt

All runs have the same shape and updates, so that the score shows what is learned from a token, and the speed what a
token costs. The score is that of the run's last validation. Finished runs are kept in WORK and not repeated.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from mt.config.loading import build_config
from mt.config.presets import shape
from mt.corpus.splits import training_splits
from mt.dataset.batch import Batch
from mt.dataset.build import build_dataset
from mt.dataset.plan import plan_epoch
from mt.hardware import open_device
from mt.lanes import Lanes
from mt.model.transformer import Transformer
from mt.text.tokenizer import Tokenizer
from mt.training.distributed import Processes
from mt.training.run_folder import RunFolder
from mt.training.step import TrainStep
from scripts.benchmarks.measuring import MT, measure, print_table, settings

# About what the recipe chooses for a minute.
COMMON = {f"model__{key}": value for key, value in shape(2, 1, 96, 2, 192).items()} | {
    "training__steps": 800,
    "training__batch_tokens": 832,
    "training__validate_every": 1000,
}
CHANGES = {
    "The whole recipe": {},
    "Adam in place of Muon": {"training__optimizer": "adam"},
    "Random embeddings at the start": {"training__counted_embeddings": False},
    "A rate that falls with the inverse root": {"training__schedule": "inverse_sqrt", "training__warmup": 150},
    "No rotary positions": {"model__rotary": False},
    "ReLU in place of SwiGLU, with as many weights": {"model__activation": "relu", "model__feed_forward": 288},
    "The full softmax": {"training__sampled_softmax": False},
    "fp32 in place of bf16": {"training__precision": "fp32"},
}


def timed_updates(run):
    """Gives the seconds of one update after another, with the run's settings."""
    config, tokenizer = build_config(RunFolder(run).read_settings()), Tokenizer.load(run)
    dataset, training = build_dataset(training_splits(config.data), tokenizer, config, None), config.training
    model = Transformer(config.model, len(tokenizer), training.dropout, training.word_dropout)
    step = TrainStep(model, dataset.store.target_counts(len(tokenizer)), training, Processes(), Lanes())
    plan = plan_epoch(dataset.store, dataset.weights, training.batch_tokens, training.seed, 0)
    for update, rows in enumerate(plan[:20] * 3, 1):
        start = time.perf_counter()
        step(Batch.from_store(dataset.store, rows, tokenizer.start), update, 0.1)
        yield time.perf_counter() - start


def main(work, *files):
    flags = "--source", "--target", "--valid-source", "--valid-target"
    data = [word for pair in zip(flags, files, strict=True) for word in pair]
    runs = [Path(work, str(number)) for number in range(len(CHANGES))]
    for run, change in zip(runs, CHANGES.values(), strict=True):
        measure(*MT, "train", *data, *settings(**COMMON | change), "--threads", 1, "--device", "cpu", "--out", run)
    scores = [json.loads((run / "result.json").read_bytes())["valid"]["bleu"] for run in runs]
    open_device("cpu", 1)
    # The runs take turns, so that the machine's ups and downs hit all alike. The first updates compile kernels.
    seconds = np.sum(list(zip(*map(timed_updates, runs), strict=True))[20:], axis=0)
    rows = zip(CHANGES, scores, seconds / seconds[0], strict=True)
    print_table(["", "BLEU", "Time of an update"], [[name, f"{bleu:.1f}", f"{cost:.2f}"] for name, bleu, cost in rows])


if __name__ == "__main__":
    main(*sys.argv[1:])
