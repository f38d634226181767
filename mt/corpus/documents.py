"""Pairs of sentences from documents and their translations, whose lines need not match."""

import html
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from mt import languages
from mt.corpus.alignment.lattice import Group
from mt.corpus.alignment.sentences import align_sentences
from mt.corpus.cleaned import may_be_same
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.verses import RANGE
from mt.errors import UserError
from mt.files import read_lines
from mt.formats.document import File
from mt.formats.suffixes import FORMATS, TEXT, format_of
from mt.languages import UNKNOWN, Direction
from mt.markup.segments import Code
from mt.text.normalization import tidy
from mt.text.sentences import split_sentences

_LEAST_PROBABILITY = 0.5  # a group that is likelier wrong than right is doubtful
_RUNNING_TEXT = 1.5  # sentences for each line. In corpora of one sentence a line, the splitter finds up to 1.2.
_FULL_LINE = 0.7  # of the width at which a text is wrapped; the next word did not fit into the rest
_AFTER_ANY_STOP = regex.compile(r"(?<=\p{Sentence_Terminal}) +")
# Between a whole word's stop and a capital, or after a stop of a script that has no abbreviations with it.
_AFTER_A_SURE_STOP = regex.compile(
    r"""(?<=\p{Ll}{4}[.!?]["'’”»“]*) (?=["'‘“«„¿¡]?\p{Lu})|(?<=[。！？।][」”"]*) ?(?=[\p{L}\p{N}「“])"""
)
_TAG = regex.compile(r"</?[A-Za-z][^<>]*>")
_INNER_END = regex.compile(r"\p{Sentence_Terminal} *\p{L}")
_ENDS_A_SENTENCE = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Quotation_Mark} ]*$")


class _Text(NamedTuple):
    text: str
    line: int


class _Passage(NamedTuple):
    """A paragraph, or some lines or cues of which all but the last end within a sentence."""

    text: str
    starts: Sequence[int]  # of its lines, within the text
    lines: Sequence[int]  # their numbers


def align_documents(documents: Iterable[Corpus], known: Sequence[Pair]) -> dict[Corpus, list[Pair]]:
    """Each sentence is in one pair, if only in one to skip. The documents of a direction share what is learned.

    The words of the `known` pairs help, whether those are sentences or a dictionary's entries.
    """
    by_direction = defaultdict(list)
    for corpus in documents:
        by_direction[corpus.direction_of_two_files()].append(corpus)
    aligned: dict[Corpus, list[Pair]] = {}
    for direction, corpora in by_direction.items():
        sentences = {corpus: _read_sentences(corpus, direction) for corpus in corpora}
        texts = {
            corpus: ([each.text for each in one], [each.text for each in other])
            for corpus, (one, other) in sentences.items()
            if one and other
        }
        found = align_sentences(list(texts.values()), list(_in_direction(known, direction))) if texts else []
        groups = dict(zip(texts, found, strict=True))
        aligned |= {each: list(_pairs(each, direction, *sentences[each], groups.get(each, []))) for each in corpora}
    return aligned


def _in_direction(pairs: Iterable[Pair], direction: Direction) -> Iterator[tuple[str, str]]:
    for pair in pairs:
        if may_be_same(Direction(pair.source_lang, pair.target_lang), direction):
            yield tidy(pair.source), tidy(pair.target)
        elif may_be_same(Direction(pair.target_lang, pair.source_lang), direction):
            yield tidy(pair.target), tidy(pair.source)


def _pairs(
    corpus: Corpus, direction: Direction, sources: list[_Text], targets: list[_Text], groups: list[Group]
) -> Iterator[Pair]:
    source_file, target_file = map(str, corpus.files)
    source_separator, target_separator = map(languages.sentence_separator, direction)
    end = Group(range(len(sources), len(sources)), range(len(targets), len(targets)), 0)
    source_start = target_start = 0
    for group in [*groups, end]:
        for text, line in sources[source_start : group.sources.start]:
            yield Pair(text, "", *direction, source_file, line, "one_sided")
        for text, line in targets[target_start : group.targets.start]:
            yield Pair("", text, *direction, target_file, line, "one_sided")
        if group is not end:
            source = source_separator.join(sources[index].text for index in group.sources)
            target = target_separator.join(targets[index].text for index in group.targets)
            skip = "" if group.probability > _LEAST_PROBABILITY else "doubtful"
            yield Pair(source, target, *direction, source_file, sources[group.sources.start].line, skip)
        source_start, target_start = group.sources.stop, group.targets.stop


