"""How well a model places tags and placeholders: python -m scripts.benchmarks.markup MODEL ENGLISH_TEXT

In each line one noun is tagged, or replaced by a placeholder. It counts repairs and prints 50 lines to be read.
"""

import random
import re
import sys
from pathlib import Path

import mt
from mt.files import read_lines

# Without a tagger: a word is taken for a noun if it ends a phrase that an article begins.
NOUN = re.compile(
    r"\b(?:[Aa]n?|[Tt]he) (?:[a-z]+(?<!ing) ){0,2}?([a-z]{3,})(?=[.,]| (?:is|are|in|on|with|at|of|and|while)\b)"
)


def main(model, text):
    translator, chance = mt.Translator.load(model), random.Random(0)
    nouns = [chance.choice(found) for line in read_lines(Path(text)) if (found := list(NOUN.finditer(line)))]
    for kind, form in (("placeholder", "{{name}}"), ("tag", "<b>{}</b>")):
        sources = [noun.string[: noun.start(1)] + form.format(noun[1]) + noun.string[noun.end(1) :] for noun in nouns]
        results = [best for best, *_ in translator.alternatives(sources)]
        print(f"{kind}: {sum('repaired' in each.warnings for each in results)} of {len(sources)} lines needed repair")
    for index in chance.sample(range(len(sources)), 50):
        print(f"{nouns[index][1]}\t{results[index].text}")


if __name__ == "__main__":
    main(*sys.argv[1:])
