"""An estimate of a translation's chrF. It is linear in a few features, whose weights training fits for each model."""

import math
from collections.abc import Mapping, Sequence

from mt.translator.candidates import Candidate

CONSTANT = "constant"
_PADDING = 3  # characters, so that one letter more or less does not decide a short text's ratios
_LARGEST_LOG_RATIO = 0.7  # twice or half the length; a linear fit would make too much of more


def features(source: str, translation: str, sentences: Sequence[Candidate]) -> dict[str, float]:
    """Chosen on validation sets of software messages and news. Warnings and the beam's agreement added nothing."""
    written = [token for each in sentences for token in each.hypothesis.ids]
    prompts = (each.prompt.match.sentence if each.prompt.match else each.prompt.ids for each in sentences)
    read = {token for ids in prompts for token in ids}
    log_probability = sum(each.hypothesis.log_probability for each in sentences)
    tokens, characters, source_words = len(written) + len(sentences), len(translation) + _PADDING, set(source.split())
    ratio = max(-_LARGEST_LOG_RATIO, min(math.log(characters / (len(source) + _PADDING)), _LARGEST_LOG_RATIO))
    return {
        "confidence": math.exp(log_probability / tokens),
        "surprise": -log_probability / characters,  # chrF counts characters too
        "length": math.log(tokens),
        "length_ratio": ratio,
        "squared_length_ratio": ratio**2,  # too short and too long are both bad
        "token_length": min(len(translation) / tokens, 8),  # rare words have short tokens; a URL is a single one
        "copied_words": sum(len(word) for word in translation.split() if word in source_words) / characters,
        "copied_tokens": len(read.intersection(written)) / max(1, len(set(written))),
    }


def estimate(weights: Mapping[str, float], found: Mapping[str, float]) -> float | None:
    """None for a model that has no weights."""
    if CONSTANT not in weights:
        return None
    chrf = weights[CONSTANT] + sum(weights.get(name, 0) * value for name, value in found.items())
    return round(min(100.0, max(0.0, chrf)), 1)
