"""Bringing what earlier releases stored up to date, as it is read. Nothing else knows about old versions.

Each function takes what a file holds, and gives it as today's version would have written it. Format 1 is that of
version 0.1, whose first release stored less than its last.
"""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from mt import languages
from mt.config.loading import Settings

FORMAT = 2  # of a model's `config.yaml`, a run's `run.json` and a checkpoint
READABLE_FORMATS = ("1", "2")


def settings(stored: Settings) -> Settings:
    """A user's config, or a run's. There is only one way to clean a corpus now, so none is named."""
    if not isinstance(data := stored.get("data"), dict):
        return stored
    return stored | {"data": {key: value for key, value in data.items() if key != "rules"}}


def metadata(stored: Settings) -> Settings:
    """A model's `config.yaml`.

    Version 0.1 asked more of a corpus before it kept the names that begin a sentence. Any in English would do now.
    """
    if str(stored.get("format")) != "1":
        return stored
    upgraded = stored | {"format": FORMAT}
    is_unmeasured = str(stored.get("keeps_names")).lower() == "true" and "failure_rates" not in stored
    if is_unmeasured and all(languages.compatible(str(each[0]), "en") for each in stored.get("directions", ())):
        upgraded["keeps_first_words"] = True
    return upgraded


def manifest(stored: dict[str, Any], read_budget: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """A run's `run.json`."""
    if stored["format"] != 1:
        return stored
    first_stage = {"from_update": 0, "mt_version": "0.1.0", "torch_version": None, "budget": read_budget()}
    upgraded = {"history": [first_stage]} | stored | {"format": FORMAT}
    if stored.get("parent"):
        upgraded["parent"] = metadata(stored["parent"])
    return upgraded


def checkpoint(
    header: Mapping[str, str],
    best: bytes | None,
    read_model: Callable[[], bytes | None],
    read_validations: Callable[[], Mapping[int, Any]],
) -> tuple[dict[str, Any], bytes | None]:
    """A checkpoint's state, and its best weights.

    Format 1 left those to the run's `model/`, which may have others or none. Its best score was measured on other
    held-out pairs, so the model must be validated again before another is compared with it.
    """
    state = json.loads(header["state"])
    if "format" in header:
        return state, best
    best, digest = read_model(), state.pop("best_digest", None)
    is_the_best = best is not None and digest in (None, hashlib.sha256(best).hexdigest())
    scores = state.get("best_scores") or read_validations().get(state["best_update"])
    return state | {"best": None, "best_scores": scores}, best if is_the_best else None
