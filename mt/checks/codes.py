"""Whether a translation has the placeholders, tags and addresses of its source."""

import re
from collections import Counter
from collections.abc import Iterator

from mt.markup.protection import protect
from mt.markup.segments import Code, Segment

_ARGUMENT_NUMBER = re.compile(r"%\d{1,2}\$")  # a translator may write %2$s for %s, to change the order
_FEW_CODES = 100  # up to so many, a search for each is quicker than parsing the translation


def loses_codes(source: str, translation: str) -> bool:
    """A word that only looks like code does not count, since a language may spell with such signs."""
    source, translation = (_ARGUMENT_NUMBER.sub("%", text) for text in (source, translation))
    wanted = _count_codes(source)
    if len(wanted) > _FEW_CODES:  # a search for each would take quadratic time
        found = _count_codes(translation)
        wanted = Counter({text: count for text, count in wanted.items() if found[text] < count})
    return any(translation.count(text) < count for text, count in wanted.items())


def _count_codes(text: str) -> Counter[str]:
    codes = smallest_codes(protect(Segment.of(text)))
    return Counter(code.text for code in codes if code.kind in ("placeholder", "tag", "break") or "://" in code.text)


def smallest_codes(segment: Segment) -> Iterator[Code]:
    """With the placeholders of %H:%M one by one, since a translator may join them differently."""
    for code in segment.codes:
        if code.kind == "placeholder" and code.covers and code.covers.codes:
            yield from smallest_codes(code.covers)
        else:
            yield code
