"""The format strings of programming languages, by the names that gettext's flags give them.

Each has directives, which become codes, and its own way to write a sign that would begin one.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from mt.markup.placeholders import OrderedCode
from mt.markup.segments import PLAIN, Code, Segment, Syntax

_NOTHING = "(?!)"  # a pattern that never matches


@dataclass(frozen=True)
class _Grammar:
    """The patterns are tried in this order."""

    breaks: str = _NOTHING  # directives that end a sentence
    named: str = _NOTHING  # those that say which argument they take, and so may move
    ordered: str = _NOTHING  # those that take the next one
    doubled: str = ""  # signs that stand for themselves when written twice
    replaced: Mapping[str, str] = field(default_factory=dict, hash=False)  # for text that has no such way: what serves
    signs: str = ""  # see `Syntax`
    never_alone: str = ""  # a string in which one of these is outside a directive is not of this grammar
    escapes: str = _NOTHING  # further escapes that stand for their last sign, which needs no escape


def _printf(
    flags: str = _NOTHING, size: str = _NOTHING, named: str = _NOTHING, ordered: str = _NOTHING, breaks: str = _NOTHING
) -> _Grammar:
    """C's, with a language's further flags, sizes and directives. Any letter may be the conversion."""
    count = r"(?:\d+|\*(?:\d+\$)?)?"
    sizes = rf"{size}|hh?|ll?|wf?\d+|[LqjzZt]"
    rest = rf"(?:{flags}|[-+ #0'])*+{count}(?:\.{count})?(?:<PRI\w+>|(?:{sizes})?[A-Za-z@])"
    named = named.replace("REST", rest)
    return _Grammar(breaks, rf"%\d+\$(?:#@\w+@|{rest})|{named}", rf"{ordered}|%{rest}", doubled="%", never_alone="%")


_C = _printf(flags=r"I(?=[-+ #'.\d]*[diu])", ordered=r"%#@\w+@")
# What GCC quotes is code. Its %' is an apostrophe, and the others bracket a colour or a link.
_GCC = _printf(flags="q", size="w", ordered=r"%<(?:[^%]|%[^<>]){0,200}%>|%[<>{}']")
_GCC = replace(_GCC, escapes="%'")
_PERCENT_DIGIT = _Grammar(named="%[1-9]", doubled="%", never_alone="%")
_FIELD = r"(?:[!:,](?:[^{}]|\{[^{}]*\})*)?\}"
_BRACES = _Grammar(named=r"\{ *[\w.\[\]-]+ *" + _FIELD, ordered=r"\{" + _FIELD, doubled="{}", never_alone="{}")
_TILDES = _Grammar(
    breaks=r"~\d*[%&]", ordered=r"~(?:[-+]?\d+|'.|[vV#,])*+[:@]*(?:/[^/]*/|\n\s*|.)", doubled="~", never_alone="~"
)
_KDE = _Grammar(named=r"%[1-9]\d*", replaced={r"%(?=[1-9])": "% "})

# Java's MessageFormat drops a single apostrophe. One before a brace quotes it.
# ICU's arguments may have names, and a build or a framework may fill in a ${name} beforehand.
_JAVA_ARGUMENT, _QUOTED = r"(?:\$(?=\{[A-Za-z_]))?\{ *\w[\w.-]* *(?:,[^{}]*)?\}", r"'[{}](?:[^']|'')*'"
_JAVA = _Grammar(named=_JAVA_ARGUMENT, ordered=_QUOTED, doubled="'", replaced={"[{}]": ""}, never_alone="{}")
# {0,choice,0#no files|1#one file|1<{0} files}. Each choice is translated by itself.
# Java reads a choice once or twice, depending on its content, and a curly apostrophe is safe either way.
_LIMIT = r" *-?[\d.∞]+ *[#<≤]"
_CHOICE = rf"\{{\d+, *choice *,{_LIMIT}"
_JAVA_CHOICES = _Grammar(
    rf"{_CHOICE}|\|{_LIMIT}|\}}", _JAVA_ARGUMENT, _QUOTED, "'", {"'": "’", "[{}]": ""}, signs="#<|", never_alone="{"
)

_GRAMMARS = {
    **dict.fromkeys(("c", "objc", "awk", "elisp", "javascript", "librep", "lua", "modula2", "tcl", "sh-printf"), _C),
    **dict.fromkeys(("python-brace", "c++", "csharp", "rust"), _BRACES),
    **dict.fromkeys(("gcc-internal", "gfc-internal"), _GCC),
    **dict.fromkeys(("lisp", "scheme"), _TILDES),
    **dict.fromkeys(("smalltalk", "ycp"), _PERCENT_DIGIT),
    "boost": _printf(flags="[_=]", named=r"%\d+%|%\|\d+\$[^|]*\|", ordered=r"%\|[^|]*\||%\d*T."),
    "d": _printf(flags="=", size=r",[\d*]*\??", named=r"%\d+:\d*\$REST", ordered=r"%-?\((?:[^%]|%[^)])*%\)"),
    "go": _printf(named=r"%[-+ #]*(?:[\d.*]*\[\d+\])+REST"),
    "java": _JAVA,
    "java-printf": _printf(flags="[,(<]", size="T", breaks="%n"),
    "kde": _KDE,
    "kde-kuit": _Grammar(named=_KDE.named, replaced={**_KDE.replaced, r"<(?!/?[\w-]+(?:\s*/?>|\s+[\w-]+=))": "&lt;"}),
    "object-pascal": _printf(named=r"%\d+:REST", ordered=r"%\*?:-?[\d.*]*[A-Za-z]"),
    "ocaml": _printf(size="n(?=[diuxXo])", ordered=r"%[!,]|%[({](?:[^%]|%[^)}])*%[)}]"),
    "perl": _printf(flags=r"(?:\*(?:\d+\$)?)?v", size="V|I64|I32"),
    "perl-brace": _Grammar(named=r"\{[A-Za-z_]\w*\}", replaced={r"\{(?=[A-Za-z_]\w*\})": "{ "}),
    "php": _printf(flags="'."),
    "python": _printf(named=r"%\((?:[^()]|\([^()]*\))*\)REST"),
    "qt": _Grammar(named=r"%L?\d\d?", replaced={r"%(?=L?\d)": "% "}),
    "qt-plural": _Grammar(named="%L?n", replaced={"%(?=L?n)": "% "}),
    "ruby": _printf(named=r"%[-+ #\d.]*(?:\{\w+\}|<\w+>REST)"),
    "sh": _Grammar(named=r"\$(?:[A-Za-z_][A-Za-z0-9_]*|\{\w+\})", replaced={r"\$": "＄"}, never_alone="$"),
}
_FLAG = re.compile(r"(no-|impossible-|possible-)?(.+)-format")


@dataclass(frozen=True)
class FormatString(Syntax):
    """A string may be of several grammars at once. One that is of none has no escapes, whatever it looks like."""

    grammars: tuple[_Grammar, ...]
    source: str
    finds_all_placeholders = True

    @property
    def signs(self) -> str:  # type: ignore[override]
        return "".join(grammar.signs for grammar in self.grammars)

    @property
    def _doubled(self) -> set[str]:
        return {sign for grammar in self.grammars for sign in grammar.doubled}

    def parse(self, string: str) -> Segment:
        parts: list[str | Code] = []
        done_until = 0
        for token in _token(self.grammars).finditer(string):
            parts += [string[done_until : token.start()], _meaning(token)]
            done_until = token.end()
        return Segment.join([*parts, string[done_until:]])

    def render(self, segment: Segment) -> str:
        return segment.spelled(self._escaped)

    def _escaped(self, text: str) -> str:
        """A model or a memory that has learned from catalogues may have doubled a sign already."""
        for sign in self._doubled | ({"%"} if "%%" not in self.source else set()):
            text = text.replace(sign * 2, sign)
        for grammar in self.grammars:
            for pattern, replacement in grammar.replaced.items():
                text = re.sub(pattern, replacement, text)
        return text.translate({ord(sign): sign * 2 for sign in self._doubled})

    def literal(self) -> Syntax:
        grammars = tuple(replace(each, escapes=_NOTHING) for each in self.grammars)  # so they keep their spelling
        return _AsWritten(replace(self, grammars=grammars))


@cache
def _token(grammars: tuple[_Grammar, ...]) -> re.Pattern[str]:
    escapes = [re.escape(sign * 2) for grammar in grammars for sign in grammar.doubled]
    kinds = {"signs": [f"(?:{each}){{2,}}" for each in escapes]}
    kinds["escape"] = [*escapes, *(grammar.escapes for grammar in grammars)]
    kinds |= {kind: [getattr(each, kind) for each in grammars] for kind in ("breaks", "named", "ordered")}
    return re.compile("|".join(f"(?P<{kind}>{'|'.join(patterns) or _NOTHING})" for kind, patterns in kinds.items()))


def _meaning(token: re.Match[str]) -> str | Code:
    match token.lastgroup:
        case "escape":
            return token[0][-1]
        case "signs":  # as text, several in a row would pass for one that is doubled already
            return Code(token[0], "literal")
        case "breaks":
            return Code(token[0], "break")
        case "named":
            return Code(token[0], "placeholder")
        case _:
            return OrderedCode(token[0], "placeholder")


@dataclass(frozen=True)
class _AsWritten(Syntax):
    """A memory has its entries with their directives and escapes, but one from another format may lack the escapes."""

    inner: FormatString

    def render(self, segment: Segment) -> str:
        parts = self.inner.parse(segment.spelled()).parts()
        return self.inner.render(Segment.join(part if isinstance(part, str) else self._meant(part) for part in parts))

    def _meant(self, code: Code) -> str | Code:
        """The "% d" of "50 % de" has the form of a directive."""
        return code.text if code.text.startswith("% ") and code.text not in self.inner.source else code


def _fits(grammar: _Grammar, string: str) -> bool:
    return set(grammar.never_alone).isdisjoint(_token((grammar,)).sub("", string))


def quotes_an_argument(source: str) -> bool:
    """Whether Java takes for quoted text what its author meant as an argument, as in "Can't open {0}"."""
    arguments = (token for token in _token((_JAVA,)).finditer(source) if token.lastgroup == "named")
    return any(source.count("'", 0, token.start()) % 2 for token in arguments)


def syntax_by_flags(flags: Iterable[str], source: str) -> Syntax:
    """For a PO entry. As in msgfmt, a flag does not count if the source is no such format string."""
    found = [flag for flag in map(_FLAG.fullmatch, flags) if flag and flag[2] in _GRAMMARS]
    grammars = [_GRAMMARS[flag[2]] for flag in found if flag[1] in (None, "possible-")]
    grammars = [_JAVA_CHOICES if each is _JAVA and re.search(_CHOICE, source) else each for each in grammars]
    fitting = tuple(grammar for grammar in grammars if _fits(grammar, source))
    is_denied = any(flag[1] in ("no-", "impossible-") for flag in found)
    return FormatString(fitting, source) if fitting or is_denied else PLAIN
