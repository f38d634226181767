"""BLEU against wall time on talks, for mt and a tuned Eole, on one thread.

Each of mt's points is a whole run with that `--time`. Eole's are checkpoints of one run.
"""

import math
from dataclasses import replace

from matplotlib.figure import Figure

from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.peers import Eole, PeerRun, Tuning
from scripts.benchmarks.runs import CHECKOUT

GOAL = 25
OUR_SECONDS = 120, 240, 480, 600, 1200
TRIAL_SECONDS, LONGEST_SECONDS = 420, 7200
SPACED_CHECKPOINTS = 8

START = Tuning(2, 2, 128, 2, rotary=False, pieces=8000, batch=1650, rate=0.003, warmup=300, dropout=0)
BEST = replace(START, rotary=True, pieces=4000, batch=1000, rate=0.002)
TRIALS = [
    START,
    replace(START, rotary=True),
    BEST,
    replace(BEST, rate=0.0012),
    replace(BEST, encoder_layers=3, decoder_layers=1, rate=0.003),
    replace(BEST, encoder_layers=3, decoder_layers=1, width=192, heads=3),
    replace(BEST, encoder_layers=3, decoder_layers=1, heads=4, batch=1650, rate=0.005, warmup=400),
]
# After the warm-up the rate falls with the root of the updates. With the settings of a trial it would soon be too low.
FOR_A_LONG_RUN = replace(BEST, batch=2000, warmup=1000)


def trials(bench):
    """Each is scored on every fourth validation pair."""
    sources, references = (side[::4] for side in bench.texts("iwslt", "valid"))
    rows = []
    for number, tuning in enumerate(TRIALS, 1):
        run = PeerRun(bench, Eole, "iwslt", f"trial{number}", tuning, TRIAL_SECONDS)
        bleu = run.bleu(run.checkpoints[-1], sources, references)
        shape = f"{tuning.encoder_layers}+{tuning.decoder_layers} × {tuning.width}"
        settings = "rotary" if tuning.rotary else "sinusoids", f"{tuning.pieces:,}", f"{tuning.batch:,}", tuning.rate
        rows.append([shape, *settings, f"{run.tokens_per_second:,.0f}", f"{bleu:.1f}"])
    print_table(["Shape", "Positions", "Pieces", "Batch", "Peak rate", "Target tokens/s", "BLEU"], rows)


def peer_curve(checkpoints, bleu_of):
    """Evenly spaced checkpoints up to the last, and those that a bisection needs to find the first at the goal."""
    spacing = math.ceil(len(checkpoints) / SPACED_CHECKPOINTS)
    indexes = {*range(len(checkpoints) - 1, -1, -spacing), spacing // 2, spacing // 4}
    scores = {index: bleu_of(checkpoints[index]) for index in indexes}
    above = min((index for index in scores if scores[index] >= GOAL), default=0)
    below = max((index for index in scores if index < above), default=-1)
    while above - below > 1:
        middle = (above + below) // 2
        scores[middle] = bleu_of(checkpoints[middle])
        below, above = (below, middle) if scores[middle] >= GOAL else (middle, above)
    return [(checkpoints[index].seconds, scores[index]) for index in sorted(scores)]


def row(name, curve, run):
    reached = min((seconds for seconds, bleu in curve if bleu >= GOAL), default=None)
    time = f"{reached:,.0f} s" if reached else f"over {curve[-1][0]:,.0f} s"
    seconds, bleu = max(curve, key=lambda point: point[1])
    return [name, time, f"{bleu:.1f} at {seconds:,.0f} s", f"{run.tokens_per_second:,.0f}", f"{run.megabytes:,.0f} MB"]


def draw(curves, file):
    figure = Figure(figsize=(6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.axhline(GOAL, color="grey", linestyle=":", linewidth=1)
    for name, curve in curves.items():
        minutes, scores = [seconds / 60 for seconds, _ in curve], [bleu for _, bleu in curve]
        axes.plot(minutes, scores, "o-", label=name, markersize=4, linewidth=1)
    axes.set(xlabel="minutes on one CPU thread", ylabel="BLEU on talks, English to Vietnamese", xlim=0, ylim=0)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file, metadata={"Date": None})


def race(bench):
    """It also draws the README's plot."""
    ours = [bench.run("iwslt", seconds) for seconds in OUR_SECONDS]
    theirs = PeerRun(bench, Eole, "iwslt", "long", FOR_A_LONG_RUN, LONGEST_SECONDS)
    test = bench.texts("iwslt", "test")
    their_curve = peer_curve(theirs.checkpoints, lambda each: theirs.bleu(each, *test))
    our_curve = [(run.seconds, run.bleu) for run in ours]
    draw({"mt": our_curve, "Eole, tuned": their_curve}, CHECKOUT / "docs/pictures/race.svg")
    header = ["", f"To BLEU {GOAL}", "Best BLEU", "Target tokens/s", "Peak memory"]
    print_table(header, [row("`mt`", our_curve, ours[-1]), row("Eole, tuned", their_curve, theirs)])
