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
from mt.config.loading import UserSettings, without
from mt.config.sections import TrainingConfig
from mt.corpus.paths import fetch
from mt.corpus.splits import read_references, training_splits
from mt.devices.distributed import Processes
from mt.engines.opening import open_model
from mt.engines.torch_engine import TorchEngine
from mt.errors import UserError
from mt.files import digest, read_lines
from mt.languages import UNKNOWN, Direction
from mt.storage.atomic import atomic_file, write_atomically
from mt.storage.cache import cached, fingerprint
from mt.storage.model_folder import ModelFolder, ModelMetadata
from mt.storage.run_folder import RunFolder
from mt.text.normalization import tidy
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_REVERSE_FRACTION = 0.3  # of the budget, for the model that translates the other way
_GENERATION_FRACTION = 0.3  # of a time budget, at most
_GENERATION_FRACTION_WITHOUT_PAIRS = 0.6
_SYNTHETIC_PER_REAL = 3.0  # back-translated pairs in an epoch, at most
_TEACHERS_BEAM, _REVERSE_BEAM = 4, 2
_COST_OF_A_BEAM = 0.7  # the time of a search grows about with this power of its beam
_CHUNK_LINES = 2000
_FIRST_CHUNK_LINES = 200  # under a time budget, while the speed is not known


@dataclass
class _Progress:
    """How far generation has come. Each chunk of lines is a file, so a restart redoes at most one."""

    key: str  # of the corpus, the monolingual text and the teachers
    chunks: int = 0
    lines: int = 0
    seconds: float = 0.0  # with those of the reverse model
    done: bool = False


