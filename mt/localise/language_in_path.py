"""Whether an output's name or folder says another language than the one that is written."""

import os
import re
from pathlib import Path

from mt import languages
from mt.errors import UserError
from mt.files import plain_name
from mt.formats.document import Document
from mt.formats.suffixes import by_suffix
from mt.languages import Direction

_CODE = r"([a-z]{2}(?:[-_][A-Za-z]{4})?(?:[-_](?:[A-Za-z]{2}|\d{3}))?)(?:@\w+)?"
_ENDS_A_NAME = re.compile(rf"(?<![^-_.])(?={_CODE}$)")  # out.en-de may be in en-DE or in de, and gives both
_FOLDER = re.compile(rf"{_CODE}(?:\.lproj)?")
_ANDROID_FOLDER = re.compile(r"values(?:-mcc\d+)?(?:-mnc\d+)?-(?:b\+)?([a-z]{2})(?:(?:-r|\+)([A-Z]\w+))?(?:[-+].*)?")
_PHRASE = re.compile(r"-(?:(?:is|be|as|or|an|my|so|do)-[a-z]{2}|it-is)$")  # as in what-is-it.txt
# Codes that are more often words, as in test.mt, how-to.md, sign-in.html and src/nav.json.
_WORDS = {
    "mt", "to", "in", "arb", "arg", "arm", "asm", "bak", "cat", "chi", "div", "fat", "fin", "geo", "her", "ice", "lat",
    "lit", "mac", "may", "nav", "per", "run", "sin", "snd", "src", "sun", "tel", "vol",
}  # fmt: skip


def refuse_other_language(output: Path, input: Path, kind: type[Document] | None, direction: Direction) -> None:
    """`kind` is None for plain lines. The nearest code counts: that of the name, or else of the nearest folder."""
    if languages.is_known(direction.target_lang):
        for full in (os.path.abspath, os.path.realpath):  # a link may lead to another language's file
            _refuse_path(Path(full(output)), Path(full(input)), kind, direction)


def _refuse_path(output: Path, input: Path, kind: type[Document] | None, direction: Direction) -> None:
    source_lang, target_lang = direction
    # Each place has its codes, and whether it merely repeats the input's path.
    codes = _codes_of_name(output)
    places = [(codes, not set(codes).isdisjoint(_codes_of_name(input)))]
    mirrored = {folder.name for folder in input.parents if folder not in output.parents}
    for folder in _telling_folders(output, input, is_document=kind is not None):
        places.append((_codes_of_folder(folder), folder in input.parents or folder.name in mirrored))

    def names_the_target(codes: list[str]) -> bool:
        return any(languages.compatible(code, target_lang) for code in codes)

    is_target_named = any(names_the_target(codes) for codes, _ in places)
    for codes, is_inherited in places:
        if names_the_target(codes):
            return
        if not codes or (is_inherited and is_target_named):
            continue
        code = codes[0]
        if not is_inherited or _is_a_claim(kind, code, source_lang, input == output):
            raise UserError(
                f"{output} is named as {languages.english_name(code)} ({code}), but the translation is {target_lang}.",
                "Give the output another name, use another model, or add $ignore_languages.",
            )


def _telling_folders(output: Path, input: Path, is_document: bool) -> list[Path]:
    """The output's own folder, and for a document also those above it within the project, as in docs/fr/guide.

    Others, such as /home/li or macOS's /var/folders/sv, say nothing.
    """
    folders = [folder for folder in output.parents if folder.name != "LC_MESSAGES"]
    around = {folder for folder in (*input.parents, Path.cwd(), *Path.cwd().parents) if folder.name}
    is_in_project = is_document and not around.isdisjoint(folders)
    higher = [folder for folder in folders[1:] if folder not in around] if is_in_project else []
    silent = [Path(os.path.expanduser("~")), *([] if is_document else [Path.cwd()])]  # noqa: PTH111
    return [folder for folder in (*folders[:1], *higher) if folder not in silent]


def _is_a_claim(kind: type[Document] | None, code: str, source_lang: str, is_in_place: bool) -> bool:
    """A code that the input's path has too mostly says nothing, as in part.ab, os.md, or en.csv filled in place.

    But a file of one language must not pass for the source, and a PO or XLIFF file to fill is named for its target.
    """
    if kind is None:
        return False
    is_source_lang = languages.compatible(code, source_lang)
    return kind.has_notes and is_in_place and not is_source_lang if kind.bilingual else is_source_lang


def _codes_of_name(path: Path) -> list[str]:
    path = plain_name(path)
    if not path.suffix:  # a temporary file or a part of a split one may end in _fr by chance
        return _codes_of_folder(path)
    name = path.stem if by_suffix(path) or path.suffix in (".txt", ".jsonl") else path.name
    codes = [] if _PHRASE.search(name) else _known(_ENDS_A_NAME.findall(name))
    return codes or _spelled_out(name.rpartition(".")[2])


def _codes_of_folder(folder: Path) -> list[str]:
    match = _ANDROID_FOLDER.fullmatch(folder.name) or _FOLDER.fullmatch(folder.name)
    if not match:
        return _spelled_out(folder.name.removesuffix(".lproj"))
    code = "-".join(filter(None, match.groups()))
    # A folder such as en-de may as well name a direction.
    return _known([code, *(re.findall(r"[-_]([a-z]{2})$", code))])


def _spelled_out(name: str) -> list[str]:
    """French or fra. Only for a language that has a code of two letters, since the rest include "new" and "bin"."""
    code = languages.from_label(name) if name.isalpha() and len(name) > 2 and name.lower() not in _WORDS else None
    return [code] if code and len(languages.parse(code).language) == 2 else []


def _known(codes: list[str]) -> list[str]:
    return [code for code in codes if code not in _WORDS and languages.is_known(code)]
