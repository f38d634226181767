"""Every setting that the user left open, from the corpus, the budget and the device.

The rules are few and smooth on purpose. They were fitted to runs of up to 25 minutes on one core, and to a few of an
hour on two.
"""

import math
from collections.abc import Sequence

import numpy as np

from mt.config.loading import Settings, build_config, merge
from mt.config.presets import PRESETS, shape
from mt.config.sections import Config, ModelConfig, TrainingConfig
from mt.dataset.extras.phrases import sampled_pairs
from mt.devices.hardware import Hardware
from mt.model.size import activation_bytes_per_token, layer_weights
from mt.tokenizer.learning import RESERVED
from mt.training.corpus_size import CorpusSize
from mt.training.speed import seconds_per_token

SAMPLED_PIECES = 500  # scored by the sampled softmax, besides an update's own targets

_SHAPES = [
    shape(2, 1, 64, 2, 128),
    shape(2, 1, 96, 2, 192),
    shape(2, 2, 128, 2, 256),
    shape(3, 2, 160, 4, 320),
    shape(4, 2, 192, 4, 384),
    PRESETS["small"]["model"],
    shape(6, 3, 384, 6, 1024),
    PRESETS["base"]["model"],
    PRESETS["big"]["model"],
]
_WEIGHTS_PER_CORPUS_TOKEN = 15  # the corpus could not constrain more
_TEACHER_TO_STUDENT = 4  # in weights; a student is wanted for its speed
# A student's vocabulary is at most that of this budget, about 7,000 pieces. Most of its time to translate goes there.
_STUDENT_TOKENS = 900_000
_OVERHEAD_SECONDS = 8  # to start and to end a run
_FEWEST_VALID_PAIRS = 400  # even spacing takes at least half of them; with fewer, chance would choose the best model
_PAIRS_PER_ENTRY = 40  # of a dictionary, in the whole run; 25 taught 64% of its words on validation, and this 72%
_DEFAULT_CORPUS_LENGTHS = 25  # that a run without a budget trains on; small corpora gain little after that
# More time than this is not used. It is a judgement, since no run that was measured had as many.
_MOST_EPOCHS = 100
_TOKENS_FOR_ANY_CORPUS = 5e6  # a tiny corpus still needs enough updates
_MOST_PHRASES = 2  # pairs of them for each real one; the second gained far less than the first
_ACTIVATION_BYTES_ON_A_CPU = 3e8  # larger passes would leave its cache
_DEFAULT_SECONDS = {"cpu": 3600, "mps": 3600, "cuda": 6 * 3600}


