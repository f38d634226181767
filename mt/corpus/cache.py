"""Work that is done once for given content and settings, and then found again."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from mt.config.sections import DataConfig
from mt.corpus.pairs import Corpus, Pair, cache_folder
from mt.corpus.survey import Survey, read_references, training_corpora, write_survey
from mt.errors import UserError
from mt.files import atomic_folder, digest, remove_partials

# Part of every key. Raise it when the same input should give another result.
_VERSION = 2


def fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:24]


def cached(parent: Path, key: Any, build: Callable[[Path], None]) -> Path:
    """The folder for `key`. The first process to ask fills it with `build`, while any others wait."""
    home = parent / fingerprint([_VERSION, key])
    if not (home / "ready").exists():
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / "lock"):
            if not (home / "ready").exists():
                remove_partials(home)
                with atomic_folder(home / "ready") as folder:
                    build(folder)
    return home / "ready"


@dataclass(frozen=True)
class Material:
    """All the text of a run."""

    corpora: list[Corpus]
    survey: Survey
    valid: list[Pair]
    test: list[Pair]
    digests: list[str]  # of the training files, in order


def survey_data(data: DataConfig, hold_out: bool) -> Material:
    """With `hold_out`, validation pairs are taken from the training data if none are given."""
    corpora = training_corpora(data)
    digests = [digest(path) for corpus in corpora for path in corpus.files]
    valid, test = read_references(data.valid, data), read_references(data.test, data)
    hold_out = hold_out and not valid
    key = [
        digests,
        [asdict(corpus) | {"weight": None} for corpus in corpora],
        [pair.source for pair in valid + test],
        hold_out,
        data.model_dump(include={"cleaning", "normalization"}),
    ]
    home = cache_folder(data.cache) / "corpora"
    survey = Survey(cached(home, key, lambda folder: write_survey(folder, corpora, valid + test, data, hold_out)))
    return Material(corpora, survey, valid or list(survey.pairs(survey.rows("held_out"))), test, digests)


def gather_material(data: DataConfig) -> Material:
    """The same, checked to be enough for training."""
    material = survey_data(data, hold_out=True)
    survey = material.survey
    if not survey.counts.get("kept") or not material.valid:
        fates = ", ".join(f"{count:,} {reason}" for reason, count in survey.counts.items())
        raise UserError(f"{survey.files[0]}: too few pairs are left to train on ({fates}).\n`mt data` shows examples.")
    return material
