"""How well misaligned pairs are found. Targets are swapped for others of the same length, and `mt data` judges.

python -m scripts.benchmarks.misaligned SOURCE TARGET [FOLDER]

With FOLDER, the noisy corpora stay there as TSV files, to train on.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from mt.config.sections import DataConfig
from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from mt.corpus.splits import read_splits
from mt.text.normalization import tidy
from scripts.benchmarks.measuring import print_table


def with_noise(pairs, fraction):
    """The pairs, and the numbers of those that got another's target."""
    chosen = random.Random(0).sample(range(len(pairs)), int(fraction * len(pairs)) // 2 * 2)
    chosen.sort(key=lambda number: len(pairs[number][1]))
    noisy = list(pairs)
    for one, other in zip(chosen[::2], chosen[1::2], strict=True):
        noisy[one], noisy[other] = (pairs[one][0], pairs[other][1]), (pairs[other][0], pairs[one][1])
    return noisy, {number for number in chosen if noisy[number] != pairs[number]}


def judge(pairs, path, check=True):
    """The numbers of the pairs that are dropped for any reason, those dropped as misaligned, and the CPU time."""
    path.write_text("".join(f"{source}\t{target}\n" for source, target in [("source", "target"), *pairs]), "utf-8")
    with tempfile.TemporaryDirectory() as cache:
        start = time.process_time()
        corpus = read_splits(DataConfig(train=path, cache=cache, cleaning={"misaligned": check}), False).train
        seconds = time.process_time() - start

        def numbers(reason):
            return set((corpus.facts["line"][corpus.rows(reason)] - 2).tolist())

        return set(range(len(pairs))) - numbers("kept"), numbers("misaligned"), seconds


def main(source, target, folder):
    pairs = [(tidy(pair.source), tidy(pair.target)) for pair in read_pairs(Corpus((Path(source), Path(target))))]
    table = []
    for size in (500, 2000):
        _, misaligned, _ = judge(random.Random(0).sample(pairs, min(size, len(pairs))), folder / "sample.tsv")
        table.append([f"A sample of {size:,}", "", f"{len(misaligned) / size:.2%}", ""])
    for fraction in (0, 0.1, 0.3):
        noisy, swapped = with_noise(pairs, fraction)
        path = folder / f"noise-{fraction}.tsv"
        dropped, misaligned, seconds = judge(noisy, path)
        found = f"{len(dropped & swapped) / len(swapped):.1%}" if swapped else ""
        lost = len(misaligned - swapped) / (len(pairs) - len(swapped))
        table.append(
            [f"{fraction:.0%} swapped", found, f"{lost:.2%}", f"{seconds - judge(noisy, path, False)[2]:.1f} s"]
        )
    print_table([Path(source).parent.name, "Swapped pairs dropped", "Others dropped as misaligned", "Time"], table)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2], Path(sys.argv[3] if len(sys.argv) > 3 else scratch))
