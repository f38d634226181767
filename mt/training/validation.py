"""Scoring the live model on pairs that it has not seen, through the same translator that users get."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from mt.config.sections import EvaluationConfig
from mt.corpus.pairs import Pair
from mt.corpus.survey import Direction, same_direction
from mt.errors import UserError
from mt.metrics import build_metric, pick_tokenizer
from mt.translator.translator import Translator

_SAMPLES = 2


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, Any]  # loss, bleu and chrf as means over the directions, and each direction's own
    samples: list[tuple[str, str]]


def by_direction(pairs: Sequence[Pair], directions: Sequence[Direction]) -> dict[Direction, list[Pair]]:
    """Refuses pairs in a direction that is not trained."""
    groups: dict[Direction, list[Pair]] = {}
    known = {own: same_direction(Direction(*own), directions) for own in {pair[2:4] for pair in pairs}}
    for pair in pairs:
        direction = known[pair[2:4]]
        if direction not in directions:
            raise UserError(
                f"{pair.file} is {direction}, but the training data is {', '.join(map(str, directions))}.\n"
                "Check the order of the files, or give --source-lang and --target-lang."
            )
        groups.setdefault(direction, []).append(pair)
    return groups


class Benchmark:
    """Reference pairs by direction, ready to be scored against many times."""

    def __init__(self, pairs: Sequence[Pair], directions: Sequence[Direction], config: EvaluationConfig) -> None:
        self._pairs = by_direction(pairs, directions)
        self._metrics = {}
        for direction, own in self._pairs.items():
            references = [pair.target for pair in own]
            tokenizer = config.tokenize or pick_tokenizer(direction.target_lang, references)
            self._metrics[direction] = {name: build_metric(name, tokenizer, [references]) for name in ("bleu", "chrf")}

    def run(self, translator: Translator) -> Outcome:
        each: dict[str, dict[str, Any]] = {}
        samples = []
        for direction, pairs in self._pairs.items():
            sources = [pair.source for pair in pairs]
            hypotheses = translator.translate(sources, to=direction.target_lang)
            samples += list(zip(sources, hypotheses, strict=True))[:: -(-len(pairs) // _SAMPLES)]
            metrics = self._metrics[direction]
            each[str(direction)] = {
                "loss": _loss(translator, pairs, direction),
                **{name: metric.corpus_score(hypotheses, None).score for name, metric in metrics.items()},
                "signature": str(metrics["bleu"].get_signature()),
            }
        means = {name: fmean(scores[name] for scores in each.values()) for name in ("loss", "bleu", "chrf")}
        return Outcome({**means, "directions": each}, samples)


def _loss(translator: Translator, pairs: Sequence[Pair], direction: Direction) -> float:
    """Cross-entropy for each target token, without smoothing."""
    limit = translator.description.model.max_length
    encoded = list(translator.encode_pairs(((pair.source, pair.target) for pair in pairs), direction.target_lang))
    sources, targets = ([pair[side][:limit] for pair in encoded] for side in (0, 1))
    return -sum(translator.engine.score(sources, targets)) / sum(map(len, targets))
