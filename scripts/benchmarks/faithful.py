"""Faults that BLEU hides, in models of ten minutes on one thread: lost names, stutter, and the cost of hasty typing."""

import shutil
from statistics import fmean

import regex

from mt.checks.repetition import stutters
from mt.files import read_lines
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CORPORA, read_table

SECONDS = 600
words = regex.compile(r"\p{L}+").findall


def names(bench):
    """Capitalised words of four letters or more that the reference keeps, and that training lacks in any case."""
    run = bench.run("debian", SECONDS)
    sources, references = read_table(bench.files("debian", "test")[1:])
    seen = {word for side in bench.texts("debian", "train") for text in side for word in words(text.lower())}
    unseen = [
        (row, word)
        for row, (source, reference) in enumerate(zip(sources, references, strict=True))
        for word in set(words(source)) & set(words(reference))
        if len(word) > 3 and word[0].isupper() and word.lower() not in seen
    ]
    models = {
        f"Of {len(unseen)} unseen names in three other programs, kept": run.model,
        "The same with `keeps_names: false`": without_keeping_names(run),
    }
    for measure, model in models.items():
        output = bench.translated(model, sources, run.folder / "names.hyp").lines
        kept, chrf = (
            fmean(word in output[row] for row, word in unseen),
            bench.scores("debian", output, references)["chrf"],
        )
        yield [CORPORA["debian"].title, measure, f"{kept:.1%}, at chrF {chrf:.1f}"]


def without_keeping_names(run):
    model = shutil.copytree(run.model / "model", run.folder / "unaided", dirs_exist_ok=True)
    (model / "checksums.json").unlink()
    config = model / "config.yaml"
    config.write_text(config.read_text("utf-8").replace("keeps_names: true", "keeps_names: false"), "utf-8")
    return model


def stutter(bench, name):
    output, (_, references) = read_lines(bench.run(name, SECONDS).folder / "test.hyp"), bench.texts(name, "test")
    return [CORPORA[name].title, "Lines that stutter", f"{fmean(map(stutters, references, output)):.1%}"]


def hasty_input(bench):
    """The first letter's case and the final stop are ignored in scoring."""

    def hasty(lines):
        return [line[:1].lower() + line[1:].removesuffix(".") for line in lines]

    run, (sources, references) = bench.run("multi30k", SECONDS), bench.texts("multi30k", "test")
    outputs = (
        read_lines(run.folder / "test.hyp"),
        bench.translated(run.model, hasty(sources), run.folder / "hasty.hyp").lines,
    )
    careful, careless = (bench.scores("multi30k", hasty(each), hasty(references))["bleu"] for each in outputs)
    row = [CORPORA["multi30k"].title, f"{careful - careless:.1f}"]
    print_table(["Model", "BLEU lost without the first capital and final stop"], [row])


def faithfulness(bench):
    print_table(["Model", "Measure", "Result"], [*names(bench), stutter(bench, "mafand"), stutter(bench, "iwslt")])
