"""Time and memory of `mt evaluate` on many lines: python -m scripts.benchmarks.evaluate REFERENCE OUTPUT

The two files' lines are repeated, each time with another number at their end, so that no cache can answer.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from mt.files import read_lines
from scripts.benchmarks.measuring import MT, measure, print_table


def row(count, reference, output):
    with tempfile.TemporaryDirectory() as folder:
        for name, path in (("ref", reference), ("hyp", output)):
            lines = itertools.islice(itertools.cycle(read_lines(Path(path))), count)
            Path(folder, name).write_text("".join(f"{line} {n}\n" for n, line in enumerate(lines)), "utf-8")
        measured = measure(*MT, "evaluate", "--ref", Path(folder, "ref"), "--hyp", Path(folder, "hyp"))
    return [f"{count:,}", f"{measured.seconds:.1f} s", f"{measured.megabytes:,.0f} MB"]


if __name__ == "__main__":
    print_table(["Lines", "Time", "Peak memory"], [row(count, *sys.argv[1:]) for count in (10_000, 100_000)])
