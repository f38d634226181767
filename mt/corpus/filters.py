"""Which pairs to drop. Each pair is reduced to a few numbers, and whole corpora are judged at once."""

import re
import string
import unicodedata
from functools import cache, reduce
from operator import or_
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from mt.config.data import CleaningConfig
from mt.text.normalization import text_hash

KEPT = 0
# A pair gets the first reason that applies. Those before "swapped" come from the readers.
REASONS = (
    "kept", "obsolete", "fuzzy", "untranslated", "malformed", "unreadable", "outside_table", "one_sided", "doubtful",
    "joined_verse", "swapped",
    "empty", "too_long", "copy", "wrong_script", "length_ratio", "duplicate", "overlap", "misaligned", "held_out",
)  # fmt: skip

FEATURES = np.dtype(
    [
        ("reason", "u1"), ("part", "u2"), ("target_lang", "u2"), ("line", "u4"), ("file", "u4"),
        ("score", "f4"),  # how well its sides translate each other, or 0 if that was not asked
        ("source_hash", "u8"), ("target_hash", "u8"),
        ("source_key", "u8"), ("target_key", "u8"),  # see `text_key`
        ("source_length", "u4"), ("target_length", "u4"),
        ("source_scripts", "u4"), ("target_scripts", "u4"),
    ]
)  # fmt: skip
Features = NDArray[Any]  # one row of `FEATURES` for each pair

# First words of the letters' Unicode names. All other scripts share one more bit.
SCRIPTS = (
    "LATIN", "CYRILLIC", "GREEK", "ARABIC", "HEBREW", "CJK", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN",
    "DEVANAGARI", "BENGALI", "GURMUKHI", "GUJARATI", "ORIYA", "TAMIL", "TELUGU", "KANNADA", "MALAYALAM", "SINHALA",
    "GEORGIAN", "ARMENIAN", "ETHIOPIC", "CANADIAN", "CHEROKEE",
)  # fmt: skip
_COMMON_SCRIPT_FRACTION = 0.1  # of a side's texts. The second script of a language such as Serbian has more.
_PAIRS_FOR_STATISTICS = 30  # fewer do not show which ratio and which scripts are usual
# Chinese and Japanese put an access key in brackets after the label: 打开(_O).
_NOT_OF_A_WORD = regex.compile(r"\([_&~]\w\)|[^\p{L}\p{M}\p{N}]+")
_LATIN_LETTERS = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
_LATIN, _BEYOND_LATIN = re.compile(f"[{_LATIN_LETTERS}]"), re.compile(f"[^ -~{_LATIN_LETTERS}]")
_ASCII_SIGNS = (string.punctuation + " ").encode()


def text_key(text: str) -> int:
    """Held-out texts are told from the others by this. Case, spaces, punctuation and access keys do not count."""
    letters = unicodedata.normalize("NFKC", text).casefold()
    if "(" not in letters:  # this leaves most texts with letters alone, and is several times as fast as the pattern
        letters = letters.encode().translate(None, _ASCII_SIGNS).decode()
    return text_hash((letters if letters.isalnum() else _NOT_OF_A_WORD.sub("", letters)) or text)


@cache
def _script_bit(character: str) -> int:
    if not unicodedata.category(character).startswith("L") or unicodedata.category(character) == "Lm":
        return 0
    name = unicodedata.name(unicodedata.normalize("NFKC", character)[0], "CJK").split()[0]
    name = "CJK" if name in ("HIRAGANA", "KATAKANA") else name
    return 1 << (SCRIPTS.index(name) if name in SCRIPTS else len(SCRIPTS))


def _scripts(text: str) -> int:
    """One bit for each script that has a letter in the text."""
    if not _BEYOND_LATIN.search(text):  # the same, several times as fast
        return int(_LATIN.search(text) is not None)
    return reduce(or_, map(_script_bit, set(text)))


def describe(source: str, target: str) -> tuple[int, ...]:
    """The last eight columns of `FEATURES`."""
    hashes = text_hash(source), text_hash(target), text_key(source), text_key(target)
    return *hashes, len(source), len(target), _scripts(source), _scripts(target)


def drop(features: Features, reason: str, where: NDArray[np.bool_]) -> None:
    features["reason"][where & (features["reason"] == KEPT)] = REASONS.index(reason)


def apply(features: Features, config: CleaningConfig) -> None:
    """Drop the pairs that their own lengths, scripts and hashes rule out."""
    if config.empty:
        drop(features, "empty", (features["source_length"] == 0) | (features["target_length"] == 0))
    if config.max_characters:
        drop(
            features,
            "too_long",
            np.maximum(features["source_length"], features["target_length"]) > config.max_characters,
        )
    if config.copies:
        drop(features, "copy", features["source_hash"] == features["target_hash"])
    for rows in rows_by(features["part"], features["reason"] == KEPT):
        if len(rows) < _PAIRS_FOR_STATISTICS:
            continue
        if config.max_ratio:
            disproportion = _disproportion(features["source_length"][rows], features["target_length"][rows])
            features["reason"][rows[disproportion > config.max_ratio]] = REASONS.index("length_ratio")
        for side in ("source_scripts", "target_scripts") if config.script else ():  # this reason comes first
            features["reason"][rows[_in_rare_script(features[side][rows])]] = REASONS.index("wrong_script")
    if config.duplicates:
        drop(features, "duplicate", _repeats(features))


def count_reasons(features: Features) -> dict[str, int]:
    return {REASONS[reason]: int(count) for reason, count in enumerate(np.bincount(features["reason"])) if count}


def rows_by(column: NDArray[Any], among: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """The rows that have each value of the column, in ascending order."""
    rows = np.flatnonzero(among)
    rows = rows[np.argsort(column[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(column[rows])) + 1) if len(rows) else []


def _in_rare_script(scripts: NDArray[np.uint32]) -> NDArray[np.bool_]:
    kinds, counts = np.unique(scripts, return_counts=True)
    bits = (1 << place for place in range(len(SCRIPTS) + 1))
    common = sum(bit for bit in bits if counts[kinds & bit > 0].sum() >= _COMMON_SCRIPT_FRACTION * counts.sum())
    return np.asarray((scripts != 0) & (scripts & common == 0))


def _disproportion(source_lengths: NDArray[np.uint32], target_lengths: NDArray[np.uint32]) -> NDArray[np.float32]:
    """How many times longer one side is than the other leads one to expect in this corpus."""
    source, target = source_lengths.astype(np.float32), target_lengths.astype(np.float32)
    ratio = np.median((target + 1) / (source + 1))
    slack = 10 * min(1.0, float(ratio))  # a word or two, since short phrases differ freely
    off = (target + slack) / (source * ratio + slack)
    return np.asarray(np.maximum(off, 1 / off))


def pair_hashes(features: Features, rows: NDArray[np.intp]) -> NDArray[np.uint64]:
    return np.asarray(features["source_hash"][rows] * np.uint64(0x9E3779B97F4A7C15) + features["target_hash"][rows])


def _repeats(features: Features) -> NDArray[np.bool_]:
    """Within one target language, since pt-BR and pt-PT must both learn what they have in common."""
    kept = np.flatnonzero(features["reason"] == KEPT)
    repeats = np.ones(len(features), bool)
    repeats[kept[np.unique(pair_hashes(features, kept) + features["target_lang"][kept], return_index=True)[1]]] = False
    return repeats
