"""Whether a translation has the placeholders, tags and addresses of its source."""

import re
from collections import Counter
from collections.abc import Iterator

from mt.markup.placeholders import placeholder_spans
from mt.markup.protection import protect
from mt.markup.segments import PLAIN, Code, Segment, Syntax
from mt.markup.syntaxes import icu

_ARGUMENT_NUMBER = re.compile(r"%\d{1,2}\$")  # a translator may write %2$s for %s, to change the order
_FEW_CODES = 100  # up to so many, a search for each is quicker than parsing the translation
_PRINTF = re.compile(r"%(?:(\d+)\$)?[-+ #0'I\d.*$]*(?:hh|ll|[hlLqjzt])?([diouxXeEfgGcsp@]|<PRI\w+>)")
_STRFTIME = re.compile(r"%[-_^0EO]?[YyBbHMAaZ](?![A-Za-z])")  # each language orders a date, and chooses its parts
_NAMED = re.compile(r"%\(([^()]+)\)|%L?(\d\d?)$|[$#%]?\{+[-\s.]*(\w[\w.]*)\s*(?:\}|[,:!|].*\}$)")
_QT_ARGUMENT = re.compile(r"(?<!%)%[1-9](?![\w$]|\.[\d*])")
_SAME_TYPE = str.maketrans("iouxXeEgGr", "dddddffffs")


def placeholder_fault(source: str, translation: str, syntax: Syntax, is_plural_form: bool) -> str | None:
    """Why a program could not fill in a translation as it does its source. Whatever translators rightly do passes.

    They number and reorder arguments, repeat a name, and change or drop markup. A plural form may say its count in
    words, or show one that its source does not.
    """
    if ("%" not in source and "{" not in source) or _STRFTIME.search(source.replace("%%", "")):
        return None
    if _QT_ARGUMENT.search(source):  # then the %1x of "%1x%2" is no directive of printf
        source, translation = (re.sub(r"(%\d\d?)(?=[A-Za-z])", r"\1 ", text) for text in (source, translation))
    try:
        wanted, found = (_arguments(syntax.parse(text), syntax) for text in (source, translation))
    except icu.TooDeep:
        return None
    if not wanted:
        return None
    lost = [text for name, text in wanted.items() if name not in found]
    new = [text for name, text in found.items() if name not in wanted]
    if is_plural_form and (len(lost) + len(new) == 1 or not found):
        return None
    if lost:
        return f"lacks a placeholder of its source, {lost[0]}"
    return f"has a placeholder that its source lacks, {new[0]}" if new else None


def unpaired_tag(source: str, translation: str) -> str | None:
    """A tag that the source closes, and the translation does not open and close equally often."""
    for name in dict.fromkeys(re.findall(r"</([A-Za-z][\w:.-]*)>", source)):
        opened = re.findall(rf"<{re.escape(name)}(?:\s[^<>]*)?(?<!/)>", translation)
        if len(opened) != translation.count(f"</{name}>"):
            return f"<{name}>"
    return None


def _arguments(segment: Segment, syntax: Syntax) -> dict[str, str]:
    """A spelling for each value that a message takes, by the value's name, or by its number and type."""
    if message := icu.parse(segment, syntax.quotes_braces):
        return dict(_icu_arguments(message))
    text = segment.masked(lambda code: code.text if code.kind in ("placeholder", "tag") else " ")
    spellings = [code.text for code in segment.codes]
    if not syntax.finds_all_placeholders:
        spellings = [text[span.start : span.end] for span in placeholder_spans(text)]
    arguments, taken = {}, 0
    for spelling in spellings:
        if printf := _PRINTF.fullmatch(spelling):
            taken += 0 if printf[1] else 1 + spelling.count("*")  # a width may be an argument too
            arguments[f"{printf[1] or taken}{printf[2].translate(_SAME_TYPE)}"] = spelling
        elif spelling == "{}":
            arguments[str(taken)], taken = spelling, taken + 1
        elif spelling.startswith("%(") and spelling[-1].isalpha():  # Python's, which has a type too
            arguments[spelling[: spelling.index(")")] + spelling[-1].translate(_SAME_TYPE)] = spelling
        elif named := _NAMED.match(spelling):
            arguments[named[named.lastindex or 0]] = spelling
    return arguments


def _icu_arguments(message: icu.Message) -> Iterator[tuple[str, str]]:
    yield from _arguments(message.segment, PLAIN).items()
    for choice in message.choices.values():
        name = choice.head.partition(",")[0].strip("{ ")
        yield name, f"{{{name}}}"
        for branch in choice.branches:
            yield from _icu_arguments(branch.message)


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
