"""Title Case, which a model trained on prose takes for a row of names."""

from functools import cache

import regex

from mt import languages
from mt.text import capitals, marks
from mt.text.scripts import WORD
from mt.text.tokenizer import Tokenizer

_MAY_CAPITALISE_NOUNS = {"de", "lb", "gsw", "nds", "bar", languages.UNKNOWN}
_LONGEST_MINOR_WORD = 3  # letters; a title may leave such a word in lower case
_MOST_NAMES = 2  # a sentence with no more later capitals may owe them to names: "This is Stephen Watt."
_UNCASED_LETTER = regex.compile(r"\p{Lo}")
_FINAL_STOP = regex.compile(r"(?<!\.)\p{Sentence_Terminal}$")
# It is not quoted, has no access key, and is no part of Ctrl+Delete or Content-Type.
_PLAIN_CAPITALISED_WORD = regex.compile(
    rf"(?<=\s[({marks.ALL}]?)\p{{Lu}}[\p{{Ll}}\p{{M}}]++(?=[)\p{{Terminal_Punctuation}}…{marks.ALL}]*+(?!\S))"
)


def in_sentence_case(text: str, language: str, tokenizer: Tokenizer) -> str:
    """If the text is in Title Case, each later word is in lower case if the vocabulary knows it better so."""
    if not _is_in_title_case(text) or languages.parse(language).language in _MAY_CAPITALISE_NOUNS:
        return text
    start = next(WORD.finditer(text)).end()
    return _PLAIN_CAPITALISED_WORD.sub(lambda word: _usual_form(word[0], language, tokenizer), text, pos=start)


def _is_in_title_case(text: str) -> bool:
    words = WORD.findall(text)
    in_lower_case = [word for word in words if word.isalpha() and word.islower()]
    if any(len(word) > _LONGEST_MINOR_WORD for word in in_lower_case) or _UNCASED_LETTER.search(text):
        return False
    may_be_prose = in_lower_case and _FINAL_STOP.search(text)
    return sum(word.istitle() for word in words[1:]) > (_MOST_NAMES if may_be_prose else 0)


def _usual_form(word: str, language: str, tokenizer: Tokenizer) -> str:
    """In lower case if that is one piece, and the more frequent: a vocabulary lists those first."""
    lowered = capitals.lower(word, language)
    as_given, in_lower_case = tokenizer.encode([word, lowered])
    is_commoner = len(in_lower_case) == 1 and (len(as_given) > 1 or in_lower_case < as_given)
    return lowered if is_commoner and word not in _months(language) else word


@cache
def _months(language: str) -> set[str]:
    """May and March are not verbs."""
    locale = languages.locale(language)
    return set(locale.months["format"]["wide"].values()) if locale else set()
