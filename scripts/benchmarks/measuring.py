"""Running a command with a clock and a memory gauge on it."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

MT = [sys.executable, "-m", "mt"]


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    output: str
    log: str


def measure(*command, allowed=(0,), **options):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as log:
        start = time.monotonic()
        process = subprocess.Popen(list(map(str, command)), **{"stdout": output, "stderr": log} | options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.monotonic() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        if process.returncode not in allowed:
            raise RuntimeError(f"{command} failed:\n{log.read().decode()[-2000:]}")
        megabytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Measured(seconds, megabytes, output.read().decode(), log.read().decode())


def print_table(header, rows):
    for row in (header, ["---", *["--:"] * (len(header) - 1)], *rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
