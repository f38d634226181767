"""eBible's files have a verse on each line. Where a translation merges verses, all lines but the first are <range>."""

from collections.abc import Iterator

from mt.corpus.pairs import Corpus, Pair
from mt.corpus.readers import read_pairs

RANGE = "<range>"


def read_joining_verses(corpus: Corpus) -> Iterator[Pair]:
    """The other side's verse is added to the pair before it. Its own line is only counted."""
    return _joined(read_pairs(corpus)) if len(corpus.files) == 2 else read_pairs(corpus)


def _joined(pairs: Iterator[Pair]) -> Iterator[Pair]:
    first = None
    for pair in pairs:
        if RANGE in (pair.source.strip(), pair.target.strip()):
            if first:
                first = first._replace(
                    source=_added(first.source, pair.source), target=_added(first.target, pair.target)
                )
            yield pair._replace(skip="joined_verse")
        else:
            yield from [first] if first else []
            first = pair
    yield from [first] if first else []


def _added(verses: str, verse: str) -> str:
    """A side that lacks one of the verses is no translation of the other, and counts as empty."""
    if verse.strip() == RANGE:
        return verses
    return f"{verses} {verse}" if verses.strip() and verse.strip() else ""
