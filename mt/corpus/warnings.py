"""What is wrong with a corpus as a whole, which dropping single pairs does not mend."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from mt.corpus.cleaned import CorpusWarning, Part, rows_by_direction
from mt.corpus.filters import KEPT, REASONS, SCRIPTS, Features, count_reasons, rows_by
from mt.corpus.line_shifts import first_shift
from mt.corpus.pairs import Corpus, Pair
from mt.languages import Direction

_ALARMING_FRACTION = 0.25  # dropped. A sound catalogue loses less, to its untranslated entries and its copies.
_RIVAL_SCRIPT_FRACTION = 0.05  # below this, the other script is that of names and codes
_FEW_ALIGNED = 0.5  # of the shorter document. A translation with many omissions still has 0.8.
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


def warnings_about(features: Features, parts: Sequence[Part], files: Sequence[str]) -> Iterator[CorpusWarning]:
    yield from _many_dropped(features)
    for name, rows in zip(files, rows_by(features["file"], np.ones(len(features), bool)), strict=True):
        yield from _file_warnings(name, features[["reason", "line", "source_length", "target_length"]][rows])
    for direction, rows in rows_by_direction(features, parts, features["reason"] == KEPT):
        for side, language in zip(("source", "target"), direction, strict=True):
            yield from _mixed_scripts(f"The {side} side ({language})", features[f"{side}_scripts"][rows])


def not_translations(direction: Direction) -> CorpusWarning:
    return CorpusWarning(
        "not_translations",
        f"Few of the {direction} pairs look like translations, so none is dropped as misaligned. "
        "Check that the two sides are in the same order.",
    )


def few_aligned(documents: Corpus, pairs: Sequence[Pair]) -> Iterator[CorpusWarning]:
    found = sum(not pair.skip for pair in pairs)
    shorter = min(sum(bool(pair[side]) for pair in pairs) for side in (0, 1))
    if found <= _FEW_ALIGNED * shorter:
        yield CorpusWarning(
            "unrelated",
            f"{documents.files[0]} and {documents.files[1]} hardly look like translations of each other: "
            f"only {found:,} pairs were found. Check that they are the same text, in the same order.",
        )


def quote_warning(corpus: Corpus, pairs: Sequence[Pair]) -> tuple[str, CorpusWarning] | None:
    """A file and its warning, if a text has doubled quotes inside quotes, or if every text is in quotes."""
    quoted = [
        (pair, side)
        for pair in pairs
        for side, text in enumerate(pair[:2])
        if text[:1] == '"' and _QUOTED_CELL.fullmatch(text)
    ]
    for pair, side in quoted:
        if len(quoted) == 2 * len(pairs) or '""' in pair[:2][side][1:-1]:
            files = corpus.files[::-1] if corpus.turned else corpus.files
            file = str(files[side]) if len(files) == 2 else pair.file
            return file, CorpusWarning(
                "quoted",
                f"{file}, line {pair.line}: the text looks quoted by a spreadsheet, but only in a CSV file are such "
                "quotes removed. If it was, name the file .csv, or save it as xlsx.",
            )
    return None


def _many_dropped(features: Features) -> Iterator[CorpusWarning]:
    counts = count_reasons(features)
    dropped = {reason: count for reason, count in counts.items() if reason not in ("kept", "held_out", "duplicate")}
    if (fraction := sum(dropped.values()) / len(features)) > _ALARMING_FRACTION:
        commonest = max(dropped, key=dropped.__getitem__)
        message = f"{fraction:.0%} of the pairs are dropped, most of them as {commonest}. `mt data` shows examples."
        yield CorpusWarning("many_dropped", message)


def _file_warnings(name: str, features: Features) -> Iterator[CorpusWarning]:
    if (features["reason"] == REASONS.index("outside_table")).all():
        cause = "it is hidden, or has no header that names the languages"
        yield CorpusWarning("sheet_not_read", f"{name} is not read ({len(features):,} rows): {cause}.")
    elif (shift := first_shift(features["source_length"], features["target_length"])) is not None:
        yield CorpusWarning(
            "shifted",
            f"{name}: the two sides look shifted against each other from near line {features['line'][shift]:,}. "
            "Check for a missing or extra line: many such pairs are not dropped.",
        )


def _mixed_scripts(side: str, scripts: NDArray[np.uint32]) -> Iterator[CorpusWarning]:
    """If a side is written now wholly in one script, and now wholly in another."""
    wholly = {name: int((scripts == 1 << place).sum()) for place, name in enumerate(SCRIPTS)}
    least = max(2, _RIVAL_SCRIPT_FRACTION * len(scripts))
    rivals = {name if name == "CJK" else name.title(): count for name, count in wholly.items() if count >= least}
    if len(rivals) > 1:
        listed = " and ".join(f"{name} ({count:,} texts)" for name, count in rivals.items())
        yield CorpusWarning(
            "mixed_scripts", f"{side} mixes {listed}. A model learns less from each: convert it to one."
        )
