"""Whether a run's closing advice is right: it is repeated with twice the time, and with half the pairs."""

import random

from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CORPORA

SECONDS = 60
SAMPLES = ("iwslt", 8000), ("mafand", 1500), ("multi30k", 4000), ("multi30k", 1000)


def row(bench, name, size):
    pairs = random.Random(0).sample(bench.pairs(name, "train"), size)
    base, longer, smaller = (
        bench.trial(name, "--time", seconds, pairs=pairs[:count])
        for seconds, count in ((SECONDS, size), (2 * SECONDS, size), (SECONDS, size // 2))
    )
    gain, loss = longer.chrf - base.chrf, base.chrf - smaller.chrf
    advises_time = base.advice.startswith("More time")
    scores = f"{base.chrf:.1f}", f"{gain:+.1f}", f"{-loss:+.1f}"
    is_right = advises_time == (gain > loss)
    return [
        f"{CORPORA[name].title}, {size:,} pairs",
        "Time" if advises_time else "Data",
        *scores,
        "Yes" if is_right else "**No**",
    ]


def advice(bench):
    header = ["Sample", "Advice", "chrF", "Twice the time", "Half the pairs", "Right"]
    print_table(header, [row(bench, *sample) for sample in SAMPLES])
