"""A translation memory: exact matches, which are used as they stand, and near ones, which the model is shown."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mt.checks.codes import smallest_codes
from mt.markup.masking import twins
from mt.markup.placeholders import keeps_its_order
from mt.markup.protection import protect
from mt.markup.segments import Code, Segment
from mt.memory.stored import Entry, StoredMemory, shape
from mt.text.normalization import tidy

LEAST_SIMILARITY = 0.6  # below this a match misleads more than it helps
_NUMBERED = re.compile(r"%\d+\$")


class NearMatch(NamedTuple):
    source: str
    target: str
    similarity: float


@dataclass(frozen=True)
class Memory:
    files: Sequence[StoredMemory]

    def __bool__(self) -> bool:
        return bool(self.files)

    def exact(self, text: str, context: str | None = None, form: int | None = None) -> str | None:
        """The approved translation as it was written, or within the text's own white space if that differs."""

        def fit(entry: Entry) -> tuple[bool, ...]:
            return (entry.context or "") == (context or ""), entry.form in (form, None), entry.source == text

        def is_usable(entry: Entry) -> bool:
            """A catalogue's translator may drop a placeholder on purpose, as for the one file of "%d file"."""
            is_made_for_it = entry.context is not None and (entry.form is None or form is not None)
            return is_made_for_it or _has_its_codes(entry)

        entry = self._best(tidy(text), fit, is_usable, form)
        if entry is None or not text.strip():
            return None
        if entry.source == text:
            return entry.target
        before, _, after = text.partition(text.strip())
        return before + entry.target.strip() + after

    def exact_segment(self, protected: Segment) -> Segment | None:
        """The same for a segment, whose codes take the places of the entry's."""
        plain = protected.unprotected()
        if not plain.codes and (target := self.exact(plain.text)) is not None:
            return Segment.of(tidy(target))
        if not protected.codes:
            return None
        entry = self._best(shape(protected), lambda _: (), lambda entry: _with_codes_of(protected, entry) is not None)
        return entry and _with_codes_of(protected, entry)

    def _best(
        self,
        key: str,
        fit: Callable[[Entry], tuple[bool, ...]],
        is_usable: Callable[[Entry], bool],
        form: int | None = None,
    ) -> Entry | None:
        """Of rivals the one that fits best wins, then the earlier file, then the more frequent, then the later."""
        ranked = []
        for number, file in enumerate(self.files):
            entries = list(filter(is_usable, file.entries_for(key)))
            counts = Counter(entry.target for entry in entries)
            ranked += [
                ((fit(entry), -number, entry.form == form, counts[entry.target], place), entry)
                for place, entry in enumerate(entries)
            ]
        return max(ranked, key=lambda each: each[0])[1] if ranked else None

    def near(self, texts: Sequence[str]) -> list[NearMatch | None]:
        """The most similar entry for each text, if one is similar enough. Of equals, the earlier file's wins."""
        best: list[NearMatch | None] = [None] * len(texts)
        for file in self.files:
            rows, similarities = file.index.nearest(texts, file.source)
            for index, (row, similarity) in enumerate(zip(rows.tolist(), similarities.tolist(), strict=True)):
                rival = best[index]
                if similarity >= LEAST_SIMILARITY and (rival is None or similarity > rival.similarity):
                    entry = file.entry(row)
                    source, target = entry.tagged or (entry.source, self.exact(entry.source) or entry.target)
                    best[index] = NearMatch(source, target, similarity)
        return best


def _has_its_codes(entry: Entry) -> bool:
    """Whether the translation has each placeholder and tag of its source, and takes as many arguments."""
    source, target = (list(smallest_codes(protect(Segment.of(side)))) for side in (entry.source, entry.target))
    wanted = _directives(source)
    others = (code.text for code in source if code.kind in ("placeholder", "tag") and code.text not in wanted)
    numbered = {f"%{number}${text[1:]}" for number, text in enumerate(wanted, start=1)}  # as in "%2$d and %1$s"
    is_reordered = not _directives(target) and numbered == {code.text for code in target if _NUMBERED.match(code.text)}
    takes_as_many = is_reordered or Counter(wanted) == Counter(_directives(target))
    return takes_as_many and all(text in entry.target for text in others)


def _directives(codes: Iterable[Code]) -> list[str]:
    return [code.text for code in codes if code.kind == "placeholder" and keeps_its_order(code)]


def _with_codes_of(query: Segment, entry: Entry) -> Segment | None:
    """The entry's translation with the query's codes, unless they stand for something else than the entry's."""
    source, target = (protect(Segment.of(tidy(side))) for side in entry.tagged or (entry.source, entry.target))
    twin_of = twins(source.codes, target.codes)
    if not len(twin_of) == len(source.codes) == len(query.codes):
        return None
    codes = list(target.codes)
    for index, (ours, theirs) in enumerate(zip(query.codes, source.codes, strict=True)):
        may_be_spelled_otherwise = entry.tagged or ours.covers is None  # an inline element, and not text
        if ours.text != theirs.text and not may_be_spelled_otherwise:
            return None
        codes[twin_of[index]] = ours
    places = [twin_of[index] for index, code in enumerate(query.codes) if keeps_its_order(code)]
    return Segment(target.text, tuple(codes)) if places == sorted(places) else None
