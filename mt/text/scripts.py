"""Which scripts put no spaces between words."""

import regex

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")
# A letter or digit of any other script. A pattern that holds it needs the flag (?V1).
SPACED_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED_SCRIPTS}ー]]"
WORD_OR_SIGN = regex.compile(rf"(?V1){SPACED_LETTER}+|\S")
WORD = regex.compile(rf"(?V1){SPACED_LETTER}+")
WORD_OR_CHARACTER = regex.compile(rf"(?V1){SPACED_LETTER}+|\p{{L}}")  # for scripts without spaces too
