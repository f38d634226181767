"""Other toolkits, each in its own environment, on one thread, with the shape of the `tiny` preset.

A work folder holds train.src, train.tgt and test.src as plain text.
"""

import json
import os
import re
import statistics
import sys
import time
from itertools import islice
from pathlib import Path

from sentencepiece import SentencePieceProcessor

from mt.files import read_lines
from scripts.benchmarks.measuring import measure, write_lines

# Like mt, they keep freed memory instead of faulting it in again.
ENVIRONMENT = os.environ | {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": "2000000000",
    "MALLOC_TRIM_THRESHOLD_": "4000000000",
}


class Peer:
    def __init__(self, homes: Path, work: Path):
        self.bin, self.work = homes.resolve() / self.toolkit / "bin", work.resolve()
        if not (self.bin / "ready").exists():
            measure(sys.executable, "-m", "venv", self.bin.parent)
            for packages in self.packages:
                measure(self.bin / "pip", "install", *packages.split())
            (self.bin / "ready").touch()

    def run(self, *command, **options):
        return measure(*command, cwd=self.work, env=ENVIRONMENT, **options)

    def train(self, seconds, vocab_size, seed, precision):
        """Gives checkpoints with their age since the raw text, target tokens a second, and peak memory."""
        start = time.time()
        pieces = f"input='train.src,train.tgt', model_prefix='spm', model_type='bpe', vocab_size={vocab_size}"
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
        return {
            "architecture": "transformer", "hidden_size": 128, "heads": 4, "transformer_ff": 256,
            "encoder": {"layers": 3}, "decoder": {"layers": 1}, "mlp_activation_fn": "gated-silu",
            "embeddings": {"word_vec_size": 128, "position_encoding_type": "SinusoidalInterleaved"},
        }  # fmt: skip

    def prepare(self, seed, precision):
        model = str(self.work / "spm.model")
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
                "num_workers": 0, "batch_type": "tokens", "batch_size": 1650, "normalization": "tokens",
                "bucket_size": (self.work / "train.src").read_bytes().count(b"\n"),
                "optim": "adam", "adam_beta2": 0.98, "decay_method": "noam", "learning_rate": 0.8, "warmup_steps": 200,
                "dropout": [0.05], "attention_dropout": [0.0], "label_smoothing": 0.1,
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

    def translate(self, model, source, output):
        options = "--vocabs vocab.spm vocab.spm --beam-size 5 --normalize 1 --cpu-threads 1 --mini-batch 32"
        batching = "--maxi-batch 100 --maxi-batch-sort src"
        files = "--models", model, "--input", source, "--output", output
        return self.run(self.bin / "pymarian", "decode", *files, *options.split(), *batching.split())


class Sockeye(Peer):
    """It reads and writes pieces, not text."""

    title, toolkit, special_ids, speed_pattern = "Sockeye", "sockeye", "", r"\bs/sec=([\d.]+)"
    packages = "torch==2.13.0", "--no-deps sockeye==3.1.34", "numpy<2 pyyaml sacrebleu packaging sentencepiece"

    def convert(self, source, output, to_pieces):
        pieces = SentencePieceProcessor(str(self.work / "spm.model"))
        lines = read_lines(self.work / source)
        if to_pieces:
            write_lines(self.work / output, (" ".join(pieces.encode(line, out_type=str)) for line in lines))
        else:
            write_lines(self.work / output, (pieces.decode_pieces(line.split(" ")) for line in lines))

    def prepare(self, seed, precision):
        for side in ("src", "tgt"):
            self.convert(f"train.{side}", f"pieces.{side}", to_pieces=True)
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

    def translate(self, model, source, output):
        self.convert(source, "source.pieces", to_pieces=True)
        options = "--input source.pieces --output output.pieces --beam-size 5 --batch-size 32 --use-cpu"
        measured = self.run(self.bin / "sockeye-translate", "-m", "model", "--checkpoints", model, *options.split())
        self.convert("output.pieces", output, to_pieces=False)
        return measured


PEERS = {"eole": Eole, "eole-lstm": EoleLstm, "marian": Marian, "sockeye": Sockeye}
