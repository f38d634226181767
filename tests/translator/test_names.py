import random
import shutil
from itertools import permutations

import pytest

from mt import Translator
from mt.checks.names import KnownWords, keeping, lost_names
from mt.config.loading import revise
from mt.engines.protocol import Hypothesis
from mt.text import marks
from tests.toys import SMALL, sets, toy_lines, write

# It learns to place a placeholder, and too little of spelling to copy a word.
RECIPE = *SMALL, "--steps", 200, *sets(training__markup=0.6, training__noise=0.01)


def named_pairs(spelled):
    chance = random.Random(0)
    names = ["".join(chance.choices("abcdefgh", k=6)).title() for _ in range(200)]
    lines = zip(names, toy_lines("train.en"), toy_lines("train.de"), strict=False)
    return [(f"{name}: {source}", f"{spelled(name)}: {target}") for name, source, target in lines]


def test_a_corpus_keeps_names_unless_it_transliterates_them_or_has_none():
    cyrillic = str.maketrans("abcdefghABCDEFGH", "абцдефгхАБЦДЕФГХ")
    assert keeping(named_pairs(str)).names
    assert not keeping(named_pairs(lambda name: name.translate(cyrillic))).names
    assert not keeping(list(zip(toy_lines("train.en"), toy_lines("train.de"), strict=True))).names


def test_a_new_name_has_a_capital_and_was_not_seen_in_any_case():
    words = KnownWords.of(["open the fi_le", "Zürich için ışık"], first_words_too=True)
    assert words.new_names("İçin Işık") == []
    assert words.new_names("Open the File in Okular, ZÜRICH or kate") == ["Okular"]


def test_a_new_first_word_is_a_name_only_if_the_corpus_keeps_those():
    words = ["".join(letters) for letters in permutations("aeklmn", 4)]
    assert keeping([(f"X{word} tuli", f"X{word} came") for word in words]) == (True, True)
    assert keeping([(f"T{word} tuli X{word}", f"To the house came X{word}") for word in words]) == (True, False)
    assert KnownWords.of(["tuli"], first_words_too=False).new_names("– Taloomme tuli Okular") == ["Okular"]
    assert KnownWords.of(["tuli"], first_words_too=True).new_names("Okular tuli") == ["Okular"]


@pytest.mark.parametrize("name", ["JPEG", "LaTeX", "ЮНЕСКО"])
def test_a_first_word_with_a_second_capital_is_a_name_in_any_corpus_that_keeps_names(name):
    assert KnownWords.of(["tuli"], first_words_too=False).new_names(f"{name} tuli") == [name]


@pytest.mark.parametrize(
    ("translation", "name", "source", "expected"),
    [
        ("Widzę Annę i Kuciaka", "Anna", "I see Anna and Kuciak", True),
        ("Widzę Annę i Kuciaka", "Kuciak", "I see Anna and Kuciak", True),
        ("我看见Kuciak了", "Kuciak", "I see Kuciak", True),
        ("Okuläre", "Okular", "Okular", False),
        ("by Draghi and Draps", "Draga", "por Draghi y Draga", False),
        ("by Draghi and Draga", "Draga", "por Draghi y Draga", True),
    ],
)
def test_a_name_may_take_an_ending(translation, name, source, expected):
    assert lost_names([name], source, translation) == ([] if expected else [name])


