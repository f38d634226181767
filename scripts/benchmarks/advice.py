"""Whether a run's closing advice is right: it is repeated with twice the time, and with half the pairs."""

import json
import random

from scripts.benchmarks.measuring import print_table, settings
from scripts.benchmarks.runs import CORPORA

SECONDS = 60
GAIN = 1.0  # in chrF, which counts as help
SAMPLES = ("iwslt", 8000), ("mafand", 1500), ("multi30k", 4000), ("multi30k", 1000)
SAME_PAIRS = settings(training__valid_pairs=400)  # the recipe would choose their number by the time


def row(bench, name, size):
    pairs = random.Random(0).sample(bench.pairs(name, "train"), size)
    base, longer, smaller = (
        bench.trial(name, "--time", seconds, *SAME_PAIRS, pairs=pairs[:count])
        for seconds, count in ((SECONDS, size), (2 * SECONDS, size), (SECONDS, size // 2))
    )
    gain, loss = longer.chrf - base.chrf, base.chrf - smaller.chrf
    epochs = json.loads((base.folder / "metrics.jsonl").read_bytes().splitlines()[-1])["epoch"]
    advised = {"More time": "Time", "More data": "Data"}.get(base.advice[:9], "None")
    scores = f"{base.chrf:.1f}", f"{gain:+.1f}", f"{-loss:+.1f}"
    is_right = {"Time": gain >= GAIN, "Data": gain < GAIN <= loss, "None": True}[advised]
    return [
        f"{CORPORA[name].title}, {size:,} pairs",
        f"{epochs:.1f}",
        advised,
        *scores,
        "Yes" if is_right else "**No**",
    ]


def advice(bench):
    header = ["Sample", "Epochs", "Advice", "chrF", "Twice the time", "Half the pairs", "Right"]
    print_table(header, [row(bench, *sample) for sample in SAMPLES])
