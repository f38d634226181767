"""Back-translation and distillation: machine-made pairs that join the corpus, paid for from the one budget."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from mt import languages
from mt.config.loading import UserSettings
from mt.config.sections import Config
from mt.corpus.filters import text_key
from mt.corpus.paths import fetch
from mt.corpus.splits import Splits, read_references, training_splits
from mt.devices.distributed import Processes
from mt.engines.opening import open_model
from mt.engines.torch_engine import TorchEngine
from mt.errors import UserError
from mt.files import digest, read_lines
from mt.languages import UNKNOWN, Direction
from mt.storage.atomic import atomic_file, write_atomically
from mt.storage.cache import fingerprint
from mt.storage.model_folder import ModelFolder, ModelMetadata
from mt.storage.run_folder import RunFolder
from mt.text.normalization import normalize, tidy
from mt.training.back_translation import REVERSE_FRACTION, lacks_budget, lacks_skill, reverse_settings, scaled_budget
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_GENERATION_FRACTION = 0.3  # of a time budget, at most
_GENERATION_FRACTION_WITHOUT_PAIRS = 0.6  # the student has nothing else to learn from
_SYNTHETIC_PER_REAL = 3.0  # back-translated pairs in an epoch, at most
_TEACHERS_BEAM, _REVERSE_BEAM = 4, 2  # a flaw in a target is learned, and one in a source is not
_COST_OF_A_BEAM = 0.7  # the time of a search grows about with this power of its beam
_CHUNK_LINES = 2000  # what a restart may have to translate again
_FIRST_CHUNK_LINES = 200  # under a time budget, while the speed is not known

Train = Callable[[RunFolder, UserSettings, float], dict[str, Any]]


@dataclass
class _Progress:
    """How far generation has come. Each chunk of lines is a file, so a restart redoes at most one."""

    key: str  # of the corpus, the monolingual text and the teachers
    chunks: int = 0
    lines: int = 0
    seconds: float = 0.0  # with those of the reverse model
    done: bool = False
    declined: str = ""  # why back-translation would not help


def needs_synthetic_pairs(config: Config) -> bool:
    """A run's own `config.yaml` lists those that it made."""
    has_them = any(Path(corpus.source or "").match("synthetic/source.txt") for corpus in config.data.train)
    return bool(config.teacher or config.reverse or config.data.monolingual) and not has_them


