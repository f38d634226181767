"""Title Case, which a model trained on prose takes for a row of names."""

import regex

from mt import languages
from mt.text import capitals
from mt.text.scripts import WORD
from mt.text.tokenizer import Tokenizer

_CAPITALISES_NOUNS = {"de", "lb", "gsw", "nds", "bar"}
_LONGEST_MINOR_WORD = 3  # letters; a title may leave such a word in lower case
_MOST_NAMES = 2  # a sentence with no more later capitals may owe them to names: "This is Stephen Watt."
_MOST_PIECES = 2  # a word that takes more is too rare for its pieces to say how it is usually written
_UNCASED_LETTER = regex.compile(r"\p{Lo}")
_FINAL_STOP = regex.compile(r"(?<!\.)\p{Sentence_Terminal}$")


def in_sentence_case(text: str, language: str, tokenizer: Tokenizer) -> str:
    """If the text is in Title Case, each later word is in lower case if the vocabulary knows it better so."""
    if not _is_in_title_case(text) or languages.parse(language).language in _CAPITALISES_NOUNS:
        return text
    first = next(WORD.finditer(text))
    return text[: first.end()] + WORD.sub(lambda word: _usual_form(word[0], language, tokenizer), text[first.end() :])


def _is_in_title_case(text: str) -> bool:
    words = WORD.findall(text)
    in_lower_case = [word for word in words if word.isalpha() and word.islower()]
    if any(len(word) > _LONGEST_MINOR_WORD for word in in_lower_case) or _UNCASED_LETTER.search(text):
        return False
    may_be_prose = in_lower_case and _FINAL_STOP.search(text)
    return sum(word.istitle() for word in words[1:]) > (_MOST_NAMES if may_be_prose else 0)


def _usual_form(word: str, language: str, tokenizer: Tokenizer) -> str:
    """The form with fewer pieces, or with the more frequent first one: a vocabulary lists those first."""
    if len(word) == 1 or not word.istitle():
        return word
    lowered = capitals.lower(word, language)
    as_given, in_lower_case = ((len(ids), ids[0]) for ids in tokenizer.encode([word, lowered]))
    return lowered if in_lower_case < as_given and in_lower_case[0] <= _MOST_PIECES else word
