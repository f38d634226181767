"""Finding the best model again, when `model/` does not hold the one that the checkpoint knows.

That follows a kill between writing the two, the loss of a newer checkpoint, or damage to the folder.
"""

import copy
import logging
from pathlib import Path
from typing import NamedTuple

from mt.model.transformer import Transformer
from mt.model_folder import WEIGHTS
from mt.training.best_model import BestModel
from mt.training.checkpoints import stored_average
from mt.training.optimizer import flatten_weights
from mt.training.state import State

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    model: Transformer
    update: int | None  # None if it is not known


def surviving_models(
    state: State, averaged_model: Transformer, best_model: BestModel, checkpoints: Path
) -> list[Candidate]:
    """Those of which any may be the best: a checkpoint's first, and then the one in the folder."""
    candidates = []
    is_best_stored = False
    if state.best is not None:
        average = None if state.best_update is None else stored_average(checkpoints, state.best_update)
        if average is None:
            candidates.append(Candidate(averaged_model, state.update))
        else:
            model, is_best_stored = copy.deepcopy(averaged_model), True
            flatten_weights(model).copy_(average)
            candidates.append(Candidate(model, state.best_update))

    in_folder, path = copy.deepcopy(averaged_model), best_model.folder / WEIGHTS
    if best_model.load_into(in_folder):
        log.info(f"The checkpoint does not know the model in {best_model.folder}, so that is validated again.")
        candidates.append(Candidate(in_folder, None))
    elif is_best_stored:
        log.warning(f"{path} is missing or damaged, and is restored from a checkpoint.")
    elif candidates:
        log.warning(
            f"{path} is missing or damaged, and no checkpoint holds that model. "
            f"The model of update {state.update:,} takes its place, and may be worse."
        )
    return candidates
