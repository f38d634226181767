"""How well a model places tags and placeholders. In each line one noun is tagged, or replaced by a placeholder."""

import random
import re

import mt
from scripts.benchmarks.measuring import print_table, write_lines

# Without a tagger: a word is taken for a noun if it ends a phrase that an article begins.
NOUN = re.compile(
    r"\b(?:[Aa]n?|[Tt]he) (?:[a-z]+(?<!ing) ){0,2}?([a-z]{3,})(?=[.,]| (?:is|are|in|on|with|at|of|and|while)\b)"
)


def markup(bench):
    """The translations stay in the run's folder, to be read."""
    run, (lines, _), chance = bench.run("multi30k", 600), bench.texts("multi30k", "test"), random.Random(0)
    translator = mt.Translator.load(run.model, device="cpu")
    nouns = [chance.choice(found) for line in lines if (found := list(NOUN.finditer(line)))]
    rows = []
    for kind, form in (("Placeholders", "{{name}}"), ("Tags", "<b>{}</b>")):
        sources = [noun.string[: noun.start(1)] + form.format(noun[1]) + noun.string[noun.end(1) :] for noun in nouns]
        results = [best for best, *_ in translator.alternatives(sources)]
        write_lines(
            run.folder / f"{kind}.tsv", (f"{noun[1]}\t{best.text}" for noun, best in zip(nouns, results, strict=True))
        )
        rows.append([kind, len(sources), f"{sum('repaired' in each.warnings for each in results) / len(sources):.1%}"])
    print_table(["", "Lines", "Needed repair"], rows)
