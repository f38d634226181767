"""Training runs on the benchmarks' corpora. A finished run is kept in the work folder, and not made again."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from sacrebleu import BLEU, CHRF

from mt.devices.hardware import device_name
from mt.files import read_lines
from mt.storage.cache import fingerprint
from mt.text.normalization import tidy
from scripts.benchmarks.measuring import measure, settings, training_speed, write_lines

CHECKOUT = Path(__file__).resolve().parents[2]


class Corpus(NamedTuple):
    """Each split is a pattern for a file of each language, or the names of tables that hold both."""

    title: str
    folder: str
    languages: tuple[str, str]
    train: str
    valid: str | None  # without one, mt holds pairs out
    test: str
    tokenize: str = "13a"
    first_pairs: int | None = None  # to train on only so many


CORPORA = {
    "iwslt": Corpus("IWSLT talks", "iwslt15-en-vi", ("en", "vi"), "train.{}.gz", "dev.{}.gz", "test.{}.gz", "none"),
    "mafand": Corpus("MAFAND news", "mafand-en-sw", ("en", "sw"), "train.{}.gz", "dev.{}.gz", "test.{}.gz"),
    "debian": Corpus(
        "Debian's messages", "debian-en-de", ("en", "de"), "train.tsv.gz", None, "next-release.tsv new-apps.tsv"
    ),
    "multi30k": Corpus("Multi30k", "multi30k", ("en", "de"), "train.{}.gz", "val.{}.gz", "test_2016_flickr.{}.gz"),
    "guarani": Corpus("AmericasNLP Guarani", "americasnlp21-es-gn", ("es", "gn"), "train.{}", None, "dev.{}"),
    "wixarika": Corpus(
        "AmericasNLP Wixarika", "americasnlp21-es-hch", ("es", "hch"), "train.{}.gz", None, "dev.{}.gz"
    ),
}  # fmt: skip
CORPORA["iwslt-6000"] = CORPORA["iwslt"]._replace(title="6,000 pairs of talks", first_pairs=6000)


class Run(NamedTuple):
    folder: Path  # holds `run/`, and the test set's translations in `test.hyp`
    seconds: float  # from raw text to a saved model
    tokens_per_second: float
    megabytes: float
    bleu: float
    chrf: float

    @property
    def model(self):
        return self.folder / "run"


class Trial(NamedTuple):
    """A run that is scored on validation pairs, with greedy search."""

    folder: Path
    bleu: float
    chrf: float
    advice: str  # on time or data


class Translated(NamedTuple):
    lines: list[str]
    seconds: float


def read_table(files):
    rows = [line.split("\t") for file in files for line in read_lines(file)]
    return [list(column) for column in zip(*rows, strict=True)]


def write_table(file, pairs):
    write_lines(file, (f"{tidy(source)}\t{tidy(target)}" for source, target in [("source", "target"), *pairs]))
    return file


def this_cpu():
    return device_name(torch.device("cpu"))


def kept(file, make):
    if not file.exists():
        file.write_text(json.dumps(make()))
    return json.loads(file.read_bytes())


def empty(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


@dataclass(frozen=True)
class Bench:
    corpora: Path
    work: Path
    code: Path = CHECKOUT  # the folder that holds the package `mt` to run

    def files(self, name, split):
        corpus = CORPORA[name]
        pattern = getattr(corpus, split)
        names = [pattern.format(each) for each in corpus.languages] if "{}" in pattern else pattern.split()
        return [self.corpora / corpus.folder / each for each in names]

    def texts(self, name, split):
        """The sources, and their translations."""
        files = self.files(name, split)
        return read_table(files) if ".tsv" in files[0].suffixes else [list(read_lines(file)) for file in files]

    def pairs(self, name, split):
        return list(zip(*self.texts(name, split), strict=True))

    def data_flags(self, name, table=None):
        """A `table` of pairs takes the place of the training text."""
        corpus, train = CORPORA[name], [table] if table else self.files(name, "train")
        flags = ["--corpus", *train] if len(train) == 1 else ["--source", train[0], "--target", train[1]]
        if corpus.valid:
            source, target = self.files(name, "valid")
            flags += ["--valid-source", source, "--valid-target", target]
        return [*flags, "--source-lang", corpus.languages[0], "--target-lang", corpus.languages[1]]

    def scores(self, name, hypotheses, references):
        metrics = {"bleu": BLEU(tokenize=CORPORA[name].tokenize, force=True), "chrf": CHRF()}
        return {key: metric.corpus_score(hypotheses, [references]).score for key, metric in metrics.items()}

    def mt(self, *arguments):
        return measure(sys.executable, "-P", "-m", "mt", *arguments, env=os.environ | {"PYTHONPATH": str(self.code)})

    def translated(self, model, sources, output, device="cpu"):
        write_lines(output.with_suffix(".src"), sources)
        files = "-i", output.with_suffix(".src"), "-o", output
        measured = self.mt("translate", model, *files, "--threads", 1, "--device", device)
        return Translated(list(read_lines(output)), measured.seconds)

    def run(self, name, seconds, *, seed=1, threads=1, device="cpu", config=None, variant=None, **changes):
        """Train with an empty cache, and score the test set. A run with `changes` to its settings needs a `variant`."""
        label = variant or (config and Path(config).stem)
        folder = self.work / "-".join(filter(None, (name, label, f"{seconds}s", f"{device}{threads}", f"seed{seed}")))

        def train_and_test():
            empty(folder)
            count = CORPORA[name].first_pairs
            data = self.data_flags(name, count and write_table(folder / "train.tsv", self.pairs(name, "train")[:count]))
            if config:
                data = CHECKOUT / config, *settings(data__root=self.corpora / CORPORA[name].folder, data__test="[]")
            budget = "--time", seconds, "--seed", seed, "--threads", threads, "--device", device
            places = "--out", folder / "run", *settings(data__cache=folder / "cache")
            measured = self.mt("train", *data, *budget, *places, *settings(**changes))
            (folder / "train.log").write_text(measured.log, "utf-8")
            sources, references = self.texts(name, "test")
            output = self.translated(folder / "run", sources, folder / "test.hyp", device).lines
            costs = {"seconds": measured.seconds, "tokens_per_second": training_speed(folder / "run")}
            return costs | {"megabytes": measured.megabytes} | self.scores(name, output, references)

        return Run(folder, **kept(folder / "result.json", train_and_test))

    def trial(self, name, *flags, pairs=None):
        """Train on one thread, on the corpus or on these `pairs` in its place. The test set is never read."""
        folder = self.work / "trials" / f"{name}-{fingerprint([list(map(str, flags)), pairs])}"

        def train():
            empty(folder)
            data = self.data_flags(name, pairs and write_table(folder / "train.tsv", pairs))
            places = "--out", folder / "run", *settings(data__cache=folder / "cache")
            self.mt("train", *data, *flags, "--threads", 1, "--device", "cpu", *places)
            result = json.loads((folder / "run/result.json").read_bytes())
            return result["valid"]["bleu"], result["valid"]["chrf"], "".join(result["advice"][-1:])

        return Trial(folder / "run", *kept(folder / "scores.json", train))
