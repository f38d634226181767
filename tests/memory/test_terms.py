import pytest

from mt.markup import marks
from mt.memory.glossary import count_term
from mt.translator.translator import Translator
from tests.toys import INPUTS, best_of, scripted, toy_flags, write


def test_terms_are_not_replaced_inside_options_and_paths(mt, untrained):
    output = mt("translate", untrained, "-i", INPUTS / "text/options.en", "--glossary", INPUTS / "memory/terms.tsv").out
    assert "--output-file=FILE" in output and "/etc/file/magic" in output and "Datei" not in output


def test_quotes_around_a_term_are_no_part_of_it_and_the_earlier_glossary_wins(mt, untrained, tmp_path):
    second = write(tmp_path / "b.tsv", "dog\tKöter", "cat\tMieze")
    glossaries = "--glossary", INPUTS / "memory/quoted-terms.tsv", "--glossary", second
    output = mt("translate", untrained, *glossaries, stdin="The dog sees a cat.").out
    assert "Wauwau" in output and "Mieze" in output and "Köter" not in output and '"' not in output


@pytest.mark.parametrize(
    ("text", "as_written", "inflected"),
    [
        ("die Datei.", 1, 1),
        ("der Dateiname", 1, 1),
        ("die Dateien", 0, 1),
        ("die Textdatei", 0, 1),
        ("das Datum", 0, 0),
    ],
)
def test_an_inflected_term_counts_only_if_that_is_asked_for(text, as_written, inflected):
    assert (count_term("Datei", text, False), count_term("Datei", text, True)) == (as_written, inflected)


@pytest.mark.parametrize(
    ("term", "text", "as_written", "inflected"),
    [
        ("Tab", "die Tabelle", 0, 0),
        ("Tab", "die Tab-Leiste", 1, 1),
        ("Tab", "zwei Tabs", 0, 1),
        ("Datei", "ein Update", 0, 0),
        ("Konto", "der Kontakt", 0, 0),
        ("Konto", "die Konten", 0, 1),
        ("Seite", "seit gestern", 0, 0),
        ("папка", "в папке", 0, 1),
        ("izin", "İzin gerekli", 1, 1),
        ("ijs", "IJs is koud", 1, 1),
        ("文件", "打开PDF文件夹", 1, 1),
    ],
)
def test_another_word_does_not_pass_for_the_term(term, text, as_written, inflected):
    assert (count_term(term, text, False), count_term(term, text, True)) == (as_written, inflected)


def test_a_term_follows_the_sentence_in_its_capitals(untrained, tmp_path):
    translator = Translator.load(
        untrained, glossary=write(tmp_path / "t.tsv", "delete\tentfernen", "IT\tEDV", "npm\tnpm")
    )
    assert translator.translate(["Delete", "delete", "Npm", "IT"]) == ["Entfernen", "entfernen", "npm", "EDV"]
    assert "EDV" not in translator.translate("it")


def test_a_model_learns_to_read_terms_unasked(trained):
    assert Translator.load(trained).metadata.reads_terms


@pytest.mark.parametrize(("inflect", "expected"), [(False, "die Kiste"), (True, "zwei Kisten")])
def test_a_term_that_the_model_does_not_write_is_put_in(untrained, tmp_path, inflect, expected):
    def answer(source):
        return (
            "zwei Kisten" if marks.TERM_START in source else f"die {marks.ALONE[0]}" if "car" not in source else "Auto"
        )

    glossary = write(tmp_path / "t.tsv", "car\tKiste")
    translator = scripted(untrained, answer, metadata={"reads_terms": True}, glossary=glossary, inflect_terms=inflect)
    assert translator.translate("the car") == expected


def test_data_writes_a_first_glossary_that_can_be_used_and_is_never_overwritten(mt, trained, tmp_path):
    command = "data", *toy_flags(), "--terms", tmp_path / "terms.tsv"
    mt(*command)
    terms = dict(line.split("\t") for line in (tmp_path / "terms.tsv").read_text("utf-8").splitlines())
    assert {"en": "de", "horse": "Pferd", "flower": "Blume"}.items() <= terms.items() and "sees" not in terms
    assert "Pferd" in mt("translate", trained, "--glossary", tmp_path / "terms.tsv", stdin="The horse sees a cat.").out
    assert "exists" in mt(*command, expect=2).err


@pytest.mark.parametrize("rows", [["cat\tKatze", "cat\tMieze"], ["cat\tKatze; Mieze"], ["cat\tKatze;Mieze;"]])
@pytest.mark.parametrize(("written", "expected"), [("Mieze", "Mieze"), ("Katze", "Katze"), ("Kuh", "Katze")])
@pytest.mark.parametrize("reads", [True, False])
def test_any_of_a_terms_translations_will_do_and_the_first_is_put_in(
    untrained, tmp_path, reads, rows, written, expected
):
    def answer(source):
        return f"eine {marks.ALONE[0] if marks.ALONE[0] in source else written}"

    glossary = write(tmp_path / "t.tsv", "en\tde", *rows)
    translator = scripted(untrained, answer, metadata={"reads_terms": reads}, glossary=glossary)
    assert best_of(translator, "a cat") == (f"eine {expected}", ())


def test_the_checks_pass_over_a_term_but_not_over_the_rest(untrained, tmp_path):
    glossary = write(tmp_path / "t.tsv", "drive\tUSB-Stick; Speicher", "research\tF&amp;E")
    answers = {"Insert drive": "Speicher einstecken", "The drive was opened": "The Speicher was opened"}
    translator = scripted(untrained, lambda source: answers.get(source, "nichts"), glossary=glossary)
    assert [best_of(translator, source)[1] for source in answers] == [(), ("untranslated",)]
    assert translator.translate("research") == "F&amp;E"
