"""gettext's PO and POT catalogues. Translations go into the file's own text, so that no other line moves."""

import codecs
import copy
import json
import logging
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

from mt import languages
from mt.formats.bad_units import tolerate
from mt.formats.document import Document, Edit, File, Replacement, Unit, edited
from mt.formats.format_strings import quotes_an_argument, syntax_by_flags
from mt.formats.notes import NOTE, is_own_note, note_for, summary_in
from mt.formats.plural_forms import plural_rule
from mt.formats.po_entries import Entry, field, in_declared_encoding, parse
from mt.languages import Direction
from mt.markup.plurals import example_number, singular_serves
from mt.markup.segments import PLAIN

log = logging.getLogger(__name__)

_HEADER_FIELD = re.compile(r"^([^:\n]*):(.*(?:\n[^:\n]+$)*)", re.MULTILINE)


class PoDocument(Document):
    bilingual = is_catalogue = has_notes = marks_for_review = has_access_keys = True

    def __init__(self, file: File, direction: Direction, skips_bad_entries: bool = False) -> None:
        super().__init__(in_declared_encoding(file), direction)
        self._text, entries, errors = parse(self.file)
        if errors and not skips_bad_entries:
            raise errors[min(errors)]
        if errors:
            tolerate(errors[min(errors)], len(errors), len(errors) + len(entries))
        self.bad_lines = list(errors)
        self._header_entry = next((each for each in entries if each.key == (None, "") and not each.obsolete), None)
        self.entries = [entry for entry in entries if entry is not self._header_entry]
        fields = self._header_entry.msgstrs.get(0, "") if self._header_entry else ""
        self.header = {name: value.strip() for name, value in _HEADER_FIELD.findall(fields)}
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
            header["Plural-Forms"] = plural_rule(header.get("Plural-Forms", ""), self.direction.target_lang)[0]
        prepared = copy.copy(self)
        vars(prepared).pop("units", None)  # they depend on the header's plural forms
        prepared._new_header, prepared._earlier = header, earlier
        return prepared

    @cached_property
    def units(self) -> list[Unit]:
        return [unit for entry in self.entries if not entry.obsolete for unit in self.units_of(entry)]

    @property
    def _numbers_of_forms(self) -> list[list[int]]:
        return plural_rule(self._new_header.get("Plural-Forms", ""), self.direction.target_lang)[1]

    def units_of(self, entry: Entry) -> list[Unit]:
        """One for each plural form."""
        sources = [entry.msgid]
        if entry.msgid_plural:
            sources = [
                entry.msgid if singular_serves(numbers, entry.msgid, entry.msgid_plural) else entry.msgid_plural
                for numbers in self._numbers_of_forms
            ]
        targets = [entry.msgstrs.get(form, "") for form in range(len(sources))]
        note = _own_note(entry) if "mt: " in entry.comments else ""
        is_guess = entry.fuzzy and ("\n#|" in entry.comments or not is_own_note(note, sources))
        return [
            Unit(
                key=(entry.msgctxt, entry.msgid, entry.msgid_plural, form),
                source=source,
                line=entry.line,
                syntax=syntax_by_flags(entry.flags, source) if entry.flags else PLAIN,
                target=targets[form],
                fuzzy=entry.fuzzy,
                context=entry.msgctxt or "",
                form=form if entry.msgid_plural else None,
                note=note and summary_in(note, targets),
                is_guess=is_guess,
                name=f"{entry.msgctxt}: {entry.msgid}" if entry.msgctxt else entry.msgid,
                origin=entry,
            )
            for form, source in enumerate(sources)
        ]

    def number_for(self, unit: Unit) -> int | None:
        return None if unit.form is None else example_number(self._numbers_of_forms, self._numbers_of_forms[unit.form])

    def as_template(self) -> Self:
        if not languages.compatible(languages_in(self.header)[1] or languages.UNKNOWN, self.direction.source_lang):
            return self
        emptied = (Edit(each.start, each.end, each.comments + each.source + _no_target(each)) for each in self.entries)
        text = re.sub(r'^"(?:Language|Plural-Forms):.*\\n"\n', "", edited(self._text, emptied), flags=re.MULTILINE)
        return type(self)(
            self.file.with_text(re.sub(r"charset=[\w-]+", "charset=UTF-8", text, count=1)), self.direction
        )

    def entries_with_states(self) -> tuple[str, list[tuple[Entry, list[Hashable]]]]:
        """The text that its entries lie in, and each with what must be alike in two versions of it."""
        found: list[tuple[Entry, list[Hashable]]] = []
        if self._header_entry:
            found.append((self._header_entry, [*map(self.header.get, ("Content-Type", "Language", "Plural-Forms"))]))
        for each in self.entries:
            state = [each.msgid_plural, each.fuzzy, _own_note(each), *each.msgstrs.values()]
            found.append((each, [] if each.obsolete else state))
        return self._text, found

    def singular_and_plural(self, entry: Entry) -> list[tuple[str, str]]:
        """Of a language with more forms than two, those for 1 and for 5. Arabic's first two are for 0 and 1."""
        if not entry.msgid_plural or len(self._numbers_of_forms) <= 2:
            return translations(entry)
        units = zip(self.units_of(entry), self._numbers_of_forms, strict=True)
        return [(unit.source, unit.target) for unit, numbers in units if {1, 5} & set(numbers)]

    def remarks(self) -> set[str]:
        """Translators' comments, and the translations of obsolete entries."""
        comments = re.findall(r"^# +(\S.*)", self.file.text, re.MULTILINE)
        obsolete = (text for entry in self.entries if entry.obsolete for _, text in translations(entry) if text)
        return {*(each for each in comments if not NOTE.fullmatch(each)), *obsolete}

    def written(self, replacements: Mapping[int, Replacement]) -> File:
        text = edited(self._text, [self._header_edit(), *self._entry_edits(replacements)])
        keys = {entry.key for entry in self.entries}  # gettext refuses a message that stands twice
        for entry in self._earlier.entries if self._earlier else ():
            if entry.obsolete and entry.key not in keys:
                text += "\n" + entry.comments + entry.source + entry.target
        content = self.file.with_text(text).content
        return File(self.file.path, content.removeprefix(codecs.BOM_UTF8))  # gettext refuses a byte-order mark

    def _header_edit(self) -> Edit:
        own, earlier = self._header_entry, self._earlier._header_entry if self._earlier else None
        comments = earlier.comments if earlier else ""
        fields = field("msgstr", "".join(f"{name}: {value}\n" for name, value in self._new_header.items()))
        if own is None:
            return Edit(0, 0, f'{comments}msgid ""\n{fields}\n')
        target = own.target if self._new_header == self.header else fields
        return Edit(own.start, own.end, (comments or own.comments) + own.source + target)

    def _entry_edits(self, replacements: Mapping[int, Replacement]) -> Iterator[Edit]:
        earlier = {unit.origin.key: unit.origin for unit in (self._earlier.units if self._earlier else ())}
        forms_at: defaultdict[int, dict[int, Unit]] = defaultdict(dict)
        for index, unit in enumerate(self.units):
            forms_at[unit.origin.start][index] = unit
            if index in replacements and "java-format" in unit.origin.flags and quotes_an_argument(unit.source):
                log.warning(
                    f"{self.file.path}, line {unit.line}: in Java a single ' hides the argument after it, "
                    "so msgfmt -c will refuse the translation. Write '' in the source."
                )
        for forms in forms_at.values():
            entry = next(iter(forms.values())).origin
            comments, target = _added_comments(entry, earlier.get(entry.key, entry)) + entry.comments, entry.target
            if changes := [replacements[index] for index in forms if index in replacements]:
                texts = [replacements[index].text if index in replacements else forms[index].target for index in forms]
                keywords = [f"msgstr[{form}]" for form in range(len(texts))] if entry.msgid_plural else ["msgstr"]
                comments, target = _with_note(comments, changes, texts), "".join(map(field, keywords, texts))
            yield Edit(entry.start, entry.end, comments + entry.source + target)


