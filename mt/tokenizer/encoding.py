"""The ids that a model reads and writes, for training, scoring and translating alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from mt.languages import Direction
from mt.markup.masking import mask_pair
from mt.text.spelling import USUAL, Spelling
from mt.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Encoder:
    """For one direction of a model. Texts must be normalised already."""

    tokenizer: Tokenizer
    target_langs: Sequence[str]  # all of the model's, in its order
    direction: Direction
    spelling: Spelling = USUAL  # of the sources
    synthetic: bool = False  # the sources are machine-made
    threads: int = 1

    @property
    def tags(self) -> list[int]:
        return self.tokenizer.prefix(self.target_langs, self.direction, self.synthetic)

    def source_ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Any tags, the text's pieces, and the end token. Protected spans must be marks already."""
        tags = self.tags
        return [[*tags, *ids, self.tokenizer.end] for ids in self.tokenizer.encode(texts, threads=self.threads)]

    def beside_match(
        self, source: Sequence[int], match_source: Sequence[int], match_target: Sequence[int]
    ) -> list[int]:
        """The translation of a near match, and then the source. All three have their end token.

        The match comes first, so that each of its tokens has the position at which the decoder would write it. Each
        stretch that the match's source lacks stands between the start token and the unknown one, which no text has.
        """
        ids = list(match_target)
        for step in Indel.opcodes(match_source, source):
            stretch = source[step.dest_start : step.dest_end]
            ids += [self.tokenizer.start, *stretch, self.tokenizer.unknown] if step.tag == "insert" else stretch
        return ids

    def target_ids(self, texts: Sequence[str]) -> list[list[int]]:
        return [[*ids, self.tokenizer.end] for ids in self.tokenizer.encode(texts, target=True, threads=self.threads)]

    def pair_ids(self, pairs: Sequence[Sequence[str]]) -> list[tuple[list[int], list[int]]]:
        """Both sides, with the same mark for each protected span that they have in common."""
        return self.masked_pair_ids([mask_pair(source, target, self.spelling) for source, target in pairs])

    def masked_pair_ids(self, pairs: Sequence[Sequence[str]]) -> list[tuple[list[int], list[int]]]:
        """The same for pairs that have their marks already."""
        sources = self.source_ids([source for source, _ in pairs])
        targets = self.target_ids([target for _, target in pairs])
        return list(zip(sources, targets, strict=True))
