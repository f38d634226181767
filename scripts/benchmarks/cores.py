"""Target tokens a second on one core and on two: python -m scripts.benchmarks.cores TRAIN.src TRAIN.tgt [TOKENS]

Every row trains the `tiny` preset with TOKENS target tokens in an update.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.benchmarks.measuring import MT, measure, print_table, settings, training_speed

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2", "-m", "--", "mt"]


def speed(launcher, threads, source, target, tokens="8000"):
    with tempfile.TemporaryDirectory() as folder:
        data = "--source", source, "--target", target, "--out", Path(folder, "run")
        shape = "--preset", "tiny", *settings(training__batch_tokens=tokens, tokenizer__vocab_size=4000)
        measure(*launcher, "train", *data, *shape, "--time", 25, "--threads", threads, "--device", "cpu")
        return training_speed(Path(folder, "run"))


def main(*arguments):
    speeds = {
        "one thread": speed(MT, 1, *arguments),
        "two processes (torchrun)": speed(TORCHRUN, 1, *arguments),
        "two threads": speed(MT, 2, *arguments),
    }
    with ThreadPoolExecutor() as pool:
        speeds["two separate runs, summed"] = sum(pool.map(lambda _: speed(MT, 1, *arguments), range(2)))
    busy = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        speeds["two threads, one core busy"] = speed(MT, 2, *arguments)
    finally:
        busy.kill()
    rows = [[name, f"{value:,.0f}", f"{value / speeds['one thread']:.2f}"] for name, value in speeds.items()]
    print_table(["", "target tokens/s", "times one thread"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
