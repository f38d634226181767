"""Back-translation and distillation: machine-made pairs that join the corpus, paid for from the one budget."""

import json
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from mt import languages
from mt.cache import cached, fingerprint
from mt.config.loading import UserSettings, without
from mt.config.sections import TrainingConfig
from mt.corpus.locating import fetch
from mt.corpus.splits import training_splits
from mt.errors import UserError
from mt.files import atomic_file, digest, read_lines, write_atomically
from mt.interop.opening import open_model
from mt.model_folder import ModelMetadata
from mt.text.normalization import tidy
from mt.training.distributed import Processes
from mt.training.run_folder import RunFolder
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_REVERSE_FRACTION = 0.3  # of the budget, for the model that translates the other way
_GENERATION_FRACTION = 0.3  # of a time budget, at most
_SYNTHETIC_PER_REAL = 3.0  # in an epoch, at most
_CHUNK_LINES = 2000


@dataclass
class _Progress:
    """How far generation has come. Each chunk of lines is a file, so a restart redoes at most one."""

    key: str  # of the corpus, the monolingual text and the teachers
    chunks: int = 0
    lines: int = 0
    seconds: float = 0.0  # with those of the reverse model
    done: bool = False


class SyntheticCorpus:
    """The folder `synthetic/` of a run. A teacher translates the sources, or a reverse model the monolingual text."""

    def __init__(self, run: RunFolder, asked: UserSettings, processes: Processes) -> None:
        """This checks all the input, so that a mistake does not cost a training run."""
        config = asked.config
        if config.teacher and config.data.monolingual:
            raise UserError(
                "distillation and back-translation do not go in one run.",
                "Give either $teacher or $data.monolingual. To have both, back-translate for the teacher first.",
            )
        self.reverse_folder = RunFolder(run.path / "reverse")
        if stored := run.read_settings() or self.reverse_folder.read_settings():
            asked = asked.changed({"data": {"rules": stored["data"]["rules"]}})
        self._splits = training_splits(asked.config.data)
        if len(self._splits.train.directions) > 1:
            raise UserError(
                "back-translation and distillation take one direction.", "Give corpora of one language pair."
            )
        (self._direction,) = self._splits.train.directions
        self._asked, self._processes, self._folder = asked, processes, run.path / "synthetic"
        self._monolingual = [fetch(name, config.data) for name in config.data.monolingual]
        self._check_monolingual()

        teachers = [open_model(name) for name in config.teacher]
        for name, teacher in zip(config.teacher, teachers, strict=True):
            _check_teacher(name, teacher.metadata, self._direction.target_lang)
        weights = [path for teacher in teachers for path in sorted(teacher.path.glob("model.*"))]
        key = fingerprint([self._splits.digests, [digest(path) for path in self._monolingual + weights]])
        self._progress = processes.from_leader(lambda: self._stored_progress(run, key))

    def needs_reverse_model(self) -> bool:
        return bool(self._monolingual) and not self._progress.chunks

    def reverse_settings(self) -> UserSettings:
        """For training on the cleaned pairs, turned round."""
        corpus, valid = self._splits.train, [(pair.source, pair.target) for pair in self._splits.valid]

        def write(folder: Path) -> None:
            for name, pairs in (("train", corpus.texts(corpus.rows())), ("valid", valid)):
                with (folder / f"{name}.tsv").open("wb") as file:
                    file.write(b"source\ttarget\n")
                    file.writelines(f"{tidy(target)}\t{tidy(source)}\n".encode() for source, target in pairs)

        folder, config = cached(corpus.folder.parent / "reversed", valid, write), self._asked.config
        data = {
            "train": str(folder / "train.tsv"),
            "valid": str(folder / "valid.tsv"),
            "source_lang": self._direction.target_lang,
            "target_lang": self._direction.source_lang,
            "cache": config.data.cache,
            "rules": config.data.rules,
            "cleaning": {"misaligned": False},  # these pairs were judged already
        }
        given = without(self._asked.given, ("init",))
        kept = UserSettings({key: value for key, value in given.items() if key not in ("data", "evaluation")})
        budget = _scaled_budget(config.training, _REVERSE_FRACTION)
        return kept.changed({"out": self.reverse_folder.path, "data": data, "training": budget})

    def generate(self, started: float, spent: float) -> UserSettings:
        """Make the pairs. Gives the main run's settings: one corpus more, and what is left of the budget.

        `spent` seconds of the budget had passed at the monotonic time `started`.
        """
        config, backward = self._asked.config, bool(self._monolingual)
        reverse_fraction = _REVERSE_FRACTION if backward else 0
        if self._processes.is_leader and not self._progress.done:
            origin = started - (self._progress.seconds or spent)
            self._translate_chunks(
                origin, (config.training.time or math.inf) * (reverse_fraction + _GENERATION_FRACTION)
            )
            self._join_chunks()
        progress = self._processes.broadcast(self._progress)

        corpus = {
            "source": str((self._folder / "source.txt").resolve()),
            "target": str((self._folder / "target.txt").resolve()),
            **self._direction._asdict(),
            "encoding": "utf-8",
            "weight": min(1.0, _SYNTHETIC_PER_REAL * self._splits.train.counts["kept"] / progress.lines),
            "synthetic": backward,
        }
        budget = _scaled_budget(config.training, 1 - reverse_fraction)
        if config.training.time:
            budget["time"] = max(1.0, config.training.time - progress.seconds)
        corpora = [*(each.model_dump() for each in config.data.train), corpus]
        return self._asked.changed({"data": {"train": corpora}, "training": budget})

    def _check_monolingual(self) -> None:
        source_lang, target_lang = self._direction
        for path in self._monolingual:
            if languages.names_only(path, source_lang, target_lang):
                raise UserError(
                    f"{path} is named as {source_lang}.", "$data.monolingual takes $code.", code=target_lang
                )
        if self._monolingual and next(self._monolingual_lines(), None) is None:
            raise UserError(f"{self._monolingual[0]} has no lines to back-translate.", "Check the file.")

    def _monolingual_lines(self) -> Iterator[str]:
        data = self._asked.config.data
        evaluated = {tidy(pair.target) for pair in self._splits.valid + self._splits.test}
        longest = data.cleaning.max_characters or math.inf
        for path in self._monolingual:
            for line in map(tidy, read_lines(path, data.encoding)):
                if line and len(line) <= longest and line not in evaluated:
                    yield line

    def _stored_progress(self, run: RunFolder, key: str) -> _Progress:
        file = self._folder / "progress.json"
        try:
            stored = _Progress(**json.loads(file.read_bytes())) if file.is_file() else None
        except (ValueError, TypeError):
            raise run.beyond_mending(file) from None
        if not stored and (self._folder / "source.txt").exists():
            raise run.beyond_mending(file)
        began_without_synthetic_pairs = not stored and run.read_settings()
        if (stored and stored.key != key) or began_without_synthetic_pairs:
            raise run.different_run("its corpus, monolingual text or teacher differs")
        if run.read_manifest() is None:
            run.write_manifest({})  # which marks the folder as a run's
        return stored or _Progress(key)

    def _save_progress(self) -> None:
        write_atomically(self._folder / "progress.json", json.dumps(asdict(self._progress)))

    def _translate_chunks(self, origin: float, limit: float) -> None:
        """Translate until the lines end, or until `limit` seconds have passed since `origin`."""
        config, progress, corpus = self._asked.config, self._progress, self._splits.train
        backward = bool(self._monolingual)
        if backward:
            log.info("Translating the monolingual text.")
            models, beam, into = [self.reverse_folder.path], 2, self._direction.source_lang
            lines = self._monolingual_lines()
        else:
            log.info("Translating the sources with the teacher.")
            models, beam, into = [Path(name) for name in config.teacher], 4, self._direction.target_lang
            lines = (source for source, _ in corpus.texts(corpus.rows()))
        translator = Translator.load(models, device=config.device, beam=beam, n_best=1, sample=False)

        remaining = islice(lines, progress.lines, None)
        while not progress.chunks or time.monotonic() - origin < limit:  # one chunk at least
            chunk = list(islice(remaining, _CHUNK_LINES))
            if not chunk:
                break
            made = translator.translate(chunk, to=into)
            sides = {"source": made, "target": chunk} if backward else {"source": chunk, "target": made}
            for side, texts in sides.items():
                write_atomically(self._folder / f"{side}.{progress.chunks}", "".join(text + "\n" for text in texts))
            progress.chunks += 1
            progress.lines += len(chunk)
            progress.seconds = time.monotonic() - origin
            self._save_progress()

    def _join_chunks(self) -> None:
        for side in ("source", "target"):
            with atomic_file(self._folder / f"{side}.txt") as file:
                for number in range(self._progress.chunks):
                    file.write((self._folder / f"{side}.{number}").read_bytes())
        self._progress.done = True
        self._save_progress()
        for path in self._folder.glob("*.[0-9]*"):
            path.unlink()
        log.info(f"Made {self._progress.lines:,} synthetic pairs.")


def _check_teacher(name: str, teacher: ModelMetadata, target_lang: str) -> None:
    is_known = target_lang != languages.UNKNOWN
    try:
        teacher.target_lang(target_lang if is_known else None)
    except UserError:
        advice = "Use another model for $code as $teacher." if is_known else "Choose one with $data.target_lang."
        raise UserError(
            f"the teacher {name} translates into {', '.join(teacher.target_langs)}.", advice, code=target_lang
        ) from None


def _scaled_budget(config: TrainingConfig, fraction: float) -> dict[str, Any]:
    """The limits that are set. A number of epochs holds for each stage."""
    budget = {
        "time": config.time and config.time * fraction,
        "steps": config.steps and max(1, round(config.steps * fraction)),
        "epochs": config.epochs,
    }
    return {key: value for key, value in budget.items() if value}
