"""Fine-tuning a random model of NLLB-600M's shape: its memory and speed. Nothing is downloaded.

python -m scripts.benchmarks.published SOURCE TARGET [SETTING...]

SOURCE and TARGET are aligned text files whose suffixes name their languages. A SETTING is as in `--set`.
"""

import itertools
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from mt.files import read_lines
from mt.languages import from_suffix
from scripts.benchmarks.measuring import print_table

PIECES, LEARNED_PIECES, UPDATES = 256_206, 15_000, 3


def build(folder, files):
    """The tokenizer learns some pieces from the corpus. The model has spare rows in place of all the others."""
    import sentencepiece
    import transformers
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    with (folder / "sentencepiece.bpe.model").open("wb") as file:
        lines = itertools.chain(*map(read_lines, files))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=lines, model_writer=file, model_type="bpe", vocab_size=LEARNED_PIECES, minloglevel=2
        )
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"extra_special_tokens": FAIRSEQ_LANGUAGE_CODES})
    tokenizer.save_pretrained(folder)
    transformers.M2M100ForConditionalGeneration(transformers.M2M100Config(vocab_size=PIECES)).save_pretrained(folder)


def main(source, target, *settings):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model").mkdir()
        builder = multiprocessing.get_context("spawn").Process(target=build, args=(folder / "model", [source, target]))
        builder.start()
        builder.join()
        # A random model never ends a sentence, so validation gets two short ones.
        valid = [folder / f"valid.{from_suffix(path)}" for path in (source, target)]
        for path in valid:
            path.write_text("Yes\nNo\n")
        command = [sys.executable, "-m", "mt", "train", "--init", folder / "model", "--out", folder / "run"]
        command += ["--source", source, "--target", target, "--valid-source", valid[0], "--valid-target", valid[1]]
        command += ["--steps", str(UPDATES), *(word for setting in settings for word in ("--set", setting))]
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        assert status == 0
        entries = map(json.loads, (folder / "run/metrics.jsonl").read_text().splitlines())
        speed = [entry["tokens_per_second"] for entry in entries if entry["event"] == "train"][-1]
    print_table(["Peak memory", "Target tokens a second"], [[f"{usage.ru_maxrss / 1e6:.1f} GB", f"{speed:.0f}"]])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
