"""What each of the translator's rules does: the lines that it changes, and their chrF without and with it."""

from unittest.mock import patch

from sacrebleu import corpus_chrf

import mt
from mt.checks.checker import CHECKS
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.memory import near_model
from scripts.benchmarks.runs import read_table

SECONDS, PUBLISHED, PUBLISHED_LINES = 600, "hf:google-t5/t5-small", slice(0, None, 8)
SPLITTER, CANDIDATES = "mt.translator.split.Splitter", "mt.translator.candidates"


def without_checks(*names):
    return patch(f"{CANDIDATES}.CHECKS", {name: check for name, check in CHECKS.items() if name not in names})


# Each turns its rule off.
RULES = {
    "Splitting sentences": patch(f"{SPLITTER}._sentence_starts", lambda *_: ()),
    "Keeping the layout": patch("mt.markup.layout.layout_spans", lambda _: ()),
    "Protecting what looks like code": patch("mt.markup.protection.non_prose_spans", lambda _: ()),
    "Protecting unknown characters": patch(f"{SPLITTER}._unknown_words", lambda *_: []),
    "Spaces around codes": patch("mt.translator.repair.spaced_like_the_source", lambda _, text: text),
    "The names of options' values": patch("mt.translator.messages.with_value_names", lambda segment: segment),
    "ALL CAPS": patch(f"{SPLITTER}._without_all_caps", lambda _, text: text),
    "Title Case": patch("mt.translator.prompt.is_title", lambda _: False),
    "The first capital": patch("mt.text.capitals.loses_first_capital", lambda *_: False),
    "The final stop": without_checks("ending"),
    "Names": patch("mt.translator.search.new_names", lambda *_: []),
    "Numbers": without_checks("numbers", "new_numbers"),
    "Brackets and signs": without_checks("brackets", "new_signs"),
    "Repetition": without_checks("stutter", "doubling", "short_doubling"),
    "Cutting loops": patch("mt.translator.repair.loops", lambda *_: False),
    "Half a word": patch(f"{CANDIDATES}._HALF_WORD_COST", 0),
    "A wider beam for marks": patch("mt.translator.search._WIDE_BEAM", 0),
}


class Remembering:
    """An engine that searches for each request only once, since a rule changes few of them."""

    can_sample = False

    def __init__(self, engine):
        self.engine, self.score, self.found = engine, engine.score, {}

    def generate(self, requests, config, no_repeats=0):
        keys = [(*request.source, request.cap, config.beam, no_repeats) for request in requests]
        new = {key: request for key, request in zip(keys, requests, strict=True) if key not in self.found}
        self.found |= zip(new, self.engine.generate(list(new.values()), config, no_repeats), strict=True)
        return [self.found[key] for key in keys]


def column(translator, sources, references, to=None):
    translator.engine = Remembering(translator.engine)
    with_all = translator.translate(sources, to=to)
    for turned_off in RULES.values():
        with turned_off:
            without = translator.translate(sources, to=to)
        rows = [row for row, line in enumerate(with_all) if line != without[row]]
        scores = (
            corpus_chrf([lines[row] for row in rows], [[references[row] for row in rows]]).score
            for lines in (without, with_all)
        )
        yield "{:.1%}: {:.1f} → {:.1f}".format(len(rows) / len(sources), *scores) if rows else ""


def rules(bench):
    def load(model):
        return mt.Translator.load(model, device="cpu", threads=1)

    software = read_table(bench.files("debian", "test")[1:])
    columns = {"Software": column(load(near_model(bench)), *software)}
    for title, name in (("News", "mafand"), ("Talks", "iwslt"), ("Wixarika", "wixarika")):
        columns[title] = column(load(bench.run(name, SECONDS).model), *bench.texts(name, "test"))
    columns["`t5-small`"] = column(load(PUBLISHED), *(side[PUBLISHED_LINES] for side in software), to="de")
    print_table(["", *columns], zip(RULES, *columns.values(), strict=True))
