"""Translating the empty entries of a PO or POT file."""

import logging
import re
from typing import Any

from mt.documents.job import Job
from mt.formats.po import Catalogue, read_catalogue
from mt.formats.po_writing import Filling, plural_rule, rewritten
from mt.languages import UNKNOWN
from mt.text.faults import loses_spans

log = logging.getLogger(__name__)

# The mark before a menu's access key: at the start of a word, or inside a capitalised one.
_ACCESS_KEY = re.compile(r"(?:(?<![\w%&])|(?<=\b[A-Z])|(?<=\b[A-Z][a-z])|(?<=\b[A-Z][a-z]{2}))[_&](?=[^\W\d_]+\b(?!;))")


def translate_po(job: Job) -> str:
    catalogue = read_catalogue(job.path, job.encoding)
    earlier = read_catalogue(job.earlier) if job.earlier else catalogue
    job.check_languages(*catalogue.languages)
    job.check_languages(*earlier.languages, job.earlier)
    rule, numbers = plural_rule(earlier, job.target_lang)
    known = {_key(entry): entry for entry in _current(earlier)}
    if job.earlier:
        job.displaced = _count_displaced(earlier, catalogue)
    if not earlier.languages[1] and any(entry.translated() for entry in earlier.entries):
        log.warning(f"{job.earlier or job.path} has no Language header. Check that it is in {job.target_lang}.")

    fillings, sources = {}, {}
    for place, entry in enumerate(_current(catalogue)):
        count = len(numbers) if entry.msgid_plural else 1
        own, old = _forms(entry, count), known.get(_key(entry), entry)
        if entry.translated() or all(own):
            continue
        forms = [form or kept for form, kept in zip(own, _forms(old, count), strict=True)]
        fillings[place] = Filling(forms, old.fuzzy or not all(forms))
        sources[place] = [_source(entry, each) for each in numbers] if entry.msgid_plural else [entry.msgid]
    wanted = [
        source
        for place in sources
        for source, form in zip(sources[place], fillings[place].forms, strict=True)
        if not form
    ]
    done = job.translate(_without_access_key(source)[0] for source in wanted)
    for place, filling in fillings.items():
        pairs = zip(filling.forms, sources[place], strict=True)
        fillings[place] = Filling([form or _with_access_key(source, done) for form, source in pairs], filling.fuzzy)

    header = (
        {}
        if earlier is catalogue
        else {key: value for key, value in earlier.header.items() if key != "POT-Creation-Date"}
    )
    if not re.search(r"charset=utf-?8", earlier.header.get("Content-Type", ""), re.IGNORECASE):
        header["Content-Type"] = "text/plain; charset=UTF-8"
    if (
        not earlier.header.get("Language")
        and job.target_lang != UNKNOWN
        and not any(entry.translated() for entry in earlier.entries)
    ):
        header["Language"] = job.target_lang.replace("-", "_")
    if any(entry.msgid_plural for entry in catalogue.entries):
        header["Plural-Forms"] = rule
    return rewritten(catalogue, fillings, header)


def _count_displaced(earlier: Catalogue, catalogue: Catalogue) -> int:
    """Translations and translators' comments that the output will lack, since it follows the input."""
    inputs = {(_key(entry), entry.obsolete): _texts(entry) for entry in catalogue.entries}
    pairs = [(_texts(old), inputs.get((_key(old), old.obsolete))) for old in earlier.entries if _texts(old)]
    before, after = (set(re.findall(r"^# +(\S[^\r\n]*)", each.text, re.MULTILINE)) for each in (earlier, catalogue))
    return sum(new is None or bool(new and old - new) for old, new in pairs) + len(before - after)


def _texts(entry: Any) -> set[str]:
    return {entry.msgstr, *entry.msgstr_plural.values()} - {""}


def _current(catalogue: Catalogue) -> list[Any]:
    return [entry for entry in catalogue.entries if not entry.obsolete]


def _key(entry: Any) -> tuple[str | None, str, str]:
    return entry.msgctxt, entry.msgid, entry.msgid_plural


def _forms(entry: Any, count: int) -> list[str]:
    return [entry.msgstr_plural.get(index, "") for index in range(count)] if entry.msgid_plural else [entry.msgstr]


def _source(entry: Any, numbers: list[int]) -> str:
    """The singular serves the form for 1, unless that form also serves 21 and the singular has no place for it."""
    singular = (
        1 in numbers and 2 not in numbers and (max(numbers) == 1 or not loses_spans(entry.msgid_plural, entry.msgid))
    )
    return str(entry.msgid if singular else entry.msgid_plural)


def _without_access_key(source: str) -> tuple[str, str]:
    """The text, and the mark with its letter if it had exactly one."""
    found = list(_ACCESS_KEY.finditer(source))
    if len(found) != 1 or source.count(found[0][0]) != 1 or len(source) > 80:
        return source, ""
    return source[: found[0].start()] + source[found[0].end() :], source[found[0].start() : found[0].end() + 1]


def _with_access_key(source: str, done: dict[str, str]) -> str:
    """The key goes before the same letter, or another, in a word that is only letters; or else in brackets."""
    text, key = _without_access_key(source)
    translation = done[text]
    if not key:
        return translation
    words = re.finditer(r"(?<!\S)[^\W\d_]+(?=[.…:,?!]*(?:\s|$))", translation)
    places = [place for word in words for place in range(*word.span()) if translation[place].isascii()]
    if not places:
        return re.sub(r"(?=[.…:：]*\s*$)", lambda _: f"({key.upper()})", translation, count=1)
    place = min(places, key=lambda place: translation[place].lower() != key[1].lower())
    return translation[:place] + key[0] + translation[place:]
