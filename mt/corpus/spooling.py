"""One pass over the training corpora, which writes each pair's text and reduces it to its facts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO

import numpy as np

from mt.config.sections import DataConfig
from mt.corpus import cleaning
from mt.corpus.cleaned import Part
from mt.corpus.cleaning import FACTS, REASONS, Facts
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.paragraphs import sentence_pairs
from mt.corpus.readers import read_pairs
from mt.errors import UserError
from mt.languages import UNKNOWN, Direction, best_matches, compatible, is_same
from mt.text.normalization import normalize, tidy

_BLOCK = 2000
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
_WITHOUT_LANGUAGES = ("unreadable", "outside_table")


@dataclass
class Spool:
    data: DataConfig
    parts: list[Part] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)  # each name's number
    warnings: dict[str, str] = field(default_factory=dict)  # at most one for a file
    paragraphs: int = 0

    def write(self, corpora: Sequence[Corpus], out: BinaryIO) -> Facts:
        blocks = [block for number, corpus in enumerate(corpora) for block in self._write_corpus(number, corpus, out)]
        if not self.parts:
            raise UserError(f"{corpora[0].files[0]} holds no sentence pairs.", "Check the file.")
        return np.concatenate(blocks)

    def _write_corpus(self, number: int, corpus: Corpus, out: BinaryIO) -> Iterator[Facts]:
        normalization = self.data.normalization
        part_of: dict[tuple[str, str], tuple[int, int]] = {}  # with the number of its target language
        pairs = self._with_paragraphs_split(read_pairs(corpus))
        while block := list(islice(pairs, _BLOCK)):
            if quoted := _quoted_by_a_spreadsheet(block):
                self._warn_of_quotes(corpus, *quoted)
            rows, lines = [], []
            for pair in block:
                source, target = normalize(pair.source, normalization), normalize(pair.target, normalization)
                direction = pair.source_lang, pair.target_lang
                if direction not in part_of and pair.skip not in _WITHOUT_LANGUAGES:
                    part = self._add_part(number, corpus, Direction(*direction))
                    part_of[direction] = part, self._language_number(self.parts[part])
                origin = *part_of.get(direction, (0, 0)), pair.line, self.files.setdefault(pair.file, len(self.files))
                described = cleaning.describe(source, target)
                rows.append((REASONS.index(pair.skip or "kept"), *origin, 0, *described))
                tagged = [normalize(text, normalization) for text in pair.tagged] if pair.tagged else ()
                lines.append("\t".join((source, target, *tagged)) + "\n")
            out.write("".join(lines).encode())
            yield np.array(rows, FACTS)

    def _warn_of_quotes(self, corpus: Corpus, pair: Pair, side: int) -> None:
        files = corpus.files[::-1] if corpus.turned else corpus.files
        file = str(files[side]) if len(files) == 2 else pair.file
        self.warnings.setdefault(
            file,
            f"{file}, line {pair.line}: the text looks quoted by a spreadsheet, but only in a CSV file are such quotes "
            "removed. If it was, name the file .csv, or save it as xlsx.",
        )

    def _add_part(self, number: int, corpus: Corpus, direction: Direction) -> int:
        if corpus.turned and (UNKNOWN in direction or compatible(*direction)):
            raise UserError(
                f"both directions need two languages, but {corpus.files[0]} has {' and '.join(direction[::-1])}.",
                "Name them with $data.source_lang and $data.target_lang.",
            )
        known = (part.direction for part in self.parts if self._are_one(direction, part.direction))
        self.parts.append(Part(number, next(known, direction), corpus.synthetic))
        return len(self.parts) - 1

    def _are_one(self, one: Direction, other: Direction) -> bool:
        """Two varieties are two targets, but one source unless their scripts differ."""
        sources, targets = zip(one, other, strict=True)
        has_one_source = UNKNOWN in sources or bool(best_matches(one.source_lang, [other.source_lang]))
        return has_one_source and (UNKNOWN in targets or is_same(*targets))

    def _language_number(self, part: Part) -> int:
        targets = [each.direction.target_lang for each in self.parts]
        return targets.index(part.direction.target_lang)

    def _with_paragraphs_split(self, pairs: Iterable[Pair]) -> Iterator[Pair]:
        longest = self.data.cleaning.max_characters
        for pair in pairs:
            if longest and (len(pair.source) > longest or len(pair.target) > longest) and not pair.skip:
                source, target = tidy(pair.source), tidy(pair.target)
                is_too_long = source and target and max(len(source), len(target)) > longest
                if is_too_long and (sentences := sentence_pairs(pair._replace(source=source, target=target))):
                    self.paragraphs += 1
                    yield from sentences
                    continue
            yield pair


def _quoted_by_a_spreadsheet(pairs: Sequence[Pair]) -> tuple[Pair, int] | None:
    """The pair and the side of a text with doubled quotes inside quotes, or of the first if every text is in quotes."""
    quoted = [
        (pair, side, text)
        for pair in pairs
        for side, text in enumerate(pair[:2])
        if text[:1] == '"' and _QUOTED_CELL.fullmatch(text)
    ]
    return next(
        ((pair, side) for pair, side, text in quoted if len(quoted) == 2 * len(pairs) or '""' in text[1:-1]), None
    )
