"""Fitting a model's estimate of chrF, on the validation pairs. It is stored with the model, and changes no weight."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sacrebleu import CHRF

from mt.config.loading import revise
from mt.config.sections import Config
from mt.corpus.pairs import Pair
from mt.languages import Direction
from mt.storage.model_folder import read_metadata, write_metadata
from mt.training.corpus_size import estimate_tokens
from mt.training.validation import by_direction
from mt.translator.quality import CONSTANT
from mt.translator.translator import Translator

# On validation sets, a fit on 40 pairs already ranks lines better than confidence, and more than 500 gain nothing.
_FEWEST_PAIRS, _MOST_PAIRS = 40, 500
_COST_OF_A_SEARCH = 5  # for each token, in tokens of training
_USUAL_SHARE, _LARGEST_SHARE = 0.02, 0.1  # of a run's cost; the second is only to reach the fewest pairs
_RIDGE = 10  # as many pairs' worth of evidence that a feature says nothing, which steadies a fit on few


def fit_quality(folder: Path, valid: list[Pair], trained_tokens: float, config: Config) -> None:
    """A model that has its estimate keeps it, and one from a run too short to pay for it gets none."""
    cost_of_a_pair = _COST_OF_A_SEARCH * estimate_tokens("\n".join(pair.target for pair in valid)) / len(valid)
    whole_run = trained_tokens / cost_of_a_pair  # in pairs
    if min(len(valid), _LARGEST_SHARE * whole_run) < _FEWEST_PAIRS or (metadata := read_metadata(folder)).quality:
        return
    count = min(len(valid), _MOST_PAIRS, max(_FEWEST_PAIRS, int(_USUAL_SHARE * whole_run)))
    sample = [valid[number * len(valid) // count] for number in range(count)]
    translator = Translator.load(folder, device=config.device, threads=config.threads, raw=False, sample=False)
    examples = list(_examples(translator, sample))
    if examples:
        features = np.array([list(found.values()) for found, _ in examples])
        weights = _ridge_regression(features, np.array([chrf for _, chrf in examples]))
        names = [*examples[0][0], CONSTANT]
        write_metadata(folder, revise(metadata, {"quality": dict(zip(names, weights, strict=True))}))


def _examples(translator: Translator, pairs: Sequence[Pair]) -> Iterator[tuple[dict[str, float], float]]:
    """The features of each pair's translation, and its chrF."""
    metric, directions = CHRF(), [Direction(*each) for each in translator.metadata.directions]
    for direction, own in by_direction(pairs, directions).items():
        must_be_told = translator.tokenizer.source_langs
        told = translator.revised(source_lang=direction.source_lang) if must_be_told else translator
        found = told.alternatives([pair.source for pair in own], direction.target_lang)
        for pair, (best, *_) in zip(own, found, strict=True):
            if best.features:
                yield best.features, metric.sentence_score(best.text, [pair.target]).score


def _ridge_regression(features: np.ndarray, targets: np.ndarray) -> list[float]:
    """A weight for each column of features: (examples, columns), and then the constant."""
    means, spreads = features.mean(axis=0), np.maximum(features.std(axis=0), 1e-3)
    standard = (features - means) / spreads
    gram = standard.T @ standard + _RIDGE * np.eye(len(means))
    weights = np.linalg.solve(gram, standard.T @ targets) / spreads
    return [round(float(each), 3) for each in (*weights, targets.mean() - weights @ means)]
