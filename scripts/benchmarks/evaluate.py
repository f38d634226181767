"""Time and memory of `mt evaluate` on many lines.

News and its translations are repeated, each time with another number at their end, so that no cache can answer.
"""

import tempfile
from itertools import cycle, islice
from pathlib import Path

from mt.files import read_lines
from scripts.benchmarks.measuring import print_table, write_lines


def row(bench, count, references, output):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "ref"), Path(folder, "hyp")
        for file, lines in zip(files, (references, output), strict=True):
            write_lines(file, (f"{line} {number}" for number, line in enumerate(islice(cycle(lines), count))))
        measured = bench.mt("evaluate", "--ref", files[0], "--hyp", files[1])
    return [f"{count:,}", f"{measured.seconds:.1f} s", f"{measured.megabytes:,.0f} MB"]


def scoring(bench):
    (_, references), output = (
        bench.texts("mafand", "test"),
        list(read_lines(bench.run("mafand", 600).folder / "test.hyp")),
    )
    rows = [row(bench, count, references, output) for count in (10_000, 100_000)]
    print_table(["Lines of news", "Time", "Peak memory"], rows)
