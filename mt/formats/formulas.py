"""A spreadsheet runs a cell of a CSV or TSV file that begins like a formula. An invisible sign in front prevents that.

The usual apostrophe would show, and could not be told from one of the text's own when the table is read back.
"""

import re

WORD_JOINER = "\u2060"
_NOT_TAKEN_AS_TEXT = re.compile(rf"\s*[=+\-@]|#[A-Z][A-Z/0]*[!?]?$|{WORD_JOINER}")  # also an error value, as #N/A is


def as_text(text: str, is_verbatim: bool) -> str:
    """Where a cell is written verbatim, as in TSV, a spreadsheet also takes a first quote for its own."""
    needs_sign = _NOT_TAKEN_AS_TEXT.match(text) or (is_verbatim and text.startswith('"'))
    return WORD_JOINER + text if needs_sign else text


def text_of(cell: str) -> str:
    return cell.removeprefix(WORD_JOINER)
