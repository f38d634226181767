"""`result.json`: what a finished run has reached."""

import json
import logging
from typing import Any

from mt.config.sections import Config
from mt.errors import UserError
from mt.files import digest
from mt.storage.atomic import write_atomically
from mt.storage.cache import fingerprint
from mt.storage.model_folder import WEIGHTS
from mt.training.advice import advice
from mt.training.best_model import damaged_file
from mt.training.resolve import ResolvedRun
from mt.training.state import State
from mt.training.validation import EvaluationSet
from mt.translator.translator import Translator

log = logging.getLogger(__name__)


def result_without_checkpoints(run: ResolvedRun) -> dict[str, Any] | None:
    """The result of a finished run whose checkpoints were deleted. None for a run that may start afresh."""
    result = run.folder.result_without_checkpoints(run.config)
    if result and (damaged := damaged_file(run.folder.model)):
        raise UserError(
            f"{damaged} is missing or damaged, and so are the checkpoints.",
            "Restore it from a copy, or choose another $out.",
        )
    return result


def write_result(run: ResolvedRun, state: State, test: EvaluationSet) -> dict[str, Any]:
    """Score the best model on the test data, unless the file already has exactly that."""
    folder, config = run.folder, run.config
    scoring = config.model_dump(include={"decoding", "evaluation"})
    model = [state.update, digest(folder.model / WEIGHTS)]
    key = fingerprint([model, [(pair.source, pair.target) for pair in test.pairs], scoring])
    stored = folder.read_result() or {}
    if stored.get("key") == key:
        return stored | {"model": str(folder.model)}

    result: dict[str, Any] = {"key": key, "model": str(folder.model)}
    result |= {"updates": state.update, "tokens": state.tokens, "seconds": state.seconds}
    result["history"] = (folder.read_manifest() or {}).get("history", [])
    validations = folder.read_validations()
    for name, scores in (("before", validations.get(0)), ("valid", state.best_scores)):
        if scores:
            result[name] = {field: scores[field] for field in ("loss", "bleu", "chrf", "directions")}
    if config.init and state.best_update == 0:
        log.warning("no update beat the parent on validation, so the model has the parent's weights.")
    result["advice"] = advice(config, list(validations.values()), run.manifest["data"])
    if test.pairs:
        translator = Translator.load(folder.model, device=config.device, **config.decoding.model_dump())
        result["test"] = test.evaluate(translator).scores
        if before := _parents_scores(config, test):
            result["test_before"] = before
    write_atomically(folder.result, json.dumps(result, indent=1, ensure_ascii=False))
    return result


def _parents_scores(config: Config, test: EvaluationSet) -> dict[str, Any] | None:
    """Beside the model's own, they show what it has gained or forgotten."""
    if not config.init:
        return None
    try:
        return test.evaluate(Translator.load(config.init, device=config.device, **config.decoding.model_dump())).scores
    except UserError as error:  # it lacks these languages, or is gone
        log.info(f"The parent has no test score: {error.cause}")
        return None