class SyntheticCorpus:
    """The folder `synthetic/` of a run. A teacher translates source text, or a reverse model target text."""

    def __init__(self, run: RunFolder, asked: UserSettings, processes: Processes) -> None:
        """This checks all the input, so that a mistake does not cost a training run."""
        config = asked.config
        self.reverse_folder = RunFolder(run.path / "reverse")
        self._asked, self._processes, self._folder = asked, processes, run.path / "synthetic"
        self._backward = not config.teacher
        self._monolingual = [fetch(name, config.data) for name in config.data.monolingual]
        teachers = [open_model(name) for name in config.teacher]

        needs_pairs = config.data.train or not (teachers and self._monolingual)
        self._splits = training_splits(asked.config.data, asked.config.threads) if needs_pairs else None
        directions = self._splits.train.directions if self._splits else [self._named_direction(teachers[0].metadata)]
        if len(directions) > 1:
            raise UserError(
                "back-translation and distillation take one direction.", "Give corpora of one language pair."
            )
        (self._direction,) = directions
        self._check_monolingual()
        for name, teacher in zip(config.teacher, teachers, strict=True):
            _check_teacher(name, teacher, self._direction)

        weights = [path for teacher in teachers for path in sorted(teacher.path.glob("model.*"))]
        # A published model is too large to read at each start. Its folder on the hub is named by its version.
        published = [str(teacher.published.resolve()) for teacher in teachers if teacher.published]
        digests = [*(self._splits.digests if self._splits else ()), *published]
        key = fingerprint([digests, [digest(path) for path in self._monolingual + weights]])
        self._progress = processes.from_leader(lambda: self._stored_progress(run, key))

    def _named_direction(self, teacher: ModelMetadata) -> Direction:
        """Without pairs, the settings say it, or else the text's name and the teacher."""
        data = self._asked.config.data
        target_lang = data.target_lang or (teacher.target_langs[0] if len(teacher.target_langs) == 1 else UNKNOWN)
        sources = teacher.source_langs if len(teacher.source_langs) == 1 else [UNKNOWN]
        return Direction(data.source_lang or languages.from_suffix(self._monolingual[0]) or sources[0], target_lang)

    def needs_reverse_model(self) -> bool:
        return self._backward and not self._progress.chunks

    def reverse_settings(self) -> UserSettings:
        """For training on the cleaned pairs, turned round."""
        assert self._splits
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
        config = self._asked.config
        reverse_fraction = _REVERSE_FRACTION if self._backward else 0
        if self._processes.is_leader and not self._progress.done:
            origin = started - (self._progress.seconds or spent)
            fraction = reverse_fraction + _GENERATION_FRACTION if self._splits else _GENERATION_FRACTION_WITHOUT_PAIRS
            self._translate_chunks(origin, (config.training.time or math.inf) * fraction)
            self._join_chunks()
        progress = self._processes.broadcast(self._progress)

        real_pairs = self._splits.train.counts["kept"] if self._splits else math.inf
        corpus = {
            "source": str((self._folder / "source.txt").resolve()),
            "target": str((self._folder / "target.txt").resolve()),
            **self._direction._asdict(),
            "encoding": "utf-8",
            "weight": min(1.0, _SYNTHETIC_PER_REAL * real_pairs / progress.lines) if self._backward else 1.0,
            "synthetic": self._backward,
        }
        budget = _scaled_budget(config.training, 1 - reverse_fraction)
        if config.training.time:
            budget["time"] = max(1.0, config.training.time - progress.seconds)
        corpora = [*(each.model_dump() for each in config.data.train), corpus]
        return self._asked.changed({"data": {"train": corpora}, "training": budget})

    def _check_monolingual(self) -> None:
        wanted, other = self._direction[::-1] if self._backward else self._direction
        for path in self._monolingual:
            if languages.names_only(path, other, wanted):
                purpose = "To back-translate" if self._backward else "With a teacher"
                raise UserError(
                    f"{path} is named as {other}.", f"{purpose}, $data.monolingual takes $code.", code=wanted
                )
        if self._monolingual and next(self._monolingual_lines(), None) is None:
            raise UserError(f"{self._monolingual[0]} has no lines to translate.", "Check the file.")

    def _monolingual_lines(self) -> Iterator[str]:
        data = self._asked.config.data
        pairs = (
            self._splits.valid + self._splits.test if self._splits else read_references(data.valid + data.test, data)
        )
        evaluated = {tidy(pair.target if self._backward else pair.source) for pair in pairs}
        longest = data.cleaning.max_characters or math.inf
        for path in self._monolingual:
            for line in map(tidy, read_lines(path, data.encoding)):
                if line and len(line) <= longest and line not in evaluated:
                    yield line

    def _lines(self) -> Iterator[str]:
        """What is to be translated. For a teacher, the sources of the pairs come last, since they have a target."""
        yield from self._monolingual_lines()
        if self._splits and not self._backward:
            yield from (source for source, _ in self._splits.train.texts(self._splits.train.rows()))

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
        """Translate until the lines end, or until `limit` seconds have passed since `origin`.

        The search is greedy as long as a beam would not get through the remaining lines in time.
        """
        config, progress = self._asked.config, self._progress
        if self._backward:
            log.info("Translating the monolingual text.")
            models, beam, (into, out_of) = [self.reverse_folder.path], _REVERSE_BEAM, self._direction
        else:
            log.info("Translating with the teacher.")
            models, beam, (out_of, into) = list(map(Path, config.teacher)), _TEACHERS_BEAM, self._direction
        translator = Translator.load(models, device=config.device, beam=beam, n_best=1, sample=False)
        if isinstance(translator.engine, TorchEngine):
            translator.engine = translator.engine.rough()
        if translator.tokenizer.source_langs:
            translator = translator.revised(source_lang=out_of)

        total, remaining = sum(1 for _ in self._lines()), islice(self._lines(), progress.lines, None)
        size, seconds_per_line = (_CHUNK_LINES, 0.0) if math.isinf(limit) else (_FIRST_CHUNK_LINES, math.inf)
        while chunk := list(islice(remaining, size)):
            begun = time.monotonic()
            left = limit - (begun - origin)
            if left <= 0 and progress.chunks:
                log.warning(f"The time paid for translating {progress.lines:,} of the {total:,} lines.")
                break
            width = beam if beam**_COST_OF_A_BEAM * seconds_per_line * (total - progress.lines) <= left else 1
            made = translator.revised(beam=width).translate(chunk, to=None if into == UNKNOWN else into)
            if not math.isinf(limit):
                seconds_per_line = (time.monotonic() - begun) / len(chunk) / width**_COST_OF_A_BEAM
                size = int(min(_CHUNK_LINES, max(_FIRST_CHUNK_LINES, limit / 10 / seconds_per_line)))
            sides = {"source": made, "target": chunk} if self._backward else {"source": chunk, "target": made}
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


def _check_teacher(name: str, teacher: ModelFolder, direction: Direction) -> None:
    source_lang, target_lang = direction
    try:
        teacher.metadata.target_lang(None if target_lang == UNKNOWN else target_lang)
    except UserError:
        offered = languages.listed(teacher.metadata.target_langs, None if target_lang == UNKNOWN else target_lang)
        advice = (
            "Choose one with $data.target_lang."
            if target_lang == UNKNOWN
            else "Use another model for $code as $teacher."
        )
        raise UserError(f"the teacher {name} translates into {offered}.", advice, code=target_lang) from None
    if teacher.metadata.engine == "transformers" and source_lang != UNKNOWN:
        teacher.metadata.from_language(source_lang, teacher.tokenizer.source_langs)
    elif teacher.tokenizer.source_langs and source_lang == UNKNOWN:
        raise UserError(f"the teacher {name} must be told the language of the source.", "Give $data.source_lang.")


def _scaled_budget(config: TrainingConfig, fraction: float) -> dict[str, Any]:
    """The limits that are set. A number of epochs holds for each stage."""
    budget = {
        "time": config.time and config.time * fraction,
        "steps": config.steps and max(1, round(config.steps * fraction)),
        "epochs": config.epochs,
    }
    return {key: value for key, value in budget.items() if value}
