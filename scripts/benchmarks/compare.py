"""Compare recipes on the validation sets of several corpora, on one thread each.

python -m scripts.benchmarks.compare CORPORA WORK SECONDS "training.dropout=0.1 model.heads=4" "model.width=96" ...

The first row is the default recipe. Its cells show how far two seeds lie apart, and a change must gain more than that
on most corpora. To compare changes to the code, run it in each checkout with a WORK of its own.
"""

import sys
from pathlib import Path
from statistics import fmean

from scripts.benchmarks.measuring import print_table, settings
from scripts.benchmarks.runs import CORPORA, Bench

NAMES = "iwslt", "mafand", "debian", "multi30k"
SAME_PAIRS = settings(training__valid_pairs=500)  # the recipe would choose their number by the speed


def rows(bench, seconds, recipes):
    def scores(*flags):
        return [bench.trial(name, "--time", seconds, *SAME_PAIRS, *flags).chrf for name in NAMES]

    seeds = list(zip(scores("--seed", 1), scores("--seed", 2), strict=True))
    yield ["default", *(f"{fmean(both):.1f} ± {abs(both[0] - both[1]) / 2:.1f}" for both in seeds)]
    for recipe in recipes:
        changed = scores(*(word for setting in recipe.split() for word in ("--set", setting)))
        yield [recipe, *(f"{score - fmean(both):+.1f}" for score, both in zip(changed, seeds, strict=True))]


def main(corpora, work, seconds, *recipes):
    bench = Bench(Path(corpora).resolve(), Path(work).resolve())
    print_table(["chrF", *(CORPORA[name].title for name in NAMES)], rows(bench, seconds, recipes))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
