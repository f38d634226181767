"""Reads the training corpora once, cleans them, and writes the folder that `CleanedCorpus` reads."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mt.config.data import DataConfig
from mt.corpus import filters, holding_out
from mt.corpus.cleaned import CorpusWarning, Part, rows_by_direction
from mt.corpus.filters import FEATURES, KEPT, REASONS, Features
from mt.corpus.misaligned import drop_misaligned
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs
from mt.corpus.swapped import drop_swapped
from mt.corpus.verses import read_joining_verses
from mt.corpus.warnings import few_aligned, not_translations, quote_warning, warnings_about
from mt.errors import UserError
from mt.languages import UNKNOWN, Direction, best_matches, compatible, is_same
from mt.text.normalization import normalize, tidy
from mt.text.sentences import split_sentences

_BLOCK = 2000  # pairs that are held as Python objects at a time
_MOST_KNOWN = 50_000  # pairs of each corpus, which is more than the aligner learns from
_WITHOUT_LANGUAGES = ("unreadable", "outside_table")
_MOST_DISPROPORTION = 1.5  # of a paragraph's sentence. One that was joined with its neighbour is nearer to twice.
_SLACK = 15  # characters, since short sentences differ freely


def write_cleaned(
    folder: Path,
    corpora: Sequence[Corpus],
    evaluated: Sequence[Pair],
    entries: Sequence[Pair],
    data: DataConfig,
    hold_out: bool,
    threads: int,
) -> None:
    """`evaluated` holds the validation and test pairs, and `entries` a dictionary's."""
    aligned = _aligned_documents([corpus for corpus in corpora if not corpus.turned], entries)

    def read(corpus: Corpus) -> Iterable[Pair]:
        if not corpus.align:
            return read_joining_verses(corpus)
        pairs = aligned[replace(corpus, turned=False)]
        return (pair.turned() for pair in pairs if not pair.skip) if corpus.turned else pairs

    with (folder / "pairs.tsv").open("wb") as out:
        writer = _PairWriter(data, out)
        blocks = [
            block for number, corpus in enumerate(corpora) for block in writer.write(number, corpus, read(corpus))
        ]
    if not writer.parts:
        raise UserError(f"{corpora[0].files[0]} holds no sentence pairs.", "Check the file.")
    features = np.concatenate(blocks)
    del blocks  # they take as much memory again
    parts, files, warnings = writer.parts, list(writer.files), list(writer.warnings.values())

    warnings += [warning for corpus, pairs in aligned.items() for warning in few_aligned(corpus, pairs)]
    is_real = np.take([not part.synthetic for part in parts], features["part"])
    if data.cleaning.swapped:  # first, since such pairs would distort the usual scripts and ratio of lengths
        for _, rows in rows_by_direction(features, parts, is_real & (features["reason"] == KEPT)):
            drop_swapped(folder, features, rows)
    filters.apply(features, data.cleaning)
    if data.cleaning.overlap:
        holding_out.drop_overlap(features, parts, evaluated, data)
    if data.cleaning.misaligned:
        for direction, rows in rows_by_direction(features, parts, is_real & (features["reason"] == KEPT)):
            if not drop_misaligned(folder, features, rows, threads):
                warnings.append(not_translations(direction))
    if hold_out:
        holding_out.hold_out(features, parts)

    warnings += warnings_about(folder, features, parts, files)
    index = {"files": files, "parts": list(map(asdict, parts)), "warnings": warnings, "paragraphs": writer.paragraphs}
    np.save(folder / "features.npy", features)
    (folder / "index.json").write_text(json.dumps(index))


def _aligned_documents(corpora: Sequence[Corpus], entries: Sequence[Pair]) -> dict[Corpus, list[Pair]]:
    """The other corpora and the dictionary tell the aligner which words translate each other."""
    if not any(corpus.align for corpus in corpora):
        return {}
    from mt.corpus.documents import align_documents  # here, since scipy is slow to import

    others = (corpus for corpus in corpora if not corpus.align and not corpus.synthetic)
    known = [pair for corpus in others for pair in islice(read_pairs(corpus), _MOST_KNOWN) if not pair.skip]
    return align_documents([corpus for corpus in corpora if corpus.align], [*entries, *known])


@dataclass
class _PairWriter:
    """Writes each pair's text as a line, and notes where the pairs come from."""

    data: DataConfig
    out: BinaryIO
    parts: list[Part] = field(default_factory=list)
    files: dict[str, int] = field(default_factory=dict)  # each name's number
    warnings: dict[str, CorpusWarning] = field(default_factory=dict)  # at most one for a file
    paragraphs: int = 0

    def write(self, number: int, corpus: Corpus, pairs: Iterable[Pair]) -> Iterator[Features]:
        normalization = self.data.normalization
        part_of: dict[tuple[str, str], tuple[int, int]] = {}
        pairs = self._with_paragraphs_split(pairs)
        while block := list(islice(pairs, _BLOCK)):
            if quoted := quote_warning(corpus, block):
                self.warnings.setdefault(*quoted)
            rows, lines = [], []
            for pair in block:
                source, target = normalize(pair.source, normalization), normalize(pair.target, normalization)
                direction = pair.source_lang, pair.target_lang
                if direction not in part_of and pair.skip not in _WITHOUT_LANGUAGES:
                    part_of[direction] = self._add_part(number, corpus, Direction(*direction))
                origin = *part_of.get(direction, (0, 0)), pair.line, self.files.setdefault(pair.file, len(self.files))
                rows.append((REASONS.index(pair.skip or "kept"), *origin, 0, *filters.describe(source, target)))
                tagged = [normalize(text, normalization) for text in pair.tagged or ()]
                lines.append("\t".join((source, target, *tagged)) + "\n")
            self.out.write("".join(lines).encode())
            yield np.array(rows, FEATURES)

    def _add_part(self, number: int, corpus: Corpus, direction: Direction) -> tuple[int, int]:
        """The number of the new part, and that of its target language."""
        if corpus.turned and (UNKNOWN in direction or compatible(*direction)):
            raise UserError(
                f"both directions need two languages, but {corpus.files[0]} has {' and '.join(direction[::-1])}.",
                "Name them with $data.source_lang and $data.target_lang.",
            )
        direction = next((part.direction for part in self.parts if _are_one(direction, part.direction)), direction)
        self.parts.append(Part(number, direction, corpus.synthetic))
        return len(self.parts) - 1, [part.direction.target_lang for part in self.parts].index(direction.target_lang)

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


def _are_one(one: Direction, other: Direction) -> bool:
    """Two varieties are two targets, but one source unless their scripts differ."""
    sources, targets = zip(one, other, strict=True)
    has_one_source = UNKNOWN in sources or bool(best_matches(one.source_lang, [other.source_lang]))
    return has_one_source and (UNKNOWN in targets or is_same(*targets))


def sentence_pairs(pair: Pair) -> list[Pair]:
    """A pair of paragraphs as pairs of sentences. None unless both have as many, and their lengths match one by one.

    The lengths show where a translator has joined two sentences and divided another.
    """
    sources, targets = split_sentences(pair.source, pair.source_lang), split_sentences(pair.target, pair.target_lang)
    if len(sources) != len(targets) or len(sources) == 1:
        return []
    ratio = len(pair.source) / len(pair.target)
    for source, target in zip(sources, targets, strict=True):
        shorter, longer = sorted((len(source) + _SLACK, len(target) * ratio + _SLACK))
        if longer > _MOST_DISPROPORTION * shorter:
            return []
    return [
        pair._replace(source=source, target=target, tagged=None)
        for source, target in zip(sources, targets, strict=True)
    ]
