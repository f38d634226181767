"""Scoring the live model on pairs that it has not seen, through the same translator that users get."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

from mt.config.fields import Precision
from mt.config.loading import revise
from mt.config.sections import EvaluationConfig
from mt.corpus.cleaned import same_direction
from mt.corpus.pairs import Pair
from mt.devices.cpu import return_freed_memory
from mt.engines.models import Model
from mt.engines.torch_engine import TorchEngine, rough_dtype
from mt.errors import UserError
from mt.languages import Direction
from mt.metrics import build_metric, pick_tokenizer
from mt.storage.model_folder import ModelMetadata
from mt.tokenizer.tokenizer import Tokenizer
from mt.training.corpus_size import estimate_tokens
from mt.translator.translator import Translator

T = TypeVar("T")

_SAMPLES = 2


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]  # loss, bleu and chrf as means over the directions, and each direction's own
    samples: list[tuple[str, str]]  # sources and their translations

    def merit(self, metric: str) -> float:
        """The score by this metric, such that higher is better."""
        return float(-self.scores["loss"] if metric == "loss" else self.scores[metric])


def by_direction(pairs: Sequence[Pair], directions: Sequence[Direction]) -> dict[Direction, list[Pair]]:
    """Refuses pairs in a direction that is not trained."""
    groups: dict[Direction, list[Pair]] = {}
    declared = {Direction(pair.source_lang, pair.target_lang) for pair in pairs}
    trained_as = {own: same_direction(own, directions) for own in declared}
    for pair in pairs:
        direction = trained_as[Direction(pair.source_lang, pair.target_lang)]
        if direction not in directions:
            raise UserError(
                f"{pair.file} is {direction}, but the training data is {', '.join(map(str, directions))}.",
                "Check the order of the files, or give $data.source_lang and $data.target_lang.",
            )
        groups.setdefault(direction, []).append(pair)
    return groups


class EvaluationSet:
    """Reference pairs by direction, ready to be scored against many times."""

    def __init__(self, pairs: Sequence[Pair], directions: Sequence[Direction], config: EvaluationConfig) -> None:
        self.pairs = pairs
        self._by_direction = by_direction(pairs, directions)
        self._metrics = {}
        for direction, own in self._by_direction.items():
            references = [pair.target for pair in own]
            tokenizer = config.tokenize or pick_tokenizer(references)
            self._metrics[direction] = {name: build_metric(name, tokenizer, [references]) for name in ("bleu", "chrf")}

    def evaluate(self, translator: Translator) -> Evaluation:
        each: dict[str, dict[str, Any]] = {}
        samples = []
        for direction, pairs in self._by_direction.items():
            sources = [pair.source for pair in pairs]
            own = (
                translator.revised(source_lang=direction.source_lang)
                if translator.tokenizer.source_langs
                else translator
            )
            hypotheses = own.translate(sources, to=direction.target_lang)
            samples += evenly(list(zip(sources, hypotheses, strict=True)), _SAMPLES)
            metrics = self._metrics[direction]
            each[str(direction)] = {
                "loss": _loss(own, pairs, direction),
                **{name: metric.corpus_score(hypotheses, None).score for name, metric in metrics.items()},
                "signature": str(metrics["bleu"].get_signature()),
            }
        means = {name: fmean(scores[name] for scores in each.values()) for name in ("loss", "bleu", "chrf")}
        return Evaluation({**means, "directions": each}, samples)


@dataclass(frozen=True)
class Validator:
    """Evaluates the model in training, with greedy search."""

    pairs: EvaluationSet
    metadata: ModelMetadata
    tokenizer: Tokenizer
    precision: Precision

    def evaluate(self, model: Model) -> Evaluation:
        return_freed_memory()
        greedy = revise(self.metadata.decoding, {"beam": 1, "n_best": 1, "sample": False, "mbr": False})
        engine = TorchEngine([model], self.tokenizer, rough_dtype(model, self.precision))
        return self.pairs.evaluate(Translator(engine, self.metadata, self.tokenizer, greedy))


def closing_tokens(valid: Sequence[Pair], test: Sequence[Pair], beam: int) -> float:
    """The last validation and the test take about as long as training on this many tokens."""
    valid_tokens = estimate_tokens("\n".join(pair.target for pair in valid))
    test_tokens = estimate_tokens("\n".join(pair.target for pair in test))
    return 2.5 * valid_tokens + (2.5 + 0.5 * beam) * test_tokens


def evenly(items: list[T], most: int) -> list[T]:
    """At most this many, evenly spaced."""
    return items[:: math.ceil(len(items) / most)]


def _loss(translator: Translator, pairs: Sequence[Pair], direction: Direction) -> float:
    """Cross-entropy for each target token, without smoothing."""
    limit = translator.metadata.model.max_length
    encoded = translator.encode_pairs(((pair.source, pair.target) for pair in pairs), direction.target_lang)
    sources = [source[:limit] for source, _ in encoded]
    targets = [target[:limit] for _, target in encoded]
    return -sum(translator.engine.score(sources, targets)) / sum(map(len, targets))
