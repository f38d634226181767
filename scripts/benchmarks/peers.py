"""Other toolkits, each in its own environment, on one thread."""

import json
import os
import re
import statistics
import sys
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import torch
from sentencepiece import SentencePieceProcessor

from mt.devices.hardware import fastest_precision
from mt.files import read_lines
from scripts.benchmarks.measuring import measure, write_lines
from scripts.benchmarks.runs import empty, kept

# Like mt, they keep freed memory instead of faulting it in again.
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": "2000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
}


@dataclass(frozen=True)
class Tuning:
    """What an expert would try. The defaults are the best found for Multi30k. Only Eole follows more than `pieces`."""

    encoder_layers: int = 3
    decoder_layers: int = 1
    width: int = 128
    heads: int = 4
    rotary: bool = False
    pieces: int = 4000
    batch: int = 1650
    rate: float = 0.005  # at its peak
    warmup: int = 200
    dropout: float = 0.05


class Peer:
    def __init__(self, homes: Path, work: Path, tuning: Tuning):
        self.bin, self.work, self.tuning = homes.resolve() / self.toolkit / "bin", work.resolve(), tuning
        if not (self.bin / "ready").exists():
            measure(sys.executable, "-m", "venv", self.bin.parent)
            for packages in self.packages:
                measure(self.bin / "pip", "install", *packages.split())
            (self.bin / "ready").touch()

    def run(self, *command, **options):
        return measure(*command, cwd=self.work, env=ENVIRONMENT, **options)

    def train(self, seconds, seed, precision):
        """Gives checkpoints with their age since the raw text, target tokens a second, and peak memory."""
        start = time.time()
        pieces = f"input='train.src,train.tgt', model_prefix='spm', model_type='bpe', vocab_size={self.tuning.pieces}"
        lossless = "character_coverage=1, normalization_rule_name='identity', num_threads=1"
        script = f"import sentencepiece as s; s.SentencePieceTrainer.train({pieces}, {lossless}, {self.special_ids})"
        self.run(self.bin / "python", "-c", script)
        command = self.prepare(seed, precision)
        measured = self.run("timeout", f"{start + seconds - time.time():.0f}", *command, allowed=(124,))
        aged = sorted((weights.stat().st_mtime - start, str(model)) for weights, model in self.checkpoints())
        whole = [(age, model) for age, model in aged if age < seconds - 0.5]
        speeds = self.speeds(measured.log + measured.output)
        if not whole or not speeds:
            raise RuntimeError(f"it made too few updates in {seconds} s")
        speed = statistics.harmonic_mean(speeds)
        return {"checkpoints": whole, "tokens_per_second": speed, "megabytes": measured.megabytes}

    def speeds(self, log):
        return [float(speed) for speed in re.findall(self.speed_pattern, log)]


