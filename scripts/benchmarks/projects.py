"""How well `quality` finds bad lines, and how long a large project takes to check."""

import json
from itertools import cycle, islice

import numpy as np
import polib
from sacrebleu import CHRF

import mt
from scripts.benchmarks.measuring import MT, measure, print_table
from scripts.benchmarks.runs import empty, read_table

SECONDS, TEXTS_IN_A_FILE, LANGUAGES = 600, 200, ["de", "es", "fr", "it", "nl"]


def ranking(model, sources, references):
    """For confidence and quality: how much of the worst third by chrF their lowest third holds. Then the means."""
    found = [best for best, *_ in mt.Translator.load(model, device="cpu", threads=1).alternatives(sources)]
    chrf = [CHRF().sentence_score(each.text, [own]).score for each, own in zip(found, references, strict=True)]
    estimates = [each.confidence for each in found], [each.quality for each in found]
    worst, *lowest = (set(np.argsort(each, kind="stable")[: len(found) // 3]) for each in (chrf, *estimates))
    shares = (f"{len(worst & each) / len(worst):.1%}" for each in lowest)
    return [*shares, f"{np.mean(estimates[1]):.1f}", f"{np.mean(chrf):.1f}"]


def quality(bench):
    tests = {"debian": read_table(bench.files("debian", "test")[1:]), "mafand": bench.texts("mafand", "test")}
    rows = ([name, *ranking(bench.run(name, SECONDS).model, *texts)] for name, texts in tests.items())
    print_table(["Test set", "By confidence", "By quality", "Mean quality", "Mean chrF"], rows)


def write_project(folder, pairs, files):
    """Half are JSON and half PO. Every language has the German translations."""
    pairs = cycle(dict(pairs).items())
    for number in range(files):
        own = list(islice(pairs, TEXTS_IN_A_FILE))
        for code in ("en", *LANGUAGES):
            (folder / code).mkdir(exist_ok=True)
            if number % 2:
                texts = {f"key{key}": pair[code != "en"] for key, pair in enumerate(own)}
                (folder / code / f"{number}.json").write_text(json.dumps(texts, indent=2))
            else:
                catalogue = polib.POFile()
                catalogue.extend(polib.POEntry(msgid=one, msgstr=other * (code != "en")) for one, other in own)
                catalogue.save(str(folder / code / f"{number}.po"))
    patterns = [{"source": f"en/*.{suffix}", "target": f"{{lang}}/*.{suffix}"} for suffix in ("json", "po")]
    config = {"project": {"source_lang": "en", "languages": LANGUAGES, "files": patterns}}
    (folder / "mt.yaml").write_text(json.dumps(config))
    return folder / "mt.yaml"


def scale(bench):
    def row(files):
        empty(folder := bench.work / "project")
        project = write_project(folder, bench.pairs("debian", "train"), files)
        measure(*MT, "translate", "--project", project)  # which writes the records
        commands = ("check", project), ("translate", "--project", project)
        seconds = (measure(*MT, *each, allowed=(0, 3)).seconds for each in commands)
        return [f"{files * TEXTS_IN_A_FILE:,}", files, *(f"{each:.1f}" for each in seconds)]

    print_table(["Texts", "Files", "`mt check`, s", "`mt translate` with nothing to do, s"], map(row, (50, 500)))
