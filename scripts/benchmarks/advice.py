"""Whether a run's closing advice is right: it is repeated with twice the time, and with half the pairs.

python -m scripts.benchmarks.advice SECONDS PAIRS SOURCE TARGET VALID_SOURCE VALID_TARGET

More time is the right advice if doubling the time gains more than halving the pairs loses.
"""

import random
import sys
import tempfile
from pathlib import Path

import mt
from mt.files import read_lines
from mt.languages import from_suffix
from mt.text.normalization import tidy
from scripts.benchmarks.measuring import print_table

VALID_PAIRS = 300


def main(seconds, size, source, target, valid_source, valid_target):
    def sample(files, count, path):
        pairs = list(zip(*map(read_lines, files), strict=True))
        random.Random(0).shuffle(pairs)
        rows = [tuple(map(from_suffix, (source, target))), *pairs[:count]]
        path.write_text("".join(f"{tidy(one)}\t{tidy(other)}\n" for one, other in rows), "utf-8")
        return str(path)

    with tempfile.TemporaryDirectory() as name:
        folder, results = Path(name), []
        valid = sample((valid_source, valid_target), VALID_PAIRS, folder / "valid.tsv")
        for number, (time, count) in enumerate([(seconds, size), (2 * seconds, size), (seconds, size // 2)]):
            data = {"train": sample((source, target), count, folder / f"{number}.tsv"), "valid": valid}
            results.append(mt.train({"data": data}, time=time, threads=1, out=folder / str(number)))
    base, longer, smaller = (result["valid"]["chrf"] for result in results)
    row = [source.parent.name, f"{size:,}", results[0]["advice"][-1], f"{base:.1f}"]
    print_table(
        ["Corpus", "Pairs", "Advice", "chrF", "Twice the time", "Half the pairs"],
        [[*row, f"{longer - base:+.1f}", f"{smaller - base:+.1f}"]],
    )


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]), *map(Path, sys.argv[3:]))
