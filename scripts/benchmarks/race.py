"""BLEU against wall time, for mt and its peers, on the same data and one thread.

python -m scripts.benchmarks.race WORK TRAIN.src TRAIN.tgt TEST.src TEST.tgt

A peer's points are the checkpoints of one run. Each of mt's is a whole run with that `--time` and an empty cache.
Finished runs are kept in WORK and not repeated. It prints a table and draws WORK/race.svg.
"""

import argparse
import json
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
    result = peer.train(options.peer_seconds, options.vocab_size, seed, fastest_precision(torch.device("cpu")))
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
        folder.mkdir(parents=True)
        (folder / "result.json").write_text(json.dumps(run(options, what, seed, folder)))
    return json.loads((folder / "result.json").read_bytes())


def time_to(goal, curves):
    times = [min((seconds for seconds, score in curve if score >= goal), default=None) for curve in curves]
    if None in times:
        return "not reached"
    return f"{statistics.median(times):.0f} s" + f" ({min(times):.0f}–{max(times):.0f})" * (len(times) > 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("files", type=Path, nargs=4)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--peer-seconds", type=int, default=2000)
    parser.add_argument("--vocab-size", type=int, default=4000, help="the peers'")
    parser.add_argument("--times", type=int, nargs="*", default=[30, 50, 70, 100, 200])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--goals", type=float, nargs="+", default=[30, 33])
    options = parser.parse_args()

    results = {"mt": [[once(options, run_mt, time, seed) for time in options.times] for seed in options.seeds]}
    for name in options.peers:
        try:
            results[name] = [[once(options, run_peer, name, seed)] for seed in options.seeds]
        except RuntimeError as error:
            print(f"{name} did not run: {error}")

    figure, rows = Figure(figsize=(6.4, 3.6), layout="constrained"), []
    axes = figure.subplots()
    for colour, (name, seeds) in enumerate(results.items()):
        curves = [[point for run in runs for point in run["curve"]] for runs in seeds]
        for number, curve in enumerate(filter(None, curves)):
            axes.plot(*zip(*curve, strict=True), "o-", color=f"C{colour}", label=None if number else name)
        if any(curves):
            best, memory = (
                max(score for curve in curves for _, score in curve),
                max(run["megabytes"] for run in seeds[0]),
            )
            rows.append(
                [
                    name,
                    *(time_to(goal, curves) for goal in options.goals),
                    f"{best:.1f}",
                    f"{seeds[0][-1]['tokens_per_second']:,.0f}",
                    f"{memory:,.0f} MB",
                ]
            )
    axes.set(xlabel=f"seconds on one thread of an {device_name(torch.device('cpu'))}", ylabel="BLEU", xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(options.work / "race.svg", metadata={"Date": None})
    print_table(
        ["", *(f"to BLEU {goal:g}" for goal in options.goals), "best BLEU", "target tokens/s", "peak memory"], rows
    )


if __name__ == "__main__":
    main()
