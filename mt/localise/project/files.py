"""Which files a project has, and where each translation lies."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mt import languages
from mt.config.loading import check, read_yaml
from mt.config.project import FilesConfig, ProjectConfig, ProjectFile
from mt.errors import UserError
from mt.formats.document import Document, File
from mt.formats.record import Record
from mt.formats.suffixes import FORMATS, TEXT, format_of, refuse_other_output
from mt.languages import Direction
from mt.localise.declared_languages import refuse_declared
from mt.localise.states import Comparison
from mt.storage.output import record_of

LANG = "{lang}"
_WILDCARD = re.compile(r"(\*\*/|\*|\{lang\})")
_PATTERNS = {"**/": "((?:[^/]+/)*)", "*": "([^/]*)", LANG: r"(?P<lang>[\w@+-]+)"}


@dataclass(frozen=True)
class Target:
    """One source file in one language."""

    kind: type[Document]
    source: Path
    path: Path
    direction: Direction

    def compare(self) -> Comparison:
        given = self.kind(File.read(self.source), self.direction)
        documents = [given] if self.path == self.source else [given.as_template()]
        if self.path != self.source and self.path.exists() and self.path.stat().st_size:
            documents.append(self.kind(File.read(self.path), self.direction))
        source_lang, target_lang = self.direction
        refuse_declared(documents, [source_lang], target_lang, "the project", "Correct the file, or the project.")
        has_record = not self.kind.has_notes and (len(documents) > 1 or self.path == self.source)
        record = Record.read(record_of(self.path) if has_record else None)
        return Comparison(documents[0], documents[1] if len(documents) > 1 else None, record, in_project=True)


@dataclass(frozen=True)
class Project:
    file: Path
    config: ProjectConfig

    @classmethod
    def read(cls, file: Path) -> "Project":
        section = {key: value for key, value in read_yaml(file).items() if key == "project"}
        if not section:
            raise UserError(f"{file} has no `project` section.", "Add one, with source_lang, languages and files.")
        return cls(file, check(ProjectFile, section, file).project)

    def path(self, name: str) -> Path:
        return Path(os.path.normpath(self.file.parent / Path(name).expanduser()))

    def model(self, language: str) -> Path:
        if not self.config.model:
            raise UserError(f"{self.file} names no model.", "Add `model: runs/app` to its project.")
        name = self.config.model.replace(LANG, language)
        return Path(name) if name.startswith("hf:") else self.path(name)

    def languages(self, wanted: str | None = None) -> list[str]:
        offered = list(dict.fromkeys(self.config.languages))
        matches = languages.best_offers(wanted, offered) if wanted else offered
        if wanted and len(matches) != 1:
            raise UserError(f"{self.file} has the languages {', '.join(offered)}.", "Give one of them as $to.")
        return matches

    def targets(self, wanted: str | None = None) -> list[Target]:
        """Source by source."""
        found = [target for files in self.config.files for target in self._targets_of(files)]
        _refuse_shared_files(self.file, found)
        codes = self.languages(wanted)
        return [each for each in found if each.direction.target_lang in codes]

    def _targets_of(self, files: FilesConfig) -> Iterator[Target]:
        source, target = _as_pattern(files.source), _as_pattern(files.target)
        if _WILDCARD.findall(source) != [each for each in _WILDCARD.findall(target) if each != LANG]:
            raise UserError(f"{self.file}: {files.target} does not fit {files.source}.", "Give both the same * and **.")
        existing = self._matches(target) if LANG in target else []
        in_use = sorted({match["lang"] for match in existing})
        name = None
        # A pattern such as docs/**/*.md also matches the translations in docs/de.
        translations = {
            each[0] for each in existing if any(self._spells(each["lang"], code) for code in self.languages())
        }
        for match in (each for each in self._matches(source) if each[0] not in translations or "*" not in source):
            path, parts = self.path(match[0]), iter(match.groups())
            pattern = _WILDCARD.sub(lambda each: each[0] if each[0] == LANG else next(parts), target)  # noqa: B023
            if (name := format_of(path, None, "utf-8")) == TEXT:
                raise UserError(f"{path} is plain text, whose lines have no states.", "Leave it out of the project.")
            refuse_other_output(Path(pattern), path, name, False, False, ())
            for code in self.languages():
                spellings = self._spellings(code, in_use, _usual_spelling(code, name, path))
                paths = [self.path(pattern.replace(LANG, each)) for each in spellings]
                chosen = next((each for each in paths if each.exists()), paths[0])
                yield Target(FORMATS[name].document, path, chosen, Direction(self.config.source_lang, code))
        if name is None:
            raise UserError(f"{self.file}: there is no file {files.source}.", "Paths start from the project's file.")

    def _matches(self, pattern: str) -> list[re.Match[str]]:
        """Of the files that exist, with a group for each wildcard."""
        pieces = _WILDCARD.split(pattern)
        first = pieces.index(LANG) if LANG in pieces else None
        expression = "".join(
            "(?P=lang)" if piece == LANG and place != first else _PATTERNS.get(piece, re.escape(piece))
            for place, piece in enumerate(pieces)
        )
        wildcards = "".join(piece.replace(LANG, "*") if piece in _PATTERNS else glob.escape(piece) for piece in pieces)
        names = glob.glob(wildcards, root_dir=self.file.parent, recursive=True)  # noqa: PTH207
        matches = (re.fullmatch(expression, Path(name).as_posix()) for name in sorted(names))
        return [match for match in matches if match and self.path(match[0]).is_file()]

    def _spells(self, spelling: str, code: str) -> bool:
        """de_DE spells de, unless the project has de-DE too."""
        exact = [each for each in self.languages() if languages.parse(each) == languages.parse(spelling)]
        return code in exact if exact else languages.is_same(spelling, code)

    def _spellings(self, code: str, in_use: Sequence[str], usual: str) -> list[str]:
        own = [each for each in in_use if self._spells(each, code)]
        return [*sorted(own, key=lambda each: languages.parse(each) != languages.parse(code)), usual]


def _as_pattern(name: str) -> str:
    """docs/** and docs/**.md reach into folders as docs/**/*.md does."""
    return re.sub(r"\*\*(?!/)", "**/*", Path(os.path.normpath(name)).as_posix())


def _refuse_shared_files(project: Path, targets: Sequence[Target]) -> None:
    """Links are followed, since they are written through."""
    sources = {os.path.realpath(target.source) for target in targets}
    writers: defaultdict[str, list[Target]] = defaultdict(list)
    for target in targets:
        writers[os.path.realpath(target.path)].append(target)
    for file, own in writers.items():
        is_in_place = all(each.path == each.source and each.kind.bilingual for each in own)
        has_room = is_in_place and not own[0].kind.has_notes  # PO and XLIFF hold one language
        if (len(own) > 1 and not has_room) or (file in sources and not is_in_place):
            raise UserError(
                f"{project}: {own[-1].path} would serve for several files or languages.",
                "Put {lang} into the target's name, and let it be no link to a source or to another target. "
                "Only a table or .xcstrings file can hold several languages.",
            )


def _usual_spelling(code: str, format: str, source: Path) -> str:
    if format == "android":
        language, *subtags = languages.for_bcp47(code).split("-")
        is_simple = len(subtags) <= 1 and all(len(each) == 2 for each in subtags)
        return "-r".join([language, *subtags]) if is_simple else "+".join(["b", language, *subtags])
    if format == "properties" or source.suffix == ".arb" or "_locales" in source.parts:  # the last is Chrome's
        return languages.for_flutter(code)
    return {"po": languages.for_gettext, "strings": languages.for_apple}.get(format, languages.for_bcp47)(code)
