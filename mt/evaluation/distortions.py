"""Differences of spelling that a reader does not see, or does not mind, and that a score counts as errors."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence

import regex

from mt.evaluation.inputs import Inputs
from mt.evaluation.reading import Named
from mt.metrics import build_metric
from mt.text.tokenised import looks_tokenised

_SAMPLE_LINES = 500  # enough for an estimate, since each cause scores them four times
_LEAST_GAIN = 0.1  # in BLEU or chrF: the last digit that papers report
_LETTER = regex.compile(r"[\p{L}\p{M}]")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def _composed(line: str) -> str:
    return unicodedata.normalize("NFC", line)


def _with_plain_letters(line: str) -> str:
    """For those that NFC leaves as they are. Full-width punctuation is no accident."""
    if unicodedata.is_normalized("NFKC", line):
        return line
    composed = _composed(line)
    plain = _LETTER.sub(lambda letter: unicodedata.normalize("NFKC", letter[0]), composed)
    return line if plain == composed else _composed(plain)


def _visible(line: str) -> str:
    return line if line.isascii() else _INVISIBLE.sub("", line)


# For each cause: the spelling without it, and what to do.
_CAUSES: dict[str, tuple[Callable[[str], str], str]] = {
    "letters in another Unicode normal form, such as NFD,": (_composed, "Convert all files to NFC."),
    "full-width letters, ligatures or presentation forms": (_with_plain_letters, "Write plain letters, as NFKC does."),
    "invisible characters, such as zero-width spaces,": (_visible, "Remove them, or use them alike in all files."),
}


def distortions(inputs: Inputs) -> list[str]:
    """Warnings only: the scores stay sacreBLEU's, of the files as they are."""
    references = inputs.references
    tokenised = [
        f"{name} looks tokenised, so the scores cannot be compared with others. Score plain text."
        for name, lines in (*references, *inputs.systems)
        if looks_tokenised(lines)
    ]
    return tokenised + [each for system in inputs.systems for each in _costly_spellings([system, *references], inputs)]


def _costly_spellings(files: Sequence[Named], inputs: Inputs) -> Iterator[str]:
    """For a system and its references. What costs no points is no fault, like joiners that both have."""
    sample = [lines[:: 1 + len(lines) // _SAMPLE_LINES] for _, lines in files]
    for cause, (respell, advice) in _CAUSES.items():
        respelled = [list(map(respell, lines)) for lines in sample]
        names = [name for (name, _), old, new in zip(files, sample, respelled, strict=True) if old != new]
        if not names:
            continue
        bleu, chrf = (_score(name, respelled, inputs) - _score(name, sample, inputs) for name in ("bleu", "chrf"))
        if max(bleu, chrf) >= _LEAST_GAIN:
            yield (
                f"{cause} in {' and '.join(names)} cost {files[0].name} about {max(bleu, 0):.1f} BLEU "
                f"and {max(chrf, 0):.1f} chrF. {advice}"
            )


def _score(name: str, files: Sequence[list[str]], inputs: Inputs) -> float:
    hypotheses, *references = files
    return float(build_metric(name, inputs.tokenizer).corpus_score(hypotheses, references).score)