class Eole(Peer):
    """As an expert would tune it for a short run on a CPU: small, tied, gated, a high rate, and averaged weights."""

    title, toolkit, special_ids, speed_pattern = "Eole", "eole", "", r"\d+/ *(\d+) tok/s"
    packages = (
        "torch==2.13.0",
        "configargparse ctranslate2<5 numpy>=2 protobuf pyahocorasick pyonmttok pyyaml rapidfuzz rich sacrebleu "
        "safetensors sentencepiece<=0.2.2 six tokenizers torch-optimi pydantic huggingface_hub tensorboard aiohttp "
        "requests fastapi uvicorn",
        "--no-deps eole==0.6.4",
    )

    def model(self):
        tuning, width = self.tuning, self.tuning.width
        positions = "Rotary" if tuning.rotary else "SinusoidalInterleaved"  # the sinusoids scale the embeddings
        return {
            "architecture": "transformer", "hidden_size": width, "heads": tuning.heads, "transformer_ff": 2 * width,
            "encoder": {"layers": tuning.encoder_layers}, "decoder": {"layers": tuning.decoder_layers},
            "mlp_activation_fn": "gated-silu", **({"rope_config": {"rotary_theta": 10_000}} if tuning.rotary else {}),
            "embeddings": {"word_vec_size": width, "position_encoding_type": positions, "normalize": tuning.rotary},
        }  # fmt: skip

    def prepare(self, seed, precision):
        model, tuning = str(self.work / "spm.model"), self.tuning
        config = {
            "seed": seed, "overwrite": True, "save_data": "data", "src_vocab": "vocab", "share_vocab": True,
            "report_every": 100,
            "data": {"corpus_1": {"path_src": "train.src", "path_tgt": "train.tgt"}},
            "transforms": ["sentencepiece"],
            "transforms_configs": {"sentencepiece": {"src_subword_model": model, "tgt_subword_model": model}},
            "model": self.model() | {"share_embeddings": True, "share_decoder_embeddings": True},
            "training": {
                "model_path": "model", "train_steps": 10**6,
                "save_checkpoint_steps": 100, "keep_checkpoint": -1, "average_decay": 1e-4,
                "compute_dtype": precision, "self_attn_backend": "pytorch", "log_attention_entropy": False,
                "num_workers": 0, "batch_type": "tokens", "batch_size": tuning.batch, "normalization": "tokens",
                "bucket_size": (self.work / "train.src").read_bytes().count(b"\n"),
                "optim": "adam", "adam_beta2": 0.98, "decay_method": "noam", "warmup_steps": tuning.warmup,
                "learning_rate": tuning.rate * (tuning.width * tuning.warmup) ** 0.5,
                "dropout": [tuning.dropout], "attention_dropout": [0.0], "label_smoothing": 0.1,
                "param_init_method": "xavier_uniform",
            },
        }  # fmt: skip
        (self.work / "eole.yaml").write_text(json.dumps(config))
        self.run(self.bin / "eole", "build_vocab", "-config", "eole.yaml", "-n_sample", -1)
        return self.bin / "eole", "train", "-config", "eole.yaml"

    def checkpoints(self):
        return [(weights, weights.parent) for weights in self.work.glob("model/step_*/*.safetensors")]

    def translate(self, model, source, output):
        options = "-beam_size", 5, "-self_attn_backend", "pytorch", "-compute_dtype", "fp32"
        return self.run(self.bin / "eole", "predict", "-model_path", model, "-src", source, "-output", output, *options)


class EoleLstm(Eole):
    """A bidirectional LSTM, and an LSTM decoder with attention (Luong et al., 2015), with about as many weights."""

    title = "Eole, LSTM"

    def model(self):
        return {
            "architecture": "custom", "hidden_size": 160, "layers": 1,
            "encoder": {"encoder_type": "brnn"}, "decoder": {"decoder_type": "rnn"},
            "embeddings": {"word_vec_size": 160, "position_encoding_type": None},
        }  # fmt: skip


class Marian(Peer):
    title, toolkit, special_ids, speed_pattern = (
        "Marian",
        "marian",
        "bos_id=-1, eos_id=0, unk_id=1",
        r"([\d.]+) words/s",
    )
    packages = ("pymarian==1.12.42 sentencepiece",)

    def prepare(self, seed, precision):
        (self.work / "vocab.spm").write_bytes((self.work / "spm.model").read_bytes())
        options = (
            "--type transformer --model model.npz --train-sets train.src train.tgt --vocabs vocab.spm vocab.spm "
            "--enc-depth 3 --dec-depth 1 --dim-emb 128 --transformer-heads 4 --transformer-dim-ffn 256 "
            "--transformer-preprocess n --transformer-postprocess da --transformer-postprocess-top n "
            "--tied-embeddings-all --label-smoothing 0.1 --cost-type ce-mean-words --mini-batch-words 1200 "
            "--maxi-batch 100 --learn-rate 0.005 --lr-warmup 150 --lr-decay-inv-sqrt 150 --clip-norm 0 "
            "--optimizer-params 0.9 0.98 1e-09 --cpu-threads 1 --workspace 500 --disp-freq 50 --save-freq 50 "
            f"--seed {seed}"
        )
        return self.bin / "pymarian", *options.split()

    def checkpoints(self):
        return [(weights, weights) for weights in self.work.glob("model.iter*.npz")]