def _no_target(entry: Entry) -> str:
    return entry.target if entry.obsolete else 'msgstr[0] ""\n' if entry.msgid_plural else 'msgstr ""\n'


def _added_comments(entry: Entry, earlier: Entry) -> str:
    """Those that a translator has given it in the earlier output."""
    own = entry.translator_comments
    return "".join(
        f"# {line}\n" for line in earlier.translator_comments if line not in own and not NOTE.fullmatch(line)
    )


def _with_note(comments: str, changes: Sequence[Replacement], forms: Sequence[str]) -> str:
    """An entry's comments, with the note on where its translation came from, and its mark for review."""
    kept_from = [change.kept.origin for change in changes if change.kept]
    summaries = dict.fromkeys(change.summary for change in changes if change.summary)
    approvals = sum(change.is_approved for change in changes)
    if 0 < approvals < len(forms):  # all forms share one mark
        return comments
    # Where a form is a person's, the hash fits nothing, so that the entry never counts as the machine's alone.
    note = note_for(", ".join(summaries), forms if len(changes) == len(forms) and not kept_from else [])
    note = note if summaries else _own_note(kept_from[0]) if kept_from else ""
    comments = re.sub(rf"^# {NOTE.pattern}\n", "", comments, flags=re.MULTILINE)
    guesses = [f"# guess: {json.dumps(change.guess, ensure_ascii=False)}\n" for change in changes if change.guess]
    if guesses or approvals:
        comments = "".join(guesses) + re.sub(r"^#\|.*\n", "", comments, flags=re.MULTILINE)  # the guess's own source
    comments = f"# {note}\n{comments}" if note else comments
    if approvals:
        return re.sub(r"^#, *fuzzy *\n|(?<=^#), *fuzzy(?=,)|, *fuzzy(?= *(?:,|$))", "", comments, flags=re.MULTILINE)
    return _marked_fuzzy(comments) if summaries or any(entry.fuzzy for entry in kept_from) else comments


def _own_note(entry: Entry) -> str:
    return next(filter(NOTE.fullmatch, entry.translator_comments), "")


def _marked_fuzzy(comments: str) -> str:
    if re.search(r"^#,.*\bfuzzy\b", comments, re.MULTILINE):
        return comments
    if re.search(r"^#,", comments, re.MULTILINE):
        return re.sub(r"^#,", "#, fuzzy,", comments, count=1, flags=re.MULTILINE)
    return re.sub(r"^(?=#\|)|\Z", "#, fuzzy\n", comments, count=1, flags=re.MULTILINE)  # before any previous source


def languages_in(header: Mapping[str, str]) -> tuple[str | None, str | None]:
    """Some headers have a name, such as German, in place of a code."""
    source_lang, target_lang = (
        languages.from_label(code) or code if code and not languages.is_known(code) else code or None
        for code in (header.get("X-Source-Language"), header.get("Language"))
    )
    return "en" if source_lang == "C" else source_lang, target_lang  # C is English


def translations(entry: Entry) -> list[tuple[str, str]]:
    """An entry's source and target. With plural forms: the singular and the first plural."""
    forms = [form for _, form in sorted(entry.msgstrs.items())]
    if len(forms) == 1 or not entry.msgid_plural:
        return [(entry.msgid_plural or entry.msgid, forms[0])]
    return [(entry.msgid, forms[0]), (entry.msgid_plural, forms[1])]
