"""Extra pairs that teach a dictionary's words: each takes the place of aligned words in a sentence of the corpus."""

import random
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from os.path import commonprefix

import numpy as np
import regex

from mt.corpus.alignment.words import Link
from mt.dataset.extras.kind import Aligned, ExtraKind, RealPairs
from mt.dataset.store import Example
from mt.markup import marks
from mt.markup.masking import mask_pair
from mt.text.capitals import capitalised
from mt.text.scripts import UNSPACED_SCRIPTS
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.tokenizer import WORD_START

Entry = tuple[str, str]

_SENTENCES_PER_ENTRY = 30
_MOST_REPLACEMENTS = 120_000  # in all, which take about ten seconds to make
_MOST_IN_A_SENTENCE = 4
_FUNCTION_WORDS = 0.5  # the most frequent words, which together have this fraction of the links, are left in place
_CHOICES = 8  # entries for each place, of which the one that looks most like the words there is taken
# Letters, vowel signs, joiners, and the signs that some languages spell with. Tags are written with < and >.
_IN_A_WORD = r"[[\p{L}\p{M}\p{Sm}\p{Sk}'’\u200c\u200d]--[<>]]"
_WORD = regex.compile(rf"(?V1){_IN_A_WORD}+")
_JOINS = regex.compile(rf"(?V1)[{_IN_A_WORD}--[{UNSPACED_SCRIPTS}]]|\p{{M}}")  # the piece next to it, in one word


def _dictionary_examples(real: RealPairs) -> Iterator[Example]:
    sizes = np.bincount(real.store.parts, minlength=len(real.encoders))
    for direction, entries in real.dictionary.items():
        parts = [part for part, each in enumerate(real.directions) if each == direction]
        human_parts = {part for part in parts if not real.encoders[part].synthetic}
        # An example is drawn in proportion to its part's pairs, and a part may have none.
        largest = max(sorted(human_parts) or parts, key=lambda part: sizes[part])
        encoder = replace(real.encoders[largest], synthetic=False)
        for source, target in encoder.pair_ids(entries):
            yield Example(source, target, largest)
        if words := [entry for entry in entries if _is_plain(entry, encoder)]:
            yield from _in_sentences(
                words, [each for each in real.aligned if each.example.part in human_parts], encoder
            )


def _is_plain(entry: Entry, encoder: Encoder) -> bool:
    """An entry's marks, as for a placeholder, would be confused with those of the sentence."""
    return set("".join(mask_pair(*entry, encoder.spelling))).isdisjoint(marks.ALL)


def _in_sentences(entries: Sequence[Entry], aligned: Sequence[Aligned], encoder: Encoder) -> Iterator[Example]:
    chance, sentences = random.Random(0), _with_content_words(aligned, encoder)
    uses = min(_SENTENCES_PER_ENTRY, max(1, _MOST_REPLACEMENTS // len(entries)))
    waiting = deque(entry for _ in range(uses) for entry in chance.sample(entries, len(entries)))
    for example, links in cycle(sentences):
        if not waiting:
            return
        places = chance.sample(links, min(len(links), _MOST_IN_A_SENTENCE, len(waiting)))
        chosen = []
        for link in places:
            old = _words(example, link, encoder)
            chosen.append(max(islice(waiting, _CHOICES), key=lambda entry: _likeness(entry, old)))
            waiting.remove(chosen[-1])
        sources, targets = zip(*chosen, strict=True)
        yield Example(
            _replaced(example.source, [link[:2] for link in places], sources, encoder, is_target=False),
            _replaced(example.target, [link[2:] for link in places], targets, encoder, is_target=True),
            example.part,
        )


def _with_content_words(aligned: Sequence[Aligned], encoder: Encoder) -> list[Aligned]:
    """The pairs that have links between such words, with only those links."""
    words = [[_words(example, link, encoder) for link in links] for example, links in aligned]
    counts = Counter(source for own in words for source, _ in own)
    function_words, covered, most_covered = set(), 0, _FUNCTION_WORDS * counts.total()
    for word, count in counts.most_common():
        covered += count
        if covered <= most_covered:
            function_words.add(word)
    tags, sentences = len(encoder.tags), []
    for (example, links), own in zip(aligned, words, strict=True):
        kept = [
            link
            for link, (source, target) in zip(links, own, strict=True)
            if link.source_start >= tags
            and source not in function_words
            and _WORD.fullmatch(source + target)
            and _is_whole(example.source, link.source_start, link.source_end, encoder)
            and _is_whole(example.target, link.target_start, link.target_end, encoder)
        ]
        if kept:
            sentences.append(Aligned(example, kept))
    return sentences


def _is_whole(ids: Sequence[int], start: int, end: int, encoder: Encoder) -> bool:
    """The word aligner also takes a sign inside a word for the end of one."""
    pieces = encoder.tokenizer.pieces
    neighbours = [pieces[index][0] for index in ids[end : end + 1]]
    if start and not pieces[ids[start]].startswith(WORD_START):
        neighbours.append(pieces[ids[start - 1]][-1])
    return not any(map(_JOINS.match, neighbours))


def _words(example: Example, link: Link, encoder: Encoder) -> Entry:
    source = encoder.tokenizer.decode(example.source[link.source_start : link.source_end])
    return source, encoder.tokenizer.decode(example.target[link.target_start : link.target_end])


def _likeness(entry: Entry, words: Entry) -> int:
    """Words with the same capital, first letters and ending tend to be the same part of speech."""
    likeness = 0
    for new, old in zip(entry, words, strict=True):
        likeness += 2 * (new[0].isupper() == old[:1].isupper())
        likeness += len(commonprefix([new[:2], old[:2]])) + len(commonprefix([new[:-4:-1], old[:-4:-1]]))  # noqa: RUF071
    return likeness


def _replaced(
    ids: Sequence[int], slices: Sequence[tuple[int, ...]], words: Sequence[str], encoder: Encoder, is_target: bool
) -> list[int]:
    tokenizer, changed = encoder.tokenizer, list(ids)
    for (start, end), word in sorted(zip(slices, words, strict=True), reverse=True):
        is_first = start == (0 if is_target else len(encoder.tags))
        if is_first and tokenizer.decode(ids[start:end])[:1].isupper():
            word = capitalised(word, encoder.direction[is_target])
        if tokenizer.is_published or tokenizer.pieces[ids[start]].startswith(WORD_START):
            changed[start:end] = tokenizer.encode([word], is_target)[0]
        else:  # a leading mark absorbs the space that the tokenizer prepends
            changed[start:end] = tokenizer.encode([marks.ALONE[0] + word])[0][2:]
    return changed


DICTIONARY = ExtraKind(
    _dictionary_examples,
    lambda config: config.training.dictionary,
    suits_published_models=True,
    has_usual_length_ratio=False,
)
