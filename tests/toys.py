"""Small real parts that many tests build on."""

import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch

from mt.config.loading import revise
from mt.config.sections import ModelConfig, TokenizerConfig
from mt.dataset.store import Example, Store
from mt.engines.protocol import Hypothesis
from mt.model.transformer import Transformer
from mt.storage.model_folder import ModelMetadata, write_metadata, write_tokenizer, write_weights
from mt.tokenizer.learning import train_tokenizer
from mt.translator.translator import Translator

ROOT = Path(__file__).parent.parent
TOY = ROOT / "data"
INPUTS = ROOT / "tests/inputs"
CPU = torch.device("cpu")
UNSURE = -12.0  # a sentence's log-probability
COMMAND = [sys.executable, "-m", "mt"]


def sets(**settings):
    """`model__width=8` becomes `--set model.width=8`."""
    return [word for key, value in settings.items() for word in ("--set", f"{key.replace('__', '.')}={value}")]


def shape(width, encoder_layers):
    return sets(
        model__width=width, model__feed_forward=2 * width, model__heads=2, model__encoder_layers=encoder_layers,
        model__decoder_layers=1, training__batch_tokens=400, training__precision="fp32", threads=1, device="cpu",
    )  # fmt: skip


SMALL, MINUTE = shape(64, 2), shape(16, 1)
FEW_PIECES = sets(tokenizer__vocab_size=800)  # with more, whole phrases of the toy Chinese become pieces


def toy_flags(target="de"):
    return ["--source", TOY / "train.en", "--target", TOY / f"train.{target}"]


FEW_PAIRS = ["--source", TOY / "valid.en", "--target", TOY / "valid.de"]  # for a run that need not learn


def toy_lines(name):
    return (TOY / name).read_text("utf-8").splitlines()


def real_data(name):
    """A file under the folder that MT_TEST_DATA names. Real corpora are no part of the project."""
    folder = os.environ.get("MT_TEST_DATA")
    if not folder or not Path(folder, name).exists():
        pytest.skip(f"MT_TEST_DATA names no folder with {name}")
    return Path(folder, name)


def write(path, *lines):
    path.write_bytes("".join(line + "\n" for line in lines).encode())
    return path


def spawn(*arguments, command=COMMAND, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT} | options
    return subprocess.Popen([*command, *map(str, arguments)], **options)


def metrics(run, event):
    entries = map(json.loads, (run / "metrics.jsonl").read_text("utf-8").splitlines())
    return [entry for entry in entries if entry["event"] == event]


@cache
def toy_tokenizer():
    texts = [line for language in ("en", "de", "zh-TW") for line in toy_lines(f"valid.{language}")]
    return train_tokenizer([*texts, "0123456789 %{}<>/&$():_ sd"], TokenizerConfig(vocab_size=640))


def random_model(vocab_size=23, seed=0, dropout=0, **choices):
    """No weight is left at zero or one, so that every part affects the output."""
    torch.manual_seed(seed)
    config = {"width": 16, "heads": 2, "feed_forward": 24, "encoder_layers": 2, "decoder_layers": 2} | choices
    model = Transformer(ModelConfig(**config), vocab_size, dropout, dropout)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.15 * torch.randn_like(parameter))
    return model.eval()


def random_store(pairs):
    """Pairs for `random_model`."""
    random = np.random.default_rng(0)
    sides = [random.integers(3, 23, random.integers(2, 9)).tolist() for _ in range(2 * pairs)]
    return Store.of([Example(source, target, 0) for source, target in zip(sides[::2], sides[1::2], strict=True)])


ARCHITECTURES = [
    {},
    {"norm": "post", "activation": "relu", "rotary": False, "bias": True},
    {"activation": "gelu", "tied_embeddings": False},
    {"activation": "swish", "rotary": False},
    {"norm": "post"},
    {"bias": True},
]


def untrained_folder(path, target_lang="de", longest_source=30, **choices):
    tokenizer = toy_tokenizer()
    model = random_model(len(tokenizer), **choices)
    metadata = ModelMetadata(
        directions=[("en", target_lang)], length_ratio=0.3, longest_source=longest_source, model=model.config
    )
    write_metadata(path, metadata)
    write_weights(path, {name: tensor.numpy() for name, tensor in model.state_dict().items()})
    write_tokenizer(path, tokenizer)
    return path


class Echo:
    """An engine that notes each sentence and gives it back, in capitals."""

    can_sample = False

    def __init__(self, tokenizer):
        self.tokenizer, self.seen = tokenizer, []

    def generate(self, requests, config, no_repeats=0):
        texts = [self.tokenizer.decode(request.source[:-1]) for request in requests]
        self.seen += texts
        return [[Hypothesis(ids, -1.0)] for ids in self.tokenizer.encode([text.upper() for text in texts])]


class Scripted:
    """An engine that writes `answer(source)`: a text that it is unsure of, or texts with their log-probabilities."""

    can_sample = False

    def __init__(self, tokenizer, answer):
        self.tokenizer, self.answer, self.searches = tokenizer, answer, []

    def generate(self, requests, config, no_repeats=0):
        sources = [self.tokenizer.decode(request.source[:-1]) for request in requests]
        self.searches.append(sources)
        answers = ({each: UNSURE} if isinstance(each, str) else each for each in map(self.answer, sources))
        return [[Hypothesis(self.tokenizer.encode([text])[0], each[text]) for text in each] for each in answers]

    def score(self, sources, targets):
        """What it would write is likely, and the more unlike that a text is, the less."""
        written = (self.answer(self.tokenizer.decode(source[:-1])) for source in sources)
        written = (each if isinstance(each, str) else next(iter(each)) for each in written)
        words = (set(self.tokenizer.decode(target[:-1]).split()) for target in targets)
        return [UNSURE - 2 * len(set(own.split()) ^ other) for own, other in zip(written, words, strict=True)]


def scripted(model, answer, *, metadata=None, **options):
    """A translator with that engine, to which no character is new."""
    translator = Translator.load(model, **options)
    translator.tokenizer.unknown_characters = lambda _: set()
    translator.engine = Scripted(translator.tokenizer, answer)
    translator.metadata = revise(translator.metadata, metadata or {})
    return translator


def best_of(translator, source):
    ((best, *_),) = translator.alternatives([source])
    return best.text, best.warnings


def script_every_model(monkeypatch, answer):
    """For commands, which load their own. Gives the engine."""
    engine = Scripted(toy_tokenizer(), answer)
    monkeypatch.setattr("mt.translator.translator.load_engine", lambda *_: engine)
    monkeypatch.setattr("mt.tokenizer.tokenizer.Tokenizer.unknown_characters", lambda *_: set())
    return engine
