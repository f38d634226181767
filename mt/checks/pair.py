"""What a check is given."""

from collections.abc import Container
from typing import NamedTuple

from mt.languages import Direction


class Pair(NamedTuple):
    """A sentence and its translation, with marks for their codes."""

    source: str
    target: str
    regular_source: str  # with plain letters and stops for the language's own, as `Spelling.regular` gives it
    regular_target: str
    direction: Direction
    known_words: Container[str]  # that the model has learned to translate