class SyntheticCorpus:
    """The folder `synthetic/` of a run. A teacher translates source text, or a reverse model target text."""

    def __init__(self, run: RunFolder, asked: UserSettings, processes: Processes) -> None:
        """This checks all the input, so that a mistake does not cost a training run."""
        config = asked.config
        if config.reverse and (config.teacher or not config.data.monolingual):
            raise UserError("a reverse model is only for back-translation.", "Give $data.monolingual, and no $teacher.")
        self._run, self._reverse_folder = run, RunFolder(run.path / "reverse")
        self._asked, self._processes, self._folder = asked, processes, run.path / "synthetic"
        self._backward = not config.teacher
        self._reverse_fraction = REVERSE_FRACTION if self._backward and not config.reverse else 0
        self._monolingual = [fetch(name, config.data) for name in config.data.monolingual]
        names = [config.reverse] if config.reverse else config.teacher
        teachers = [open_model(name) for name in names]

        needs_pairs = config.data.train or not (config.teacher and self._monolingual)
        self._splits = training_splits(asked.config.data, asked.config.threads) if needs_pairs else None
        directions = self._splits.train.directions if self._splits else [self._named_direction(teachers[0].metadata)]
        if len(directions) > 1:
            raise UserError(
                "back-translation and distillation take one direction.", "Give corpora of one language pair."
            )
        (self._direction,) = directions
        self._check_monolingual()
        for name, teacher in zip(names, teachers, strict=True):
            if self._backward:
                _check_languages(f"the reverse model {name}", "$reverse", teacher, Direction(*self._direction[::-1]))
            else:
                _check_languages(f"the teacher {name}", "$teacher", teacher, self._direction)

        weights = [path for teacher in teachers for path in sorted(teacher.path.glob("model.*"))]
        # A published model is too large to read at each start. Its folder on the hub is named by its version.
        published = [str(teacher.published.resolve()) for teacher in teachers if teacher.published]
        digests = [*(self._splits.digests if self._splits else ()), *published]
        key = fingerprint([digests, [digest(path) for path in self._monolingual + weights]])
        self._progress = processes.from_leader(lambda: self._stored_progress(key))

    def _named_direction(self, teacher: ModelMetadata) -> Direction:
        """Without pairs, the settings say it, or else the text's name and the teacher."""
        data = self._asked.config.data
        target_lang = data.target_lang or (teacher.target_langs[0] if len(teacher.target_langs) == 1 else UNKNOWN)
        sources = teacher.source_langs if len(teacher.source_langs) == 1 else [UNKNOWN]
        return Direction(data.source_lang or languages.from_suffix(self._monolingual[0]) or sources[0], target_lang)

    def settings(self, device: torch.device, started: float, train: Train) -> UserSettings:
        """Make the pairs. Gives the main run's settings: one corpus more, and what is left of the budget.

        The budget counts from the monotonic time `started`. `train` is for the reverse model.
        """
        config, processes, progress = self._asked.config, self._processes, self._progress
        is_undecided = self._backward and not progress.chunks and not progress.done
        if is_undecided and not processes.from_leader(self._reverse_folder.path.exists):
            splits = self._real_splits()
            progress.declined = processes.from_leader(
                lambda: lacks_budget(self._asked, splits, device, processes.count)
            )
        origin = started - progress.seconds
        if is_undecided and not progress.declined and not config.reverse:
            log.info("Training the reverse model.")
            settings = reverse_settings(self._asked, self._real_splits(), self._reverse_folder.path)
            seconds = train(self._reverse_folder, settings, started).get("seconds", 0)
            origin = time.monotonic() - seconds
        if processes.is_leader and not progress.done:
            self._generate(origin, is_undecided)
        progress = processes.broadcast(progress)

        time_left = processes.from_leader(lambda: self._time_left(progress.seconds))
        if progress.declined:
            reason = progress.declined if is_undecided else f"when the run began, {progress.declined}"
            again = "" if is_undecided else " Only a new run decides again."
            log.warning(f"The monolingual text is not used, and the budget goes to the real pairs: {reason}.{again}")
            return self._asked.changed({"training": time_left})
        real_pairs = self._splits.train.counts["kept"] if self._splits else math.inf
        corpus = {
            "source": str((self._folder / "source.txt").resolve()),
            "target": str((self._folder / "target.txt").resolve()),
            **self._direction._asdict(),
            "encoding": "utf-8",
            "weight": min(1.0, _SYNTHETIC_PER_REAL * real_pairs / progress.lines) if self._backward else 1.0,
            "synthetic": self._backward,
            "align": False,
        }
        budget = scaled_budget(config.training, 1 - self._reverse_fraction) | time_left
        corpora = [*(each.model_dump() for each in config.data.train), corpus]
        return self._asked.changed({"data": {"train": corpora}, "training": budget})

    def _time_left(self, spent: float) -> dict[str, float]:
        """If the settings are the run's own `config.yaml`, what was spent has been taken off already."""
        asked, stored = self._asked.config.training.time, UserSettings(self._run.read_settings() or {}).config
        if not asked:
            return {}
        return {"time": asked if asked == stored.training.time else max(1.0, asked - spent)}

    def _real_splits(self) -> Splits:
        assert self._splits  # only a teacher can do without
        return self._splits

    def _generate(self, origin: float, checks_skill: bool) -> None:
        """`origin` is the monotonic time from which the budget counts."""
        config, progress = self._asked.config, self._progress
        if not progress.declined:
            translator, to = self._translator()
            progress.declined = lacks_skill(translator, to, self._real_splits()) if checks_skill else ""
        if progress.declined:
            progress.seconds = time.monotonic() - origin
        else:
            fraction = _GENERATION_FRACTION if self._splits else _GENERATION_FRACTION_WITHOUT_PAIRS
            limit = (config.training.time or math.inf) * (self._reverse_fraction + fraction)
            self._translate_chunks(translator, to, origin, limit)
            self._join_chunks()
        progress.done = True
        self._save_progress()
        for path in self._folder.glob("*.[0-9]*"):
            path.unlink()

    def _translator(self) -> tuple[Translator, str | None]:
        """The reverse model or the teachers, and the language to ask them for."""
        config = self._asked.config
        out_of, into = self._direction[::-1] if self._backward else self._direction
        models = config.teacher or [config.reverse or str(self._reverse_folder.path)]
        beam = _REVERSE_BEAM if self._backward else _TEACHERS_BEAM
        translator = Translator.load(models, device=config.device, beam=beam, n_best=1, sample=False)
        if isinstance(translator.engine, TorchEngine):
            translator.engine = translator.engine.rough()
        if translator.tokenizer.source_langs:
            translator = translator.revised(source_lang=out_of)
        return translator, None if into == UNKNOWN else into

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
        texts = (pair.target if self._backward else pair.source for pair in pairs)
        evaluated = {text_key(normalize(text, data.normalization)) for text in texts}
        longest = data.cleaning.max_characters or math.inf
        for path in self._monolingual:
            for line in map(tidy, read_lines(path, data.encoding)):
                if line and len(line) <= longest and text_key(normalize(line, data.normalization)) not in evaluated:
                    yield line

    def _lines(self) -> Iterator[str]:
        """What is to be translated. For a teacher, the sources of the pairs come last, since they have a target."""
        yield from self._monolingual_lines()
        if self._splits and not self._backward:
            yield from (source for source, _ in self._splits.train.texts(self._splits.train.rows()))

    def _stored_progress(self, key: str) -> _Progress:
        run, file = self._run, self._folder / "progress.json"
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

    def _translate_chunks(self, translator: Translator, to: str | None, origin: float, limit: float) -> None:
        """Translate until the lines end, or until `limit` seconds have passed since `origin`.

        The search is greedy as long as a beam would not get through the remaining lines in time.
        """
        log.info("Translating the monolingual text." if self._backward else "Translating with the teacher.")
        progress, beam = self._progress, translator.decoding.beam
        total, remaining = sum(1 for _ in self._lines()), islice(self._lines(), progress.lines, None)
        size, seconds_per_line = (_CHUNK_LINES, 0.0) if math.isinf(limit) else (_FIRST_CHUNK_LINES, math.inf)
        while chunk := list(islice(remaining, size)):
            begun = time.monotonic()
            left = limit - (begun - origin)
            if left <= 0 and progress.chunks:
                log.warning(f"The time paid for translating {progress.lines:,} of the {total:,} lines.")
                break
            width = beam if beam**_COST_OF_A_BEAM * seconds_per_line * (total - progress.lines) <= left else 1
            made = translator.revised(beam=width).translate(chunk, to=to)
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
        log.info(f"Made {self._progress.lines:,} synthetic pairs.")


def _check_languages(name: str, setting: str, teacher: ModelFolder, direction: Direction) -> None:
    source_lang, target_lang = direction
    try:
        teacher.metadata.target_lang(None if target_lang == UNKNOWN else target_lang)
    except UserError:
        offered = languages.listed(teacher.metadata.target_langs, None if target_lang == UNKNOWN else target_lang)
        advice = (
            "Choose one with $data.target_lang."
            if target_lang == UNKNOWN
            else f"Use another model for $code as {setting}."
        )
        raise UserError(f"{name} translates into {offered}.", advice, code=target_lang) from None
    if teacher.metadata.engine == "transformers" and source_lang != UNKNOWN:
        teacher.metadata.from_language(source_lang, teacher.tokenizer.source_langs)
    elif teacher.tokenizer.source_langs and source_lang == UNKNOWN:
        raise UserError(f"{name} must be told the language of the source.", "Give $data.source_lang.")
