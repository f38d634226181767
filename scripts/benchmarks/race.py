"""A score against wall time, for mt and its rivals, on the same data and one thread.

python -m scripts.benchmarks.race WORK TRAIN.src TRAIN.tgt TEST.src TEST.tgt

Each of mt's points is a whole run with that `--time` and an empty cache. A peer's are the checkpoints of one run.
With each seed, mt gets more and more time until it reaches every goal, and the first rival runs. With the first seed,
mt also gets the longest time, and the other rivals run.
Finished runs are kept in WORK and not repeated. It prints a table and draws WORK/race.svg.
"""

import argparse
import json
import math
import shutil
import statistics
from pathlib import Path

import torch
from matplotlib.figure import Figure

import mt
from mt.config.presets import PRESETS
from mt.files import read_lines
from mt.hardware import device_name, fastest_precision
from scripts.benchmarks.measuring import MT, measure, print_table, settings, training_speed, write_lines
from scripts.benchmarks.peers import PEERS

METRICS = {"bleu": "BLEU", "chrf": "chrF"}
SPACED_CHECKPOINTS = 8
PEERS_SHAPE = {f"model__{key}": value for key, value in PRESETS["tiny"]["model"].items()}
PEERS_BATCH = {"training__batch_tokens": 1450}  # Eole's mean
# Rivals that mt itself trains. The paper's warm-up would outlast a short run, so it is scaled down with the batch.
RECIPES = {
    "tiny": ("mt, the peers' shape", PEERS_SHAPE | PEERS_BATCH),
    "2017": (
        "mt, the 2017 recipe",
        PEERS_SHAPE | PEERS_BATCH | {
            "preset": "classic", "model__feed_forward": 384, "decoding__beam": 5,  # without a gate, as many weights
            "training__warmup": 400, "training__adam_rate": (128 * 400) ** -0.5,
        },
    ),
}  # fmt: skip


def score(options, hypotheses):
    return mt.evaluate(hypotheses, options.files[3], resamples=0)["systems"][0][options.metric]["score"]


def kept(file, make):
    if not file.exists():
        file.write_text(json.dumps(make()))
    return json.loads(file.read_bytes())


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def peer_curve(checkpoints, test, goals):
    """Scores evenly spaced checkpoints up to the last, then goes back from each goal to where it was first reached."""
    spacing = math.ceil(len(checkpoints) / SPACED_CHECKPOINTS)
    scores = {index: test(checkpoints[index][1]) for index in range(len(checkpoints) - 1, -1, -spacing)}
    for goal in goals:
        index = min((index for index in scores if scores[index] >= goal), default=0)
        while index and scores[index] >= goal and index - 1 not in scores:
            index -= 1
            scores[index] = test(checkpoints[index][1])
    return [(checkpoints[index][0], scores[index]) for index in sorted(scores)]


def run_peer(options, name, seconds, seed):
    folder, sources = options.work / f"{name}-seed{seed}", list(read_lines(options.files[2]))
    peer = PEERS[name](options.work / "environments", folder)

    def train():
        empty(folder)
        for file, copy in zip(options.files, ("train.src", "train.tgt"), strict=False):
            write_lines(folder / copy, read_lines(file))
        return peer.train(seconds, options.vocab_size, seed, fastest_precision(torch.device("cpu")))

    def test(model):
        write_lines(folder / "test.src", filter(str.strip, sources))  # Eole would lose a blank line
        peer.translate(model, "test.src", "test.hyp")
        output = iter(read_lines(folder / "test.hyp"))
        return score(options, [next(output) if source.strip() else "" for source in sources])

    def train_and_test():
        trained = kept(folder / "trained.json", train)
        return trained | {"curve": peer_curve(trained["checkpoints"], test, options.goals)}

    return kept(folder / "result.json", train_and_test)


def run_mt(options, name, seconds, seed):
    folder = options.work / f"{name}-{seconds}-seed{seed}"
    recipe = RECIPES[name][1] | {"tokenizer__vocab_size": options.vocab_size} if name in RECIPES else {}

    def train_and_test():
        empty(folder)
        data = "--source", options.files[0], "--target", options.files[1], *settings(data__cache=folder / "cache")
        budget = "--time", seconds, "--seed", seed, "--threads", 1, "--device", "cpu"
        measured = measure(*MT, "train", *data, *budget, *settings(**recipe), "--out", folder / "run")
        measure(*MT, "translate", folder / "run", "-i", options.files[2], "-o", folder / "test.hyp")
        curve = [(measured.seconds, score(options, folder / "test.hyp"))]
        return {"curve": curve, "tokens_per_second": training_speed(folder / "run"), "megabytes": measured.megabytes}

    return kept(folder / "result.json", train_and_test)


