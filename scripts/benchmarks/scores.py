"""Scores for a given time: beside those of the first release, and beside published ones."""

from statistics import fmean

from sacrebleu import BLEU
from sacremoses import MosesPunctNormalizer, MosesTokenizer

from mt.files import read_lines
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.runs import CORPORA, RELEASE

RELEASE_SECONDS = {"iwslt": 600, "mafand": 600, "debian": 600, "multi30k": 200}
SEEDS = 1, 2


def against_the_release(bench):
    rows = []
    for name, seconds in RELEASE_SECONDS.items():
        cells = []
        for budget, release in ((seconds, True), (seconds // 2, False)):
            scores = [bench.run(name, budget, seed=seed, release=release).bleu for seed in SEEDS]
            cells += [f"{budget} s", f"{fmean(scores):.1f} ({', '.join(f'{each:.1f}' for each in scores)})"]
        rows.append([CORPORA[name].title, *cells])
    print_table(["", f"Commit {RELEASE}", "BLEU", "Today", "BLEU"], rows)


def multi30k_bleu_as_published(bench, run):
    """Lower-cased, with punctuation normalised, and Moses-tokenised, as the corpus's own reference is."""
    normaliser, tokenizer = MosesPunctNormalizer("de"), MosesTokenizer("de")
    lines = (normaliser.normalize(line.lower()) for line in read_lines(run.folder / "test.hyp"))
    hypotheses = [tokenizer.tokenize(line, return_str=True) for line in lines]
    references = list(read_lines(bench.corpora / "multi30k/test_2016_flickr.lc.norm.tok.de"))
    return BLEU(tokenize="none", force=True).corpus_score(hypotheses, [references]).score


def against_published(bench):
    talks, news = (bench.run(name, 3600, threads=2) for name in ("iwslt", "mafand"))
    captions = bench.run("multi30k", 3600, threads=2, config="configs/multi30k-en-de-best.yaml")
    guarani = bench.run("guarani", 600, threads=2)
    rows = [
        ["iwslt", "1 h", f"{talks.bleu:.2f} BLEU", "31.94, a base Transformer (Nguyen and Salazar, 2019)"],
        ["mafand", "1 h", f"{news.bleu:.2f} BLEU", "26.6, M2M-100 fine-tuned on it (Adelani et al., 2022)"],
        ["multi30k", "1 h", f"{multi30k_bleu_as_published(bench, captions):.2f} BLEU", "41.02 (Wu et al., 2021)"],
        ["guarani", "10 min", f"{guarani.chrf:.1f} chrF", "23.8, a bilingual Transformer (Vázquez et al., 2021)"],
    ]
    print_table(["", "Time", "`mt`", "Published"], [[CORPORA[name].title, *cells] for name, *cells in rows])
