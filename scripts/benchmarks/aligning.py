"""How well and how fast `--align` pairs sentences, and what a model learns from its pairs."""

import csv
import json
import random
import resource
from ast import literal_eval
from collections import Counter

from mt.files import read_lines
from mt.languages import sentence_separator
from mt.text.normalization import tidy
from scripts.benchmarks.measuring import print_table, settings, write_lines
from scripts.benchmarks.runs import empty

NEWS = "ntrex128/newstest2019-{}.txt"
TEXTS = {
    "News, English–Hindi": (("en", "hi"), NEWS.format("src.eng"), NEWS.format("ref.hin")),
    "News, English–Japanese": (("en", "ja"), NEWS.format("src.eng"), NEWS.format("ref.jpn")),
    "News, English–Chinese": (("en", "zh-TW"), NEWS.format("src.eng"), NEWS.format("ref.zho-TW")),
    "Spanish–Wixarika": (("es", "hch"), "americasnlp21-es-hch/dev.es.gz", "americasnlp21-es-hch/dev.hch.gz"),
}
TRAINING = "--epochs", 2.5, *settings(training__valid_pairs=500)


def with_omissions(pairs, fraction, seed=0):
    """Each side lacks this fraction of its sentences, which become empty."""
    chance = random.Random(seed)
    return [tuple("" if chance.random() < fraction else tidy(text) for text in pair) for pair in pairs]


def running_text(sentences, language, seed=0):
    """Paragraphs of random lengths. One also ends where a sentence has no stop, as after a headline."""
    chance, paragraphs = random.Random(seed), [[]]
    for sentence in filter(None, sentences):
        paragraphs[-1].append(sentence)
        if sentence[-1].isalnum() or chance.random() < 0.2:
            paragraphs.append([])
    return list(map(sentence_separator(language).join, paragraphs))


def write_documents(folder, documents, languages, as_running_text):
    """A folder for each language, and the flags that name them. A document is a list of pairs."""
    empty(folder)
    for side, language in enumerate(languages):
        (folder / language).mkdir()
        for number, pairs in enumerate(documents):
            sentences = [pair[side] for pair in pairs if pair[side]]
            lines = running_text(sentences, language, 2 * number + side) if as_running_text else sentences
            write_lines(folder / language / f"{number:04}.txt", lines)
    source, target = languages
    return "--source", folder / source, "--target", folder / target, "--source-lang", source, "--target-lang", target


def aligned(bench, *flags):
    """What `mt data` keeps and drops, with its CPU seconds and its megabytes."""
    folder = bench.work / "aligned"
    empty(folder)
    outputs = "--out", folder / "kept.csv", "--dropped", folder / "dropped.csv", *settings(data__cache=folder)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    megabytes = bench.mt("data", *flags, "--align", "--threads", 1, *outputs).megabytes
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    kept, dropped = (
        [tuple(cell.removeprefix("\u2060") for cell in row[:2]) for row in list(csv.reader(read_lines(file)))[1:]]
        for file in (folder / "kept.csv", folder / "dropped.csv")
    )
    return kept, dropped, seconds, megabytes


def strict_scores(found, gold):
    """As Vecalign's: only an exact group counts, and those with an empty side count for precision alone."""
    right = Counter(found) & Counter(gold)
    precision = right.total() / len(found)
    recall = sum(count for pair, count in right.items() if all(pair)) / sum(map(all, gold))
    return [f"{score:.3f}" for score in (precision, recall, 2 * precision * recall / (precision + recall))]


def gold_groups(folder, name):
    sides = [list(read_lines(folder / f"{name}.{language}")) for language in ("de", "fr")]
    groups = (map(literal_eval, line.split(":")) for line in read_lines(folder / f"{name}.defr"))
    return [
        tuple(tidy(" ".join(side[n] for n in own)) for side, own in zip(sides, group, strict=True)) for group in groups
    ]


