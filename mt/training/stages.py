"""Back-translation and distillation: machine-made pairs that join the corpus, paid for from the one budget."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from mt import languages
from mt.config.loading import Settings, build_config, merge
from mt.config.sections import Config
from mt.corpus.cache import Material, cached, fingerprint, gather_material
from mt.corpus.pairs import fetch
from mt.corpus.survey import Direction
from mt.errors import UserError
from mt.files import atomic_file, digest, read_lines, write_atomically
from mt.interop.opening import open_model
from mt.text.normalization import tidy
from mt.training.ranks import Ranks
from mt.training.run_folder import RunFolder, without
from mt.translator.translator import Translator

log = logging.getLogger(__name__)

_REVERSE_SHARE = 0.3  # of the budget, for the model that translates the other way
_GENERATION_SHARE = 0.3  # of a time budget, at most
_SYNTHETIC_PER_REAL = 3.0  # in an epoch, at most
_CHUNK_LINES = 2000

Train = Callable[[Settings, float], dict[str, Any]]


def add_synthetic_pairs(run: RunFolder, settings: Settings, started: float, ranks: Ranks, train: Train) -> Settings:
    """Run or resume the stages. Gives the main run's settings: one corpus more, and what is left of the budget."""
    asked = build_config(settings)
    if asked.teacher and asked.data.monolingual:
        raise UserError("give either --teacher or --monolingual. To have both, back-translate for the teacher first.")
    material = gather_material(asked.data)
    if len(material.survey.directions) > 1:
        raise UserError("back-translation and distillation take one direction. Give corpora of one language pair.")
    (direction,) = material.survey.directions
    files = [fetch(name, asked.data) for name in asked.data.monolingual]
    for path in files:
        if languages.names_only(path, direction.source_lang, direction.target_lang):
            raise UserError(f"{path} is named as {direction.source_lang}. --monolingual takes {direction.target_lang}.")
    for name in asked.teacher:
        open_model(name).description.target_lang(
            None if direction.target_lang == languages.UNKNOWN else direction.target_lang
        )
    if files:
        next(_monolingual(files, material, asked))  # an unreadable file should not cost a training run
    weights = [path for name in asked.teacher for path in sorted(open_model(name).path.glob("model.*"))]
    key = fingerprint([material.digests, [digest(path) for path in files + weights]])
    progress = _Progress(run, key) if ranks.leads else None

    models, share, spent = [Path(name) for name in asked.teacher], 1.0, 0.0
    if files:
        models, share = [run.path / "reverse"], 1 - _REVERSE_SHARE
        if not ranks.share(progress and progress.chunks):
            log.info("Training the reverse model.")
            spent = train(_reverse_settings(settings, asked, material, models[0]), started).get("seconds", 0)
            started = time.monotonic()
    if progress and not progress.done:
        log.info("Translating the monolingual text." if files else "Translating the sources with the teacher.")
        translator = Translator.load(models, device=asked.device, beam=2 if files else 4, n_best=1, sample=False)
        lines = _monolingual(files, material, asked) if files else _sources(material)
        limit = (asked.training.time or math.inf) * (1 - share + _GENERATION_SHARE)
        _generate(progress, translator, lines, direction, bool(files), started - (progress.seconds or spent), limit)
    seconds, count = ranks.share((progress.seconds, progress.lines) if progress else (0.0, 0))

    corpus = {
        "source": str((run.path / "synthetic/source.txt").resolve()),
        "target": str((run.path / "synthetic/target.txt").resolve()),
    }
    weight = min(1.0, _SYNTHETIC_PER_REAL * material.survey.counts["kept"] / count)
    corpus_settings = {**corpus, **direction._asdict(), "encoding": "utf-8", "weight": weight, "synthetic": bool(files)}
    budget = _scaled_budget(asked, share)
    if asked.training.time:
        budget["time"] = max(1.0, asked.training.time - seconds)
    data = {"train": [*(each.model_dump() for each in asked.data.train), corpus_settings]}
    return merge(settings, {"data": data, "training": budget})


def _scaled_budget(config: Config, share: float) -> dict[str, Any]:
    training = config.training
    steps = training.steps and max(1, round(training.steps * share))
    budget = {"time": training.time and training.time * share, "steps": steps, "epochs": training.epochs}
    return {key: value for key, value in budget.items() if value}


