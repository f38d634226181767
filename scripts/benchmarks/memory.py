"""What a translation memory and a glossary give on Debian's messages, whose training pairs are the memory too."""

import itertools
import os
import random
import re
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

from sacrebleu import corpus_bleu, corpus_chrf

import mt
from mt.config.loading import revise
from mt.files import read_lines
from scripts.benchmarks.measuring import print_table, write_lines
from scripts.benchmarks.runs import read_table

SECONDS, TERMS, CASES, ENTRIES = 600, 50, 100, 1_000_000
BANDS = {
    "of those, with no match": (0, 0.6),
    "with a match of 60 to 70%": (0.6, 0.7),
    "of 70 to 85%": (0.7, 0.85),
    "of 85% and more": (0.85, 1.01),
}


def load(model, **options):
    return mt.Translator.load(model, device="cpu", threads=1, **options)


def memory_of(translator):
    return translator.resources.for_direction(translator.metadata.direction(None))[1]


def scores(outputs, references, rows):
    chosen = [outputs[row] for row in rows], [[references[row] for row in rows]]
    return f"{corpus_bleu(*chosen).score:.1f} / {corpus_chrf(*chosen).score:.1f}"


def near_model(bench):
    return bench.run("debian", SECONDS, variant="near", training__near_matches=True).model


def memories(bench):
    """Every column gets the memory's exact matches. Pasting takes the near match's translation as it stands."""
    (memory,), (next_release, other_programs) = bench.files("debian", "train"), bench.files("debian", "test")
    plain, near = (load(near_model(bench), memory=memory) for _ in range(2))
    plain.metadata = revise(plain.metadata, {"reads_matches": False})

    def rows(title, test, bands):
        sources, references = read_table([test])
        matches = memory_of(near).near(sources)
        outputs = [plain.translate(sources), near.translate(sources)]
        outputs.append([match.target if match else own for match, own in zip(matches, outputs[0], strict=True)])
        inexact = [row for row, source in enumerate(sources) if memory_of(near).exact(source) is None]
        groups = {title: range(len(sources))} | {
            name: [row for row in inexact if low <= (matches[row].similarity if matches[row] else 0) < high]
            for name, (low, high) in bands.items()
        }
        for name, group in groups.items():
            yield [name, f"{len(group):,}", *(scores(each, references, group) for each in outputs)]

    table = [
        *rows("The programs' next release", next_release, BANDS),
        *rows("Three other programs", other_programs, {}),
    ]
    print_table(["BLEU / chrF", "Strings", "Alone", "With the near match", "Pasting"], table)


def followed_changes(model, memory, glossary, sources):
    """In a match of 70 to 95%, the translation of one word that both sources have becomes another word."""
    terms, chance, words = dict(zip(*read_table([glossary]), strict=True)), random.Random(0), re.compile(r"\w+").findall
    cases = []
    for source, match in zip(sources, memory_of(load(model, memory=memory)).near(sources), strict=True):
        if match and 0.7 <= match.similarity <= 0.95:
            common = sorted(set(words(source.lower())) & set(words(match.source.lower())))
            if usual := [terms[word] for word in common if terms.get(word) in words(match.target)]:
                old, new = chance.choice(usual), chance.choice(list(terms.values()))
                cases.append((source, match.source, re.sub(rf"\b{old}\b", new, match.target), new))
    followed = 0
    with tempfile.TemporaryDirectory() as folder:
        translator = load(model, memory=Path(shutil.copy(glossary, Path(folder, "memory.tsv"))))
        for number, (source, match_source, match_target, new) in enumerate(cases[:CASES]):
            Path(folder, "memory.tsv").write_text(f"{match_source}\t{match_target}\n" + "\n" * number, "utf-8")
            followed += new in translator.translate(source)
    return f"{followed} of {len(cases[:CASES])}"


def glossary_gains(model, glossary, test):
    sources, references = read_table([test])
    translators = load(model), load(model, glossary=glossary), load(model, glossary=glossary, inflect_terms=True)
    plain, *others = (corpus_chrf(each.translate(sources), [references]).score for each in translators)
    return ", ".join(f"{score - plain:+.1f}" for score in others)


def large_memory(model, pairs, sources):
    """The entries are made from the memory's own, each with one word replaced."""

    def seconds(work):
        start = time.process_time()
        work()
        return f"{time.process_time() - start:.1f} s"

    chance, words = random.Random(0), [word for source, _ in pairs for word in source.split()]
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_CACHE_HOME=folder):
        large = Path(folder, "large.tsv")
        with large.open("w", encoding="utf-8") as file:
            for source, target in itertools.islice(itertools.cycle(pairs), ENTRIES):
                own = source.split()
                own[chance.randrange(len(own))] = chance.choice(words)
                file.write(f"{' '.join(own)}\t{target}\n")
        opening = [seconds(lambda: memory_of(load(model, memory=large)).near(sources[:1])) for _ in range(2)]
        yield ["Indexing a million entries, and opening them again", ", ".join(opening)]
        translating = [seconds(partial(each.translate, sources)) for each in (load(model), load(model, memory=large))]
        yield [f"Translating {len(sources):,} strings without them, and with them", ", ".join(translating)]


def wording(bench):
    near, (memory,), tests = near_model(bench), bench.files("debian", "train"), bench.files("debian", "test")
    mined, glossary = bench.work / "terms.tsv", bench.work / "glossary.tsv"
    mined.unlink(missing_ok=True)
    bench.mt("data", *bench.data_flags("debian"), "--terms", mined)
    header, *entries = read_lines(mined)
    nouns = [
        entry for entry in entries if entry[0].islower() and entry.split("\t")[1][0].isupper()
    ]  # as German writes them
    write_lines(glossary, [header, *nouns[:TERMS]])
    gains = [glossary_gains(near, glossary, test) for test in tests]
    rows = [
        [
            "The output follows a changed word in a match of 70 to 95%",
            followed_changes(near, memory, glossary, read_table(tests)[0]),
        ],
        ["chrF from a glossary on the next release, without and with `--inflect-terms`", gains[0]],
        ["The same on three other programs", gains[1]],
    ]
    print_table(["Measure", "Result"], rows)


def indexing(bench):
    sources, _ = read_table(bench.files("debian", "test")[:1])
    print_table(["Measure", "Result"], large_memory(near_model(bench), bench.pairs("debian", "train"), sources))
