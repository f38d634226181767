import json

import pytest
import sacrebleu

from tests.corpus.catalogues import DE, EN, gettext_file
from tests.toys import write

OUTPUT = [DE[0], DE[5], DE[2].replace("D", "Ein d"), "Unsinn"]


def spelled(path, texts, order=range(4)):
    rows = [(f"key{n}", EN[n], texts[n]) for n in order]
    match path.suffix:
        case ".po" | ".mo":
            return gettext_file(path, "de", [row[1:] for row in rows])
        case ".json":
            return write(path, json.dumps({key: text for key, _, text in rows}, indent=1))
        case ".xml":
            return write(path, "<resources>", *(f'<string name="{r[0]}">{r[2]}</string>' for r in rows), "</resources>")
        case ".xlf":
            units = (
                f'<trans-unit resname="{k}"><source>{s}</source><target>{t}</target></trans-unit>' for k, s, t in rows
            )
            return write(path, '<xliff><file source-language="en" target-language="de">', *units, "</file></xliff>")
        case ".csv":
            return write(path, "id,en,de", *(f'{key},"{source}","{text}"' for key, source, text in rows))
        case ".tsv":
            return write(path, *("\t".join(row[1:]) for row in rows))
    return write(path, *(row[2] for row in rows))


def chrf(mt, *arguments):
    return json.loads(mt("evaluate", *arguments, "--json").out)["systems"][0]["chrf"]["score"]


@pytest.mark.parametrize("suffixes", ["po po", "mo xlf", "json json", "xml xml", "xlf csv", "csv tsv", "tsv po"])
def test_texts_are_scored_by_key_and_syntax_is_not(mt, tmp_path, suffixes):
    reference, output = (tmp_path / f"{name}.{suffix}" for name, suffix in zip("ab", suffixes.split(), strict=True))
    score = chrf(mt, "--ref", spelled(reference, DE), "--hyp", spelled(output, OUTPUT, [2, 0, 3, 1]))
    assert score == pytest.approx(sacrebleu.corpus_chrf(OUTPUT, [DE[:4]]).score)


@pytest.mark.parametrize("suffixes", ["po txt", "txt json"])
def test_plain_lines_go_with_a_structured_file_in_order(mt, tmp_path, suffixes):
    reference, output = (tmp_path / f"{name}.{suffix}" for name, suffix in zip("ab", suffixes.split(), strict=True))
    score = chrf(mt, "--ref", spelled(reference, DE), "--hyp", spelled(output, OUTPUT))
    assert score == pytest.approx(sacrebleu.corpus_chrf(OUTPUT, [DE[:4]]).score)


@pytest.mark.parametrize("suffix", ["tsv", "csv"])
def test_plain_lines_may_be_named_as_a_table(mt, tmp_path, suffix):
    lines = write(tmp_path / f"a.{suffix}", "Ja, gut", 'Nein, "danke')
    assert chrf(mt, "--ref", lines, "--hyp", write(tmp_path / "b.txt", "Ja, gut", 'Nein, "danke')) == 100


def test_a_catalogue_of_nonsense_fails_a_gate_and_a_missing_text_counts_as_empty(mt, tmp_path):
    reference = spelled(tmp_path / "a.po", DE)
    mt("evaluate", "--ref", reference, "--hyp", spelled(tmp_path / "b.po", ["xq"] * 4), "--min-chrf", 60, expect=3)
    partial = spelled(tmp_path / "c.po", DE, [0, 1, 3])
    assert "lacks 1 of the 4 texts" in mt("evaluate", "--ref", reference, "--hyp", partial).err
    assert chrf(mt, "--ref", reference, "--hyp", partial) == sacrebleu.corpus_chrf([*DE[:2], "", DE[3]], [DE[:4]]).score
    other = gettext_file(tmp_path / "d.po", "de", [("Other", "Anders")])
    assert "no key in common" in mt("evaluate", "--ref", reference, "--hyp", other, expect=2).err


def test_a_model_and_the_catalogue_that_it_filled_score_alike(mt, trained, tmp_path):
    reference, filled = spelled(tmp_path / "a.po", OUTPUT), tmp_path / "filled.po"
    mt("translate", trained, "-i", spelled(tmp_path / "empty.po", [""] * 4), "-o", filled)
    assert 30 < chrf(mt, "--ref", reference, "--hyp", filled) == chrf(mt, "--ref", reference, "--model", trained) < 100
    mt("report", "--ref", reference, "--hyp", filled, "--out", tmp_path / "page.html")
    assert "msgstr" not in (tmp_path / "page.html").read_text("utf-8")
