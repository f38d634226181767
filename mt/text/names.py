"""What counts as a name: a capitalised word of four letters or more that a translation keeps."""

import regex

from mt.text.scripts import SPACED_LETTER

NAME = regex.compile(rf"(?V1)(?<!{SPACED_LETTER})\p{{Lu}}{SPACED_LETTER}{{3,}}")


def shared_names(source: str, translation: str) -> set[str]:
    return set(NAME.findall(source)) & set(NAME.findall(translation))
