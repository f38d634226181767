"""Time and memory of `mt evaluate` on many lines.

News and its translations are repeated, each time with another number at their end, so that no cache can answer.
"""

import tempfile
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean

from mt.files import read_lines
from scripts.benchmarks.measuring import print_table, write_lines

FEW, MANY = 10_000, 100_000


def evaluated(bench, count, references, output):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "ref"), Path(folder, "hyp")
        for file, lines in zip(files, (references, output), strict=True):
            write_lines(file, (f"{line} {number}" for number, line in enumerate(islice(cycle(lines), count))))
        return bench.mt("evaluate", "--ref", files[0], "--hyp", files[1])


def row(count, runs):
    seconds, megabytes = fmean(run.seconds for run in runs), max(run.megabytes for run in runs)
    return [f"{count:,}", f"{seconds:.1f} s", f"{megabytes:,.0f} MB"]


def scoring(bench):
    """The short runs stand on both sides of the long one, so that the machine's ups and downs hit both alike."""
    _, references = bench.texts("mafand", "test")
    output = list(read_lines(bench.run("mafand", 600).folder / "test.hyp"))
    runs = defaultdict(list)
    for count in (FEW, FEW, FEW, MANY, FEW, FEW, FEW):
        runs[count].append(evaluated(bench, count, references, output))
    print_table(["Lines of news", "Time", "Peak memory"], [row(*each) for each in runs.items()])
