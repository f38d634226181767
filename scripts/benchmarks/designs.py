"""Other toolkits and older designs in one shape, on Multi30k: their speed, and what the older designs learn."""

from mt.config.presets import PRESETS
from scripts.benchmarks.measuring import print_table
from scripts.benchmarks.peers import Eole, EoleLstm, Marian, PeerRun, Sockeye, Tuning

SECONDS, SECONDS_FOR_SPEED = 200, 100
PEERS_SHAPE = {f"model__{key}": value for key, value in PRESETS["tiny"]["model"].items()} | {
    "tokenizer__vocab_size": Tuning.pieces,
    "training__batch_tokens": 1450,  # Eole's mean
}
# The paper's warm-up would outlast a short run, so it is scaled down with the batch.
RECIPE_OF_2017 = {
    "preset": "classic",
    "model__feed_forward": 384,  # without a gate, as many weights
    "decoding__beam": 5,
    "training__warmup": 400,
    "training__adam_rate": (128 * 400) ** -0.5,
}


def designs(bench):
    def row(title, run, bleu=None):
        return [title, f"{run.tokens_per_second:,.0f}", f"{run.megabytes:,.0f} MB", f"{bleu:.1f}" if bleu else ""]

    ours = bench.run("multi30k", SECONDS, variant="tiny", **PEERS_SHAPE)
    classic = bench.run("multi30k", SECONDS, variant="2017", **PEERS_SHAPE | RECIPE_OF_2017)
    rows = [row("`mt`", ours, ours.bleu), row("`mt`, the recipe of 2017", classic, classic.bleu)]
    for peer in (Eole, EoleLstm):
        run = PeerRun(bench, peer, "multi30k", peer.__name__, Tuning(), SECONDS)
        rows.append(row(peer.title, run, run.bleu(run.checkpoints[-1], *bench.texts("multi30k", "test"))))
    for peer in (Sockeye, Marian):
        rows.append(row(peer.title, PeerRun(bench, peer, "multi30k", "speed", Tuning(), SECONDS_FOR_SPEED)))
    print_table(["", "Target tokens/s", "Peak memory", f"BLEU after {SECONDS} s"], rows)
