"""The recipe with one part taken out at a time, on one thread.

All runs have the same shape and updates, so that the score shows what is learned from a token, and the speed what a
token costs.
"""

import time

import numpy as np

from mt.config.loading import build_config
from mt.config.presets import shape
from mt.corpus.splits import training_splits
from mt.dataset.batch import Batch
from mt.dataset.build import build_dataset
from mt.dataset.plan import plan_epoch
from mt.devices.distributed import Processes
from mt.devices.hardware import open_device
from mt.devices.lanes import Lanes
from mt.engines.opening import load_tokenizer
from mt.model.transformer import Transformer
from mt.storage.run_folder import RunFolder
from mt.training.step import TrainStep
from scripts.benchmarks.measuring import print_table, settings
from scripts.benchmarks.runs import CORPORA

NAMES = "iwslt", "multi30k"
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
    "Adam for the embeddings": {"training__embedding_rate": 0},
    "A rate that falls with the inverse root": {"training__schedule": "inverse_sqrt", "training__warmup": 150},
    "No rotary positions": {"model__rotary": False},
    "ReLU in place of SwiGLU, with as many weights": {"model__activation": "relu", "model__feed_forward": 288},
    "The full softmax": {"training__sampled_softmax": False},
    "fp32 in place of bf16": {"training__precision": "fp32"},
}


def timed_updates(run):
    """Gives the seconds of one update after another, with the run's settings."""
    config, tokenizer = build_config(RunFolder(run).read_settings()), load_tokenizer(run)
    dataset, training = build_dataset(training_splits(config.data), tokenizer, config, None), config.training
    model = Transformer(config.model, len(tokenizer), training.dropout, training.word_dropout)
    step = TrainStep(model, dataset.target_counts(len(tokenizer)), training, Processes(), Lanes())
    plan = plan_epoch(dataset.store, dataset.weights, training.batch_tokens, training.seed, 0)
    for update, rows in enumerate(plan[:20] * 3, 1):
        start = time.perf_counter()
        step(Batch.from_store(dataset.store, rows, tokenizer.start), update, 0.1)
        yield time.perf_counter() - start


def ablation(bench):
    runs = [[bench.trial(name, *settings(**COMMON | change)) for name in NAMES] for change in CHANGES.values()]
    open_device("cpu", 1)
    # The runs take turns, so that the machine's ups and downs hit all alike. The first updates compile kernels.
    turns = zip(*(timed_updates(first.folder) for first, _ in runs), strict=True)
    seconds = np.sum(list(turns)[20:], axis=0)
    rows = [
        [title, *(f"{run.bleu:.1f}" for run in both), f"{cost:.2f}"]
        for title, both, cost in zip(CHANGES, runs, seconds / seconds[0], strict=True)
    ]
    print_table(["", *(CORPORA[name].title for name in NAMES), "Time of an update"], rows)
