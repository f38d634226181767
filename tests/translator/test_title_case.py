import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt import Translator
from mt.config.sections import TokenizerConfig
from mt.tokenizer.learning import train_tokenizer
from mt.translator.title_case import in_sentence_case, is_title
from tests.toys import scripted, toy_lines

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
        ("We Open The File Of Mark In Paris.", "en", "We open the file of Mark In Paris."),
        ("We Save the File to Disk.", "en", "We save the file to disk."),
        ("Open Disk A", "en", "Open disk A"),
        ("Open NEW File of Tsvetan", "en", "Open NEW file of Tsvetan"),
        ("New Ilık", "tr", "New ılık"),
        ("We open the File", "en", "We open the File"),
        ("打开 New File", "zh", "打开 New File"),
        ("Open Paris Box", "en", "Open Paris Box"),
        ("(Open File)", "en", "(Open file)"),
        ('Save _File &Disk Ctrl+Open Disk-File "File"', "en", 'Save _File &Disk Ctrl+Open Disk-File "File"'),
        ("Open in May", "en", "Open in May"),
        ("New York", "en", "New York"),
    ],
)
def test_only_a_title_loses_capitals_and_only_those_that_the_corpus_lacks(tokenizer, text, language, expected):
    assert (in_sentence_case(text, language, tokenizer) if is_title(text) else text) == expected


@given(st.lists(st.sampled_from([*" ".join(PROSE).title().split(), "to", "%s", "3", "Über", "—", ""])).map(" ".join))
def test_nothing_but_case_changes(tokenizer, text):
    assert not is_title(text) or in_sentence_case(text, "en", tokenizer).lower() == text.lower()


def test_a_title_is_translated_as_its_sentence_is(trained):
    translator = Translator.load(trained)

    def is_common(word):
        is_spelled = not translator.tokenizer.unknown_characters(word.title())
        return is_spelled and len(word) > 1 and word.islower() and len(translator.tokenizer.encode([word])[0]) == 1

    # A first word that the corpus has only with a capital would pass for a name, and the next would keep its capital.
    lines = [line for line in toy_lines("test.en") if line[1:].islower()]
    sentences = [line for line in lines if all(map(is_common, line[:-1].lower().split()))][:10]
    assert len(sentences) == 10
    assert translator.translate([line.title() for line in sentences]) == translator.translate(sentences)


def test_a_copied_word_keeps_its_capital(trained):
    assert scripted(trained, lambda source: source.replace("Two", "Zwei")).translate("Two Books") == "Zwei Books"


def test_a_model_that_has_read_many_titles_gets_them_as_they_stand(trained):
    for reads_titles, expected in ((False, ["Two Books", "Two books"]), (True, ["Two Books"])):
        translator = scripted(trained, lambda _: "Zwei Bücher", metadata={"reads_titles": reads_titles})
        translator.translate("Two Books")
        assert translator.engine.searches == [expected]
