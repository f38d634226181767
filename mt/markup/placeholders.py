"""Stretches that have a grammar of their own, and may hold spaces or touch a word: placeholders and addresses.

What is set off by spaces needs no pattern here. The rule in `prose.py` protects it.
"""

from collections.abc import Iterator

import regex

from mt.markup.segments import Code, Kind, Span, pair_spans, spans_of

_FLAGS_TO_SIZE = r"[-+#0']*(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d+|\*(?:\d+\$)?)?)?(?:hh|ll|[hlLqjzt]|I(?=[diu]))?"
_CONVERSION = r"(?:<PRI\w+>|[_^:]?[EO](?=[A-Za-z](?![A-Za-z]))\w|[_^:]?[A-Za-z@])"
# After a number, a percent sign before a word is prose: "100%cotton".
_UNNUMBERED = rf"(?:(?<!(?<![%\w])\d+)|(?!%\p{{L}}{{2}}))%{_FLAGS_TO_SIZE}{_CONVERSION}"
# The space flag counts only where no word could be meant: "% d" but not "50% done".
_WITH_SPACE_FLAG = rf"(?<!\d ?)% {_FLAGS_TO_SIZE}[diefgEG](?!\w)"
_NAME = r"[$@-]?[\w.\[\]-]{0,100}"

_PLACEHOLDERS = [
    r"%(?:\d+\$)?(?:#@\w+@|arg(?![a-z]))|%%|%[A-Z][A-Z0-9_]+%(?![A-Za-z%])",
    rf"%(?:\([^()\s][^()]{{0,100}}\)|<\w+>(?=[-+#0-9.]*[a-z])|\d+\$(?:\(\w+\))?){_FLAGS_TO_SIZE}{_CONVERSION}",
    _UNNUMBERED,
    _WITH_SPACE_FLAG,
    r"%L?\d{1,2}(?!\d)",
    r"\{\{\{?[^{}]{1,200}\}\}\}?|\{%[^{}]{1,200}%\}|\[\[[^\[\]]{1,200}\]\]|\$t?\((?:[^()]|\([^()]{0,200}\)){1,200}+\)",
    r"[$#%]\{[^{}]{1,200}\}|\{\s*'[^']{1,20}'\s*\}",
    rf"\{{ ?{_NAME} ?(?:[!:,](?:[^{{}}]|\{{[^{{}}]*\}}){{1,500}}+)?\}}",
    r"\$[A-Za-z_]\w*+(?:\$(?![\w{]))?|(?<!\w)__[A-Za-z]\w*?__(?!\w)",
    r"@(?:\.[a-z]+)?:\w++(?:\.\w++)*|(?<![^\s(\p{Han}]):[a-z][a-z_]++(?![\w:])",
]
_KINDS: dict[Kind, str] = {
    "placeholder": "|".join(_PLACEHOLDERS),
    "tag": r"(?:\x1b|\\033|\\e|\\x1[bB])\[[0-9;]*[A-Za-z]",  # a terminal's colour code
    "break": r"(?:(?<!\b[A-Z]:)\\n(?![a-z])|(?<=[ .,!?])\\n)++",  # a line break that is spelled out
}
_PLACEHOLDER = regex.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
# $2 is a price, unless there is a $1 too.
_DOLLAR_NUMBER = regex.compile(r"(?<![\w$])\$([1-9])(?![.,]?\d)")
_TAKES_THE_NEXT_ARGUMENT = regex.compile(rf"(?<!%)(?:%%)*+(?:{_UNNUMBERED}|{_WITH_SPACE_FLAG})|\{{[}}:!]")
# The statements of a template: {% if %}, <% end %>, {{#each}}, {{else}}.
_STATEMENT = regex.compile(r"\{%|<%(?!=)|<\?php(?! echo)|\{\{-? ?(?:[#/^<%]|(?:if|else|end|range)\b)")
# Apple's systems make the words between these agree with their number.
_INFLECTED = regex.compile(r"(\^\[)[^\[\]]{1,200}(\]\((?:inflect|agreeWith\w+|morphology): [^()]{1,200}\))")

_ADDRESS_TAIL = r"""(?:[^\s<>"()\[\]{}\p{Han}\u3000-\u303f\uff00-\uffef]|\([^\s<>"()]{0,200}\))*(?<![.,;:!?'’”»…])"""
_WORD_BEGINS = r"(?<![A-Za-z0-9_.+-])"
_EMOJI = r"(?:[\p{Extended_Pictographic}\p{Regional_Indicator}]|[#*0-9]\ufe0f?\u20e3)"
ADDRESS_OR_EMOJI = regex.compile(
    rf"(?P<literal>{_WORD_BEGINS}(?:[A-Za-z][A-Za-z0-9+.-]{{1,20}}://|www\.(?=\w)){_ADDRESS_TAIL})"
    rf"|(?P<sign>{_EMOJI}(?:{_EMOJI}|[\ufe0f\u200d\p{{Emoji_Modifier}}\U000e0020-\U000e007f])*)"
)


class OrderedCode(Code):
    """Its format says that it keeps its order among the others, as a directive that takes the next argument does."""


def placeholder_spans(text: str) -> Iterator[Span]:
    coloured_from = 0
    for span in spans_of(_PLACEHOLDER, text):
        if span.kind != "tag":
            yield span
        elif text.endswith(("[0m", "[m"), 0, span.end):
            yield span._replace(role="closing", pair=coloured_from or span.end)
            coloured_from = 0
        else:
            coloured_from = span.end
            yield span._replace(role="opening", pair=coloured_from)


def dollar_spans(text: str) -> list[Span]:
    return spans_of(_DOLLAR_NUMBER, text, "placeholder") if "1" in _DOLLAR_NUMBER.findall(text) else []


def inflection_spans(text: str) -> Iterator[Span]:
    for match in _INFLECTED.finditer(text):
        yield from pair_spans(match.span(1), match.span(2))


def keeps_its_order(code: Code) -> bool:
    """Whether it holds a directive that takes the next argument, such as %s, or a template's statement."""
    if isinstance(code, OrderedCode) or (code.covers and any(map(keeps_its_order, code.covers.codes))):
        return True
    return bool(_TAKES_THE_NEXT_ARGUMENT.search(code.text) or _STATEMENT.match(code.text))
