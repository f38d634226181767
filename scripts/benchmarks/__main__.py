"""Measure, and print the tables: python -m scripts.benchmarks CORPORA WORK [PART ...]

A table is also written into docs/benchmarks.md, if the page has a place for it: `<!-- PART -->`, then `<!-- end -->`.
CORPORA holds the corpora that `runs.py` names. Without PART, all parts run, which takes about ten hours on two cores.
Finished runs are kept in WORK and not made again, so use a new one after the code or the computer has changed.
"""

import io
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import torch

from mt.devices.hardware import fastest_precision
from scripts.benchmarks import (
    ablation,
    advice,
    cores,
    decode,
    deploy,
    designs,
    evaluate,
    faithful,
    markup,
    memory,
    misaligned,
    prepare,
    projects,
    race,
    rules,
    scores,
    serve,
    stream,
)
from scripts.benchmarks.runs import CHECKOUT, Bench, this_cpu

PAGE = CHECKOUT / "docs/benchmarks.md"
PARTS = {
    "trials": race.trials,
    "race": race.race,
    "published": scores.against_published,
    "multi30k": scores.best_on_multi30k,
    "faithful": faithful.faithfulness,
    "hasty": faithful.hasty_input,
    "rules": rules.rules,
    "designs": designs.designs,
    "ablation": ablation.ablation,
    "cores": cores.cores,
    "preparing": prepare.preparing,
    "misaligned": misaligned.misaligned,
    "cleaning": misaligned.cleaning,
    "advice": advice.advice,
    "decoding": decode.decoding,
    "streaming": stream.streaming,
    "markup": markup.markup,
    "memories": memory.memories,
    "wording": memory.wording,
    "indexing": memory.indexing,
    "quality": projects.quality,
    "projects": projects.scale,
    "scoring": evaluate.scoring,
    "serving": serve.serving,
    "deploying": deploy.deploying,
}


def with_table(page, part, table):
    """A page that has no place for this part stays as it is."""
    return re.sub(rf"(?s)(<!-- {part} -->\n).*?(<!-- end -->)", lambda old: old[1] + table + old[2], page)


def main(corpora, work, *parts):
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
    bench = Bench(Path(corpora).resolve(), Path(work).resolve())
    bench.work.mkdir(parents=True, exist_ok=True)
    for part in parts or PARTS:
        with redirect_stdout(io.StringIO()) as printed:
            PARTS[part](bench)
        table = f"{printed.getvalue()}\nCPU: {this_cpu()}, which trains in {fastest_precision(torch.device('cpu'))}.\n"
        print(table)
        PAGE.write_text(with_table(PAGE.read_text("utf-8"), part, table), "utf-8")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
