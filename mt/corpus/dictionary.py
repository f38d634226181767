"""A word list as people keep one, as plain pairs of one word or phrase and one translation."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

import regex

from mt.config.data import DataConfig
from mt.corpus.cleaned import CleanedCorpus, may_be_same
from mt.corpus.filters import text_key
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.paths import locate
from mt.corpus.readers import read_pairs
from mt.errors import OtherLanguages, UserError
from mt.languages import Direction
from mt.text.normalization import normalize, tidy
from mt.text.scripts import WORD

log = logging.getLogger(__name__)

_REMARK = regex.compile(r"\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|（[^（）]*）")  # as in "bank (of a river)"
_BETWEEN_SENSES = regex.compile(r"[;；؛|/]|(?<!\S)\d{1,2}[.)](?!\S)")
_BETWEEN_SYNONYMS = regex.compile(r"[,，、،]")
_LONGEST_ENTRY = 4  # words; more make a definition or an example, which cannot take a word's place
_CHINESE_WORD = regex.compile(r"\p{Han}{2}")  # as most are
_COLUMNS_TO_TRY = 4
_SAMPLE_PAIRS = 5000


def read_dictionaries(data: DataConfig) -> list[Pair]:
    """The columns of the training tables say nothing about these."""
    plain = data.model_copy(update={"source_column": None, "target_column": None, "align": False})
    entries: list[Pair] = []
    for corpus in locate(data.dictionary, plain).corpora:
        path, rows = corpus.files[0], [(row, _entries(row, data)) for row in _rows(corpus)]
        unused = [row.line for row, own in rows if not own and (row.source or row.target)]
        if not any(own for _, own in rows):
            raise UserError(f"{path} has no entries.", "Give a word and its translation, in two columns.")
        if unused:
            log.info(f"{path}: rows without a short translation: {len(unused):,}, the first on line {unused[0]:,}.")
        entries += (entry for _, own in rows for entry in own)
    return entries


def without_answers(entries: Sequence[Pair], evaluated: Sequence[Pair], data: DataConfig) -> list[Pair]:
    """An entry that is a whole validation or test pair, either way round, would give its score away."""

    def key(pair: Pair) -> frozenset[int]:
        return frozenset(text_key(normalize(side, data.normalization)) for side in (pair.source, pair.target))

    answers = set(map(key, evaluated)) if entries and data.cleaning.overlap else set()
    kept = [entry for entry in entries if key(entry) not in answers]
    if len(kept) < len(entries):
        log.info(f"Entries of the dictionary left out as validation or test pairs: {len(entries) - len(kept):,}.")
    return kept


def _rows(corpus: Corpus) -> list[Pair]:
    """Without a header, the words are in the first two columns that hold neither numbers nor parts of speech."""
    try:
        return _read(replace(corpus, is_word_list=True))
    except UserError as error:
        if isinstance(error, OtherLanguages) or "data.source_column" not in error.settings or corpus.source_column:
            raise
    for source, target in combinations(range(1, _COLUMNS_TO_TRY + 1), 2):
        try:
            rows = _read(replace(corpus, source_column=str(source), target_column=str(target)))
        except UserError:  # it has fewer columns
            continue
        if _are_words([row.source for row in rows]) and _are_words([row.target for row in rows]):
            return rows
    raise UserError(f"{corpus.files[0]}: cannot tell which columns hold the words.", "Head them with their languages.")


def _read(corpus: Corpus) -> list[Pair]:
    """A row with more cells than the others has a note."""
    return [row for row in read_pairs(corpus) if row.skip in ("", "malformed") and not row.source.startswith("#")]


def _are_words(cells: Sequence[str]) -> bool:
    return 3 * len({cell for cell in cells if any(map(str.isalpha, cell))}) > len(cells)


def _entries(row: Pair, data: DataConfig) -> list[Pair]:
    """A comma on both sides belongs to a phrase, as in "yes, please"."""
    sides = [_REMARK.sub(" ", normalize(side, data.normalization)) for side in (row.source, row.target)]
    if not all(map(_BETWEEN_SYNONYMS.search, sides)):
        sides = [_BETWEEN_SYNONYMS.sub(";", side) for side in sides]
    sources, targets = (
        [text for text in map(_bare, _BETWEEN_SENSES.split(side)) if _is_an_entry(text)] for side in sides
    )
    return [row._replace(source=source, target=target, skip="") for source, target in product(sources, targets)]


def _bare(text: str) -> str:
    return tidy(text).strip('" ').removesuffix(".")


def _is_an_entry(text: str) -> bool:
    """A colon shows a note, as in "Plural of: broom"."""
    return (
        ":" not in text
        and any(map(str.isalpha, text))
        and len(_CHINESE_WORD.sub(" x ", text).split()) <= _LONGEST_ENTRY
    )


def entries_by_direction(entries: Sequence[Pair], corpus: CleanedCorpus) -> dict[Direction, list[tuple[str, str]]]:
    """A list serves each direction between its two languages, whichever of them it has first."""
    found: dict[Direction, list[tuple[str, str]]] = {}
    for file, declared in dict.fromkeys((entry.file, Direction(*entry[2:4])) for entry in entries):
        own = [(entry.source, entry.target) for entry in entries if (entry.file, entry[2:4]) == (file, declared)]
        either_way = declared, Direction(*declared[::-1])
        fitting = [each for each in corpus.directions if any(may_be_same(way, each) for way in either_way)]
        if len({frozenset(each) for each in fitting}) != 1:
            raise UserError(
                f"{file} is {declared}, but the training data is {', '.join(map(str, corpus.directions))}.",
                "Head its columns with their languages.",
            )
        for direction in fitting:
            is_turned = _is_turned(own, corpus, direction, otherwise=not may_be_same(declared, direction))
            if is_turned and len(fitting) == 1:
                log.info(f"{file} is read from its second language into its first.")
            found.setdefault(direction, []).extend(pair[::-1] if is_turned else pair for pair in own)
    return {direction: list(dict.fromkeys(pairs)) for direction, pairs in found.items()}


def _is_turned(
    entries: Sequence[tuple[str, str]], corpus: CleanedCorpus, direction: Direction, otherwise: bool
) -> bool:
    """By the side of the corpus that each column's spelling is like, which shows even if the corpus lacks the words."""
    sample = [pair[:2] for pair in corpus.pairs(corpus.sample(_SAMPLE_PAIRS)) if pair[2:4] == direction]
    in_sources, in_targets = (_trigrams([pair[side] for pair in sample]) for side in (0, 1))
    firsts, seconds = (_trigrams([entry[side] for entry in entries]) for side in (0, 1))
    only_in_sources, only_in_targets = in_sources.keys() - in_targets, in_targets.keys() - in_sources
    as_given = sum(firsts[each] for each in only_in_sources) + sum(seconds[each] for each in only_in_targets)
    turned = sum(seconds[each] for each in only_in_sources) + sum(firsts[each] for each in only_in_targets)
    is_clear = abs(as_given - turned) > 3 * (as_given + turned) ** 0.5  # three standard deviations of chance
    return turned > as_given if is_clear else otherwise


def _trigrams(texts: Sequence[str]) -> Counter[str]:
    words = {f" {word} " for text in texts for word in WORD.findall(text.lower())}
    return Counter(word[start : start + 3] for word in words for start in range(len(word) - 2))
