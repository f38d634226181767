"""What the benchmarks share: running a command with a clock and a memory gauge on it, and reporting."""

import json
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from typing import NamedTuple

MT = [sys.executable, "-m", "mt"]
# A process's peak memory starts from its parent's, so a small parent goes in between.
GAUGED = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[2:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=open(sys.argv[1], "w"), flush=True)
sys.exit(code)
"""


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    output: str
    log: str


def measure(*command, allowed=(0,), **options):
    with tempfile.NamedTemporaryFile() as gauge:
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-Sc", GAUGED, gauge.name, *map(str, command)], capture_output=True, **options
        )
        seconds = time.monotonic() - start
        if done.returncode not in allowed:
            raise RuntimeError(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
        megabytes = int(gauge.read()) / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Measured(seconds, megabytes, done.stdout.decode(), done.stderr.decode())


def training_speed(run):
    """Target tokens a second, without set-up and validation, as other toolkits log it."""
    entries = map(json.loads, (run / "metrics.jsonl").read_bytes().splitlines())
    spans = [(entry["tokens"], entry["tokens_per_second"]) for entry in entries if entry["event"] == "train"]
    seconds = sum((tokens - before) / speed for (before, _), (tokens, speed) in pairwise([(0, 0), *spans]))
    return spans[-1][0] / seconds


def settings(**values):
    """`model__width=8` becomes `--set model.width=8`."""
    return [word for key, value in values.items() for word in ("--set", f"{key.replace('__', '.')}={value}")]


def write_lines(path, lines):
    path.write_bytes("".join(line + "\n" for line in lines).encode())


def print_table(header, rows):
    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
