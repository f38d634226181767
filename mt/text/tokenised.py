"""Signs that a program has split text into tokens, as older toolkits asked of their users."""

from collections.abc import Sequence

import regex

_SUBWORDS = regex.compile(r"@@ |▁")
_TOKENS = regex.compile(r"\w [.,।॥،۔።](?: |$)|&(?:quot|apos); | &apos;| @-@ |@@ |▁")
_LEAST_FRACTION = 0.2  # of the lines; plain text has a stray space before a stop in far fewer


def looks_tokenised(lines: Sequence[str]) -> bool:
    return sum(bool(_TOKENS.search(line)) for line in lines) > _LEAST_FRACTION * len(lines)


def looks_split_into_subwords(lines: Sequence[str]) -> bool:
    return sum(bool(_SUBWORDS.search(line)) for line in lines) > _LEAST_FRACTION * len(lines)
