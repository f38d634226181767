"""Finding the best model again, when `model/` does not hold the one that the checkpoint knows.

That follows a kill between writing the two, the loss of a newer checkpoint, or damage to the folder.
"""

import logging

from mt.engines.models import Model, copied
from mt.storage.model_folder import WEIGHTS
from mt.training.best_model import BestModel, Validated, holds_weights
from mt.training.checkpoints import Checkpoints
from mt.training.optimizer import flatten_weights
from mt.training.state import State
from mt.training.validation import Validator

log = logging.getLogger(__name__)


def recover_best_model(
    state: State, latest: Model, best_model: BestModel, checkpoints: Checkpoints, validator: Validator, metric: str
) -> Validated | None:
    """The best of the models that are left. None if the folder has the right one, or if there is none yet.

    `latest` is the averaged model of the checkpoint that the run resumes from.
    """
    if state.best_digest and holds_weights(best_model.folder, state.best_digest):
        best_model.mend_other_files()
        return None

    validated = []
    for model, update in _surviving_models(state, latest, best_model, checkpoints):
        evaluation = validator.evaluate(model)
        merit = evaluation.merit(metric)
        is_the_known_best = update is None and merit == state.best  # as when the checkpoint has no digest of it
        validated.append(Validated(model, state.best_update if is_the_known_best else update, merit, evaluation.scores))
    # The latest model only stands in for a best one that is lost. A run left alone might never have validated it.
    proper = [each for each in validated if each.model is not latest]
    if state.best is not None and any(each.merit >= state.best for each in proper):
        validated = proper
    return max(validated, key=lambda each: each.merit, default=None)


def _surviving_models(
    state: State, latest: Model, best_model: BestModel, checkpoints: Checkpoints
) -> list[tuple[Model, int | None]]:
    """A checkpoint's model and then the folder's, as far as they exist. Each has its update, if that is known."""
    survivors: list[tuple[Model, int | None]] = []
    stored_best = _stored_best(state, latest, checkpoints)
    if stored_best is not None:
        survivors.append((stored_best, state.best_update))
    elif state.best is not None:
        survivors.append((latest, state.update))

    in_folder, path = copied(latest), best_model.folder / WEIGHTS
    if best_model.load_into(in_folder):
        log.info(f"The checkpoint does not know the model in {best_model.folder}, so that is validated again.")
        survivors.append((in_folder, None))
    elif stored_best is not None:
        log.warning(f"{path} is missing or damaged, and is restored from a checkpoint.")
    elif survivors:
        log.warning(
            f"{path} is missing or damaged, and no checkpoint holds that model. "
            f"The model of update {state.update:,} takes its place, and may be worse."
        )
    return survivors


def _stored_best(state: State, like: Model, checkpoints: Checkpoints) -> Model | None:
    """The best model, if a checkpoint still holds it."""
    if state.best is None or state.best_update is None:
        return None
    weights = checkpoints.averaged_weights(state.best_update)
    if weights is None:
        return None
    model = copied(like)
    flatten_weights(model).copy_(weights)
    return model
