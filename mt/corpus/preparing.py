"""From the training corpora to the folder that `CleanedCorpus` reads."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mt.config.sections import DataConfig
from mt.corpus import cleaning, holding_out
from mt.corpus.cleaned import CorpusWarning, Part
from mt.corpus.cleaning import KEPT, REASONS, Facts, rival_scripts, rows_by
from mt.corpus.line_shifts import first_shift
from mt.corpus.misaligned import drop_misaligned
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.spooling import Spool

_ALARMING_FRACTION = 0.25


def write_cleaned(
    folder: Path, corpora: Sequence[Corpus], evaluated: Sequence[Pair], data: DataConfig, hold_out: bool
) -> None:
    """`evaluated` holds the validation and test pairs. With `hold_out`, validation pairs are set aside."""
    spool = Spool(data)
    with (folder / "pairs.tsv").open("wb") as out:
        facts = spool.write(corpora, out)
    parts, files, warnings = (
        spool.parts,
        list(spool.files),
        [CorpusWarning("quoted", message) for message in spool.warnings.values()],
    )

    cleaning.clean(facts, data.cleaning)
    if data.cleaning.overlap:
        holding_out.drop_overlap(facts, parts, evaluated, data)
    if data.cleaning.misaligned:
        warnings += _drop_misaligned(folder, facts, parts)
    if hold_out:
        holding_out.hold_out(facts, parts)

    counts = {reason: int(count) for reason, count in zip(REASONS, np.bincount(facts["reason"]), strict=False) if count}
    warnings += [*_loss_warnings(counts), *_file_warnings(facts, files), *_script_warnings(facts, parts)]
    index = {"files": files, "parts": [asdict(part) for part in parts], "counts": counts, "warnings": warnings}
    np.save(folder / "facts.npy", facts)
    (folder / "index.json").write_text(json.dumps(index | {"paragraphs": spool.paragraphs}))


def _drop_misaligned(folder: Path, facts: Facts, parts: Sequence[Part]) -> Iterator[CorpusWarning]:
    """In each direction, and among the pairs that people made. Yields warnings."""
    is_real = np.take([not part.synthetic for part in parts], facts["part"])
    for rows in rows_by(_direction_numbers(facts, parts), is_real & (facts["reason"] == KEPT)):
        if not drop_misaligned(folder, facts, rows):
            direction = parts[facts["part"][rows[0]]].direction
            yield CorpusWarning(
                "not_translations",
                f"Few of the {direction} pairs look like translations, so none is dropped as misaligned. "
                "Check that the two sides are in the same order.",
            )


def _direction_numbers(facts: Facts, parts: Sequence[Part]) -> Facts:
    directions = list(dict.fromkeys(part.direction for part in parts))
    return np.take([directions.index(part.direction) for part in parts], facts["part"]).astype(np.uint16)


def _loss_warnings(counts: dict[str, int]) -> Iterator[CorpusWarning]:
    dropped = {reason: count for reason, count in counts.items() if reason not in ("kept", "held_out", "duplicate")}
    fraction = sum(dropped.values()) / sum(counts.values())
    if fraction > _ALARMING_FRACTION:
        yield CorpusWarning(
            "many_dropped",
            f"{fraction:.0%} of the pairs are dropped, most of them as "
            f"{max(dropped, key=dropped.__getitem__)}. `mt data` shows examples.",
        )


def _file_warnings(facts: Facts, files: list[str]) -> Iterator[CorpusWarning]:
    for name, rows in zip(files, rows_by(facts["file"], np.ones(len(facts), bool)), strict=True):
        if (facts["reason"][rows] == REASONS.index("outside_table")).all():
            yield CorpusWarning(
                "sheet_not_read",
                f"{name} is not read ({len(rows):,} rows): it is hidden, or has no header that names the languages.",
            )
        elif (shift := first_shift(facts["source_length"][rows], facts["target_length"][rows])) is not None:
            yield CorpusWarning(
                "shifted",
                f"{name}: the two sides look shifted against each other from near line {facts['line'][rows[shift]]:,}. "
                "Check for a missing or extra line: many such pairs are not dropped.",
            )


def _script_warnings(facts: Facts, parts: Sequence[Part]) -> Iterator[CorpusWarning]:
    for rows in rows_by(_direction_numbers(facts, parts), facts["reason"] == KEPT):
        for side, language in zip(("source", "target"), parts[facts["part"][rows[0]]].direction, strict=True):
            if rivals := rival_scripts(facts[f"{side}_scripts"][rows]):
                scripts = " and ".join(f"{name} ({count:,} texts)" for name, count in rivals.items())
                yield CorpusWarning(
                    "mixed_scripts",
                    f"The {side} side ({language}) mixes {scripts}. A model learns less from each: convert it to one.",
                )
