"""Compare this checkout with any commit: python -m scripts.benchmarks.against CORPORA WORK COMMIT

Both train with one thread, no config and an empty cache. They take turns, and on the larger corpora the checkout has
less time. A score is the mean of two seeds, and then each. Both then decode with the commit's models, which every later
version opens.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scripts.benchmarks import decode
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CHECKOUT, CORPORA, Bench, empty

# For the commit, and for the checkout.
SECONDS = {
    "mafand": (600, 420),
    "debian": (600, 420),
    "iwslt": (600, 480),
    "multi30k": (200, 140),
    "iwslt-6000": (600, 600),
    "wixarika": (600, 600),
}
SEEDS = 1, 2


def git(*arguments):
    done = subprocess.run(["git", "-C", CHECKOUT, *arguments], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(done.returncode)  # git has said why
    return done.stdout


def at_commit(bench, commit):
    """A bench that runs that commit's code. Its folder is named by the hash, since a branch may move."""
    work = bench.work / git("rev-parse", "--short", "--verify", f"{commit}^{{commit}}").decode().strip()
    empty(work / "code")
    subprocess.run(["tar", "-x", "-C", work / "code"], input=git("archive", commit, "mt"), check=True)
    return replace(bench, work=work, code=work / "code")


def mean_and_each(scores):
    return f"{fmean(scores):.1f} ({', '.join(f'{score:.1f}' for score in scores)})"


def training_rows(name, benches):
    budgets = list(zip(benches.values(), SECONDS[name], strict=True))
    by_seed = [[bench.run(name, seconds, seed=seed) for bench, seconds in budgets] for seed in SEEDS]
    for title, seconds, runs in zip(benches, SECONDS[name], zip(*by_seed, strict=True), strict=True):
        bleu, chrf = mean_and_each([run.bleu for run in runs]), mean_and_each([run.chrf for run in runs])
        yield [CORPORA[name].title, title, f"{seconds} s", bleu, chrf]


def decoding_rows(ours, theirs, commit):
    for name, seconds in decode.TRAINING_SECONDS.items():
        model = theirs.run(name, seconds).model
        yield from decode.rows_for(ours, name, {commit: (theirs, model), "This checkout": (ours, model)})


def main(corpora, work, commit):
    ours = Bench(Path(corpora).resolve(), Path(work).resolve())
    theirs = at_commit(ours, commit)
    rows = [row for name in SECONDS for row in training_rows(name, {commit: theirs, "This checkout": ours})]
    print_table(["", "Code", "Time", "BLEU", "chrF"], rows)
    print()
    print_table(decode.HEADER, list(decoding_rows(ours, theirs, commit)))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