class Sockeye(Peer):
    """It reads pieces, not text."""

    title, toolkit, special_ids, speed_pattern = "Sockeye", "sockeye", "", r"\bs/sec=([\d.]+)"
    packages = "torch==2.13.0", "--no-deps sockeye==3.1.34", "numpy<2 pyyaml sacrebleu packaging sentencepiece"

    def prepare(self, seed, precision):
        pieces = SentencePieceProcessor(str(self.work / "spm.model"))
        for side in ("src", "tgt"):
            lines = read_lines(self.work / f"train.{side}")
            write_lines(self.work / f"pieces.{side}", (" ".join(pieces.encode(line, out_type=str)) for line in lines))
            write_lines(self.work / f"few.{side}", islice(read_lines(self.work / f"pieces.{side}"), 10))
        options = (
            "--source pieces.src --target pieces.tgt --validation-source few.src --validation-target few.tgt "
            "--output model --shared-vocab --num-layers 3:1 --num-embed 128 --transformer-model-size 128 "
            "--transformer-attention-heads 4 --transformer-feed-forward-num-hidden 256 --transformer-dropout-act 0 "
            "--transformer-dropout-attention 0 --transformer-dropout-prepost 0.05 --batch-type word --batch-size 1500 "
            "--learning-rate-scheduler-type inv-sqrt-decay --learning-rate-warmup 150 "
            f"--initial-learning-rate {0.004 * 150**0.5} "  # the peak is this over the root of the warm-up
            "--optimizer-betas 0.9:0.98 --checkpoint-interval 50 --keep-last-params -1 --decode-and-evaluate 0 "
            f"--max-updates 1000000 --use-cpu --seed {seed}"
        )
        return self.bin / "sockeye-train", *options.split()

    def speeds(self, log):
        """Its own count of tokens is of padded sources, so this goes by its count of pairs."""
        length = statistics.fmean(line.count(" ") + 2 for line in read_lines(self.work / "pieces.tgt"))
        return [pairs * length for pairs in super().speeds(log)]

    def checkpoints(self):
        numbered = ((weights, int(weights.suffix[1:])) for weights in self.work.glob("model/params.[0-9]*"))
        return [(weights, number) for weights, number in numbered if number]


class Checkpoint(NamedTuple):
    seconds: float  # since the raw text
    model: str


class PeerRun:
    """A peer's training on one of the benchmarks' corpora, which is kept in the work folder."""

    def __init__(self, bench, kind, corpus, label, tuning, seconds):
        self.folder = bench.work / f"{corpus}-{kind.toolkit}-{label}"
        self._bench, self._corpus, self._peer = bench, corpus, kind(bench.work / "environments", self.folder, tuning)

        def train():
            empty(self.folder)
            for lines, name in zip(bench.texts(corpus, "train"), ("train.src", "train.tgt"), strict=True):
                write_lines(self.folder / name, lines)
            return self._peer.train(seconds, 1, fastest_precision(torch.device("cpu")))

        trained = kept(self.folder / "trained.json", train)
        self.checkpoints = [Checkpoint(*each) for each in trained["checkpoints"]]
        self.tokens_per_second, self.megabytes = trained["tokens_per_second"], trained["megabytes"]

    def bleu(self, checkpoint, sources, references):
        def score():
            write_lines(self.folder / "test.src", filter(str.strip, sources))  # Eole would lose a blank line
            self._peer.translate(checkpoint.model, "test.src", "test.hyp")
            output = iter(read_lines(self.folder / "test.hyp"))
            hypotheses = [next(output) if source.strip() else "" for source in sources]
            return self._bench.scores(self._corpus, hypotheses, references)["bleu"]

        return kept(self.folder / f"bleu-{checkpoint.seconds:.0f}s-{len(sources)}.json", score)
