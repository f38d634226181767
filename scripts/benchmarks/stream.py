"""Peak memory of `mt translate` on long input: python -m scripts.benchmarks.stream MODEL TEXT"""

import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from mt.files import read_lines
from scripts.benchmarks.measuring import MT, measure, print_table


def row(model, text, count):
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in"), Path(folder, "out")
        with source.open("w", encoding="utf-8") as file:
            file.writelines(line + "\n" for line in islice(cycle(read_lines(text)), count))
        measured = measure(*MT, "translate", model, "--beam", 1, "--threads", 1, "-i", source, "-o", output)
        return [f"{count:,}", f"{sum(1 for _ in read_lines(output)):,}", f"{measured.megabytes:,.0f} MB"]


if __name__ == "__main__":
    print_table(
        ["lines in", "lines out", "peak memory"], [row(*map(Path, sys.argv[1:]), count) for count in (10**5, 10**6)]
    )
