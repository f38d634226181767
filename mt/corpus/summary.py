"""What `mt data` tells about a corpus."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mt.corpus.cleaned import CleanedCorpus
from mt.corpus.filters import KEPT, REASONS
from mt.corpus.splits import Splits
from mt.text.normalization import tidy

DROPPED_HEADER = "source", "target", "reason", "file", "line"
_EXAMPLES = 3
_SAMPLE = 50_000  # pairs, which show any spelling that is not rare
_RARE_SPELLING = 1 / 200  # of a letter's uses. Fewer are slips, and not worth a setting.
_LOOK_ALIKES = ("'’‘´`ʼꞌ′", "şș", "ţț", "يی", "كک")


def summarise(splits: Splits) -> dict[str, Any]:
    corpus = splits.train
    dropped = {reason: count for reason, count in corpus.counts.items() if reason != "kept"}
    kept, sample = corpus.rows(), list(corpus.texts(corpus.sample(_SAMPLE)))
    lengths, hints = {}, []
    for side, name in enumerate(("source", "target") if len(kept) else ()):
        quantiles = np.quantile(corpus.features[f"{name}_length"][kept], [0, 0.5, 0.95, 1], method="nearest")
        lengths[name] = dict(zip(("min", "median", "p95", "max"), quantiles.tolist(), strict=True))
        hints += [f"The {name} side {hint}" for hint in _spelling_hints([pair[side] for pair in sample])]
    return {
        "read": len(corpus.features),
        "kept": len(kept),
        "dropped": dropped,
        "split": corpus.paragraphs,
        "files": len({path for each in splits.corpora for path in each.files}),
        "passed_over": {str(path): reason for path, reason in splits.passed_over.items()},
        "directions": [list(direction) for direction in corpus.directions],
        "examples": {reason: _examples(corpus, reason) for reason in dropped},
        "characters": lengths,
        "warnings": [warning.message for warning in corpus.warnings] + hints,
    }


def _examples(corpus: CleanedCorpus, reason: str) -> list[dict[str, Any]]:
    """The first ones or, of the misaligned, the worst."""
    rows = corpus.rows(reason)
    if reason == "misaligned":
        rows = rows[np.argsort(corpus.features["score"][rows], kind="stable")]
    return [
        {"file": pair.file, "line": pair.line, "source": pair.source[:200], "target": pair.target[:200]}
        for pair in corpus.pairs(np.sort(rows[:_EXAMPLES]))
    ]


def dropped_rows(corpus: CleanedCorpus) -> Iterator[tuple[str, ...]]:
    """Under `DROPPED_HEADER`, a table that is a corpus again once someone has mended it."""
    rows = np.flatnonzero(corpus.features["reason"] != KEPT)
    for reason, pair in zip(corpus.features["reason"][rows], corpus.pairs(rows), strict=True):
        yield pair.source, pair.target, REASONS[reason], tidy(pair.file), str(pair.line)


def _spelling_hints(texts: Sequence[str]) -> Iterator[str]:
    """Characters that look alike and all occur inside words are probably one letter."""
    text = "\n".join(texts)
    for group in _LOOK_ALIKES:
        counts = Counter({character: _count_inside_words(text, character) for character in group})
        used = [(character, count) for character, count in counts.most_common() if count]
        if len(used) > 1 and used[1][1] > _RARE_SPELLING * counts.total():
            spellings = ", ".join(f"{character} ({count:,} times)" for character, count in used)
            mapping = ", ".join(f'"{character}": "{used[0][0]}"' for character, _ in used[1:])
            yield (
                f"may spell one letter in several ways: {spellings}. "
                f"To unify them, set data.normalization.characters: {{{mapping}}}"
            )
    if decomposed := sum(not unicodedata.is_normalized("NFC", each) for each in texts):
        yield (
            f"has accents apart from their letters in {decomposed:,} of {len(texts):,} lines. "
            "To compose them, set data.normalization.nfc: true"
        )


def _count_inside_words(text: str, character: str) -> int:
    parts = text.split(character)
    return sum(left[-1:].isalpha() and right[:1].isalpha() for left, right in pairwise(parts))
