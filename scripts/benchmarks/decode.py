"""Decoding with beam 5 on one thread. The models are the release's, so that every engine can run the same weights.

Start-up is the time for one line, and is subtracted. The engines take turns, and each time is the best of three.
"""

import shutil

from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CORPORA
from scripts.benchmarks.scores import RELEASE_SECONDS

LINES, ROUNDS = 1000, 3


def rows_for(bench, name):
    run = bench.run(name, RELEASE_SECONDS[name], release=True)
    sources, references = (side[:LINES] for side in bench.texts(name, "test"))
    engines = {"torch, first release": (run.model, True), "torch": (run.model, False)}
    for kind in ("fp32", "int8"):
        shutil.rmtree(run.folder / kind, ignore_errors=True)
        bench.mt("export", run.model, "--quantization", kind, "--out", run.folder / kind)
        engines[f"{kind} export"] = run.folder / kind, False

    seconds, outputs = {title: [] for title in engines}, {}
    for _ in range(ROUNDS):
        for title, (model, release) in engines.items():
            both = [
                bench.translated(model, part, run.folder / "decoded", release=release)
                for part in (sources[:1], sources)
            ]
            seconds[title].append([each.seconds for each in both])
            outputs[title] = both[1].lines
    for title, output in outputs.items():
        start_up, whole = map(min, zip(*seconds[title], strict=True))
        bleu, same = bench.scores(name, output, references)["bleu"], sum(map(str.__eq__, output, outputs["torch"]))
        times = f"{start_up:.1f} s", f"{whole - start_up:.1f} s"
        yield [CORPORA[name].title, title, *times, f"{bleu:.2f}", f"{same / LINES:.1%}"]


def decoding(bench):
    rows = [row for name in ("mafand", "multi30k") for row in rows_for(bench, name)]
    print_table(["", "Engine", "Start-up", f"{LINES:,} lines", "BLEU", "Same as torch"], rows)
