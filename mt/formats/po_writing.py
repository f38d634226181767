"""Putting translations into a PO file's own text, so that no other line moves or is wrapped anew."""

import gettext
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polib
from babel.core import UnknownLocaleError
from babel.messages.plurals import get_plural

from mt import languages
from mt.formats.po import Catalogue

_ENTRY = re.compile(
    r"""(?P<notes>(?:^[ \t]*\#(?!~).*\n)*)
        (?P<source>(?:^[ \t]*msgctxt\b.*\n(?:\s*".*\n)*\s*)?^[ \t]*msgid\s.*\n(?:\s*(?:"|msgid_plural\b).*\n)*\s*?)
        (?P<target>^[ \t]*msgstr\b.*\n(?:\s*(?:"|msgstr\[).*\n)*)""",
    re.MULTILINE | re.VERBOSE,
)
_EMPTY_ID = re.compile(r'\s*msgid\s+""\s*')
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")


class Filling(NamedTuple):
    forms: Sequence[str]
    fuzzy: bool


def plural_rule(catalogue: Catalogue, language: str) -> tuple[str, list[list[int]]]:
    """The header's rule or else the language's, and the numbers below 200 that take each form."""
    try:
        usual = get_plural(languages.parse(language).language).plural_forms
    except (UnknownLocaleError, ValueError):
        usual = get_plural("en").plural_forms
    for rule in (catalogue.header.get("Plural-Forms", ""), usual):
        try:
            if match := _PLURAL_FORMS.search(rule):
                form_of = gettext.c2py(match[2])
                return rule, [[n for n in range(200) if form_of(n) == form] for form in range(int(match[1]))]
        except (ValueError, ZeroDivisionError):
            continue
    raise AssertionError(usual)


def rewritten(catalogue: Catalogue, fillings: Mapping[int, Filling], header: Mapping[str, str]) -> str:
    """`fillings` is keyed by the place among the entries that are not obsolete. `header` has the fields to set."""
    text = catalogue.text.replace("\r\n", "\n").removesuffix("\n") + "\n"
    place, has_header = -1, False

    def replace(entry: re.Match[str]) -> str:
        nonlocal place, has_header
        if not has_header and _EMPTY_ID.fullmatch(entry["source"]):
            has_header = True
            return entry["notes"] + entry["source"] + _header(entry["target"], catalogue.header, header)
        place += 1
        if place not in fillings:
            return entry[0]
        forms, fuzzy = fillings[place]
        plural = re.search(r"^\s*msgid_plural\b", entry["source"], re.MULTILINE)
        target = "".join(_field(f"msgstr[{index}]" if plural else "msgstr", form) for index, form in enumerate(forms))
        return (_marked_fuzzy(entry["notes"]) if fuzzy else entry["notes"]) + entry["source"] + target

    text = _ENTRY.sub(replace, text)
    return text if has_header else 'msgid ""\n' + _header("", {}, header) + "\n" + text


def _header(original: str, old: Mapping[str, str], new: Mapping[str, str]) -> str:
    if all(old.get(key) == value for key, value in new.items()):
        return original
    return _field("msgstr", "".join(f"{key}: {value}\n" for key, value in {**old, **new}.items()))


def _field(keyword: str, value: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", value)
    return f"{keyword} " + "".join(f'"{polib.escape(line)}"\n' for line in (lines if len(lines) == 1 else ["", *lines]))


def _marked_fuzzy(notes: str) -> str:
    if re.search(r"^#,.*\bfuzzy\b", notes, re.MULTILINE):
        return notes
    if flags := re.search(r"^#,", notes, re.MULTILINE):
        return f"{notes[: flags.end()]} fuzzy,{notes[flags.end() :]}"
    earlier_text = re.search(r"^#\||\Z", notes, re.MULTILINE)  # flags stand before it
    assert earlier_text
    return f"{notes[: earlier_text.start()]}#, fuzzy\n{notes[earlier_text.start() :]}"
