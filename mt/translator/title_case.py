"""Title Case, which a model trained on prose takes for a row of names."""

import regex

from mt import languages
from mt.markup import marks
from mt.text import capitals
from mt.text.scripts import WORD
from mt.tokenizer.tokenizer import Tokenizer

# A title may leave a word of up to three letters in lower case.
_NOT_IN_A_TITLE = regex.compile(r"\p{Lo}|\b\p{Ll}{4,}\b")
# It is not quoted, has no access key, and is no part of Ctrl+Delete or Content-Type.
_PLAIN_CAPITALISED_WORD = regex.compile(
    rf"(?<=\s[({marks.ALL}]?)\p{{Lu}}[\p{{Ll}}\p{{M}}]++(?=[)\p{{Terminal_Punctuation}}…{marks.ALL}]*+(?!\S))"
)


def is_title(text: str) -> bool:
    return not _NOT_IN_A_TITLE.search(text) and bool(_PLAIN_CAPITALISED_WORD.search(text))


def in_sentence_case(title: str, language: str, tokenizer: Tokenizer) -> str:
    """Each later word is lowered if it is then one piece and a more frequent one, unless it follows a name."""
    locale = languages.locale(language)
    months = locale.months["format"]["wide"].values() if locale else ()  # May and March are not verbs

    def forms(word: str) -> list[list[int]]:
        return tokenizer.encode([word, capitals.lower(word, language)])

    def usual_form(word: regex.Match[str]) -> str:
        as_given, lowered = forms(word[0])
        is_common = len(lowered) == 1 and (len(as_given) > 1 or lowered < as_given)  # frequent pieces come first
        is_common &= word[0] not in months
        before, before_lowered = forms(WORD.findall(title, 0, word.start())[-1])
        return capitals.lower(word[0], language) if is_common and len(before_lowered) <= len(before) else word[0]

    return _PLAIN_CAPITALISED_WORD.sub(usual_form, title, pos=next(WORD.finditer(title)).end())
