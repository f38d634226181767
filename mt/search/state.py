"""All that search knows about a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Protocol

from torch import Tensor

Found = tuple[list[int], float]
"""A translation's tokens without the end token, and its log-probability with it."""


class DecodeState(Protocol):
    """Starts with one row for each sentence."""

    def step(self, tokens: Tensor) -> Tensor:
        """Log-probabilities of what follows. tokens: (rows,). Gives (rows, vocabulary)."""

    def select(self, rows: Tensor) -> None:
        """Keep these rows. rows: (sentences, hypotheses), with the sentences in their old order."""


@dataclass(frozen=True)
class Bounds:
    """How translations begin and end."""

    start: int
    end: int
    caps: Tensor  # (sentences,) the most tokens that each may have, the end token included


class Ensemble:
    """The mean of several models' probabilities."""

    def __init__(self, members: Sequence[DecodeState]) -> None:
        self._members = members

    def step(self, tokens: Tensor) -> Tensor:
        probabilities = [member.step(tokens).exp_() for member in self._members]
        return reduce(Tensor.add_, probabilities).div_(len(probabilities)).log_()

    def select(self, rows: Tensor) -> None:
        for member in self._members:
            member.select(rows)
