import random
import shutil
from itertools import permutations

import pytest
import yaml

from mt import Translator
from mt.checks.names import KnownWords, lost_names, new_names
from mt.markup import marks
from tests import toys
from tests.toys import MINUTE, SMALL, best_of, sets, toy_lines, write

# It learns to place a placeholder, and too little of spelling to copy a word.
RECIPE = *SMALL, "--steps", 200, *sets(training__markup=0.6, training__noise=0.01)


def named_pairs(spelled):
    chance = random.Random(0)
    names = ["".join(chance.choices("abcdefgh", k=6)).title() for _ in range(200)]
    lines = zip(names, toy_lines("train.en"), toy_lines("train.de"), strict=False)
    return [(f"{name}: {source}", f"{spelled(name)}: {target}") for name, source, target in lines]


@pytest.fixture
def learned(mt, tmp_path):
    """What training finds in these pairs."""

    def metadata(pairs):
        out = tmp_path / str(len(list(tmp_path.iterdir())))
        corpus = write(out.with_suffix(".tsv"), "fi\tde", *map("\t".join, pairs))
        mt("train", "--corpus", corpus, *MINUTE, "--steps", 1, *sets(data__cleaning__misaligned=False), "--out", out)
        return Translator.load(out).metadata

    return metadata


def test_a_corpus_keeps_names_unless_it_transliterates_them(learned):
    cyrillic = str.maketrans("abcdefghABCDEFGH", "абцдефгхАБЦДЕФГХ")
    kept = learned(named_pairs(str))
    assert (kept.keeps_names, kept.keeps_first_words, kept.name_ending) == (True, True, 0)
    assert not learned(named_pairs(lambda name: name.translate(cyrillic))).keeps_names


def test_the_corpus_shows_how_much_of_a_name_may_change_and_whether_first_words_are_names(learned):
    words = ["".join(letters) for letters in permutations("aeklmn", 4)]
    found = learned([(f"T{word} tuli X{word}ha", f"Bydlím v X{word}ze") for word in words])
    assert (found.keeps_names, found.keeps_first_words, found.name_ending) == (True, False, 2)


def test_a_new_name_has_a_capital_and_was_not_seen_in_any_case():
    words = KnownWords.of(["open", "file", "Zürich", "için", "ışık"])
    assert new_names("İçin Işık", words, True) == []
    assert new_names("Open the File in Okular, ZÜRICH, kate or SIP at 4 GB", words, True) == ["Okular", "SIP"]


@pytest.mark.parametrize(("name", "always"), [("JPEG", True), ("LaTeX", True), ("ЮНЕСКО", True), ("Okular", False)])
def test_a_first_word_is_a_name_if_it_has_a_second_capital_or_the_corpus_keeps_those(name, always):
    words = KnownWords.of(["tuli"])
    assert new_names(f"– {name} tuli", words, True) == [name]
    assert new_names(f"– {name} tuli", words, False) == [name] * always


@pytest.mark.parametrize(
    ("translation", "name", "source", "ending", "is_kept"),
    [
        ("Widzę Annę i Kuciaka", "Anna", "I see Anna and Kuciak", 1, True),
        ("Widzę Annę i Kuciaka", "Kuciak", "I see Anna and Kuciak", 0, True),
        ("v Bakuze", "Bakuha", "in Bakuha", 2, True),
        ("v Bakuze", "Bakuha", "in Bakuha", 1, False),
        ("我看见Kuciak了", "Kuciak", "I see Kuciak", 0, True),
        ("Okuläre", "Okular", "Okular", 1, False),
        ("by Draghi and Draps", "Draga", "por Draghi y Draga", 1, False),
    ],
)
def test_a_name_may_take_an_ending(translation, name, source, ending, is_kept):
    assert lost_names([name], source, translation, ending) == ([] if is_kept else [name])


@pytest.fixture(scope="module")
def keeper(mt, tmp_path_factory):
    folder = tmp_path_factory.mktemp("keeper")
    corpus = write(folder / "c.tsv", "en\tde", *map("\t".join, named_pairs(str)), "12 dogs\t12 Hunde")
    mt("train", "--corpus", corpus, *RECIPE, "--out", folder / "run")
    return folder / "run"


def scripted(model, answer, **resources):
    return toys.scripted(model, answer, metadata={"reads_terms": True, "reads_matches": True}, **resources)


def garbling(source):
    return source.replace("Dorim", "Dim").replace("12 ", "")


def test_of_many_names_only_the_lost_one_is_protected(keeper):
    def forgetful(source):
        return "The dog sees." if sum(map(source.count, marks.ALL)) > 1 else source.replace("Dorim", "Dim")

    source = "The dog sees Amrit, Dorim and Bimrot."
    assert scripted(keeper, forgetful).translate(source) == source


@pytest.mark.parametrize("source", ["Dorim", "Amrit Dorim", "Amrit, Dorim."])
def test_a_line_of_names_alone_is_copied_if_the_model_garbles_one(keeper, source):
    translator = scripted(keeper, lambda source: source.replace("Dorim", "Dim") + " Hund")
    assert translator.translate(source) == source


def test_a_name_that_even_a_mark_does_not_bring_back_is_not_lost_in_silence(keeper):
    assert best_of(scripted(keeper, lambda _: "Der Hund sieht Dim."), "The dog sees Dorim.")[1]


def test_a_model_that_is_sure_of_another_form_of_a_name_keeps_it(keeper):
    translator = scripted(keeper, lambda source: {"Der Hund sieht Dorzim.": -0.5} if "Dorim" in source else source)
    assert best_of(translator, "The dog sees Dorim.") == ("Der Hund sieht Dorzim.", ("names",))


@pytest.mark.parametrize(("language", "expected"), [("en", True), ("fi", False)])
def test_a_model_whose_corpus_was_not_measured_keeps_first_words_only_from_english(
    keeper, tmp_path, language, expected
):
    config = shutil.copytree(keeper / "model", tmp_path / "model") / "config.yaml"
    stored = yaml.safe_load(config.read_bytes()) | {"keeps_first_words": False, "directions": [[language, "de"]]}
    del stored["failure_rates"]
    config.write_text(yaml.safe_dump(stored | {"format": 1}), "utf-8")
    assert Translator.load(config.parent).metadata.keeps_first_words == expected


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
