"""Xcode's string catalogues, which hold every language in one JSON file."""

import copy
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from mt import languages
from mt.errors import UserError
from mt.formats.document import Document, File, Replacement, Unit
from mt.formats.json_catalogue import load_json
from mt.languages import Direction
from mt.markup.plurals import plural_sources
from mt.markup.segments import PLAIN

Path = tuple[str | int, ...]  # the names that lead to a string; for a phrase of a `stringSet`, its number last

_EMPTY_OBJECT = re.compile(r"^( *)(.*) : \{\}(,?)$", re.MULTILINE)


class XcstringsDocument(Document):
    bilingual = marks_for_review = True

    def __init__(self, file: File, direction: Direction) -> None:
        super().__init__(file, direction)
        self._catalogue = load_json(file)
        try:
            self._source_lang: str = self._catalogue["sourceLanguage"].strip()
            self._entries: dict[str, Any] = self._catalogue["strings"]
            present = {code for entry in self._entries.values() for code in entry.get("localizations", {})}
            self._target_lang = _own_spelling(direction.target_lang, sorted(present - {self._source_lang}))
            _ = self.units
        except (KeyError, TypeError, AttributeError):
            raise UserError(f"{file.path} is not a string catalogue as Xcode writes it.", "Export it again.") from None

    def declared_languages(self) -> list[tuple[str | None, str | None]]:
        return [(self._source_lang, None)]

    @cached_property
    def units(self) -> list[Unit]:
        found = []
        for key, entry in self._entries.items():
            if entry.get("shouldTranslate") is False:
                continue
            own = entry.get("localizations", {}).get(self._target_lang, {})
            existing, needed = dict(_string_units(own)), dict(_string_units(self._needed(key)))
            # A translator may vary by number where the source does not, or the other way round, or have fewer phrases.
            has_own_phrases = own.get("stringSet", {}).get("state", "new") != "new"
            has_another_shape = existing and (has_own_phrases or needed.keys().isdisjoint(existing))
            for path in existing if has_another_shape else needed | existing:
                source, old = needed.get(path, {}).get("value", key), existing.get(path, {})
                is_copy_to_do = old.get("state") == "new" and old.get("value") == source
                target = "" if is_copy_to_do else old.get("value", "")
                if source.strip():
                    fuzzy, origin = old.get("state") != "translated", (key, path, old.get("state"))
                    found.append(Unit((key, path, source), source, 0, PLAIN, target, fuzzy, name=key, origin=origin))
        return found

    def _needed(self, key: str) -> dict[str, Any]:
        """The source's localisation, with the target language's plural forms. Without one, the key is the text."""
        own = self._entries[key].get("localizations", {}).get(self._source_lang)
        return _with_plural_forms(own, self.direction) if own else {"stringUnit": {"value": key}}

    def remarks(self) -> set[str]:
        """The comments, and the translations into other languages."""
        return {
            json.dumps([key, name, value], sort_keys=True)
            for key, entry in self._entries.items()
            for name, value in {"comment": entry.get("comment"), **entry.get("localizations", {})}.items()
            if value and name not in (self._source_lang, self._target_lang)
        }

    def prepared(self, earlier: Self | None) -> Self:
        """With what the earlier output has in other languages, so that several can fill one output."""
        catalogue = copy.deepcopy(self._catalogue)
        for key, entry in catalogue["strings"].items():
            known = {self._source_lang, self._target_lang, *entry.get("localizations", {})}
            for code, own in earlier._entries.get(key, {}).get("localizations", {}).items() if earlier else ():
                if code not in known and isinstance(own, dict):
                    _member(_member(entry, "localizations"), code).update(own)
        return self if catalogue == self._catalogue else type(self)(self._file_of(catalogue), self.direction)

    def written(self, replacements: Mapping[int, Replacement]) -> File:
        if self._target_lang == languages.UNKNOWN:
            raise UserError(
                f"{self.file.path} needs the name of the target language, which the model lacks.", "Give it with $to."
            )
        if not replacements:
            return self.file
        catalogue = copy.deepcopy(self._catalogue)
        for index, replacement in replacements.items():
            key, path, _ = self.units[index].origin
            entry = catalogue["strings"][key]
            node = _member(_member(entry, "localizations"), self._target_lang)
            model = self._needed(key)
            for name in (name for name in path if isinstance(name, str)):
                node, model = _member(node, name), model.get(name, {})
                node.update({field: value for field, value in model.items() if field in ("argNum", "formatSpecifier")})
            state = replacement.kept.origin[2] if replacement.kept else "needs_review"
            state = "translated" if replacement.is_approved else state
            if path and isinstance(path[-1], int):
                is_waiting = node.get("state") == "needs_review" and not replacement.is_approved
                node["state"] = "needs_review" if is_waiting else state
                node["values"] = node.get("values", []) + model.get("values", [])[len(node.get("values", [])) :]
                node["values"][path[-1]] = replacement.text
            else:
                _member(node, "stringUnit").update(state=state, value=replacement.text)
        return self._file_of(catalogue)

    def _file_of(self, catalogue: Any) -> File:
        text = json.dumps(catalogue, indent=2, separators=(",", " : "), ensure_ascii=False)
        text = _EMPTY_OBJECT.sub(r"\1\2 : {\n\n\1}\3", text)  # as Xcode does
        return self.file.with_text(text + ("\n" if self.file.text.endswith("\n") else ""))


def _own_spelling(code: str, present: Sequence[str]) -> str:
    """The catalogue's code for the language, unless that is another region's. Otherwise Xcode's usual one."""
    matches = languages.best_matches(code, present)
    same = (each for each in matches if languages.is_same(code, each) or not languages.parse(each).region)
    return next(same, languages.for_apple(code))


def _member(node: dict[str, Any], name: str) -> dict[str, Any]:
    """A member that is missing is added, in the alphabetical order that Xcode keeps."""
    if name not in node:
        node[name] = {}
        members = sorted(node.items(), key=lambda member: member[0])
        node.clear()
        node.update(members)
    member: dict[str, Any] = node[name]
    return member


def _string_units(node: Mapping[str, Any], path: Path = ()) -> Iterator[tuple[Path, dict[str, str]]]:
    for name, member in node.items():
        if name == "stringUnit":
            yield path, member
        elif name == "stringSet":  # the phrases that call an App Shortcut
            for number, value in enumerate(member.get("values", [])):
                yield (*path, name, number), {"state": member.get("state"), "value": value}
        elif isinstance(member, dict):
            yield from _string_units(member, (*path, name))


def _with_plural_forms(node: Mapping[str, Any], direction: Direction) -> dict[str, Any]:
    adapted = {
        name: _with_plural_forms(member, direction) if isinstance(member, dict) else member
        for name, member in node.items()
    }
    if forms := adapted.get("plural"):
        texts = {category: form.get("stringUnit", {}).get("value", "") for category, form in forms.items()}
        adapted["plural"] = {category: forms[source] for category, source in plural_sources(texts, direction).items()}
    return adapted
