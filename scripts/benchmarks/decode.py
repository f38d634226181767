"""Decoding with beam 5 on one thread. Every engine runs the same weights.

Start-up is the time for one line, and is subtracted. The engines take turns, and each time is the best of three.
"""

import shutil

from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CORPORA

LINES, ROUNDS = 1000, 3
TRAINING_SECONDS = {"mafand": 600, "multi30k": 200}
HEADER = ["", "Engine", "Start-up", f"{LINES:,} lines", "BLEU", "Same as the first"]


def rows_for(bench, name, engines):
    """`engines` has, for each title, the bench whose code translates and the model that it is given."""
    sources, references = (side[:LINES] for side in bench.texts(name, "test"))
    seconds, outputs = {title: [] for title in engines}, {}
    for _ in range(ROUNDS):
        for title, (own, model) in engines.items():
            one, whole = (own.translated(model, part, own.work / "decoded") for part in (sources[:1], sources))
            seconds[title].append([one.seconds, whole.seconds])
            outputs[title] = whole.lines
    first = next(iter(outputs.values()))
    for title, output in outputs.items():
        start_up, whole = map(min, zip(*seconds[title], strict=True))
        bleu, same = bench.scores(name, output, references)["bleu"], sum(map(str.__eq__, output, first))
        times = f"{start_up:.1f} s", f"{whole - start_up:.1f} s"
        yield [CORPORA[name].title, title, *times, f"{bleu:.2f}", f"{same / len(sources):.1%}"]


def decoding(bench):
    rows = []
    for name, seconds in TRAINING_SECONDS.items():
        run = bench.run(name, seconds)
        engines = {"torch": (bench, run.model)}
        for kind in ("fp32", "int8"):
            shutil.rmtree(run.folder / kind, ignore_errors=True)
            bench.mt("export", run.model, "--quantization", kind, "--out", run.folder / kind)
            engines[f"{kind} export"] = bench, run.folder / kind
        rows += rows_for(bench, name, engines)
    print_table(HEADER, rows)
