"""Keeping what a model is judged on out of what it learns from. Texts are compared by their `text_key`."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from mt import languages
from mt.config.data import DataConfig
from mt.corpus.cleaned import Part
from mt.corpus.filters import KEPT, REASONS, Features, drop, text_key
from mt.corpus.pairs import Pair
from mt.languages import UNKNOWN, Direction
from mt.text.normalization import normalize

_MOST_HELD_OUT = 1000  # the size of the usual validation sets; more only make each validation slower
_HELD_OUT = REASONS.index("held_out")


def drop_overlap(features: Features, parts: Sequence[Part], evaluated: Sequence[Pair], data: DataConfig) -> None:
    """With the validation and test pairs that were given."""

    def keys(texts: Iterable[str]) -> NDArray[np.uint64]:
        return np.array([text_key(normalize(text, data.normalization)) for text in texts], np.uint64)

    for direction in {Direction(pair.source_lang, pair.target_lang) for pair in evaluated}:
        own = [pair for pair in evaluated if (pair.source_lang, pair.target_lang) == direction]
        sources, targets = keys(pair.source for pair in own), keys(pair.target for pair in own)
        drop(features, "overlap", np.isin(features["source_key"], sources))
        _drop_turned(features, parts, direction, sources, targets)


def hold_out(features: Features, parts: Sequence[Part]) -> None:
    """Set aside a fortieth of each direction's pairs for validation, and drop all others with the same sources.

    The sources with the smallest keys are taken, so that runs with different seeds are compared on one set.
    """
    for direction in dict.fromkeys(part.direction for part in parts):
        real = _in_parts(features, [part.direction == direction and not part.synthetic for part in parts])
        candidates = real & (features["reason"] == KEPT)
        share = int(np.clip(candidates.sum() // 40, 1, _MOST_HELD_OUT))
        if not candidates.any() or (features["reason"][real] == _HELD_OUT).sum() >= share / 2:
            continue
        rows = np.flatnonzero(candidates & (features["source_length"] > 0) & (features["target_length"] > 0))
        keys, first = np.unique(features["source_key"][rows], return_index=True)
        held = rows[first[: min(share, len(keys) - 1)]]
        features["reason"][held] = _HELD_OUT
        sources, targets = features["source_key"][held], features["target_key"][held]
        _hold_out_turned(features, parts, direction, sources, targets)
        _drop_turned(features, parts, direction, sources, targets)
        drop(features, "overlap", np.isin(features["source_key"], sources))


def _hold_out_turned(
    features: Features,
    parts: Sequence[Part],
    direction: Direction,
    sources: NDArray[np.uint64],
    targets: NDArray[np.uint64],
) -> None:
    """The same pairs serve to validate the opposite direction, which then need not give up more."""
    is_opposite = [all(map(_is_same, part.direction, direction[::-1])) and not part.synthetic for part in parts]
    opposite = _in_parts(features, is_opposite) & _in_parts(features, [part.direction != direction for part in parts])
    rows = np.flatnonzero(opposite & (features["reason"] == KEPT))
    rows = rows[np.isin(features["target_key"][rows], sources) & np.isin(features["source_key"][rows], targets)]
    features["reason"][rows] = _HELD_OUT


def _drop_turned(
    features: Features,
    parts: Sequence[Part],
    direction: Direction,
    sources: NDArray[np.uint64],
    targets: NDArray[np.uint64],
) -> None:
    """The pairs of other directions that have these sources as targets, or these targets as sources."""
    if _is_same(*direction):
        return
    into_source = _in_parts(features, [_is_same(part.direction.target_lang, direction.source_lang) for part in parts])
    from_target = _in_parts(features, [_is_same(part.direction.source_lang, direction.target_lang) for part in parts])
    for among, column, keys in ((into_source, "target_key", sources), (from_target, "source_key", targets)):
        rows = np.flatnonzero(among & (features["reason"] == KEPT))
        features["reason"][rows[np.isin(features[column][rows], keys)]] = REASONS.index("overlap")


def _is_same(one: str, other: str) -> bool:
    return one != UNKNOWN and languages.compatible(one, other)


def _in_parts(features: Features, is_chosen: Sequence[bool]) -> NDArray[np.bool_]:
    return np.asarray(np.array(is_chosen)[features["part"]])
