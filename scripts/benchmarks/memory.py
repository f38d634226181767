"""What a translation memory and a glossary give, on one thread.

python -m scripts.benchmarks.memory gain PLAIN_MODEL NEAR_MODEL MEMORY TEST.tsv...
python -m scripts.benchmarks.memory follows NEAR_MODEL MEMORY GLOSSARY TEST.tsv...
python -m scripts.benchmarks.memory terms MODEL GLOSSARY TEST...
python -m scripts.benchmarks.memory speed NEAR_MODEL MEMORY TEST.tsv

MEMORY and each TEST are corpus files. GLOSSARY is a TSV file with a header, as `mt data --terms` writes it.
"""

import itertools
import os
import random
import re
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

from sacrebleu import corpus_bleu, corpus_chrf

import mt
from mt.corpus.pairs import Corpus
from mt.corpus.readers import read_pairs
from scripts.benchmarks.measuring import print_table

BANDS = {"no match": (0, 0.6), "60 to 70%": (0.6, 0.7), "70 to 85%": (0.7, 0.85), "85% and more": (0.85, 1.01)}


def pairs_of(path):
    return [(pair.source, pair.target) for pair in read_pairs(Corpus((Path(path),))) if not pair.skip]


def load(model, **options):
    return mt.Translator.load(model, device="cpu", threads=1, **options)


def memory_of(translator):
    return translator.resources.wording(translator.metadata.direction(None)).memory


def scores(outputs, references, rows):
    chosen = [outputs[row] for row in rows], [[references[row] for row in rows]]
    return f"{corpus_bleu(*chosen).score:.1f} / {corpus_chrf(*chosen).score:.1f}"


def gain(plain_model, near_model, memory, *tests):
    """Both models get the memory's exact matches. Pasting takes the near match's translation as it stands."""
    plain, near = load(plain_model, memory=memory), load(near_model, memory=memory)
    for test in tests:
        sources, references = zip(*pairs_of(test), strict=True)
        matches = memory_of(near).near(sources)
        outputs = [plain.translate(sources), near.translate(sources)]
        outputs.append([match.target if match else own for match, own in zip(matches, outputs[0], strict=True)])
        every = range(len(sources))
        inexact = [row for row in every if memory_of(near).exact(sources[row]) is None]
        groups = {"all": every} | {
            name: [row for row in inexact if low <= (matches[row].similarity if matches[row] else 0) < high]
            for name, (low, high) in BANDS.items()
        }
        table = [
            [name, len(rows), *(scores(each, references, rows) for each in outputs)]
            for name, rows in groups.items()
            if rows
        ]
        alone = [scores(load(model).translate(sources), references, every) for model in (plain_model, near_model)]
        print_table(
            [Path(test).name, "Strings", "Plain", "Near matches", "Pasting"],
            [*table, ["no memory", len(every), *alone, ""]],
        )


def follows(model, memory, glossary, *tests):
    """In a match of 70 to 95%, the translation of one word that both sources have becomes another word."""
    terms, chance, words = dict(pairs_of(glossary)), random.Random(0), re.compile(r"\w+").findall
    sources = [source for test in tests for source, _ in pairs_of(test)]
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
        for number, (source, match_source, match_target, new) in enumerate(cases[:100]):
            Path(folder, "memory.tsv").write_text(f"{match_source}\t{match_target}\n" + "\n" * number, "utf-8")
            followed += new in translator.translate(source)
    print(f"The output follows the change in {followed} of {len(cases[:100])}.")


def terms(model, glossary, *tests):
    """It also prints 50 lines with a term after an English article, to be read for agreement."""
    translators = load(model), load(model, glossary=glossary), load(model, glossary=glossary, inflect_terms=True)
    after_an_article = re.compile(rf"(?i)\b(the|an?|this|no|each) (\w+ )?({'|'.join(dict(pairs_of(glossary)))})\b")
    table, samples = [], []
    for test in tests:
        sources, references = zip(*pairs_of(test), strict=True)
        outputs = [translator.translate(sources) for translator in translators]
        table.append([Path(test).name, *(f"{corpus_chrf(each, [references]).score:.2f}" for each in outputs)])
        samples += [pair for pair in zip(sources, outputs[1], strict=True) if after_an_article.search(pair[0])]
    print_table(["chrF", "No glossary", "Glossary", "With inflection"], table)
    for source, output in random.Random(0).sample(samples, min(50, len(samples))):
        print(f"{source!r}\n  {output!r}")


def speed(model, memory, test):
    """A million entries are made from the memory's own, each with one word replaced."""
    pairs, sources, chance = pairs_of(memory), [source for source, _ in pairs_of(test)], random.Random(0)
    words = [word for source, _ in pairs for word in source.split()]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        with Path(folder, "large.tsv").open("w", encoding="utf-8") as file:
            for source, target in itertools.islice(itertools.cycle(pairs), 1_000_000):
                own = source.split()
                own[chance.randrange(len(own))] = chance.choice(words)
                file.write(f"{' '.join(own)}\t{target}\n")
        alone, rows = load(model), []
        alone.translate(sources[:50])
        for name in ("Reading and indexing a million entries", "Opening them again"):
            start = time.process_time()
            translator = load(model, memory=Path(folder, "large.tsv"))
            memory_of(translator).near(sources[:1])
            rows.append([name, f"{time.process_time() - start:.1f} s"])
        rows.append(
            ["Peak memory, with the model", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f} MB"]
        )
        for name, each in (("Translating without a memory", alone), ("Translating with it", translator)):
            start = time.process_time()
            each.translate(sources)
            rows.append([name, f"{time.process_time() - start:.1f} s"])
    print_table(["", "CPU time"], rows)


if __name__ == "__main__":
    {"gain": gain, "follows": follows, "terms": terms, "speed": speed}[sys.argv[1]](*sys.argv[2:])
