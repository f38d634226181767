"""gettext's PO and POT catalogues. Translations go into the file's own text, so that no other line moves."""

import copy
import gettext
import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polib

from mt import languages
from mt.errors import UserError
from mt.formats.document import Document, File, Filling, Unit
from mt.formats.format_strings import quotes_an_argument, syntax_by_flags
from mt.formats.notes import NOTE, is_note_for, note_for
from mt.formats.plural_forms import usual_plural_forms
from mt.languages import Direction
from mt.markup.plurals import singular_serves

log = logging.getLogger(__name__)

_ENTRY = re.compile(
    r"""(?P<notes>(?:^[ \t]*\#(?!~).*\n)*)
        (?P<source>(?:^[ \t]*msgctxt\b.*\n(?:\s*".*\n)*\s*)?^[ \t]*msgid\s.*\n(?:\s*(?:"|msgid_plural\b).*\n)*\s*?)
        (?P<target>^[ \t]*msgstr\b.*\n(?:\s*(?:"|msgstr\[).*\n)*)""",
    re.MULTILINE | re.VERBOSE,
)
_EMPTY_ID = re.compile(r'\s*msgid\s+""\s*')
_HEADER_COMMENTS = re.compile(r'\A(?:[ \t]*(?:#(?!~).*)?\n)*+(?=msgid\s+""\s*msgstr)')
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_BYTE_ESCAPES = re.compile(r"\\\\|(?:\\[0-3]?[0-7]{1,2}|\\x[0-9A-Fa-f]{1,2}|\\a)+")
_FLAG_LINE = re.compile(r"^[ \t]*#[,=](.*)", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_CHARSET_FIELD = re.compile(rb"Content-Type:[ -~]*? charset=[\w:.-]+")


class BadSyntax(UserError):
    """Not PO syntax."""


class PoDocument(Document):
    bilingual = has_notes = has_access_keys = True

    def __init__(self, file: File, direction: Direction, tidy_flags: bool = True) -> None:
        file = in_declared_encoding(file)
        super().__init__(file, direction)
        parsed = parse(file, tidy_flags)
        self.header: dict[str, str] = dict(parsed.metadata)
        self.entries: list[Any] = list(parsed)  # polib's, in the file's order
        self._current = [entry for entry in self.entries if not entry.obsolete]
        self._new_header = self.header
        self._earlier: PoDocument | None = None

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        return [languages_in(self.header)]

    def prepared(self, earlier: Self | None) -> Self:
        """As with msgmerge, the earlier output gives its header, its translators' comments and its obsolete entries."""
        header = dict(self.header)
        if earlier:
            header |= {key: value for key, value in earlier.header.items() if key != "POT-Creation-Date"}
        if not re.search(r"charset=utf-?8", header.get("Content-Type", ""), re.IGNORECASE):
            header["Content-Type"] = "text/plain; charset=UTF-8"
        has_translations = any(entry.translated() for entry in (earlier or self).entries)
        if not header.get("Language") and not has_translations and self.direction.target_lang != languages.UNKNOWN:
            header["Language"] = languages.for_gettext(self.direction.target_lang)
        if any(entry.msgid_plural for entry in self.entries):
            header["Plural-Forms"] = _plural_rule(header, self.direction.target_lang)[0]
        prepared = copy.copy(self)
        for depends_on_the_header in ("units", "_numbers_of_forms"):
            vars(prepared).pop(depends_on_the_header, None)
        prepared._new_header, prepared._earlier = header, earlier
        return prepared

    @cached_property
    def units(self) -> list[Unit]:
        return [
            replace(unit, origin=(place, entry))
            for place, entry in enumerate(self._current)
            for unit in self.units_of(entry)
        ]

    @cached_property
    def _numbers_of_forms(self) -> list[list[int]]:
        return _plural_rule(self._new_header, self.direction.target_lang)[1]

    def units_of(self, entry: Any) -> list[Unit]:
        """One for each plural form."""
        sources, targets = [entry.msgid], [entry.msgstr]
        if entry.msgid_plural:
            targets = [entry.msgstr_plural.get(form, "") for form in range(len(self._numbers_of_forms))]
            sources = [
                entry.msgid if singular_serves(numbers, entry.msgid, entry.msgid_plural) else entry.msgid_plural
                for numbers in self._numbers_of_forms
            ]
        by_machine = entry.fuzzy and is_note_for(_own_note(entry), targets)
        return [
            Unit(
                key=(entry.msgctxt, entry.msgid, entry.msgid_plural, form),
                source=source,
                line=entry.linenum,
                syntax=syntax_by_flags(entry.flags, source),
                target=target,
                context=entry.msgctxt or "",
                form=form if entry.msgid_plural else None,
                by_machine=by_machine,
            )
            for form, (source, target) in enumerate(zip(sources, targets, strict=True))
        ]

    def singular_and_plural(self, entry: Any) -> list[tuple[str, str]]:
        """Of a language with more forms than two, those for 1 and for 5. Arabic's first two are for 0 and 1."""
        if not entry.msgid_plural or len(self._numbers_of_forms) <= 2:
            return translations(entry)
        units = zip(self.units_of(entry), self._numbers_of_forms, strict=True)
        return [(unit.source, unit.target) for unit, numbers in units if {1, 5} & set(numbers)]

    def remarks(self) -> set[str]:
        """Translators' comments, and the translations of obsolete entries."""
        comments = (
            each for each in re.findall(r"^# +(\S.*)", self.file.text, re.MULTILINE) if not NOTE.fullmatch(each)
        )
        obsolete = (text for entry in self.entries if entry.obsolete for _, text in translations(entry) if text)
        return {*comments, *obsolete}

    def written(self, fillings: Mapping[int, Filling]) -> File:
        forms: defaultdict[int, list[str]] = defaultdict(list)
        changes: defaultdict[int, list[Filling]] = defaultdict(list)
        for index, unit in enumerate(self.units):
            place, entry = unit.origin
            forms[place].append(fillings[index].text if index in fillings else unit.target)
            if index in fillings:
                changes[place].append(fillings[index])
                if "java-format" in entry.flags and quotes_an_argument(unit.source):
                    log.warning(
                        f"{self.file.path}, line {unit.line}: in Java a single ' hides the argument after it, "
                        "so msgfmt -c will refuse the translation. Write '' in the source."
                    )
        place, has_header = -1, False
        comments = {_key(each): each.tcomment for each in (self._earlier._current if self._earlier else ())}

        def rewrite(entry: re.Match[str]) -> str:
            nonlocal place, has_header
            if not has_header and _EMPTY_ID.fullmatch(entry["source"]):
                has_header = True
                return (
                    entry[0]
                    if self._new_header == self.header
                    else entry["notes"] + entry["source"] + self._header_field()
                )
            place += 1
            notes = _with_comments(entry["notes"], self._current[place], comments.get(_key(self._current[place]), ""))
            if place not in changes:
                return notes + entry["source"] + entry["target"]
            is_plural = self._current[place].msgid_plural
            fields = (
                _field(f"msgstr[{form}]" if is_plural else "msgstr", text) for form, text in enumerate(forms[place])
            )
            return _notes(notes, changes[place], forms[place]) + entry["source"] + "".join(fields)

        text = self.file.text.removesuffix("\n") + "\n"
        if not re.fullmatch(
            "utf-?8", self.file.encoding, re.IGNORECASE
        ):  # its escapes would be bytes of another encoding
            text = _BYTE_ESCAPES.sub(
                lambda escapes: _CONTROL.sub(_octal, _characters(escapes, self.file.encoding)), text
            )
        text = _ENTRY.sub(rewrite, text)
        text = text if has_header else f'msgid ""\n{self._header_field()}\n{text}'
        text = self._with_rest_of(self._earlier, text) if self._earlier else text
        content = self.file.with_text(text).content
        return File(self.file.path, content.removeprefix("\ufeff".encode()))  # gettext refuses a byte-order mark

    def _with_rest_of(self, earlier: "PoDocument", text: str) -> str:
        """With the comments above its header, and its obsolete entries. gettext refuses a message that stands twice."""
        if (comments := _HEADER_COMMENTS.match(earlier.file.text)) and comments[0]:
            text = _HEADER_COMMENTS.sub(lambda _: comments[0], text)
        keys = set(map(_key, self.entries))
        obsolete = (entry for entry in earlier.entries if entry.obsolete and _key(entry) not in keys)
        return text + "".join("\n" + entry.__unicode__(wrapwidth=0) for entry in obsolete)

    def _header_field(self) -> str:
        return _field("msgstr", "".join(f"{key}: {value}\n" for key, value in self._new_header.items()))


def _key(entry: Any) -> tuple[str | None, str]:
    return entry.msgctxt, entry.msgid


def _with_comments(notes: str, entry: Any, earlier_comments: str) -> str:
    """An entry's comments, after those that a translator has added."""
    own = entry.tcomment.split("\n")
    earlier = earlier_comments.split("\n") if earlier_comments else []
    added = (line for line in earlier if line not in own and not NOTE.fullmatch(line))
    return "".join(f"# {line}\n" for line in added) + notes


def _notes(comments: str, fillings: Sequence[Filling], forms: Sequence[str]) -> str:
    """An entry's comments, with the note on where its translation came from, and its mark for review."""
    kept_from = [filling.kept.origin[1] for filling in fillings if filling.kept]
    summaries = dict.fromkeys(filling.summary for filling in fillings if not filling.kept)
    if not summaries:
        note = _own_note(kept_from[0])
    else:
        # Where a form is a person's, the hash fits nothing, so that the entry never counts as the machine's alone.
        note = note_for(", ".join(summaries), forms if len(fillings) == len(forms) and not kept_from else [])
    comments = re.sub(rf"^# {NOTE.pattern}\n", "", comments, flags=re.MULTILINE)
    comments = f"# {note}\n{comments}" if note else comments
    return _marked_fuzzy(comments) if summaries or any(entry.fuzzy for entry in kept_from) else comments


def _own_note(entry: Any) -> str:
    return next((line for line in entry.tcomment.split("\n") if NOTE.fullmatch(line)), "")


def _characters(escapes: re.Match[str], encoding: str) -> str:
    """polib knows no escapes by number, such as the two that spell an é in UTF-8."""
    if escapes[0] == "\\\\":
        return escapes[0]
    spellings = escapes[0].replace("\\a", "\\7").split("\\")[1:]
    numbers = [int(each[1:], 16) if each[0] == "x" else int(each, 8) for each in spellings]
    return str(polib.escape(bytes(numbers).decode(encoding, "replace")))


def in_declared_encoding(file: File) -> File:
    """The header's charset serves unless another is asked for."""
    if file.encoding != "utf-8":
        return file
    header = _CHARSET_FIELD.search(file.content.replace(b"\0", b""))
    return File(file.path, file.content, polib.detect_encoding(header[0].decode()) if header else "utf-8")


def parse(file: File, tidy_flags: bool = True) -> Any:
    """gettext parts flags by commas or spaces, where polib needs both. Older `data.rules` left that to polib."""
    text = _BYTE_ESCAPES.sub(lambda escapes: _characters(escapes, file.encoding), file.text)
    if tidy_flags:
        text = _FLAG_LINE.sub(lambda line: "#, " + ", ".join(line[1].replace(",", " ").split()), text)
    # Given text instead of a file, polib would also break lines at U+2028 and its like.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy.po")
        path.write_bytes(text.encode())
        try:
            return polib.pofile(str(path), encoding="utf-8")
        except (OSError, ValueError) as error:
            line = re.search(r"\(line (\d+)\)(: .*)?", str(error))  # polib tells the line only in its words
            where, cause = (f", line {line[1]}", line[2] or "") if line else ("", "")
            raise BadSyntax(f"{file.path}{where}: not valid PO syntax{cause}.", "Correct it there.") from None


def languages_in(header: Mapping[str, str], reads_names: bool = True) -> tuple[str | None, str | None]:
    """Some headers have a name, such as German, in place of a code."""
    source_lang, target_lang = (
        languages.from_label(code) or code if code and reads_names and not languages.is_known(code) else code or None
        for code in (header.get("X-Source-Language"), header.get("Language"))
    )
    return "en" if source_lang == "C" else source_lang, target_lang  # C is English


def translations(entry: Any) -> list[tuple[str, str]]:
    """An entry's source and target. With plural forms: the singular and the first plural."""
    if not entry.msgid_plural:
        return [(entry.msgid, entry.msgstr)]
    forms = [form for _, form in sorted(entry.msgstr_plural.items())] or [""]
    if len(forms) == 1:
        return [(entry.msgid_plural, forms[0])]
    return [(entry.msgid, forms[0]), (entry.msgid_plural, forms[1])]


def _plural_rule(header: Mapping[str, str], language: str) -> tuple[str, list[list[int]]]:
    """The header's rule or else the language's, and the numbers below 200 that take each form."""
    usual = usual_plural_forms(language)
    for rule in (header.get("Plural-Forms", ""), usual):
        try:
            if match := _PLURAL_FORMS.search(rule):
                form_of = gettext.c2py(match[2])
                return rule, [[n for n in range(200) if form_of(n) == form] for form in range(int(match[1]))]
        except (ValueError, ZeroDivisionError):
            continue
    raise AssertionError(usual)


def _field(keyword: str, value: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", value)
    escaped = (_CONTROL.sub(_octal, polib.escape(line)) for line in (lines if len(lines) == 1 else ["", *lines]))
    return f"{keyword} " + "".join(f'"{line}"\n' for line in escaped)


def _octal(character: re.Match[str]) -> str:
    return f"\\{ord(character[0]):03o}"


def _marked_fuzzy(notes: str) -> str:
    if re.search(r"^#,.*\bfuzzy\b", notes, re.MULTILINE):
        return notes
    if flags := re.search(r"^#,", notes, re.MULTILINE):
        return f"{notes[: flags.end()]} fuzzy,{notes[flags.end() :]}"
    earlier_text = re.search(r"^#\||\Z", notes, re.MULTILINE)  # flags stand before it
    assert earlier_text
    return f"{notes[: earlier_text.start()]}#, fuzzy\n{notes[earlier_text.start() :]}"