def text_and_berg(bench, names, together):
    """Every group counts, also if it is dropped afterwards, as a copy or as doubtful."""
    folder, found = bench.corpora / "textberg-de-fr", []
    gold = [group for name in names for group in gold_groups(folder, name)]
    for group in [names] if together else [[name] for name in names]:
        flags = [
            word for name in group for word in ("--source", folder / f"{name}.de", "--target", folder / f"{name}.fr")
        ]
        kept, dropped, _, _ = aligned(bench, *flags)
        found += kept + dropped
    return strict_scores(found, gold)


def share_of_text(found, pairs):
    """Running text may be cut elsewhere than the corpus was, so a right pair may be part of a true one, or several."""
    sources, targets = ("".join("".join(pair[side].split()) for pair in pairs) for side in (0, 1))
    owners = [[number for number, pair in enumerate(pairs) for _ in "".join(pair[side].split())] for side in (0, 1)]
    places, right, covered = [0, 0], 0, set()
    for pair in found:
        own = []
        for side, whole in enumerate((sources, targets)):
            text = "".join(pair[side].split())
            start = whole.index(text, places[side])
            places[side] = start + len(text)
            own.append(set(owners[side][start : places[side]]))
        if own[0] == own[1]:
            right += 1
            covered |= own[0]
    precision, recall = right / len(found), len(covered) / sum(map(all, pairs))
    return [f"{score:.3f}" for score in (precision, recall, 2 * precision * recall / (precision + recall))]


def aligning(bench):
    tests = [f"test{number}" for number in range(7)]
    rows = [
        ["Text+Berg, dev", *text_and_berg(bench, ["dev"], False)],
        ["Text+Berg, test, each document alone", *text_and_berg(bench, tests, False)],
        ["Text+Berg, test, in one command", *text_and_berg(bench, tests, True)],
    ]
    for title, (languages, *files) in TEXTS.items():
        pairs = with_omissions(
            list(zip(*(read_lines(bench.corpora / each) for each in files), strict=True))[-500:], 0.05
        )
        kept, *_ = aligned(bench, *write_documents(bench.work / "documents", [pairs], languages, True))
        rows.append([title, *share_of_text(kept, pairs)])
    print_table(["", "Precision", "Recall", "F1"], rows)


def aligning_speed(bench):
    """One document, whose translation also lacks a chapter of a twentieth."""
    rows = []
    for size in (10_000, 100_000):
        pairs = with_omissions(bench.pairs("iwslt", "train")[:size], 0.02)
        pairs[size // 3 : size // 3 + size // 20] = [(source, "") for source, _ in pairs[size // 3 :][: size // 20]]
        flags = write_documents(bench.work / "documents", [pairs], ("en", "vi"), False)
        kept, dropped, seconds, megabytes = aligned(bench, *flags)
        rows.append([f"{size:,}", f"{seconds:.0f}", f"{megabytes:,.0f}", strict_scores(kept + dropped, pairs)[-1]])
    print_table(["Sentences", "CPU seconds", "MB", "F1"], rows)


def mafand_documents(bench):
    """The flags for its training text as documents, and the pairs that have both sides in them."""
    pairs = with_omissions(bench.pairs("mafand", "train"), 0.1)
    documents = [pairs[start : start + 100] for start in range(0, len(pairs), 100)]
    return write_documents(bench.work / "mafand-documents", documents, ("en", "sw"), True), list(filter(all, pairs))


def aligned_training(bench):
    flags, whole = mafand_documents(bench)
    source, target = bench.files("mafand", "valid")
    run = bench.work / "mafand-aligned"
    valid = "--valid-source", source, "--valid-target", target
    bench.mt("train", *flags, "--align", *valid, *TRAINING, "--threads", 1, "--device", "cpu", "--out", run)
    scores, given = (
        json.loads((run / "result.json").read_bytes())["valid"],
        bench.trial("mafand", *TRAINING, pairs=whole),
    )
    rows = [["From documents", scores["bleu"], scores["chrf"]], ["Given aligned", given.bleu, given.chrf]]
    print_table(["", "BLEU", "chrF"], [[title, f"{bleu:.1f}", f"{chrf:.1f}"] for title, bleu, chrf in rows])
