"""What is wrong with a corpus as a whole, which dropping single pairs does not mend."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import regex

from mt.corpus.cleaned import CorpusWarning, Part, read_cells, rows_by_direction
from mt.corpus.filters import KEPT, REASONS, SCRIPTS, Features, count_reasons, rows_by
from mt.corpus.line_shifts import first_shift
from mt.corpus.pairs import Corpus, Pair
from mt.languages import Direction
from mt.text.tokenised import looks_split_into_subwords, looks_tokenised

_ALARMING_FRACTION = 0.25  # dropped. A sound catalogue loses less, to its untranslated entries and its copies.
_NO_LOSS = ("kept", "held_out", "duplicate", "joined_verse")
_RIVAL_SCRIPT_FRACTION = 0.05  # below this, the other script is that of names and codes
_FEW_ALIGNED = 0.5  # of the shorter document. A translation with many omissions still has 0.8.
_STRAY_FRACTION = 0.01  # of a file. So few swapped pairs are counted, but are not worth a warning.
_SAMPLE = 3000  # pairs, which give a share to within two points
_KANA_OR_HANGUL = regex.compile(r"[\p{Hiragana}\p{Hangul}]")
_QUOTED_CELL = regex.compile(r'"(?:[^"]|"")*+"')


def warnings_about(
    folder: Path, features: Features, parts: Sequence[Part], files: Sequence[str]
) -> Iterator[CorpusWarning]:
    yield from _many_dropped(features)
    for name, rows in zip(files, rows_by(features["file"], np.ones(len(features), bool)), strict=True):
        yield from _file_warnings(name, features[["reason", "line", "source_length", "target_length"]][rows])
    for direction, rows in rows_by_direction(features, parts, features["reason"] == KEPT):
        chosen = np.random.default_rng(0).choice(rows, min(len(rows), _SAMPLE), replace=False)
        sample = list(read_cells(folder, np.sort(chosen)))
        for number, side in enumerate(("source", "target")):
            name, texts = f"The {side} side ({direction[number]})", [cells[number] for cells in sample]
            yield from _mixed_scripts(name, _scripts(features[f"{side}_scripts"][rows]), len(rows))
            yield from _mixed_scripts(name, _chinese_scripts(texts, len(rows)), len(rows))
            yield from _tokenised(name, texts)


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
    dropped = {reason: count for reason, count in counts.items() if reason not in _NO_LOSS}
    if (fraction := sum(dropped.values()) / len(features)) > _ALARMING_FRACTION:
        commonest = max(dropped, key=dropped.__getitem__)
        message = f"{fraction:.0%} of the pairs are dropped, most of them as {commonest}. `mt data` shows examples."
        yield CorpusWarning("many_dropped", message)


def _file_warnings(name: str, features: Features) -> Iterator[CorpusWarning]:
    swapped = features["line"][features["reason"] == REASONS.index("swapped")]
    if len(swapped) > _STRAY_FRACTION * len(features):
        yield CorpusWarning(
            "swapped",
            f"{name}: {len(swapped):,} pairs from line {swapped[0]:,} on are swapped: they are the other way round "
            "than most, and are dropped. Turn them round, or head each table's columns with their languages.",
        )
    if (features["reason"] == REASONS.index("outside_table")).all():
        cause = "it is hidden, or has no header that names the languages"
        yield CorpusWarning("sheet_not_read", f"{name} is not read ({len(features):,} rows): {cause}.")
    elif (shift := first_shift(features["source_length"], features["target_length"])) is not None:
        yield CorpusWarning(
            "shifted",
            f"{name}: the two sides look shifted against each other from near line {features['line'][shift]:,}. "
            "Check for a missing or extra line: many such pairs are not dropped.",
        )


def _mixed_scripts(side: str, counts: dict[str, int], total: int) -> Iterator[CorpusWarning]:
    """`counts` says how many of the side's texts are wholly in each script."""
    rivals = {script: count for script, count in counts.items() if count >= max(2, _RIVAL_SCRIPT_FRACTION * total)}
    if len(rivals) > 1:
        listed = " and ".join(f"{script} ({count:,} texts)" for script, count in rivals.items())
        yield CorpusWarning(
            "mixed_scripts", f"{side} mixes {listed}. A model learns less from each: convert it to one."
        )


def _scripts(bits: Features) -> dict[str, int]:
    names = (script if script == "CJK" else script.title() for script in SCRIPTS)
    return {name: int((bits == 1 << place).sum()) for place, name in enumerate(names)}


def _chinese_scripts(sample: Sequence[str], total: int) -> dict[str, int]:
    """An estimate for all the texts. Japanese and Korean have characters of both scripts by right."""
    found = (
        set(map(_chinese_script, text)) - {""}
        for text in sample
        if not text.isascii() and not _KANA_OR_HANGUL.search(text)
    )
    counts = Counter(scripts.pop() for scripts in found if len(scripts) == 1)
    return {script: count * total // len(sample) for script, count in counts.items()}


@cache
def _chinese_script(character: str) -> str:
    """Empty if both scripts have it. The old encodings of China and Taiwan each hold the characters of one."""
    is_simplified, is_traditional = (bool(character.encode(encoding, "ignore")) for encoding in ("gb2312", "big5"))
    if is_simplified == is_traditional or not regex.match(r"\p{Han}", character):
        return ""
    return "Simplified Chinese" if is_simplified else "Traditional Chinese"


def _tokenised(side: str, texts: Sequence[str]) -> Iterator[CorpusWarning]:
    if looks_tokenised(texts):
        cause = "split into subwords" if looks_split_into_subwords(texts) else "tokenised"
        advice = "A model will expect such spaces and signs, and write them. Train on the plain text."
        yield CorpusWarning("tokenised", f"{side} looks {cause}. {advice}")
