import json
import re

import ctranslate2
import pytest
import sentencepiece

from mt.markup import marks
from tests.toys import INPUTS, TOY, toy_lines, write

LINES = [*toy_lines("test.en")[:20], "The dog sees %s. A cat  sees 12 <b>Books</b>", " THE DOG ", "和平"]


def unspaced_marks(line):
    return re.sub(f" *([{marks.OPENING}]) *", r"\1", line)


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("model", ["exported", "trained"])
def test_raw_gives_what_ctranslate2_gives_by_itself(mt, request, exported, model, beam):
    pieces = sentencepiece.SentencePieceProcessor(str(exported / "tokenizer.model"))
    results = ctranslate2.Translator(str(exported)).translate_batch(pieces.encode(LINES, out_type=str), beam_size=beam)
    outcome = mt(
        "translate", request.getfixturevalue(model), "--raw", "--strict", "--beam", beam, stdin="\n".join(LINES)
    )
    # Our tokenizer puts a space before an opening mark, and SentencePiece after it.
    expected = [pieces.decode(each.hypotheses[0]) for each in results]
    assert list(map(unspaced_marks, outcome.out.splitlines())) == list(map(unspaced_marks, expected))


def test_raw_loses_no_line_and_cuts_none_off(mt, trained):
    blank, long = mt("translate", trained, "--raw", stdin="\n" + "The dog sees a cat. " * 60).out.split("\n")[:2]
    assert not blank and long.count("Der Hund sieht eine Katze.") == 60


def test_evaluate_scores_the_raw_output(mt, trained, tmp_path):
    source = write(tmp_path / "source", *LINES[-3:])
    reference = write(tmp_path / "reference", *mt("translate", trained, "--raw", "-i", source).out.splitlines())
    command = "evaluate", "--model", trained, "--source", source, "--ref", reference, "--json"
    raw, usual = (json.loads(mt(*command, *flags).out)["systems"][0]["chrf"]["score"] for flags in (["--raw"], []))
    assert raw == pytest.approx(100) and usual < 90


def test_raw_refuses_what_it_would_ignore_or_break(mt, trained):
    assert "--raw" in mt("translate", trained, "--raw", "-i", INPUTS / "documents/page.html", expect=2).err
    glossary = "--glossary", INPUTS / "memory/terms.tsv"
    assert "--raw" in mt("translate", trained, "--raw", *glossary, "-i", TOY / "test.en", expect=2).err
