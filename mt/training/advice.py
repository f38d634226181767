"""What would help a finished run, from its validation curve and its corpus."""

from collections.abc import Mapping, Sequence
from typing import Any

from mt.config.sections import Config

_LATE = 0.75  # of the run. A short one has only two validations, and the first comes before that.
_CLEAR_GAIN, _NO_GAIN = 1.5, 0.3  # in chrF. Between them, the curve does not tell.
_CLEAR_FALL = 0.03  # of the loss, which unlike chrF is steady on a few pairs
_NEARLY_PERFECT = 95  # chrF
_FEWEST_EPOCHS_TO_OVERFIT = 3  # with fewer, a flat curve has another cause, such as a model that has not begun to learn
_MENDABLE = ("malformed", "unreadable", "too_long", "wrong_script", "length_ratio", "misaligned", "swapped")
_MENDABLE_FRACTION = 0.05  # of the pairs; mending fewer would hardly show in a score


def advice(config: Config, validations: Sequence[Mapping[str, Any]], data: Mapping[str, Any]) -> list[str]:
    """A line on the corpus if it needs mending, and one on time or data if that is clear. `data` is `run.json`'s."""
    return [*_mending(data), *_time_or_data(config, validations, len(data["directions"]))]


def _time_or_data(config: Config, validations: Sequence[Mapping[str, Any]], directions: int) -> list[str]:
    earlier = [each for each in validations if 0 < each["update"] <= _LATE * validations[-1]["update"]]
    if not earlier or max(each["chrf"] for each in validations) >= _NEARLY_PERFECT:
        return []
    before, last = max(earlier, key=lambda each: each["chrf"]), validations[-1]
    gain, lowest_loss = last["chrf"] - before["chrf"], min(each["loss"] for each in earlier)
    if gain >= _CLEAR_GAIN and last["loss"] <= (1 - _CLEAR_FALL) * lowest_loss:
        finding = f"validation still rose by {gain:.1f} chrF after update {before['update']:,}"
        return [f"More time would help: {finding}. Give twice the budget."]
    overfits = last["loss"] >= lowest_loss and last["epoch"] >= _FEWEST_EPOCHS_TO_OVERFIT
    if gain > _NO_GAIN or not overfits:
        return []
    applies = {"--init": not config.init, "--monolingual": not config.data.monolingual and directions == 1}
    methods = " or ".join(flag for flag in applies if applies[flag])
    otherwise = f" If there are no more pairs, try {methods} (docs/little-data.md)." if methods else ""
    return [
        f"More data would help, and more time would not: validation stalled at update {before['update']:,}.{otherwise}"
    ]


def _mending(data: Mapping[str, Any]) -> list[str]:
    warnings = set(data.get("warning_kinds", ()))
    if {"shifted", "not_translations"} & warnings:
        return ["Cleaning would help most: the corpus's two sides seem out of order. `mt data` says where."]
    counts = data["counts"]
    # What a translation omits cannot be mended, but a document that was given the wrong partner can.
    reasons = (*_MENDABLE, "one_sided") if "unrelated" in warnings else _MENDABLE
    mendable = {reason: counts.get(reason, 0) for reason in reasons}
    fraction = sum(mendable.values()) / sum(counts.values())
    if fraction < _MENDABLE_FRACTION:
        return []
    commonest = max(mendable, key=mendable.__getitem__)
    if commonest == "one_sided":
        return ["Cleaning would help: some documents seem not to translate each other. `mt data` names them."]
    return [
        f"Cleaning would help: {fraction:.0%} of the pairs were unfit, above all as {commonest}. "
        "`mt data --dropped FILE` writes them for mending."
    ]
