"""BLEU against wall time, for mt and its peers, on the same data and one thread.

python -m scripts.benchmarks.race WORK TRAIN.src TRAIN.tgt TEST.src TEST.tgt

A peer's points are the checkpoints of one run. Each of mt's is a whole run with that `--time` and an empty cache.
Finished runs are kept in WORK and not repeated. It prints a table and draws WORK/race.svg.
"""

import argparse
import json
import shutil
import statistics
from pathlib import Path

import torch
from matplotlib.figure import Figure

import mt
from mt.files import read_lines
from mt.hardware import device_name, fastest_precision
from scripts.benchmarks.measuring import MT, measure, print_table
from scripts.benchmarks.peers import PEERS


def bleu(options, hypotheses):
    return mt.evaluate(hypotheses, options.files[3], resamples=0)["systems"][0]["bleu"]["score"]


def run_peer(options, name, seed, folder):
    for file, copy in zip(options.files, ("train.src", "train.tgt", "test.src"), strict=False):
        (folder / copy).write_bytes("".join(line + "\n" for line in read_lines(file)).encode())
    peer = PEERS[name](options.work / "environments", folder)
    result = peer.train(options.peers[name], options.vocab_size, seed, fastest_precision(torch.device("cpu")))
    result["curve"] = []
    for seconds, model in result["checkpoints"]:
        peer.translate(model, "test.src", "test.hyp")
        result["curve"].append((seconds, bleu(options, folder / "test.hyp")))
    return result


def run_mt(options, seconds, seed, folder):
    data = "--source", options.files[0], "--target", options.files[1], "--set", f"data.cache={folder / 'cache'}"
    budget = "--time", seconds, "--seed", seed, "--threads", 1, "--device", "cpu"
    measured = measure(*MT, "train", *data, *budget, "--out", folder / "run")
    measure(*MT, "translate", folder / "run", "-i", options.files[2], "-o", folder / "test.hyp")
    tokens = json.loads((folder / "run/result.json").read_bytes())["tokens"]
    curve = [(measured.seconds, bleu(options, folder / "test.hyp"))]
    return {"curve": curve, "tokens_per_second": tokens / measured.seconds, "megabytes": measured.megabytes}


def once(options, run, what, seed):
    folder = options.work / f"{'mt-' * (run is run_mt)}{what}-seed{seed}"
    if not (folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / "result.json").write_text(json.dumps(run(options, what, seed, folder)))
    return json.loads((folder / "result.json").read_bytes())


def time_to(goal, curves):
    times = [min((seconds for seconds, score in curve if score >= goal), default=None) for curve in curves]
    if None in times:
        return "not reached"
    return f"{statistics.median(times):.0f} s" + f" ({min(times):.0f}–{max(times):.0f})" * (len(times) > 1)


def draw(results, file):
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for colour, (name, seeds) in enumerate(results.items()):
        for number, curve in enumerate(filter(None, curves_of(seeds))):
            axes.plot(*zip(*curve, strict=True), "o-", color=f"C{colour}", label=None if number else name)
    axes.set(xlabel=f"seconds on one thread ({device_name(torch.device('cpu'))})", ylabel="BLEU", xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file, metadata={"Date": None})


def curves_of(seeds):
    return [[point for run in runs for point in run["curve"]] for runs in seeds]


def row(name, seeds, goals):
    curves, runs = curves_of(seeds), [run for runs in seeds for run in runs]
    score, seconds = max(((score, seconds) for curve in curves for seconds, score in curve), default=(0, 0))
    speed, memory = runs[-1]["tokens_per_second"], max(run["megabytes"] for run in runs)
    times = (time_to(goal, curves) for goal in goals)
    return [name, *times, f"{score:.1f} at {seconds:,.0f} s", f"{speed:,.0f}", f"{memory:,.0f} MB"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("files", type=Path, nargs=4)
    parser.add_argument("--peers", nargs="*", default=["eole=1500", "marian=200"], metavar="NAME=SECONDS")
    parser.add_argument("--vocab-size", type=int, default=4000, help="the peers'")
    parser.add_argument("--times", type=int, nargs="+", default=[30, 45, 60, 90, 200])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--goals", type=float, nargs="+", default=[30, 33])
    options = parser.parse_args()
    options.peers = {name: int(seconds) for name, seconds in (each.split("=") for each in options.peers)}

    results = {"mt": [[once(options, run_mt, time, seed) for time in options.times] for seed in options.seeds]}
    for name in options.peers:
        try:
            results[name.title()] = [[once(options, run_peer, name, seed)] for seed in options.seeds]
        except RuntimeError as error:
            print(f"{name} did not run: {error}")
    draw(results, options.work / "race.svg")
    header = ["", *(f"to BLEU {goal:g}" for goal in options.goals), "best BLEU", "target tokens/s", "peak memory"]
    print_table(header, [row(name, seeds, options.goals) for name, seeds in results.items()])


if __name__ == "__main__":
    main()
