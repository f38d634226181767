import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt import Translator
from mt.config.sections import TokenizerConfig
from mt.text.title_case import in_sentence_case
from mt.text.tokenizer_training import train_tokenizer
from tests.toys import Echo, toy_lines, write

PROSE = [
    "The man may open the file and save it to the disk.",
    "Open the new file in Paris, with a bill for Mark.",
    "We save the disk of Mark in the new ılık box.",
    "It is the bill that we open in Paris.",
]


@pytest.fixture(scope="module")
def tokenizer():
    return train_tokenizer(PROSE * 20, TokenizerConfig(vocab_size=1000))


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Open File", "en", "Open file"),
        ("Save to Disk...", "en", "Save to disk..."),
        ("Save File?", "en", "Save file?"),
        ("We Open The File Of Mark In Paris.", "en", "We open the file of Mark in Paris."),
        ("We Save the File to Disk.", "en", "We save the file to disk."),
        ("Open Disk A", "en", "Open disk A"),
        ("Open NEW File of Tsvetan", "en", "Open NEW file of Tsvetan"),
        ("New Ilık", "tr", "New ılık"),
        ("It is Bill.", "en", "It is Bill."),
        ("We open the File", "en", "We open the File"),
        ("打开 New File", "zh", "打开 New File"),
        ("New File", "de-AT", "New File"),
        ("New File", "und", "New File"),
        ("(Open File)", "en", "(Open file)"),
        ("5 May", "en", "5 May"),
        ('Save _File &Disk Ctrl+Open Disk-File "File"', "en", 'Save _File &Disk Ctrl+Open Disk-File "File"'),
        ("New York", "en", "New York"),
    ],
)
def test_only_a_title_loses_capitals_and_only_those_that_the_corpus_lacks(tokenizer, text, language, expected):
    assert in_sentence_case(text, language, tokenizer) == expected


@given(st.lists(st.sampled_from([*" ".join(PROSE).title().split(), "to", "%s", "3", "Über", "—", ""])).map(" ".join))
def test_nothing_but_case_changes(tokenizer, text):
    assert in_sentence_case(text, "en", tokenizer).lower() == text.lower()


def test_a_title_is_translated_as_its_sentence_is(trained):
    translator = Translator.load(trained)

    def is_common(word):
        is_spelled = not translator.tokenizer.unknown_characters(word.title())
        return is_spelled and len(word) > 1 and word.islower() and len(translator.tokenizer.encode([word])[0]) == 1

    sentences = [line for line in toy_lines("test.en") if all(map(is_common, line[:-1].split()[1:]))][:10]
    assert len(sentences) == 10
    assert translator.translate([line.title() for line in sentences]) == translator.translate(sentences)


def test_a_title_beside_a_near_match_is_read_as_it_stands(trained, tmp_path):
    config = shutil.copytree(trained / "model", tmp_path / "model") / "config.yaml"
    config.write_text(config.read_text("utf-8").replace("reads_matches: false", "reads_matches: true"), "utf-8")
    memory = write(tmp_path / "memory.tsv", "en\tde", "The Dog Sees The Bird\tDer Hund sieht den Vogel")
    translator = Translator.load(config.parent, memory=memory)
    translator.engine = Echo(translator.tokenizer)
    translator.translate("The Dog Sees The Book")
    assert "The Dog Sees The" in translator.engine.seen[0]
