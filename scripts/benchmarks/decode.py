"""Decoding with beam 5 on one thread: python -m scripts.benchmarks.decode WORK MODEL TEST.src TEST.tgt

MODEL should have the peers' shape (`--preset tiny --set tokenizer.vocab_size=4000`). The peers' models are the
last checkpoints that `race` left in WORK. Start-up is the time for one line, and is subtracted.
Each time is the best of three.
"""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import mt
from mt.files import read_lines
from scripts.benchmarks.measuring import MT, measure, print_table, write_lines
from scripts.benchmarks.peers import PEERS

RIVALS = "eole", "marian"
PLAIN_CTRANSLATE2 = """
import sys, ctranslate2, sentencepiece
model, source, output = sys.argv[1:]
pieces = sentencepiece.SentencePieceProcessor(model + "/tokenizer.model")
lines = pieces.encode(open(source, encoding="utf-8").read().splitlines(), out_type=str)
results = ctranslate2.Translator(model, intra_threads=1).translate_batch(lines, beam_size=5, max_batch_size=32)
open(output, "w", encoding="utf-8").writelines(pieces.decode(each.hypotheses[0]) + "\\n" for each in results)
"""


def with_mt(model, source, output):
    return measure(*MT, "translate", model, "--threads", 1, "--device", "cpu", "-i", source, "-o", output)


def main(work, model, source, reference, scratch):
    lines = list(read_lines(source))
    for name, part in (("one", lines[:1]), ("all", lines)):
        write_lines(scratch / name, part)
    decoders = {"mt, torch": partial(with_mt, model)}
    for kind in ("fp32", "int8"):
        measure(*MT, "export", model, "--quantization", kind, "--out", scratch / kind)
        decoders[f"mt, {kind} export"] = partial(with_mt, scratch / kind)
    decoders["plain CTranslate2, fp32"] = partial(measure, sys.executable, "-c", PLAIN_CTRANSLATE2, scratch / "fp32")
    for name in RIVALS:
        peer = PEERS[name]
        for result in work.glob(f"{name}-seed1/result.json"):
            checkpoint = json.loads(result.read_bytes())["checkpoints"][-1][1]
            decoders[peer.title] = partial(peer(work / "environments", result.parent).translate, checkpoint)

    rows, first = [], None
    for name, decode in decoders.items():
        start_up, whole = (
            min(decode(scratch / part, scratch / "out").seconds for _ in range(3)) for part in ("one", "all")
        )
        output = list(read_lines(scratch / "out"))
        first = first or output
        bleu = mt.evaluate(output, reference, resamples=0)["systems"][0]["bleu"]["score"]
        same = "" if name.lower() in RIVALS else f"{sum(map(str.__eq__, output, first)) / len(lines):.1%}"
        rows.append([name, f"{start_up:.1f} s", f"{whole - start_up:.2f} s", f"{bleu:.2f}", same])
    print_table(["", "start-up", f"{len(lines):,} lines", "BLEU", "same as torch"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(*map(Path, sys.argv[1:]), Path(folder))
