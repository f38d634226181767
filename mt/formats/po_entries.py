"""The syntax of gettext's PO files.

polib cannot serve here: it does not say where an entry's parts lie, and gives up on a file at its first bad entry.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polib

from mt.errors import UserError
from mt.formats.document import File

_ADVICE = 'Correct it there. A double quote within a text is written \\".'
_QUOTED = r'"((?:[^"\\\n]|\\.)*+)"'
_STRING = re.compile(_QUOTED)
_STRINGS = rf"(?:\s*{_QUOTED})++"
_ENTRY = re.compile(
    rf"""(?:[^\S\n]*\n)*+
    (?P<comments>(?:[^\S\n]*(?:\#.*)?\n)*+)
    (?P<source>\s*(?:msgctxt(?P<msgctxt>{_STRINGS})\s*)?msgid(?P<msgid>{_STRINGS})
        (?:\s*msgid_plural(?P<msgid_plural>{_STRINGS}))?\s*)
    (?P<target>(?:\s*msgstr(?:\[\d\d?\])?{_STRINGS})++[^\S\n]*\n)(?!\s*(?:"|msgstr))""",
    re.VERBOSE,
)
_FLAGS = re.compile(r"^[ \t]*#[,=](.*)", re.MULTILINE)
_FORM = re.compile(rf"msgstr(?:\[(\d+)\])?({_STRINGS})")
_ONLY_COMMENTS = re.compile(r"(?:\s*#.*)*+\s*\Z")
_BLOCK = re.compile(r"\s*((?:\s*#.*)*+\s*(?:.*\S.*\n)+)")  # up to the next blank line
_KEYWORD = r"msgctxt|msgid|msgid_plural|msgstr|msgstr\[\d\d?\]"
_BAD_LINE = re.compile(rf"^(?!\s*(?:#|(?:{_KEYWORD})?(?:[ \t]*{_QUOTED})*\s*$))", re.MULTILINE)
_OBSOLETE_MARK = re.compile(r"^#~(?=[ \t])", re.MULTILINE)
_ESCAPE = re.compile(r"(?P<bytes>(?:\\[0-3]?[0-7]{1,2}|\\x[0-9A-Fa-f]{1,2}|\\a)+)|\\.")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_CHARSET_FIELD = re.compile(rb"Content-Type:[ -~]*? charset=[\w:.-]+")


@dataclass(frozen=True)
class Entry:
    line: int
    start: int
    end: int
    comments: str  # these three are as the file spells them
    source: str
    target: str
    msgctxt: str | None
    msgid: str
    msgid_plural: str
    msgstrs: dict[int, str]  # by plural form; an entry without plural forms has only form 0
    obsolete: bool

    @property
    def key(self) -> tuple[str | None, str]:
        return self.msgctxt, self.msgid

    @cached_property
    def flags(self) -> list[str]:
        return " ".join(_FLAGS.findall(self.comments)).replace(",", " ").split()

    @property
    def fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    @property
    def translator_comments(self) -> list[str]:
        lines = [line.rstrip() for line in re.findall(r"^[ \t]*#+(?:[ \t](.*)|$)", self.comments, re.MULTILINE)]
        return lines if any(lines) else []

    def translated(self) -> bool:
        return not self.obsolete and not self.fuzzy and all(self.msgstrs.values())


@lru_cache(2)  # a template is read for each of its translations in turn
def parse(file: File) -> tuple[str, list[Entry], dict[int, UserError]]:
    """The file's text for writing in UTF-8, its entries, and by its first line an error for each that is malformed."""
    if not re.fullmatch("utf-?8", file.encoding, re.IGNORECASE):
        file = file.with_text(_with_utf8_escapes(file))
    text = file.text.removesuffix("\n") + "\n"
    unmarked = _OBSOLETE_MARK.sub("  ", text)  # so an obsolete entry reads like any other, and nothing moves
    entries, errors, place = [], {}, 0
    while not _ONLY_COMMENTS.match(unmarked, place):
        match = _ENTRY.match(unmarked, place)
        if not match or _is_partly_obsolete(text[match.start("source") : match.end()]):
            if _ONLY_COMMENTS.match(text, place):
                break
            match = _ENTRY.match(text, place)  # in which the lines of an incomplete obsolete entry are comments
        if match:
            entries.append(_entry(match, text, file.line_at(match.start("comments"))))
        else:
            match = _BLOCK.match(unmarked, place)
            assert match
            fault = _BAD_LINE.search(unmarked, *match.span(1))
            line = file.line_at(fault.start() if fault else match.start(1))
            errors[file.line_at(match.start(1))] = file.error(line, "not valid PO syntax.", _ADVICE)
        place = match.end()
    return text, entries, errors


def _is_partly_obsolete(lines: str) -> bool:
    return "#~" in lines and len({line.startswith("#~") for line in lines.split("\n") if line.strip()}) > 1


def _with_utf8_escapes(file: File) -> str:
    return _ESCAPE.sub(lambda each: _escaped(_meaning(each, file.encoding)) if each["bytes"] else each[0], file.text)


def _entry(match: re.Match[str], text: str, line: int) -> Entry:
    comments, source, target = (text[slice(*match.span(part))] for part in ("comments", "source", "target"))
    return Entry(
        line=line,
        start=match.start("comments"),
        end=match.end(),
        comments=comments,
        source=source,
        target=target,
        msgctxt=match["msgctxt"] and _value(match["msgctxt"]),
        msgid=_value(match["msgid"]),
        msgid_plural=_value(match["msgid_plural"] or ""),
        msgstrs={int(form[1] or 0): _value(form[2]) for form in _FORM.finditer(match["target"])},
        obsolete=source.startswith("#~"),
    )


def _value(strings: str) -> str:
    found = _STRING.findall(strings)
    return "".join([_ESCAPE.sub(_meaning, string) for string in found] if "\\" in strings else found)


def _meaning(escape: re.Match[str], encoding: str = "utf-8") -> str:
    """An escape by number is one byte, so an é takes two of them in UTF-8."""
    if not escape["bytes"]:
        return str(polib.unescape(escape[0]))
    spellings = escape[0].replace("\\a", "\\7").split("\\")[1:]
    numbers = [int(each[1:], 16) if each[0] == "x" else int(each, 8) for each in spellings]
    return bytes(numbers).decode(encoding, "replace")


def _escaped(text: str) -> str:
    return _CONTROL.sub(lambda character: f"\\{ord(character[0]):03o}", polib.escape(text))


def field(keyword: str, value: str) -> str:
    """Such as `msgstr "text"`, with a string for each line of the value."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", value)
    return f"{keyword} " + "".join(f'"{_escaped(line)}"\n' for line in (lines if len(lines) == 1 else ["", *lines]))


def in_declared_encoding(file: File) -> File:
    """The header's charset serves unless another is asked for."""
    if file.encoding != "utf-8":
        return file
    header = _CHARSET_FIELD.search(file.content.replace(b"\0", b""))
    return File(file.path, file.content, polib.detect_encoding(header[0].decode()) if header else "utf-8")
