"""Peak memory of `mt translate` on long input, with greedy search."""

import tempfile
from itertools import cycle, islice
from pathlib import Path

from mt.files import read_lines
from scripts.benchmarks.measuring import print_table, write_lines


def row(bench, count):
    model, (lines, _) = bench.run("multi30k", 100).model, bench.texts("multi30k", "test")
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in"), Path(folder, "out")
        write_lines(source, islice(cycle(lines), count))
        measured = bench.mt("translate", model, "--beam", 1, "--threads", 1, "-i", source, "-o", output)
        return [f"{count:,}", f"{sum(1 for _ in read_lines(output)):,}", f"{measured.megabytes:,.0f} MB"]


def streaming(bench):
    print_table(["Lines in", "Lines out", "Peak memory"], [row(bench, count) for count in (20_000, 200_000)])