def _read_sentences(corpus: Corpus, direction: Direction) -> tuple[list[_Text], list[_Text]]:
    """If both files have one sentence on each line, the lines stay as whoever made the files has divided them."""
    formats = [format_of(path, None, corpus.encoding, "If it is plain text, name it .txt.") for path in corpus.files]
    passages, sentences, is_running = [], [], False
    for path, format, language in zip(corpus.files, formats, direction, strict=True):
        own = _read_passages(path, format, corpus.encoding, language)
        if not own and not corpus.is_one_of_many:
            raise UserError(f"{path} holds no text.", "Check the file.")
        passages.append([_Text(each.text, each.lines[0]) for each in own])
        sentences.append(list(_sentences(own, language)))
        is_running |= format != TEXT or len(sentences[-1]) > _RUNNING_TEXT * len(own)
    sources, targets = sentences if is_running else passages
    return sources, targets


def _sentences(passages: Sequence[_Passage], language: str) -> Iterator[_Text]:
    """Finer than the usual splitter, since the aligner can join two pieces but cannot part one.

    That splitter keeps a quotation whole, and takes a stop before a small letter for that of an abbreviation.
    """
    lacks_capitals = sum(each.text[0].islower() for each in passages) > len(passages) / 2
    end = _AFTER_ANY_STOP if lacks_capitals else _AFTER_A_SURE_STOP
    for text, starts, lines in passages:
        place = 0
        for piece in (piece for sentence in split_sentences(text, language) for piece in end.split(sentence) if piece):
            place = text.index(piece, place)
            yield _Text(piece, lines[bisect_right(starts, place) - 1])
            place += len(piece)


def _read_passages(path: Path, format: str, encoding: str, language: str) -> list[_Passage]:
    """No sentence goes on from one to the next."""
    if format == TEXT:
        lines = [_Text(tidy(text), number) for number, text in enumerate(read_lines(path, encoding), start=1)]
        return _rejoined(lines, _wrapping_length([each.text for each in lines if each.text]), language)
    kind = FORMATS[format].document
    if kind.bilingual or kind.is_catalogue:
        raise UserError(f"{path} is no running text, so it is not aligned.", "Give a file of two languages in $corpus.")
    units = kind(File.read(path, encoding), Direction(UNKNOWN, UNKNOWN)).units
    passages = [_Text(tidy(unit.syntax.parse(unit.source).masked(_as_text)), unit.line) for unit in units]
    has_stops = sum(bool(_ENDS_A_SENTENCE.search(each.text)) for each in passages) > len(passages) / 4
    return _rejoined(passages, 0 if format in ("srt", "vtt") and has_stops else math.inf, language)


def _wrapping_length(lines: Sequence[str]) -> float:
    """How long a full line is, if the text is wrapped: most lines are full, and its sentences end anywhere in them."""
    ends, inner_ends = (sum(bool(end.search(line)) for line in lines) for end in (_ENDS_A_SENTENCE, _INNER_END))
    if 2 * ends >= min(len(lines), 4 * inner_ends):
        return math.inf
    median, width = np.quantile(list(map(len, lines)), [0.5, 0.95])
    return _FULL_LINE * width if median > _FULL_LINE * width else math.inf


def _as_text(code: Code) -> str:
    """Tags are left out, since a pair of them may enclose several sentences."""
    if code.kind == "literal" and code.text.startswith("<") and "</" in code.text:  # such as <code>ls</code>
        return html.unescape(_TAG.sub("", code.text))
    return {"tag": "", "break": " ", "wrap": " "}.get(code.kind, code.text)


def _rejoined(lines: Sequence[_Text], full: float, language: str) -> list[_Passage]:
    """A line that is longer than `full`, and ends no sentence, goes on in the next."""
    passages: list[list[_Text]] = [[]]
    for each in lines:
        if each.text not in ("", RANGE):
            passages[-1].append(each)
        if len(each.text) <= full or _ENDS_A_SENTENCE.search(each.text):
            passages.append([])
    space = languages.sentence_separator(language)
    return [_joined(own, space) for own in passages if own]


def _joined(lines: Sequence[_Text], space: str) -> _Passage:
    starts = accumulate((len(each.text) + len(space) for each in lines[:-1]), initial=0)
    return _Passage(space.join(each.text for each in lines), list(starts), [each.line for each in lines])
