"""Time and memory until the first update, on a made-up corpus.

Each command trains for one update and validates. Its time is taken less that of the validation; its memory whole.
"""

import json
import tempfile
from pathlib import Path

import numpy as np

from scripts.benchmarks.measuring import MT, measure, print_table

PAIRS, WORDS, BLOCK = 5_000_000, 100_000, 100_000


def write_corpus(folder, pairs):
    """Sentences of 5 to 25 words, drawn by Zipf's law. The target has other spellings for the same words."""
    random = np.random.default_rng(0)
    syllables = np.array(
        [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "an")]
    )
    lexicons = [
        np.array(
            ["".join(random.choice(syllables, 1 + int(np.log10(rank + 1) * 0.8))) for rank in range(WORDS)], object
        )
        for _ in range(2)
    ]
    with (folder / "train.aa").open("w") as source, (folder / "train.bb").open("w") as target:
        for start in range(0, pairs, BLOCK):
            ends = random.integers(5, 26, min(BLOCK, pairs - start)).cumsum().tolist()
            ranks = (WORDS ** random.random(ends[-1])).astype(int) - 1
            for file, lexicon in zip((source, target), lexicons, strict=True):
                words = lexicon[ranks].tolist()
                file.writelines(
                    " ".join(words[first:last]) + ".\n" for first, last in zip([0, *ends], ends, strict=False)
                )


def until_first_update(command, out):
    measured = measure(*command, out)
    updated, validated = (json.loads(line)["seconds"] for line in (out / "metrics.jsonl").read_bytes().splitlines())
    return measured.seconds - (validated - updated), measured.megabytes


def row(pairs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_corpus(folder, pairs)
        data = "--source", folder / "train.aa", "--target", folder / "train.bb", "--set", f"data.cache={folder}/cache"
        command = *MT, "train", *data, "--preset", "tiny", "--set", "tokenizer.vocab_size=16000", "--steps", 1, "--out"
        (first, megabytes), (second, _) = (until_first_update(command, folder / run) for run in ("first", "second"))
    return [f"{pairs:,}", f"{first:.0f} s", f"{pairs / first:,.0f}", f"{megabytes:,.0f} MB", f"{second:.1f} s"]


def preparing(_):
    print_table(["Pairs", "First start", "Pairs/s", "Peak memory", "Second start"], [row(PAIRS)])
