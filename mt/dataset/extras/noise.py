"""Extra pairs with what a clean corpus lacks: new names, labels, Title Case, typos, and sentences typed in haste.

Only a word that both sides spell alike is renamed. So a corpus that transliterates its names teaches no copying.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from mt.checks.names import NAME, shared_names
from mt.dataset.extras.kind import Aligned, ExtraKind, RealPairs
from mt.dataset.store import Example
from mt.text import capitals
from mt.text.scripts import WORD
from mt.tokenizer.encoding import Encoder

_MOST_PAIRS = 10_000  # changing text takes far longer than changing ids
_RENAMED_FRACTION = 0.6  # of the pairs that have a name
_LONGEST_LABEL = 3  # words
_LONG_WORD = regex.compile(r"\b\p{Ll}{4,}\b")
_FINAL_STOP = regex.compile(r"(?<![.\s]) ?[.。।۔։።။។]$")


class _Texts(NamedTuple):
    source: str
    target: str
    part: int

    def encoded(self, encoders: Sequence[Encoder]) -> Example:
        ((source, target),) = encoders[self.part].masked_pair_ids([(self.source, self.target)])
        return Example(source, target, self.part)


def _noisy_examples(real: RealPairs) -> Iterator[Example]:
    """One changed copy of each pair of a sample, and labels."""
    store, encoders = real.store, real.encoders
    rows, tokenizer = real.shuffled(seed=1)[:_MOST_PAIRS], encoders[0].tokenizer
    sources, targets = (map(tokenizer.decode, side.take(rows).lists()) for side in (store.source, store.target))
    pairs = list(map(_Texts, sources, targets, store.parts[rows].tolist()))
    noise = _Noise(pairs, encoders)
    for pair in pairs:
        if (changed := noise.changed(pair)) != pair:
            yield changed.encoded(encoders)
    yield from _labels(real.aligned, encoders)


def _labels(aligned: Sequence[Aligned], encoders: Sequence[Encoder]) -> Iterator[Example]:
    """From each pair, a few neighbouring words whose translations are neighbours too."""
    chance, tokenizer = random.Random(0), encoders[0].tokenizer
    for (source, target, part, _), links in aligned:
        first = chance.randrange(len(links))
        run = links[first : first + chance.randint(1, _LONGEST_LABEL)]
        source_ids = source[run[0].source_start : run[-1].source_end]
        target_ids = target[min(link.target_start for link in run) : max(link.target_end for link in run)]
        linked = sum(link.source_end - link.source_start + link.target_end - link.target_start for link in run)
        label = _Texts(tokenizer.decode(source_ids), tokenizer.decode(target_ids), part)
        if linked != len(source_ids) + len(target_ids) or not _LONG_WORD.fullmatch(label.source.split()[-1].lower()):
            continue
        if chance.random() < 0.5:
            source_text, target_text = map(capitals.capitalised, label[:2], encoders[part].direction)
            label = _Texts(source_text, target_text, part)
        yield label.encoded(encoders)


class _Noise:
    def __init__(self, pairs: Sequence[_Texts], encoders: Sequence[Encoder]) -> None:
        self._encoders, self._chance = encoders, random.Random(0)
        self._names = sorted({name for pair in pairs for name in shared_names(pair.source, pair.target)})
        self._later_words = Counter(word for pair in pairs for text in pair[:2] for word in WORD.findall(text)[1:])

    def changed(self, pair: _Texts) -> _Texts:
        # A name that only one side repeats may stand inflected on the other, where it would not be replaced.
        in_source, in_target = (Counter(NAME.findall(text)) for text in pair[:2])
        names = {name for name, count in in_source.items() if in_target[name] == count}
        if names and self._chance.random() < _RENAMED_FRACTION:
            return self._renamed(pair, names)
        changes: list[Callable[[_Texts], _Texts]] = [self._hasty, self._hasty, self._in_title_case, self._with_typo]
        return self._chance.choice(changes)(pair)

    def _renamed(self, pair: _Texts, names: set[str]) -> _Texts:
        new = {name: self._made_up_name() for name in sorted(names)}
        source, target = (NAME.sub(lambda match: new.get(match[0], match[0]), text) for text in pair[:2])
        return _Texts(source, target, pair.part)

    def _made_up_name(self) -> str:
        """The beginning of one of the corpus's names, and the end of another."""
        first, second = self._chance.choices(self._names, k=2)
        return first[: self._chance.randint(2, 5)] + second[1:][-self._chance.randint(2, 5) :]

    def _hasty(self, pair: _Texts) -> _Texts:
        """Without the first capital, the final stop, or both."""
        source, target, part = pair
        lowers, drops_stop = self._chance.choice([(True, True), (True, False), (False, True)])
        if drops_stop and _FINAL_STOP.search(source):
            source, target = _FINAL_STOP.sub("", source), _FINAL_STOP.sub("", target)
        source_lang, target_lang = self._encoders[part].direction
        if lowers and (lowered := self._as_within_a_sentence(source, source_lang)) != source:
            source, target = lowered, self._as_within_a_sentence(target, target_lang)
        return _Texts(source, target, part)

    def _as_within_a_sentence(self, text: str, language: str) -> str:
        """A name, an abbreviation, or a German noun keeps its capital."""
        first = WORD.match(text)
        if first is None or first[0][1:].isupper():
            return text
        lowered = capitals.lower(first[0], language)
        return lowered + text[first.end() :] if self._later_words[lowered] > self._later_words[first[0]] else text

    def _in_title_case(self, pair: _Texts) -> _Texts:
        language = self._encoders[pair.part].direction.source_lang
        return pair._replace(source=_LONG_WORD.sub(lambda word: capitals.capitalised(word[0], language), pair.source))

    def _with_typo(self, pair: _Texts) -> _Texts:
        """In a word that the target does not copy, a letter is lost, doubled, or swapped with the next."""
        words = [word for word in _LONG_WORD.finditer(pair.source) if word[0] not in pair.target]
        if not words:
            return pair
        word = self._chance.choice(words)
        place = self._chance.randrange(word.start() + 1, word.end() - 1)
        one, other = pair.source[place], pair.source[place + 1]
        typed = self._chance.choice([other, one + one + other, other + one])
        return pair._replace(source=pair.source[:place] + typed + pair.source[place + 2 :])


# A label of one word may be twice as long as its translation, or half as long.
NOISE = ExtraKind(_noisy_examples, lambda config: config.training.noise, has_usual_length_ratio=False)
