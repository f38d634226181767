"""What would help a finished run most, from what it measured."""

from collections.abc import Mapping

from mt.config.sections import Config
from mt.training.state import State

# From about here on, halving the data costs more than doubling the time gains (docs/benchmarks.md).
_EPOCHS_THAT_EXHAUST_DATA = 5
_EARLY_PEAK = 0.7  # of the updates
_MENDABLE = ("malformed", "unreadable", "too_long", "wrong_script", "length_ratio", "misaligned")
_MENDABLE_FRACTION = 0.05


def advice(config: Config, state: State, counts: Mapping[str, int]) -> list[str]:
    """One line on time or data, and one more if the corpus needs mending. `counts` has the pairs by their reason."""
    return [_time_or_data(config, state), *_mending(counts)]


def _time_or_data(config: Config, state: State) -> str:
    epochs = f"{state.epochs:,.1f} epochs"
    if state.epochs < _EPOCHS_THAT_EXHAUST_DATA:
        return f"More time would help most: the run made only {epochs}. Try twice the budget, in a new folder."
    peaked = state.best_update is not None and state.best_update < _EARLY_PEAK * state.update
    finding = (
        f"validation peaked at update {state.best_update:,} of {state.update:,}" if peaked else f"it made {epochs}"
    )
    methods = [flag for flag, used in (("--init", config.init), ("--monolingual", config.data.monolingual)) if not used]
    otherwise = f" If there are no more pairs, try {' or '.join(methods)} (docs/little-data.md)." if methods else ""
    return f"More data would help more than more time: {finding}.{otherwise}"


def _mending(counts: Mapping[str, int]) -> list[str]:
    mendable = {reason: counts.get(reason, 0) for reason in _MENDABLE}
    fraction = sum(mendable.values()) / sum(counts.values())
    if fraction < _MENDABLE_FRACTION:
        return []
    commonest = max(mendable, key=mendable.__getitem__)
    return [
        f"Cleaning would help: {fraction:.0%} of the pairs were unfit, most of them {commonest}. "
        "`mt data --dropped FILE` writes them for mending."
    ]
