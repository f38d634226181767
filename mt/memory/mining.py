"""What a corpus says about its own use as a memory: how much it repeats itself, and which terms it has."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from mt.corpus.alignment.ibm1 import align
from mt.corpus.alignment.stems import Stems
from mt.markup.protection import protect
from mt.markup.segments import Segment
from mt.memory.index import Index
from mt.text.scripts import SPACED_LETTER, UNSPACED

NEAR = 0.7  # the similarity from which a match is worth much
_QUERIES = 2000  # enough for a fraction that is right within two points

_WORD = regex.compile(rf"(?V1){SPACED_LETTER}+(?:['’-]{SPACED_LETTER}+)*|\p{{L}}")
_MOST_CELLS = 8_000_000  # source words times target words, over all pairs
_FEWEST_USES = 5  # with fewer, a word seems consistent by chance
_LEAST_CONSISTENCY = 0.6  # the fraction of a word's uses that have its usual translation
_SHORTEST_TERM = 4  # letters; shorter words are mostly grammar
_FUNCTION_WORDS = 40  # a language's most frequent words are no terms
_NOUNS_WITH_CAPITALS = 0.3  # if this fraction of the translations have a capital, the language gives its nouns one
_MOST_TERMS = 1000  # about as many as a person will weed


def repetitiveness(sources: Sequence[str]) -> float:
    """The fraction of the sources that have a near match among the others, from an even sample."""
    queries = sources[:: 1 + len(sources) // _QUERIES]
    _, similarities = Index.of(sources).nearest(queries, sources.__getitem__, skip_equal=True)
    return float((similarities >= NEAR).mean()) if queries else 0.0


def find_terms(pairs: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """Words that nearly always have the same translation, the most frequent first."""
    sources, targets = _as_words(pairs)
    if not sources:
        return []
    uses = Counter(word.casefold() for words in sources for word in words)
    translations: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair, own, other in _links(sources, targets):
        translations[sources[pair][own].casefold()][targets[pair][other]] += 1
    terms = []
    for word, count in uses.most_common():
        if count >= _FEWEST_USES and _can_be_a_term(word) and translations[word]:
            usual = _usual_spelling(translations[word])
            consistent = sum(times for form, times in translations[word].items() if form.casefold() == usual.casefold())
            if consistent >= _LEAST_CONSISTENCY * count and _can_be_a_term(usual) and usual.casefold() != word:
                terms.append((word, usual))
    nouns = [(word, usual) for word, usual in terms if usual[0].isupper()]
    if len(nouns) > _NOUNS_WITH_CAPITALS * len(terms):  # as in German, which tells nouns from verbs and all else
        return nouns[:_MOST_TERMS]
    common = {word for word, _ in uses.most_common(min(_FUNCTION_WORDS, len(uses) // 20))}
    return [(word, usual) for word, usual in terms if word not in common][:_MOST_TERMS]


def _as_words(pairs: Sequence[Sequence[str]]) -> tuple[list[list[str]], list[list[str]]]:
    """The words of the prose, for as many pairs as can be aligned at once."""
    sources, targets, cells = [], [], 0
    for index in np.random.default_rng(0).permutation(len(pairs)).tolist():
        texts = (protect(Segment.of(side)).masked(lambda _: " ").replace("_", "") for side in pairs[index])
        source, target = (_WORD.findall(text) for text in texts)
        cells += len(source) * len(target)
        if cells > _MOST_CELLS:
            break
        if source and target:
            sources.append(source)
            targets.append(target)
    return sources, targets


def _links(sources: list[list[str]], targets: list[list[str]]) -> Iterator[list[int]]:
    """Each sure link's pair, and its places in the source and in the target."""
    numbers: dict[str, int] = {}

    def stems(side: list[list[str]]) -> Stems:
        numbered = [numbers.setdefault(word.casefold(), len(numbers)) for words in side for word in words]
        return Stems.of_numbers(np.array(numbered), np.array([len(words) for words in side]))

    source, target = stems(sources), stems(targets)
    pairs, source_places, target_places, _, is_sure = align(source, target)
    columns = pairs, source_places - source.starts[pairs], target_places - target.starts[pairs]
    yield from np.stack(columns, axis=1)[is_sure].tolist()


def _can_be_a_term(word: str) -> bool:
    """In a script without spaces each letter counts as a word here, which is no term."""
    return len(word) >= _SHORTEST_TERM and not UNSPACED.match(word) and not regex.search(r"[\d'’]", word)


def _usual_spelling(forms: Counter[str]) -> str:
    """The most frequent form, in lower case if it is often so: a capital may only begin a sentence."""
    usual = forms.most_common(1)[0][0]
    return usual.lower() if 4 * forms[usual.lower()] >= forms[usual] else usual
