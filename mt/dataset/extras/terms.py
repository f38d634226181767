"""Extra pairs that teach the use of a glossary: a word's translation is shown in the source (Dinu et al., 2019)."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from os.path import commonprefix

from mt.corpus.alignment.words import Link
from mt.dataset.extras.kind import Aligned, ExtraKind, RealPairs
from mt.dataset.extras.markup import pick_links
from mt.dataset.store import Example
from mt.markup import marks
from mt.text.scripts import UNSPACED
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

_SHORTEST_TERM = 4  # characters; shorter words are mostly articles and the like
_RENAMED_FRACTION = 0.25  # of the terms get another translation, so that the model follows a glossary, not its habit


def _term_examples(real: RealPairs) -> Iterator[Example]:
    """One copy of each pair, in which a few source words are followed by their translation."""
    aligned, tokenizer = real.aligned, real.tokenizer
    terms = _Terms(aligned, tokenizer)
    start, end, chance = tokenizer.ids[marks.TERM_START], tokenizer.ids[marks.TERM_END], random.Random(0)
    for example, links in aligned:
        source, target = list(example.source), list(example.target)
        usable = [link for link in links if terms.is_term(target[link.target_start : link.target_end])]
        if not usable:
            continue
        picked = pick_links(usable, chance)[:3]
        shown = [terms.usual_form(example, link) for link in picked]
        if chance.random() < _RENAMED_FRACTION:
            index = chance.randrange(len(picked))
            link, shown[index] = picked[index], terms.another_like(shown[index], chance)
            target[link.target_start : link.target_end] = shown[index]
        for link, term in zip(reversed(picked), reversed(shown), strict=True):
            source[link.source_end : link.source_end] = [start, *term, end]
        yield Example(source, target, example.part)


class _Terms:
    """The translations that the links give to each word."""

    def __init__(self, aligned: Sequence[Aligned], tokenizer: Tokenizer) -> None:
        self._pieces = tokenizer.pieces
        self._forms: defaultdict[tuple[int, ...], Counter[tuple[int, ...]]] = defaultdict(Counter)
        for (source, target, *_), links in aligned:
            for link in links:
                if self.is_term(form := tuple(target[link.target_start : link.target_end])):
                    self._forms[tuple(source[link.source_start : link.source_end])][form] += 1
        self._by_ending: defaultdict[tuple[bool, str], list[tuple[int, ...]]] = defaultdict(list)
        for form in dict.fromkeys(form for forms in self._forms.values() for form in forms):
            self._by_ending[self._ending(form)].append(form)

    def _spelling(self, ids: Sequence[int]) -> str:
        return "".join(self._pieces[index] for index in ids).replace(WORD_START, " ").strip()

    def _ending(self, ids: Sequence[int]) -> tuple[bool, str]:
        spelling = self._spelling(ids)
        return spelling[:1].isupper(), spelling[-2:] if " " not in spelling and not UNSPACED.match(spelling) else ""

    def is_term(self, ids: Sequence[int]) -> bool:
        spelling = self._spelling(ids)
        return spelling.isalpha() and (len(spelling) >= _SHORTEST_TERM or bool(UNSPACED.match(spelling)))

    def usual_form(self, example: Example, link: Link) -> Sequence[int]:
        """A glossary has a word's plain form, which is taken to be the most frequent one with the same stem."""
        form = example.target[link.target_start : link.target_end]
        spelling = self._spelling(form)
        for other, _ in self._forms[tuple(example.source[link.source_start : link.source_end])].most_common(3):
            usual = self._spelling(other)
            stem = len(commonprefix([spelling, usual]))  # noqa: RUF071
            if stem >= max(_SHORTEST_TERM, len(spelling) - 2, len(usual) - 2):
                return other
        return form

    def another_like(self, form: Sequence[int], chance: random.Random) -> Sequence[int]:
        """A word with the same ending, which mostly has the same gender and so leaves the sentence right."""
        return chance.choice(self._by_ending.get(self._ending(form)) or [tuple(form)])


TERMS = ExtraKind(_term_examples, lambda config: config.training.terms)
