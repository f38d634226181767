"""What a dictionary teaches: python -m scripts.benchmarks.dictionary WORK MULTI30K [SPLIT]

The corpus is Multi30k's first 3,000 pairs. The dictionary is mined from its other pairs, and has only words that
those 3,000 lack. SPLIT is `val`, or by default `test_2016_flickr`.
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path

import mt
from mt.files import read_lines
from scripts.benchmarks.measuring import MT, measure, print_table

PAIRS, ENTRIES, STEPS = 3000, 2000, 1500


def words(line):
    return re.findall(r"[^\W\d_]{3,}", line)


def mined(pairs, known):
    """For the most frequent unknown words, the target word that shares the most pairs with it (Dice's coefficient)."""
    sources, targets, together = Counter(), Counter(), defaultdict(Counter)
    for source, target in pairs:
        own, other = sorted(set(words(source.lower())) - known), sorted(set(words(target)))
        sources.update(own)
        targets.update(other)
        for word in own:
            together[word].update(other)
    dictionary = {}
    for word, count in sources.most_common():
        dice = {other: 2 * both / (count + targets[other]) for other, both in together[word].items()}
        best = max(dice, key=dice.get, default="")
        if dice.get(best, 0) >= 0.3 and best.lower() != word and len(dictionary) < ENTRIES:
            dictionary[word] = best
    return dictionary


def prepare(work, corpus):
    pairs = list(zip(*(read_lines(corpus / f"train.{side}.gz") for side in ("en", "de")), strict=True))
    dictionary = mined(pairs[PAIRS:], {word for source, _ in pairs[:PAIRS] for word in words(source.lower())})
    work.mkdir(parents=True, exist_ok=True)
    for name, rows in (("pairs", pairs[:PAIRS]), ("words", dictionary.items())):
        (work / f"{name}.tsv").write_text("en\tde\n" + "".join(f"{one}\t{other}\n" for one, other in rows), "utf-8")
    return dictionary


def scores(model, dictionary, sources, references):
    output = mt.Translator.load(model, threads=1).translate(sources)
    uses = [
        dictionary[word].lower() in line.lower()
        for source, line in zip(sources, output, strict=True)
        for word in words(source.lower())
        if word in dictionary
    ]
    chrf = mt.evaluate(output, references, resamples=0)["systems"][0]["chrf"]["score"]
    return f"{chrf:.1f}", f"{sum(uses) / len(uses):.0%} of {len(uses)}"


def main(work, corpus, split="test_2016_flickr"):
    work, corpus = Path(work), Path(corpus)
    dictionary = prepare(work, corpus)
    sources, references = (list(read_lines(corpus / f"{split}.{side}.gz")) for side in ("en", "de"))
    rows = []
    for flag in ("--corpus", "--dictionary"):
        run, data = work / flag.lstrip("-"), ("--corpus", work / "pairs.tsv", flag, work / "words.tsv")
        measure(*MT, "train", *data, "--steps", STEPS, "--threads", 1, "--out", run)
        rows.append([f"`{flag}`", *scores(run, dictionary, sources, references)])
    print_table(["The list, given as", "chrF", "Uses that get the dictionary's word"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
