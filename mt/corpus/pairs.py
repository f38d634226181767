"""A corpus to read, and what reading it yields."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mt import languages
from mt.errors import UserError
from mt.formats.columns import Wanted
from mt.languages import UNKNOWN, Direction, variety


class Pair(NamedTuple):
    source: str
    target: str
    source_lang: str
    target_lang: str
    file: str
    line: int
    skip: str = ""  # why the file itself rules the pair out, such as "fuzzy"
    tagged: tuple[str, str] | None = None  # both sides again with their inline codes, if they have any
    context: str | None = None  # of an entry in a catalogue
    form: int | None = None  # which plural form it is

    def turned(self) -> "Pair":
        return self._replace(
            source=self.target,
            target=self.source,
            source_lang=self.target_lang,
            target_lang=self.source_lang,
            tagged=self.tagged and (self.tagged[1], self.tagged[0]),
        )


def unread(skip: str, file: str, line: int, source: str = "", target: str = "") -> Pair:
    """What stands for a row or unit that is only counted."""
    return Pair(source, target, UNKNOWN, UNKNOWN, file, line, skip)


@dataclass(frozen=True)
class Corpus:
    """One file that holds both languages, or two aligned files."""

    files: tuple[Path, ...]
    source_lang: str | None = None
    target_lang: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    encoding: str = "utf-8"
    weight: float = 1.0
    synthetic: bool = False
    all_plural_forms: bool = False  # training takes only the singular and the first plural
    is_one_of_many: bool = False  # it was found in a folder, and so may be empty
    turned: bool = False  # each pair is read the other way round; the languages above are those before turning
    exact_script: bool = False  # its targets go into a model's output, so zh does not serve for zh-TW
    is_word_list: bool = False  # such as a glossary, whose entries may have notes in further columns
    align: bool = False  # its two files are a document and its translation, whose lines need not match

    def direction_of_two_files(self) -> Direction:
        """As given, or else by the files' suffixes. A document's name or folder may also tell its language."""
        source, target = self.files
        named = [
            languages.from_suffix(path) or (self.align and languages.from_path(path)) or UNKNOWN for path in self.files
        ]
        source_lang, target_lang = self.source_lang or named[0], self.target_lang or named[1]
        if languages.names_only(source, target_lang, source_lang) and languages.names_only(
            target, source_lang, target_lang
        ):
            raise UserError(
                f"{source} is given as {source_lang} and {target} as {target_lang}, against their names.",
                "Swap the files, or the languages.",
            )
        return Direction(source_lang, target_lang)

    @cached_property
    def wanted(self) -> Wanted:
        return Wanted(
            self.source_lang,
            self.target_lang,
            self.source_column,
            self.target_column,
            self.exact_script,
            self.is_word_list,
        )

    def wanted_codes(self, offered: set[str]) -> set[str]:
        """The spellings of the one target language that is meant. Of pt and pt_BR, or sr and sr@latin, it is one."""
        asked = self.target_lang
        fitting = {code for code in offered if not asked or self.wanted.labels_for(asked, [code])}
        exact = {code for code in fitting if asked and variety(code) == variety(asked)}
        if len({variety(code) for code in exact or fitting}) > 1:
            raise UserError(
                f"{self.files[0]} has translations into {', '.join(sorted(fitting))}.",
                "Choose one with $data.target_lang.",
            )
        return exact or fitting
