"""Compare this checkout with any commit: python -m scripts.benchmarks.against CORPORA WORK COMMIT

Both train for the same time, in turns, with one thread, no config and an empty cache. A cell has the mean BLEU of two
seeds, and then each. Both then decode with the commit's models, which every later version opens.
"""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from scripts.benchmarks import decode
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CHECKOUT, CORPORA, Bench, empty

SECONDS = {"iwslt": 600, "debian": 600} | decode.TRAINING_SECONDS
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


def training_row(name, benches):
    by_seed = [[bench.run(name, SECONDS[name], seed=seed).bleu for bench in benches] for seed in SEEDS]
    cells = [f"{fmean(own):.1f} ({', '.join(f'{bleu:.1f}' for bleu in own)})" for own in zip(*by_seed, strict=True)]
    return [CORPORA[name].title, f"{SECONDS[name]} s", *cells]


def decoding_rows(ours, theirs, commit):
    for name, seconds in decode.TRAINING_SECONDS.items():
        model = theirs.run(name, seconds).model
        yield from decode.rows_for(ours, name, {commit: (theirs, model), "This checkout": (ours, model)})


def main(corpora, work, commit):
    ours = Bench(Path(corpora).resolve(), Path(work).resolve())
    theirs = at_commit(ours, commit)
    print_table(["BLEU", "Time", commit, "This checkout"], [training_row(name, (theirs, ours)) for name in SECONDS])
    print()
    print_table(decode.HEADER, list(decoding_rows(ours, theirs, commit)))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
