"""A corpus to read, and what reading it yields."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mt.errors import UserError
from mt.languages import UNKNOWN, best_labels, best_matches, variety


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

    def labels_for(self, code: str, labels: Iterable[str]) -> list[str]:
        """Of a file's labels, those that may mean this one of the corpus's two languages."""
        return (best_matches if self.exact_script and code == self.target_lang else best_labels)(code, labels)

    def wanted_codes(self, offered: set[str]) -> set[str]:
        """The spellings of the one target language that is meant. Of pt and pt_BR, or sr and sr@latin, it is one."""
        asked = self.target_lang
        fitting = {code for code in offered if not asked or self.labels_for(asked, [code])}
        exact = {code for code in fitting if asked and variety(code) == variety(asked)}
        if len({variety(code) for code in exact or fitting}) > 1:
            raise UserError(
                f"{self.files[0]} has translations into {', '.join(sorted(fitting))}.",
                "Choose one with $data.target_lang.",
            )
        return exact or fitting