def climb(options, seed):
    runs = []
    for seconds in options.times:
        reached = runs and runs[-1]["curve"][0][1] >= max(options.goals)
        if not reached or (seed, seconds) == (options.seeds[0], options.times[-1]):
            runs.append(run_mt(options, "mt", seconds, seed))
    return runs


def curves_of(seeds):
    return [[point for run in runs for point in run["curve"]] for runs in seeds]


def times_to(goal, seeds):
    return [min((age for age, score in curve if score >= goal), default=math.inf) for curve in curves_of(seeds)]


def spread(values, form):
    """The median and the range."""
    median, least, most = (
        format(value, form) if math.isfinite(value) else "not reached"
        for value in (statistics.median(values), min(values), max(values))
    )
    return median if least == most else f"{median} ({least} to {most})"


def row(name, seeds, goals):
    best, age = max(((score, age) for curve in curves_of(seeds) for age, score in curve), default=(0, 0))
    speed, memory = seeds[0][-1]["tokens_per_second"], max(run["megabytes"] for runs in seeds for run in runs)
    times = (spread(times_to(goal, seeds), ",.0f") for goal in goals)
    return [name, *times, f"{best:.1f} at {age:,.0f} s", f"{speed:,.0f}", f"{memory:,.0f} MB"]


def draw(results, metric, file):
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for colour, (name, seeds) in enumerate(results.items()):
        for number, curve in enumerate(filter(None, curves_of(seeds))):
            style = {"color": f"C{colour}", "label": None if number else name, "markersize": 4, "linewidth": 1}
            axes.plot(*zip(*curve, strict=True), "o-", **style)
    axes.set(xlabel=f"seconds on one thread ({device_name(torch.device('cpu'))})", ylabel=metric, xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file, metadata={"Date": None})


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("files", type=Path, nargs=4)
    rivals = ["eole=2000", "eole-lstm=200", "marian=100", "sockeye=80", "tiny=200", "2017=200"]
    parser.add_argument("--rivals", nargs="*", default=rivals, metavar="NAME=SECONDS", help=" ".join(rivals))
    parser.add_argument("--vocab-size", type=int, default=4000, help="the rivals'")
    parser.add_argument("--times", type=int, nargs="+", default=[30, 45, 60, 75, 90, 120, 150, 200])
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--metric", choices=METRICS, default="bleu")
    parser.add_argument("--goals", type=float, nargs="+", default=[30, 33])
    return parser.parse_args()


def main():
    options = parse_options()
    options.work.mkdir(parents=True, exist_ok=True)
    terms = [*(file.name for file in options.files), options.metric, options.vocab_size]
    if kept(options.work / "terms.json", lambda: terms) != terms:
        raise SystemExit(f"{options.work} holds runs with other files, metric or vocabulary. Choose another folder.")
    metric, results = METRICS[options.metric], {"mt": [climb(options, seed) for seed in options.seeds]}
    for number, (name, seconds) in enumerate(each.split("=") for each in options.rivals):
        title, run = (RECIPES[name][0], run_mt) if name in RECIPES else (PEERS[name].title, run_peer)
        seeds = options.seeds[:1] if number else options.seeds
        try:
            results[title] = [[run(options, name, int(seconds), seed)] for seed in seeds]
        except RuntimeError as error:
            print(f"{title} did not run: {error}")
    draw(results, metric, options.work / "race.svg")
    goals = (f"Seconds to {metric} {goal:g}" for goal in options.goals)
    header = ["", *goals, f"Best {metric}", "Target tokens/s", "Peak memory"]
    print_table(header, [row(name, seeds, options.goals) for name, seeds in results.items()])
    for name, seeds in list(results.items())[1:2]:
        for goal in options.goals:
            theirs, ours = times_to(goal, seeds), times_to(goal, results["mt"])
            if math.inf not in ours:
                ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
                print(f"{name}'s time to {metric} {goal:g}, over mt's with the same seed: {spread(ratios, '.1f')}")


if __name__ == "__main__":
    main()
