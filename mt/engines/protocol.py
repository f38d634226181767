"""What the translator asks of whatever runs the model. Engines see token ids, never text."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from mt.config.sections import DecodingConfig


class Request(NamedTuple):
    source: list[int]  # with its end token
    cap: int  # the most tokens of its translation, the end token included
    seed: int = 0


class Hypothesis(NamedTuple):
    ids: list[int]  # without the end token
    log_probability: float


class Engine(Protocol):
    can_sample: bool

    def generate(
        self, requests: Sequence[Request], config: DecodingConfig, no_repeats: int = 0
    ) -> list[list[Hypothesis]]:
        """For each request up to `config.beam` hypotheses: best first, or in the order sampled.

        With `no_repeats`, beam search writes no run of that many tokens twice.
        """

    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        """The log-probability of each target. Both sides have their end token."""
