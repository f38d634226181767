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

# Two letters only, since many words of three, such as "new" and "bin", are codes too.
_CODE = r"([a-z]{2}(?:[-_][A-Za-z]{4})?(?:[-_](?:[A-Za-z]{2}|\d{3}))?)(?:@\w+)?"
_ENDS_A_NAME = re.compile(rf"(?<![^-_.])(?={_CODE}$)")  # out.en-de may be in en-DE or in de, and gives both
_FOLDER = re.compile(rf"{_CODE}(?:\.lproj)?")
_ANDROID_FOLDER = re.compile(r"values(?:-mcc\d+)?(?:-mnc\d+)?-(?:b\+)?([a-z]{2})(?:(?:-r|\+)([A-Z]\w+))?(?:[-+].*)?")
_WORDS = {"mt", "to", "in"}  # as in test.mt, how-to.md and sign-in.html


def refuse_other_language(output: Path, input: Path, kind: type[Document] | None, direction: Direction) -> None:
    """`kind` is None for plain lines. The nearest code counts: that of the name, or else of the nearest folder."""
    source_lang, target_lang = direction
    if not languages.is_known(target_lang):
        return
    output, input = Path(os.path.abspath(output)), Path(os.path.abspath(input))  # noqa: PTH100
    folders = [folder for folder in output.parents if folder.name != "LC_MESSAGES"]
    # Above the project, a folder such as /home/li says nothing.
    folders[1:] = [folder for folder in folders[1:] if folder not in (*input.parents, Path.cwd(), *Path.cwd().parents)]
    inherited = {*_codes_of_name(input), *_codes_of_folder(input.parent), *_codes_of_folder(input.parent.parent)}
    inherited |= set() if kind else set(_codes_of_folder(Path.cwd()))
    places = [_codes_of_name(output), *map(_codes_of_folder, folders)]
    for codes in filter(None, places):
        if any(languages.compatible(code, target_lang) for code in codes):
            return
        code = codes[0]
        if code not in inherited or _is_a_claim(kind, code, source_lang, input == output):
            raise UserError(
                f"{output} is named as {languages.english_name(code)} ({code}), but the translation is {target_lang}.",
                "Give the output another name, use another model, or add $ignore_languages.",
            )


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
    name = path.stem if by_suffix(path) or path.suffix in (".txt", ".jsonl") else path.name
    return _known(_ENDS_A_NAME.findall(name))


def _codes_of_folder(folder: Path) -> list[str]:
    match = _ANDROID_FOLDER.fullmatch(folder.name) or _FOLDER.fullmatch(folder.name)
    if not match:
        return []
    code = "-".join(filter(None, match.groups()))
    # A folder such as en-de may as well name a direction.
    return _known([code, *(re.findall(r"[-_]([a-z]{2})$", code))])


def _known(codes: list[str]) -> list[str]:
    return [code for code in codes if code not in _WORDS and languages.is_known(code)]