def _reverse_settings(settings: Settings, asked: Config, material: Material, out: Path) -> Settings:
    """The cleaned pairs, turned round."""
    survey = material.survey

    def write(folder: Path) -> None:
        for name, pairs in (("train", survey.texts(survey.rows())), ("valid", (pair[:2] for pair in material.valid))):
            with (folder / f"{name}.tsv").open("wb") as file:
                file.write(b"source\ttarget\n")
                file.writelines(f"{tidy(target)}\t{tidy(source)}\n".encode() for source, target in pairs)

    folder = cached(survey.folder.parent / "reversed", [pair[:2] for pair in material.valid], write)
    source_lang, target_lang = survey.directions[0]
    data = {"source_lang": target_lang, "target_lang": source_lang, "cache": asked.data.cache}
    data |= {name: str(folder / f"{name}.tsv") for name in ("train", "valid")}
    kept = {key: value for key, value in without(settings, ("init",)).items() if key not in ("data", "evaluation")}
    return merge(kept, {"out": out, "data": data, "training": _scaled_budget(asked, _REVERSE_SHARE)})


def _monolingual(files: Sequence[Path], material: Material, config: Config) -> Iterator[str]:
    evaluated = {tidy(pair.target) for pair in material.valid + material.test}
    longest, found = config.data.cleaning.max_characters or math.inf, False
    for path in files:
        for line in map(tidy, read_lines(path, config.data.encoding)):
            if line and len(line) <= longest and line not in evaluated:
                found = True
                yield line
    if not found:
        raise UserError(f"{files[0]} has no lines to back-translate. Check the file.")


def _sources(material: Material) -> Iterator[str]:
    return (source for source, _ in material.survey.texts(material.survey.rows()))


class _Progress:
    """How far generation has come. Each chunk of lines is a file, so a restart redoes at most one."""

    def __init__(self, run: RunFolder, key: str) -> None:
        self.folder, self._key = run.path / "synthetic", key
        file = self.folder / "progress.json"
        stored = json.loads(file.read_bytes()) if file.is_file() else {}
        if stored.get("key", key) != key or (not stored and run.read_settings()):
            raise run.different_run("its corpus, monolingual text or teacher differs")
        if run.read_facts() is None:
            run.write_facts({})
        self.chunks: int = stored.get("chunks", 0)
        self.lines: int = stored.get("lines", 0)
        self.seconds: float = stored.get("seconds", 0.0)
        self.done: bool = stored.get("done", False)

    def chunk(self, number: int, side: str) -> Path:
        return self.folder / f"{side}.{number}"

    def save(self) -> None:
        stored = {
            "key": self._key,
            "chunks": self.chunks,
            "lines": self.lines,
            "seconds": self.seconds,
            "done": self.done,
        }
        write_atomically(self.folder / "progress.json", json.dumps(stored))


def _generate(
    progress: _Progress,
    translator: Translator,
    lines: Iterator[str],
    direction: Direction,
    backward: bool,
    origin: float,
    limit: float,
) -> None:
    """Translate until the lines end, or until `limit` seconds have passed since `origin`."""
    remaining = islice(lines, progress.lines, None)
    while (not progress.chunks or time.monotonic() - origin < limit) and (
        chunk := list(islice(remaining, _CHUNK_LINES))
    ):
        made = translator.translate(chunk, to=direction.source_lang if backward else direction.target_lang)
        for side, texts in zip(("source", "target"), (made, chunk) if backward else (chunk, made), strict=True):
            write_atomically(progress.chunk(progress.chunks, side), "".join(text + "\n" for text in texts))
        progress.chunks, progress.lines = progress.chunks + 1, progress.lines + len(chunk)
        progress.seconds = time.monotonic() - origin
        progress.save()
    for side in ("source", "target"):
        with atomic_file(progress.folder / f"{side}.txt") as file:
            file.writelines(progress.chunk(number, side).read_bytes() for number in range(progress.chunks))
    progress.done = True
    progress.save()
    for path in progress.folder.glob("*.[0-9]*"):
        path.unlink()
    log.info(f"Made {progress.lines:,} synthetic pairs.")
