"""What back-translation gains or loses: python -m scripts.benchmarks.monolingual WORK CORPORA [NAME:BUDGET ...]

A corpus gives 5,000 random pairs, and its other targets as monolingual text. A budget is updates, or a time.
"""

import json
import random
import sys
from pathlib import Path

import mt
from mt.files import read_lines
from scripts.benchmarks.measuring import MT, measure, print_table

PAIRS = 5000
# The folder, the languages, and the split that is scored.
CORPORA = {"multi30k": ("multi30k", ("en", "de"), "val"), "wixarika": ("americasnlp21-es-hch", ("es", "hch"), "dev")}
TRIALS = "multi30k:600", "multi30k:5600", "wixarika:600", "wixarika:3600"


def write(path, lines):
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
    return path


def row(work, corpora, name, budget):
    folder, languages, split = CORPORA[name]

    def sides(split):
        return [list(read_lines(corpora / folder / f"{split}.{language}.gz")) for language in languages]

    pairs = list(zip(*sides("train"), strict=True))
    random.Random(0).shuffle(pairs)
    source, target = (write(work / f"{name}.{languages[n]}", [pair[n] for pair in pairs[:PAIRS]]) for n in (0, 1))
    text = write(work / f"{name}-monolingual.{languages[1]}", [pair[1] for pair in pairs[PAIRS:]])
    command = *MT, "train", "--source", source, "--target", target, "--threads", 1
    command += ("--steps" if budget.isdigit() else "--time", budget)
    (sources, references), scores = sides(split), []
    for kind, more in (("with", ("--monolingual", text)), ("without", ())):
        run = work / f"{name}-{budget}-{kind}"
        measure(*command, *more, "--out", run)
        output = mt.Translator.load(run, threads=1).translate(sources)
        scores.append(mt.evaluate(output, references, resamples=0)["systems"][0]["chrf"]["score"])
    declined = json.loads((work / f"{name}-{budget}-with/synthetic/progress.json").read_bytes())["declined"]
    return [name, budget, f"{scores[1]:.1f}", f"{scores[0]:.1f}", declined or "It is used."]


if __name__ == "__main__":
    work, corpora = map(Path, sys.argv[1:3])
    work.mkdir(parents=True, exist_ok=True)
    rows = [row(work, corpora, *trial.split(":")) for trial in sys.argv[3:] or TRIALS]
    print_table(["Corpus", "Budget", "chrF without", "With `--monolingual`", "Why it is not used"], rows)
