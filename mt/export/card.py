"""The model card: a `README.md` with the front matter of the Hugging Face hub. It holds no text and no local path."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import yaml

from mt import languages
from mt.config.loading import build_config
from mt.languages import Direction
from mt.metrics import build_metric
from mt.published.hub import is_hub_name
from mt.storage.model_folder import ModelFolder
from mt.storage.run_folder import RunFolder
from mt.tokenizer.tokenizer import LANGUAGE_TAGS

log = logging.getLogger(__name__)

CARD = "README.md"


def model_card(
    name: Path,
    model: ModelFolder,
    directions: Sequence[Direction],
    licence: str | None,
    library: str,
    usage: str,
    quantization: str,
) -> str:
    """`name` is the model as the user named it."""
    lineage = list(_lineage(name))
    licence = licence or next(filter(None, map(_licence_of, lineage)), None)
    if not licence:
        log.warning("the model card names no licence. Give one that the corpora allow with --licence.")
    codes = [languages.parse(code).language for each in directions for code in each if code != languages.UNKNOWN]
    front_matter = {
        "language": list(dict.fromkeys(codes)),
        "license": licence and "-".join(licence.lower().split()),
        "base_model": next((each.as_posix().removeprefix("hf:") for each in lineage if is_hub_name(each)), None),
        "library_name": library,
        "pipeline_tag": "translation",
    }
    run = _run_of(model.path)
    data = (run.read_manifest() or {}).get("data", {}) if run else {}
    text = files("mt.export").joinpath("card.md").read_text("utf-8")
    template: jinja2.Template = jinja2.Template(text, trim_blocks=True, keep_trailing_newline=True)
    return template.render(
        front_matter=yaml.safe_dump({key: value for key, value in front_matter.items() if value}, sort_keys=False),
        directions=[(languages.english_name(source), languages.english_name(target)) for source, target in directions],
        is_tuned=len(lineage) > 1,
        pairs=data.get("counts", {}).get("kept"),
        corpora=list(dict.fromkeys(map(_file_name, [*data.get("files", ()), *_other_files(run)]))),
        scores=list(_scores(run, directions)) if run else [],
        chrf_signature=build_metric("chrf", "13a", [["text"]]).get_signature(),
        usage=usage,
        tags=_tags(model) if library == "ctranslate2" else {},
        quantization=quantization,
        version=version("mt-trainer"),
    )


def _tags(model: ModelFolder) -> dict[str, str]:
    """The piece that asks one of mt's own models for each language, if it has several."""
    targets = model.metadata.target_langs
    return (
        dict(zip(targets, LANGUAGE_TAGS, strict=False)) if len(targets) > 1 and not model.tokenizer.is_published else {}
    )


def _run_of(path: Path) -> RunFolder | None:
    """For a run folder, or the model folder in it."""
    path = path.expanduser().resolve()
    run = path.parent if path.name == "model" and not (path / "run.json").is_file() else path
    return RunFolder(run) if (run / "run.json").is_file() else None


def _lineage(name: Path) -> Iterator[Path]:
    """The model, the one that it was tuned from, and so on, as far as their runs still exist."""
    seen = []
    while name not in seen:
        yield name
        seen.append(name)
        run = _run_of(name)
        name = Path(((run and run.read_settings()) or {}).get("init") or name)


def _licence_of(name: Path) -> str | None:
    with suppress(Exception):  # its card is missing or has no licence, or the hub, whose errors have no base, is away
        card = name.expanduser() / CARD
        if is_hub_name(name):
            from huggingface_hub import hf_hub_download

            card = Path(str(hf_hub_download(name.as_posix().removeprefix("hf:"), CARD)))
        licence = next(yaml.safe_load_all(card.read_text("utf-8-sig")))["license"]
        return str(licence[0] if isinstance(licence, list) else licence) if licence else None
    return None


def _other_files(run: RunFolder | None) -> list[str]:
    """Dictionaries and monolingual text, whose licences count too."""
    data = build_config((run and run.read_settings()) or {}).data
    return [
        name for each in data.dictionary for name in (each.path, each.source, each.target) if name
    ] + data.monolingual


def _file_name(path: str) -> str:
    """Without its folders on any system, and without what would end a span of code in Markdown."""
    return re.sub(r"[`\s]+", " ", re.split(r"[/\\]", path)[-1])


def _scores(run: RunFolder, directions: Sequence[Direction]) -> Iterator[dict[str, Any]]:
    result, metrics = run.read_result() or {}, run.read_metrics()
    if metrics and metrics[-1]["update"] > result.get("updates", 0):  # the run has gone on since it was scored
        return
    for key, data in (("test", "Test"), ("valid", "Validation, greedy")):
        for direction, scores in result.get(key, {}).get("directions", {}).items():
            if direction in map(str, directions):
                yield {"data": data, "direction": direction, **scores}
