"""What would help a finished run most, from what it measured."""

from collections.abc import Mapping
from typing import Any

from mt.config.sections import Config
from mt.training.state import State

# From about here on, halving the data costs more than doubling the time gains (docs/benchmarks.md).
_EPOCHS_THAT_EXHAUST_DATA = 7
_EARLY_PEAK = 0.7  # of the updates
_MENDABLE = ("malformed", "unreadable", "too_long", "wrong_script", "length_ratio", "misaligned")
_MENDABLE_FRACTION = 0.05


def advice(config: Config, state: State, data: Mapping[str, Any]) -> list[str]:
    """One line on time or data, after one on the corpus if that needs mending. `data` is as in `run.json`."""
    return [*_mending(data), _time_or_data(config, state, len(data["directions"]))]


def _time_or_data(config: Config, state: State, directions: int) -> str:
    peaked = state.best_update is not None and state.best_update < _EARLY_PEAK * state.update
    if state.epochs < _EPOCHS_THAT_EXHAUST_DATA and not (peaked and state.epochs >= 1):
        return (
            f"More time would help: the run made only {state.epochs:.1f} epochs. Try twice the budget, in a new folder."
        )
    finding = f"the run made {state.epochs:,.1f} epochs"
    if peaked:
        finding = f"validation peaked at update {state.best_update:,} of {state.update:,}"
    applies = {"--init": not config.init, "--monolingual": not config.data.monolingual and directions == 1}
    methods = " or ".join(flag for flag in applies if applies[flag])
    otherwise = f" If there are no more pairs, try {methods} (docs/little-data.md)." if methods else ""
    return f"More data would help more than more time: {finding}.{otherwise}"


def _mending(data: Mapping[str, Any]) -> list[str]:
    if {"shifted", "not_translations"} & set(data.get("warning_kinds", ())):
        return ["Cleaning would help most: the corpus's two sides seem out of order. `mt data` says where."]
    counts = data["counts"]
    mendable = {reason: counts.get(reason, 0) for reason in _MENDABLE}
    fraction = sum(mendable.values()) / sum(counts.values())
    if fraction < _MENDABLE_FRACTION:
        return []
    commonest = max(mendable, key=mendable.__getitem__)
    return [
        f"Cleaning would help: {fraction:.0%} of the pairs were unfit, above all as {commonest}. "
        "`mt data --dropped FILE` writes them for mending."
    ]
