"""Which files of a folder, or of a pattern, belong to a corpus."""

import glob
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mt import languages
from mt.corpus.pairs import Corpus
from mt.corpus.readers import CORPUS_SUFFIXES, declared_target_lang
from mt.errors import OtherLanguages, UserError
from mt.files import plain_name
from mt.languages import UNKNOWN

# Why a file is passed over, and how that is said of several.
_REASONS = {
    "other_language": "in other languages",
    "no_language": "that name no language",
    "compiled": "compiled from a PO file beside them",
    "other_kind": "of other kinds",
}


class Found(NamedTuple):
    corpora: list[Corpus]
    passed_over: dict[Path, str]  # with the reason for each


def describe_passed_over(reasons: Iterable[str]) -> str:
    return ", ".join(f"{count:,} {_REASONS[reason]}" for reason, count in Counter(reasons).items())


def is_several(path: Path) -> bool:
    """Whether it is a folder or a pattern. A file whose name only looks like a pattern is that file."""
    return path.is_dir() or (glob.has_magic(str(path)) and not path.exists())


def files_under(path: Path) -> list[Path]:
    """In the order of their names. Hidden files and folders are left out, and so are a spreadsheet's lock files."""
    matches = [path] if path.exists() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    files = {file for match in matches for file in (_walk(match) if match.is_dir() else [match])}
    return sorted(file for file in files if file.is_file() and not file.name.startswith((".", "~$")))


def _walk(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names)


def expand(corpus: Corpus) -> Found:
    """A corpus for each file that is in its languages. One that names its files stays as it is."""
    path = corpus.files[0]
    if len(corpus.files) == 2 or not is_several(path):
        return Found([corpus], {})
    files = dict.fromkeys(files_under(path))
    if not files:
        raise UserError(f"{path} {'holds' if path.is_dir() else 'matches'} no files.", "Check the path.")

    passed_over, targets = {}, {}
    for file in files:
        suffix = plain_name(file).suffix.lower()
        if suffix not in CORPUS_SUFFIXES and suffix != plain_name(path).suffix.lower():
            passed_over[file] = "other_kind"
        elif suffix == ".mo" and file.with_suffix(".po") in files:
            passed_over[file] = "compiled"
        else:
            try:
                targets[file] = _target_lang(replace(corpus, files=(file,), is_one_of_many=True), path)
            except OtherLanguages:
                passed_over[file] = "other_language"

    wanted = corpus.wanted_codes({code for code in targets.values() if code != UNKNOWN})
    passed_over |= {file: "other_language" for file, code in targets.items() if code not in (UNKNOWN, *wanted)}
    if "other_language" in passed_over.values():  # then a file that does not say could be in any of them
        passed_over |= {file: "no_language" for file, code in targets.items() if code == UNKNOWN}

    target_lang = corpus.target_lang or min(wanted, key=lambda code: (len(code), code), default=None)
    shared = replace(corpus, target_lang=target_lang, is_one_of_many=True)
    corpora = [replace(shared, files=(file,)) for file in files if file not in passed_over]
    if not corpora:
        raise OtherLanguages(
            f"{path} has no file to read. Its files: {describe_passed_over(passed_over.values())}.",
            "Check $data.source_lang and $data.target_lang."
            if {"other_language", "no_language"} & set(passed_over.values())
            else "Two aligned text files go in $source and $target. For tables named .txt, give a pattern.",
        )
    return Found(corpora, dict(sorted(passed_over.items())))


def _target_lang(corpus: Corpus, root: Path) -> str:
    """A file that does not say may be named for its language, or lie in a folder that is."""
    if (declared := declared_target_lang(corpus)) != UNKNOWN:
        return declared
    (file,) = corpus.files
    named = languages.from_path(file.relative_to(root) if root.is_dir() else file)
    if named and corpus.source_lang and languages.compatible(named, corpus.source_lang):
        if file.suffix not in (".po", ".mo") or not corpus.target_lang:
            return UNKNOWN
        if languages.compatible(corpus.target_lang, "en"):  # it is read backwards
            return "en"
    return named or UNKNOWN