def tokens_per_second(config: Config, corpus: CorpusSize, hardware: Hardware) -> float:
    """An estimate. Training takes six operations for each weight and token."""
    model, training = config.model, config.training
    encoder, decoder = layer_weights(model)
    scored_pieces = config.tokenizer.vocab_size
    if training.sampled_softmax:  # about half of an update's targets are distinct
        scored_pieces = min(scored_pieces, SAMPLED_PIECES + training.batch_tokens // 2)
    operations = 6 * (encoder * corpus.source_ratio + decoder + scored_pieces * model.width)
    return 1 / seconds_per_token(model, operations, training.batch_tokens, hardware)


def epoch_tokens(training: TrainingConfig, corpus: CorpusSize) -> float:
    """With the pairs that are strung from phrases. The other extra pairs are too few to matter."""
    return corpus.tokens * (1 + training.phrases)


def planned_tokens(config: Config, corpus: CorpusSize, hardware: Hardware) -> float:
    """Target tokens that the budget pays for."""
    training, speed = config.training, tokens_per_second(config, corpus, hardware)
    limits = []
    if training.time:
        limits.append(max(0.5 * training.time, training.time - _OVERHEAD_SECONDS) * speed)
    if training.steps:
        limits.append(training.steps * training.batch_tokens)
    if training.epochs:
        limits.append(training.epochs * epoch_tokens(training, corpus))
    if not limits:
        limits = [_DEFAULT_CORPUS_LENGTHS * corpus.tokens, _DEFAULT_SECONDS[hardware.kind] * speed]
    return min(limits)


def choose_recipe(
    settings: Settings, corpus: CorpusSize, hardware: Hardware, teachers: Sequence[ModelConfig] = ()
) -> Config:
    """The largest shape that the budget and the corpus can feed, with all else to match."""
    most_weights = _WEIGHTS_PER_CORPUS_TOKEN * corpus.tokens
    if teachers:
        teachers_weights = sum(sum(layer_weights(teacher)) for teacher in teachers)
        most_weights = min(most_weights, teachers_weights / _TEACHER_TO_STUDENT)
    chosen = _settle(settings, _SHAPES[0], corpus, hardware)
    for candidate in _SHAPES[1:]:
        config = _settle(settings, candidate, corpus, hardware)
        weights = sum(layer_weights(config.model))
        fed = planned_tokens(config, corpus, hardware) >= _tokens_per_weight(weights) * weights
        if fed and weights <= most_weights:
            chosen = config
    training = chosen.training
    if training.steps or training.epochs:
        return chosen
    if training.time:
        useful_epochs = max(_MOST_EPOCHS, math.ceil(_TOKENS_FOR_ANY_CORPUS / epoch_tokens(training, corpus)))
        if planned_tokens(chosen, corpus, hardware) <= useful_epochs * epoch_tokens(training, corpus):
            return chosen
        # Plan a shorter run, and let it anneal: patience could end even that one while its rate is still high.
        shorter = merge({"training": {"patience": None}}, settings, {"training": {"epochs": useful_epochs}})
        return choose_recipe(shorter, corpus, hardware, teachers)
    steps = max(300, math.ceil(planned_tokens(chosen, corpus, hardware) / training.batch_tokens))
    return _settle(merge(settings, {"training": {"steps": steps}}), chosen.model.model_dump(), corpus, hardware)


def _tokens_per_weight(weights: int) -> float:
    """What a shape must be fed to beat the next smaller one.

    On news, 1.5 million weights lost with 1.9 and tied with 3.8, and 2.5 million tied with 3.5. On talks, 5.8 million
    won with 7.2. Wider shapes are unmeasured; the curve takes the widest near the 20 of Hoffmann et al. (2022).
    """
    return float(2.5 * max(1, weights / 800_000) ** 0.35)


def _settle(settings: Settings, model: Settings, corpus: CorpusSize, hardware: Hardware) -> Config:
    """The rules depend on the tokens planned, and those on the rules. A few rounds bring them to agree."""
    width = build_config(settings, {"model": model}).model.width
    feed_forward = model["feed_forward"] * width // model["width"]  # in proportion, if the user chose the width
    config = build_config(settings, {"model": model | {"feed_forward": feed_forward}})
    for _ in range(4):
        config = build_config(settings, _rules(config, planned_tokens(config, corpus, hardware), corpus, hardware))
    return config


def _rules(config: Config, tokens: float, corpus: CorpusSize, hardware: Hardware) -> Settings:
    # Longer training bears larger batches, and a GPU is idle on small ones.
    least = 250 if hardware.kind == "cpu" else np.clip(corpus.tokens / 100, 250, 4000)
    batch = np.clip(700 * (tokens / 1e6) ** 0.45, least, 64_000)
    entries_tokens = _PAIRS_PER_ENTRY * corpus.dictionary_entries * corpus.pair_tokens
    return {
        "tokenizer": {
            "type": "unigram" if corpus.dictionary_entries else "bpe",
            "vocab_size": vocab_size(corpus, min(tokens, _STUDENT_TOKENS) if config.teacher else tokens),
        },
        "model": {**config.model.model_dump(), "heads": _heads(config.model)},
        "training": {
            "precision": hardware.precision,
            "batch_tokens": _rounded(batch, 64),
            "micro_batch_tokens": micro_batch_tokens(config.model, hardware),
            "terms": 0.06,
            "noise": 0.08,
            "dictionary": round(min(1.0, entries_tokens * (1 + config.training.phrases) / tokens), 4),
            "sampled_softmax": hardware.kind == "cpu" and config.tokenizer.vocab_size > 2000,
            **_rates(config, tokens, corpus),
            **_regularisation(config, tokens, corpus),
            **_validation(config, tokens, corpus),
        },
    }


def _rates(config: Config, tokens: float, corpus: CorpusSize) -> Settings:
    training, narrowness = config.training, (128 / config.model.width) ** 0.5
    updates, has_muon = tokens / training.batch_tokens, training.optimizer == "muon"
    muon_factor, adam_factor = _fine_tuning_factors(config, corpus)
    rates = {
        "muon_rate": round(muon_factor * 0.017 * narrowness, 6),
        "adam_rate": round(adam_factor * (0.01 if has_muon else 0.002) * narrowness, 6),
        "warmup": int(np.clip(updates / 40, 10, 1000)),
    }
    if config.init or not has_muon:
        return rates
    return rates | {
        # Where the corpus repeats, quick embeddings would learn its rare words by heart.
        "embedding_rate": round(0.05 * narrowness / (1 + training.phrases) ** 0.5, 6),
        # In a short run the weights change so fast that old gradients mislead.
        "muon_momentum": round(float(np.clip(1 - 6 / updates**0.5, 0.85, 0.95)), 2),
    }


def _regularisation(config: Config, tokens: float, corpus: CorpusSize) -> Settings:
    """Overfitting grows with the repetitions of the corpus, and with the weights that there are to memorise it."""
    weights_per_token = sum(layer_weights(config.model)) / corpus.tokens
    # Phrases come from a sample, which must not outweigh the rest of a large corpus.
    sampled_tokens = corpus.pair_tokens * sampled_pairs(corpus.pair_tokens * corpus.source_ratio, corpus.pair_tokens)
    most_phrases = 0 if config.init else min(_MOST_PHRASES, sampled_tokens / corpus.tokens)
    # They also take up weights, so a model that has few to spare does better with dropout.
    phrases = 0.5 * math.log2(tokens / corpus.tokens / 3) * min(1, weights_per_token / 4)
    epochs = tokens / epoch_tokens(config.training, corpus)
    size = min(4, weights_per_token / 1.6)  # larger ones are unmeasured
    pressure = epochs * max(size, size**0.5)  # the root fits a model that is small for its corpus
    most_dropout = min(0.3, config.model.width / 640)  # a narrow model has too few features to spare
    dropout = 0.12 * math.log2(max(pressure, 1) / 4) / (1 + config.training.phrases)  # phrases do some of its work
    return {
        "phrases": round(float(np.clip(phrases, 0, most_phrases)), 1),
        "dropout": round(float(np.clip(dropout, 0, most_dropout)), 2),
    }


def _validation(config: Config, tokens: float, corpus: CorpusSize) -> Settings:
    """Scoring a pair costs as much as training on three, and validations may take 3% of the run.

    If that is too little for three of them, a run against the clock scores only some of the pairs.
    """
    affordable_pairs = tokens / corpus.pair_tokens / 100
    most = TrainingConfig().valid_pairs
    pairs = int(np.clip(affordable_pairs / 3, _FEWEST_VALID_PAIRS, most)) if config.training.time else most
    validations = np.clip(affordable_pairs / min(config.training.valid_pairs, corpus.valid_pairs), 1.6, 40)
    return {"valid_pairs": pairs, "validate_every": math.ceil(tokens / config.training.batch_tokens / validations)}


def _fine_tuning_factors(config: Config, corpus: CorpusSize) -> tuple[float, float]:
    """For Muon and Adam. Full rates would wipe out what a parent knows, and a wider parent has more to lose."""
    if not config.init:
        return 1, 1
    caution = min(1, 128 / config.model.width) ** 0.5
    if corpus.familiar:
        return 0.15 * caution, 0.15 * caution
    return 0.5 * caution, caution


def vocab_size(corpus: CorpusSize, budget_tokens: float = math.inf) -> int:
    """A piece must be seen often to be learned, in the corpus and within the budget. Characters come on top."""
    tokens = min(corpus.tokens, budget_tokens / 2)
    merges = np.clip(6500 * (tokens / 450_000) ** 0.45, 200, 32_000)
    return _rounded(RESERVED + corpus.characters + merges, 64)


def _heads(model: ModelConfig) -> int:
    """The shape's own number, or the nearest that divides a width which the user chose."""
    fitting = [count for count in range(1, model.width) if model.width % (2 * count) == 0]
    return min(fitting, key=lambda count: abs(count - model.heads), default=1)


def micro_batch_tokens(model: ModelConfig, hardware: Hardware) -> int:
    """As many as fit the memory that is set aside for activations."""
    memory = hardware.memory / 2 if hardware.memory else _ACTIVATION_BYTES_ON_A_CPU
    return _rounded(max(1000, memory / activation_bytes_per_token(model)), 100)


def _rounded(value: float, step: int) -> int:
    return step * math.ceil(value / step)
