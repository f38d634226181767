"""The lines that an evaluation compares, checked before anything is scored."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mt.config.loading import merge, revise
from mt.config.sections import EvaluationConfig
from mt.engines.opening import open_model
from mt.errors import UserError
from mt.evaluation.reading import Named, Reader, Text
from mt.languages import UNKNOWN, from_suffix, is_known
from mt.metrics import pick_tokenizer, require_tokenizer
from mt.published.hub import is_hub_name
from mt.storage.model_folder import ModelFolder


class _Model(NamedTuple):
    path: Path  # as the user gave it
    folder: ModelFolder


@dataclass(frozen=True)
class Inputs:
    systems: list[Named]  # the baseline first, if there is one
    references: list[Named]
    sources: list[str]  # empty if there are none
    target_lang: str
    has_baseline: bool
    config: EvaluationConfig
    tokenizer: str
    warnings: list[str]


def gather_inputs(
    hypotheses: Sequence[Text],
    reference_texts: Sequence[Text],
    source: Text | None,
    models: Sequence[Path],
    settings: Mapping[str, Any],
    target_lang: str | None,
    encoding: str | None = None,
    baseline: Text | None = None,
    glossaries: Sequence[Path] | None = None,
    memories: Sequence[Path] | None = None,
) -> Inputs:
    """`settings` may hold `evaluation`, `decoding`, `device` and `threads`, as a config does."""
    if not reference_texts or not (hypotheses or models):
        raise UserError("nothing to score.", "Give $ref, and either $hyp or both $model and $source.")
    first, *others = reference_texts
    reader = Reader(first, encoding or "utf-8", target_lang)
    references = [reader.reference, *(reader.read(each, f"reference {n}") for n, each in enumerate(others, 2))]
    sources = reader.own_sources() if source is None else reader.read(source, "the source", as_source=True)
    baselines = [] if baseline is None else [_model_or_text(baseline, reader)]
    outputs = [reader.read(each, f"system {number}") for number, each in enumerate(hypotheses, len(baselines) + 1)]
    entries: list[Named | _Model] = [*baselines, *outputs, *(_Model(path, open_model(path)) for path in models)]
    models_metadata = [entry.folder.metadata for entry in entries if isinstance(entry, _Model)]
    if models_metadata and sources is None:
        raise UserError("a model needs text to translate.", "Add $source FILE.")
    if (glossaries or memories) and not models_metadata:
        raise UserError("only a model translates with a glossary or a memory.", "Give one with $model.")
    warnings = _check_lines(references, [each for each in (sources, *entries) if isinstance(each, Named)])
    warnings += reader.warnings

    stored = models_metadata[-1].evaluation if models_metadata else EvaluationConfig()
    config = revise(stored, settings.get("evaluation", {}))
    if models_metadata and not target_lang:
        offered = models_metadata[-1].target_langs
        target_lang = offered[0] if len(offered) == 1 else reader.target_lang
    source_lang = from_suffix(Path(source)) if isinstance(source, str | os.PathLike) else None
    language = target_lang or reader.target_lang
    tokenizer = config.tokenize or pick_tokenizer(references[0].lines)
    require_tokenizer(tokenizer)

    lines = sources.lines if sources else []
    systems = []
    for entry in entries:
        if isinstance(entry, _Model):
            if seen := entry.folder.count_seen([line for line in lines if line.strip()]):
                where = f"in the training data of {entry.path}"
                warnings.append(f"{seen:,} of {len(lines):,} test sources were {where}, which inflates its scores.")
            own = dict(settings)
            if source_lang and is_known(source_lang) and entry.folder.tokenizer.source_langs:
                own = merge({"decoding": {"source_lang": source_lang}}, own)
            from mt.translator.translator import Translator  # scoring a file need not wait for it

            translator = Translator.from_settings([entry.path], own, target_lang, glossaries, memories)
            entry = Named(str(entry.path), translator.translate(lines, to=target_lang))
            del translator  # so that two large models are never in memory at once
        systems.append(entry)
    return Inputs(systems, references, lines, language or UNKNOWN, bool(baselines), config, tokenizer, warnings)


def _model_or_text(given: Text, reader: Reader) -> Named | _Model:
    if isinstance(given, str | os.PathLike) and (Path(given).is_dir() or is_hub_name(Path(given))):
        return _Model(Path(given), open_model(given))
    return reader.read(given, "system 1")


def _check_lines(references: Sequence[Named], others: Sequence[Named]) -> list[str]:
    for reference in references:
        if not any(map(str.strip, reference.lines)):
            raise UserError(f"{reference.name} is empty, so there is nothing to score against.", "Check the file.")
    first, *rest = *references, *others
    for other in rest:
        if len(other.lines) != len(first.lines):
            raise UserError(
                f"{other.name} has {len(other.lines):,} lines but {first.name} has {len(first.lines):,}.",
                "Line N of each file must belong to the same sentence.",
            )
    rows = zip(*(reference.lines for reference in references), strict=True)
    blank = [number for number, row in enumerate(rows, 1) if not any(map(str.strip, row))]
    return [f"{first.name} has no text on {len(blank):,} of its lines, first on line {blank[0]:,}."] if blank else []