@pytest.fixture(scope="module")
def keeper(mt, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keeper")
    corpus = write(folder / "c.tsv", "en\tde", *map("\t".join, named_pairs(str)), "12 dogs\t12 Hunde")
    mt("train", "--corpus", corpus, *RECIPE, "--out", folder / "run")
    return folder / "run"


def scripted(model, answer, **resources):
    """A translator whose engine writes `answer(source)`, and that shows it terms and near matches."""

    class Scripted:
        can_sample = False

        def generate(self, requests, config, no_repeats=0):
            texts = [answer(translator.tokenizer.decode(request.source[:-1])) for request in requests]
            return [[Hypothesis(ids, -1.0)] for ids in translator.tokenizer.encode(texts)]

    translator = Translator.load(model, **resources)
    translator.engine = Scripted()
    translator.metadata = revise(translator.metadata, {"reads_terms": True, "reads_matches": True})
    return translator


def garbling(source):
    return source.replace("Dorim", "Dim").replace("12 ", "")


def test_of_many_names_only_the_lost_one_is_protected_if_the_model_cannot_place_them_all(keeper):
    def forgetful(source):
        return "The dog sees." if sum(map(source.count, marks.ALL)) > 1 else source.replace("Dorim", "Dim")

    source = "The dog sees Amrit, Dorim and Bimrot."
    assert scripted(keeper, forgetful).translate(source) == source


@pytest.mark.parametrize("source", ["Dorim", "Amrit Dorim", "Amrit, Dorim."])
def test_a_line_of_names_alone_is_copied_if_the_model_garbles_one(keeper, source):
    translator = scripted(keeper, lambda source: source.replace("Dorim", "Dim") + " Hund")
    assert translator.translate(source) == source


def test_a_lost_name_and_a_lost_number_are_protected_together(keeper):
    source = "The dog sees Dorim and 12 cats."
    assert scripted(keeper, garbling).translate(source) == source


def test_a_name_that_the_glossary_translates_is_not_lost(keeper, tmp_path):
    def answer(source):
        return "Der Hund sieht das Tirom." if "Dorim" in source else source

    translator = scripted(keeper, answer, glossary=write(tmp_path / "terms.tsv", "en\tde", "Dorim\tTirom"))
    assert translator.translate("The dog sees Dorim.") == "Der Hund sieht das Tirom."


@pytest.mark.parametrize("entry", ["The dog sees Dorim", "the dog sees dorim", "The cat sees Dorim."])
def test_a_name_that_a_near_match_translates_is_not_lost(keeper, tmp_path, entry):
    approved = "Die Katze sieht Tirom." if "cat" in entry else "Der Hund sieht Tirom."

    def answer(source):
        if any(mark in source for mark in marks.ALONE):
            return source
        return approved if source == entry else "Der Hund sieht Tirom."

    translator = scripted(keeper, answer, memory=write(tmp_path / "memory.tsv", "en\tde", f"{entry}\t{approved}"))
    assert translator.translate("The dog sees Dorim.") == "Der Hund sieht Tirom."


def test_a_number_with_letters_is_not_copied_like_a_name(keeper):
    assert scripted(keeper, lambda source: "22 Hunde").translate("12dogs") != "12dogs"


def test_a_name_after_a_first_word_that_is_protected_is_still_a_name(keeper, tmp_path):
    config = shutil.copytree(keeper / "model", tmp_path / "model") / "config.yaml"
    text = config.read_text("utf-8")
    assert "keeps_first_words: true" in text
    config.write_text(text.replace("keeps_first_words: true", "keeps_first_words: false"), "utf-8")
    translator = scripted(config.parent, garbling, glossary=write(tmp_path / "terms.tsv", "en\tde", "dog\thund"))
    assert translator.translate("12 Dorim cats") == "12 Dorim cats"
    assert translator.translate("Dog Dorim sees a cat.") == "Hund Dorim sees a cat."
    assert translator.translate("Dog Dorim") == "Hund Dorim"


def test_a_term_is_not_a_lost_name_because_a_longer_name_begins_like_it(keeper, tmp_path):
    def answer(source):
        return "Der Hund sieht das Tirom und Dorimat." if "Dorim " in source else source

    translator = scripted(keeper, answer, glossary=write(tmp_path / "terms.tsv", "en\tde", "Dorim\tTirom"))
    assert translator.translate("The dog sees Dorim and Dorimat.") == "Der Hund sieht das Tirom und Dorimat."


def test_a_name_that_a_near_match_translates_stays_so_when_another_is_protected(keeper, tmp_path):
    memory = write(
        tmp_path / "memory.tsv", "en\tde", "The dog sees Dorim and the cat.\tDer Hund sieht Tirom und die Katze."
    )

    def answer(source):
        other = next((mark for mark in marks.ALONE[::-1] if mark in source), "Amt")
        return f"Der Hund sieht Tirom und {other}." if "Dorim" in source else source

    translator = scripted(keeper, answer, memory=memory)
    assert translator.translate("The dog sees Dorim and Amrit.") == "Der Hund sieht Tirom und Amrit."


def test_a_near_match_translates_a_name_even_if_its_result_is_refused(keeper, tmp_path):
    memory = write(tmp_path / "memory.tsv", "en\tde", "The cat sees Dorim.\tDie Katze sieht Tirom.")

    def answer(source):
        if "Katze" in source or "cat" in source:
            return "Die Katze sieht Tirom."
        return "Der Hund sieht Tirom." if "Dorim" in source else source

    assert scripted(keeper, answer, memory=memory).translate("The dog sees Dorim.") == "Der Hund sieht Tirom."


def test_a_model_that_cannot_copy_keeps_many_new_names_and_so_does_its_export(mt, keeper, tmp_path):
    def kept(model):
        names = ["".join(letters).title() for letters in permutations("mirt")]
        sources = [
            f"{line.rsplit(maxsplit=1)[0]} {name}." for line, name in zip(toy_lines("test.en"), names, strict=False)
        ]
        return sum(map(str.__contains__, Translator.load(model).translate(sources), names))

    mt("export", keeper, "--quantization", "fp32", "--out", tmp_path / "export")
    unaided = shutil.copytree(keeper / "model", tmp_path / "unaided") / "config.yaml"
    unaided.write_text(unaided.read_text("utf-8").replace("keeps_names: true", "keeps_names: false"), "utf-8")
    assert min(kept(keeper), kept(tmp_path / "export")) >= kept(unaided.parent) + 4


def test_a_run_writes_its_known_words_again(mt, keeper):
    file = keeper / "model/known_words.npy"
    whole = file.read_bytes()
    file.write_bytes(whole[:100])
    assert "known_words.npy is missing or damaged" in mt("translate", keeper, stdin="A dog.\n", expect=2).err
    mt("train", "--corpus", keeper.parent / "c.tsv", *RECIPE, "--out", keeper)
    assert file.read_bytes() == whole
