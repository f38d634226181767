"""The files of a corpus: named, downloaded, or chosen by their languages from a folder or a pattern."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import pooch

from mt import languages
from mt.config.data import CorpusConfig, DataConfig
from mt.corpus.keyed_texts import is_catalogue
from mt.corpus.pairs import Corpus
from mt.corpus.readers import CORPUS_SUFFIXES, declared_target_lang
from mt.errors import OtherLanguages, UserError
from mt.files import digest, plain_name
from mt.formats.suffixes import FORMATS, by_suffix
from mt.languages import UNKNOWN
from mt.storage.cache import cache_folder

# Why a file is passed over, and how that is said of several.
_REASONS = {
    "other_language": "in other languages",
    "no_language": "that name no language",
    "compiled": "compiled from a PO file beside them",
    "other_kind": "of other kinds",
    "no_partner": "that only one side has",
}


class Found(NamedTuple):
    corpora: list[Corpus]
    passed_over: dict[Path, str]  # with the reason for each


def locate(corpora: Iterable[CorpusConfig], data: DataConfig) -> Found:
    """Find or download the files. A folder or a pattern gives a corpus for each of its files."""
    found = [expand(_with_defaults(corpus, data)) for corpus in corpora]
    return Found(
        [corpus for each in found for corpus in each.corpora],
        {path: reason for each in found for path, reason in each.passed_over.items()},
    )


def _with_defaults(corpus: CorpusConfig, data: DataConfig) -> Corpus:
    return Corpus(
        tuple(fetch(name, data) for name in (corpus.path, corpus.source, corpus.target) if name),
        corpus.source_lang or data.source_lang,
        corpus.target_lang or data.target_lang,
        corpus.source_column or data.source_column,
        corpus.target_column or data.target_column,
        corpus.encoding or data.encoding,
        corpus.weight,
        corpus.synthetic,
        align=bool(corpus.source) and (data.align and not corpus.synthetic if corpus.align is None else corpus.align),
    )


def fetch(name: str, data: DataConfig) -> Path:
    """The local path of a file under `data.root`, checked against its checksum if it has one."""
    checksum = data.checksums.get(name, "").removeprefix("sha256:").lower()
    if not Path(name).is_absolute():
        url = name if "://" in name else f"{(data.root or '.').rstrip('/')}/{name}"
        if url.startswith(("http://", "https://")):
            return _download(url, name, checksum, cache_folder(data.cache) / "downloads")
    path = Path(data.root or "").expanduser() / Path(name).expanduser()
    if checksum and digest(path) != checksum:
        raise UserError(
            f"{path} does not have the SHA-256 given in data.checksums.", "Check that it is the right file."
        )
    return path


def _download(url: str, name: str, checksum: str, folder: Path) -> Path:
    if not checksum:
        raise UserError(f"{url} needs a checksum.", "Add `$name: <its SHA-256>` under $data.checksums.", name=name)
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{checksum}", Path(name).name, folder / checksum[:16]))
    except ValueError:
        raise UserError(f"{url} does not have the SHA-256 given in data.checksums.", "Check both.") from None
    except OSError as error:
        raise UserError(
            f"{url} could not be downloaded ({type(error).__name__}).",
            "Check the address and the network, or point to a local copy with $data.root.",
        ) from None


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
    if corpus.align:
        return _matched_documents(corpus)
    if len(corpus.files) == 2 and path.is_dir():
        raise UserError(f"{path} is a folder.", "Give a file. To train on two folders of documents, use $data.align.")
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


def _matched_documents(corpus: Corpus) -> Found:
    """Of two folders or patterns, the files with the same names. Two catalogues need no aligning: they have keys."""
    found = Found([corpus], {})
    if all(map(is_several, corpus.files)):
        sources, source_others = _documents_by_name(corpus.files[0], corpus.source_lang)
        targets, target_others = _documents_by_name(corpus.files[1], corpus.target_lang)
        shared = [name for name in sources if name in targets and sources[name] != targets[name]]
        if not shared:
            raise UserError(
                f"{corpus.files[0]} and {corpus.files[1]} have no documents with the same name.",
                "Name each translation as its source; only the language's code and the suffix may differ. "
                "For files whose suffix is not that of a text or of a format that is translated, give two patterns.",
            )
        alone = [file for side in (sources, targets) for name, file in side.items() if name not in shared]
        found = Found(
            [replace(corpus, files=(sources[name], targets[name]), is_one_of_many=True) for name in shared],
            dict.fromkeys(alone, "no_partner") | dict.fromkeys(source_others + target_others, "other_kind"),
        )
    return found._replace(
        corpora=[replace(each, align=not all(map(is_catalogue, each.files))) for each in found.corpora]
    )


def _documents_by_name(path: Path, language: str | None) -> tuple[dict[str, Path], list[Path]]:
    """A name lacks the suffix, and the language's code with which most names end. Also the files of other kinds."""
    files = files_under(path)
    documents = [file for file in files if _is_document(file, language)] if path.is_dir() else files
    root = path if path.is_dir() else Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
    names = [plain_name(file).relative_to(root).with_suffix("") for file in documents]
    code = mode([languages.from_path(Path(f"{name.name}.txt")) for name in names] or [None])
    keys = [re.sub(rf"(^|[._-]){re.escape(code)}$", "", str(name)) if code else str(name) for name in names]
    repeats = Counter(keys)  # such as a.md and a.html, which only their suffixes tell apart
    by_name = {
        key if repeats[key] == 1 else key + plain_name(file).suffix: file
        for key, file in zip(keys, documents, strict=True)
    }
    return by_name, sorted(set(files) - set(by_name.values()))


def _is_document(file: Path, language: str | None) -> bool:
    """A suffix of three letters is a language's only if that is given, since png and doc are languages too."""
    if name := by_suffix(file):
        return is_catalogue(file) or not FORMATS[name].document.bilingual
    suffix = plain_name(file).suffix[1:]
    return suffix.lower() in ("", "txt") or suffix == language or (len(suffix) == 2 and languages.is_known(suffix))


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
