"""Which plural forms a language needs, by the Unicode CLDR, and which form of the source each is made from."""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import cache

from mt import languages
from mt.languages import Direction
from mt.markup.segments import Code, Segment

CATEGORIES = ("zero", "one", "two", "few", "many", "other")
NUMBERS = range(200)  # plural rules look at the last two digits, and treat 1 and 101 differently
_SIGNS_OF_A_COUNT = re.compile(r"[%{#]|:count")
_NAMED_COUNT = re.compile(r"#|\W+(?:count|n|num|number|counter)\W*[sd]?", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"%(?:\d+\$|\(\w+\))?[-+ 0',\d]*[hlzj]*[diu]|<xliff:g[^>]*>%(?:\d+\$)?d<.*")
_CATEGORY_OF_A_KEY = re.compile(rf"(?:^|_)({'|'.join(CATEGORIES)}|plural)$")


@cache
def plural_numbers(language: str, ordinal: bool = False) -> dict[str, list[int]]:
    """The language's categories, each with the `NUMBERS` that take it. Empty if it is unknown."""
    locale = languages.locale(language)
    if locale is None:
        return {}
    rule = locale.ordinal_form if ordinal else locale.plural_form
    return {
        category: [number for number in NUMBERS if rule(number) == category]
        for category in CATEGORIES
        if category in rule.tags or category == "other"
    }


def category_in(key: Hashable) -> str | None:
    """The plural category that a catalogue's key ends in, as `dog_few` and ("dogs", "few") do."""
    while isinstance(key, tuple) and key:
        key = next((part for part in key if isinstance(part, tuple)), key[-1])
    match = _CATEGORY_OF_A_KEY.search(key) if isinstance(key, str) else None
    return match[1] if match else None


def example_number(forms: Sequence[Sequence[int]], numbers: Sequence[int]) -> int | None:
    """The least of a form's `numbers` above zero. None if the language has so few `forms` that the source tells."""
    return min(numbers, key=lambda number: (not number, number), default=None) if sum(map(bool, forms)) > 2 else None


def count_code(segment: Segment) -> Code | None:
    """The placeholder that a plural form's number goes into: by its name, its type, or as the only one."""
    codes = [code for code in segment.codes if code.kind == "placeholder" and code.text != "{…}"]
    named = [code for code in codes if _NAMED_COUNT.fullmatch(code.text)]
    found = named or [code for code in codes if _WHOLE_NUMBER.fullmatch(code.text)] or codes
    return found[0] if len(found) == 1 else None


def singular_serves(numbers: Sequence[int], singular: str, plural: str) -> bool:
    """Whether the form for these numbers can be made from the singular: "one file" cannot stand for 21."""
    shows_the_count = set(_SIGNS_OF_A_COUNT.findall(plural)) <= set(_SIGNS_OF_A_COUNT.findall(singular))
    return 1 in numbers and 2 not in numbers and (max(numbers) == 1 or shows_the_count)


def plural_sources(forms: Mapping[str, str], direction: Direction, ordinal: bool = False) -> dict[str, str]:
    """For each category that the translation needs, the category of `forms` to translate.

    Nothing is added if the source's language has all the same categories, since its author has then left them out.
    A form for zero stays, which many programs use in any language.
    """
    needed = plural_numbers(direction.target_lang, ordinal)
    if not needed or "other" not in forms:
        return {category: category for category in forms}
    adds_forms = not needed.keys() <= plural_numbers(direction.source_lang, ordinal).keys()
    sources = {}
    for category in CATEGORIES:
        if category in forms and (category in needed or category == "zero"):
            sources[category] = category
        elif category in needed and adds_forms:
            sources[category] = "other"
    if sources.get("one") == "one" and not singular_serves(needed["one"], forms["one"], forms["other"]):
        sources["one"] = "other"
    return sources
