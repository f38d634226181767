"""Target tokens a second on one core and on two, with the `tiny` preset and 8,000 target tokens in an update."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.benchmarks.measuring import MT, measure, print_table, settings, training_speed

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", "-m", "--", "mt"]


def cores(bench):
    def speed(launcher, threads):
        with tempfile.TemporaryDirectory() as folder:
            data = *bench.data_flags("multi30k"), *settings(data__cache=bench.work / "cache")
            shape = "--preset", "tiny", *settings(training__batch_tokens=8000, tokenizer__vocab_size=4000)
            budget = "--time", 40, "--threads", threads, "--device", "cpu"
            measure(*launcher, "train", *data, *shape, *budget, "--out", Path(folder, "run"))
            return training_speed(Path(folder, "run"))

    speeds = {"One thread": speed(MT, 1), "Two threads": speed(MT, 2)}
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        speeds["Two threads, one core busy"] = speed(MT, 2)
    finally:
        busy.kill()
    speeds["Two processes (`torchrun`)"] = speed(TORCHRUN, 1)
    with ThreadPoolExecutor() as pool:
        speeds["Two separate runs, summed"] = sum(pool.map(lambda _: speed(MT, 1), range(2)))
    rows = [[name, f"{value:,.0f}", f"{value / speeds['One thread']:.2f}"] for name, value in speeds.items()]
    print_table(["", "Target tokens/s", "Times one thread"], rows)
