"""How well misaligned pairs are found, and what that gives. Targets are swapped for others of the same length."""

import random
import tempfile
from pathlib import Path

from mt.config.data import DataConfig
from mt.config.presets import shape
from mt.corpus.splits import read_splits
from scripts.benchmarks.measuring import print_table, settings
from scripts.benchmarks.runs import CORPORA, write_table

NAMES = "iwslt", "mafand", "multi30k"
FRACTIONS = 0, 0.1, 0.3
SHORT_RUN = {f"model__{key}": value for key, value in shape(2, 2, 128, 2, 256).items()} | {"training__steps": 900}


def with_noise(pairs, fraction):
    """The pairs, and the numbers of those that got another's target."""
    chosen = random.Random(0).sample(range(len(pairs)), int(fraction * len(pairs)) // 2 * 2)
    chosen.sort(key=lambda number: len(pairs[number][1]))
    noisy = list(pairs)
    for one, other in zip(chosen[::2], chosen[1::2], strict=True):
        noisy[one], noisy[other] = (pairs[one][0], pairs[other][1]), (pairs[other][0], pairs[one][1])
    return noisy, {number for number in chosen if noisy[number] != pairs[number]}


def judged(pairs, fraction):
    """The share of swapped pairs that is dropped for any reason, and that of the others dropped as misaligned."""
    noisy, swapped = with_noise(pairs, fraction)
    with tempfile.TemporaryDirectory() as folder:
        data = DataConfig(train=write_table(Path(folder, "noisy.tsv"), noisy), cache=folder)
        corpus = read_splits(data, False).train
        kept, misaligned = (
            set((corpus.features["line"][corpus.rows(each)] - 2).tolist()) for each in ("kept", "misaligned")
        )
    lost = f"{len(misaligned - swapped) / (len(pairs) - len(swapped)):.2%}"
    return f"{len(swapped - kept) / len(swapped):.1%}, {lost}" if swapped else lost


def misaligned(bench):
    rows = []
    for name in NAMES:
        pairs = bench.pairs(name, "train")
        rows.append([CORPORA[name].title, *(judged(pairs, fraction) for fraction in FRACTIONS)])
    print_table(["", "Untouched", "A tenth swapped", "Three tenths"], rows)


def cleaning(bench):
    """Greedy BLEU on the validation sets, after a short run."""
    rows = []
    for name in NAMES:
        pairs = bench.pairs(name, "train")
        noisy, _ = with_noise(pairs, FRACTIONS[-1])
        runs = (
            bench.trial(name, *settings(**SHORT_RUN, data__cleaning__misaligned=checks), pairs=own)
            for own, checks in ((pairs, True), (noisy, False), (noisy, True))
        )
        rows.append([CORPORA[name].title, *(f"{run.bleu:.1f}" for run in runs)])
    print_table(["BLEU", "Untouched", "Three tenths swapped", "The same, with the check"], rows)
