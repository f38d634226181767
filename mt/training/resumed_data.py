"""Whether a run is resumed on its own data, which another version of mt may read and clean otherwise."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mt.config.sections import Config
from mt.corpus.splits import Splits, training_splits
from mt.storage.cache import cache_folder, fingerprint
from mt.storage.model_folder import read_source_hashes
from mt.storage.run_folder import RunFolder
from mt.training.history import installed_version

log = logging.getLogger(__name__)

Manifest = dict[str, Any]


def data_identity(splits: Splits) -> dict[str, Any]:
    """What tells one run's data from another's, and the counts for its report."""
    corpus = splits.train
    kept = corpus.features[["source_hash", "target_hash"]][corpus.rows()]
    places = np.arange(1, len(kept) + 1, dtype=np.uint64)  # so that the order counts
    paths = [str(path) for each in splits.corpora for path in each.files]
    return {
        "files": dict(zip(paths, splits.digests, strict=True)),
        "training": fingerprint([int((kept[side] * places).sum()) for side in ("source_hash", "target_hash")]),
        "validation": fingerprint([(pair.source, pair.target) for pair in splits.valid]),
        "dictionary": fingerprint(list(splits.dictionary.values())) if splits.dictionary else None,
        "weights": [each.weight for each in splits.corpora],
        "directions": [str(direction) for direction in corpus.directions],
        "counts": corpus.counts,
        "warnings": [warning.message for warning in corpus.warnings],
        "warning_kinds": [warning.kind for warning in corpus.warnings],
    }


def splits_of_run(config: Config, manifest: Manifest) -> Splits:
    """With the pairs that the manifest holds out, if it names any by the hashes of their sources."""
    splits = training_splits(config.data, config.threads)
    if "held_out" not in manifest or config.data.valid:
        return splits
    is_named = np.isin(splits.train.features["source_hash"], np.array(manifest["held_out"], np.uint64))
    valid = list(splits.train.pairs(np.flatnonzero(is_named & _are_real_and_clean(splits))))
    return training_splits(config.data, config.threads, valid)


def resume_data(folder: RunFolder, config: Config, manifest: Manifest) -> tuple[Splits, Manifest]:
    """The splits, and the manifest that describes them. Other data than the run's is refused."""
    splits, old = splits_of_run(config, manifest), manifest["data"]
    new = data_identity(splits)
    changed = [name for name, digest in new["files"].items() if digest not in old["files"].values()]
    differences = {
        "training": f"the training pairs differ ({', '.join(changed) or 'in the files, or their overlap with tests'})",
        "validation": "the validation pairs differ",
        "dictionary": "its dictionary differs",
        "weights": f"the corpora's weights are {old['weights']} there",
        "directions": f"its languages are {', '.join(old['directions'])}",
    }
    excused = _due_to_the_version(manifest, splits, config)
    for key, difference in differences.items():
        if key not in excused and old.get(key) != new[key]:
            raise folder.different_run(difference)
    if old["validation"] != new["validation"] and not config.data.valid:
        manifest = manifest | _unseen(folder, splits)
        splits = splits_of_run(config, manifest)
    return splits, manifest | {"data": data_identity(splits)}


def _due_to_the_version(manifest: Manifest, splits: Splits, config: Config) -> set[str]:
    """What may differ because another version read the same files, or made them itself, as for a reverse model."""
    if manifest["history"][-1]["mt_version"] == installed_version():
        return set()
    files = [path for corpus in splits.corpora for path in corpus.files]
    if all(path.is_relative_to(cache_folder(config.data.cache) / "corpora") for path in files):
        return {"training", "validation"}
    if list(manifest["data"]["files"].values()) != list(data_identity(splits)["files"].values()):
        return set()
    excused = {"training", "directions"}
    if not config.data.valid and ("held_out" in manifest or "held_out" in manifest["data"]["counts"]):
        excused.add("validation")
    if any(corpus.synthetic for corpus in splits.corpora):  # its weight follows from the number of real pairs
        excused.add("weights")
    return excused


def _unseen(folder: RunFolder, splits: Splits) -> Manifest:
    """The pairs that this version would hold out have been trained on. The model knows which have not."""
    seen, hashes = read_source_hashes(folder.model), splits.train.features["source_hash"]
    unseen = np.setdiff1d(hashes[_are_real_and_clean(splits)], seen)
    if len(seen) and 0 < len(unseen) < len(seen):
        return {"held_out": unseen[: len(splits.valid)].tolist()}
    if folder.model.exists():
        log.warning("Other pairs are held out than before. They have been trained on, so validation overstates.")
    return {}


def _are_real_and_clean(splits: Splits) -> NDArray[np.bool_]:
    corpus = splits.train
    is_clean = np.zeros(len(corpus.features), bool)
    is_clean[corpus.rows()] = is_clean[corpus.rows("held_out")] = True
    is_clean[np.array([part.synthetic for part in corpus.parts])[corpus.features["part"]]] = False
    return is_clean
