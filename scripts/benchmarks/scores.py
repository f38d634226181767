"""Scores for a given time, beside published ones."""

import torch
from sacrebleu import BLEU
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from mt.devices.hardware import fastest_precision
from mt.files import read_lines
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CORPORA


def multi30k_bleu_as_published(bench, run):
    """Lower-cased, with punctuation normalised, and Moses-tokenised, as the corpus's own reference is."""
    normaliser, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    lines = (normaliser.normalize(line.lower()) for line in read_lines(run.folder / "test.hyp"))
    hypotheses = [tokenizer.tokenize(line, return_str=True) for line in lines]
    references = list(read_lines(bench.corpora / "multi30k/test_2016_flickr.lc.norm.tok.de"))
    return BLEU(tokenize="none", force=True).corpus_score(hypotheses, [references]).score


def allowed_seconds(seconds):
    """A CPU without bf16 instructions trains at about half the speed, and gets twice the time."""
    return seconds if fastest_precision(torch.device("cpu")) == "bf16" else 2 * seconds


def against_published(bench):
    hour, ten_minutes = allowed_seconds(3600), allowed_seconds(600)
    talks, news = (bench.run(name, hour, threads=2) for name in ("iwslt", "mafand"))
    guarani, wixarika = (bench.run(name, ten_minutes, threads=2) for name in ("guarani", "wixarika"))
    rows = [
        ["iwslt", hour, f"{talks.bleu:.2f} BLEU", "31.94, a base Transformer (Nguyen and Salazar, 2019)"],
        ["mafand", hour, f"{news.bleu:.2f} BLEU", "26.6, M2M-100 fine-tuned on it (Adelani et al., 2022)"],
        ["guarani", ten_minutes, f"{guarani.chrf:.1f} chrF", "23.8, a bilingual Transformer (Vázquez et al., 2021)"],
        ["wixarika", ten_minutes, f"{wixarika.chrf:.1f} chrF", "20.0, likewise"],
    ]
    rows = [[CORPORA[name].title, f"{seconds // 60} min", *cells] for name, seconds, *cells in rows]
    print_table(["", "Time", "`mt`", "Published"], rows)


def best_on_multi30k(bench):
    seconds = allowed_seconds(3600)
    run = bench.run("multi30k", seconds, threads=2, config="configs/multi30k-en-de-best.yaml")
    scores = f"{run.bleu:.2f}", f"{multi30k_bleu_as_published(bench, run):.2f}"
    row = ["Multi30k", f"{seconds // 60} min", *scores, "41.02, Transformer-Tiny (Wu et al., 2021)"]
    print_table(["", "Time", "BLEU", "As papers score it", "Published"], [row])
