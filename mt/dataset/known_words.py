"""Which words a model will have seen, so that the translator can tell a new name."""

from collections import defaultdict

from mt.corpus.cleaned import CleanedCorpus
from mt.text.names import KnownWords, keeping

_MOST_PAIRS = 300_000  # a larger corpus has enough names to teach copying


def known_words(corpus: CleanedCorpus) -> KnownWords | None:
    """None unless each of the corpus's directions keeps names."""
    rows = corpus.rows()
    if len(rows) > _MOST_PAIRS:
        return None
    by_direction = defaultdict(list)
    for part, pair in zip(corpus.facts["part"][rows].tolist(), corpus.texts(rows), strict=True):
        by_direction[corpus.parts[part].direction].append(pair)
    kept = [keeping(pairs) for pairs in by_direction.values()]
    if not all(each.names for each in kept):
        return None
    sources = (source for pairs in by_direction.values() for source, _ in pairs)
    return KnownWords.of(sources, all(each.first_words for each in kept))
