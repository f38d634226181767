"""Codes overrule the model, guesses do so as far as its corpus bears them out, and checks only warn or break ties."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt import Translator
from mt.markup import marks
from tests import families
from tests.toys import INPUTS, MINUTE, best_of, scripted, sets, write

INTO_FRENCH = {"directions": [("en", "fr")]}
MARK, SURE = marks.ALONE[0], -0.5


@pytest.mark.parametrize(
    ("source", "written", "warning"),
    [
        ("Wishlist Giveaway", "Wishlist Giveaway", "untranslated"),
        ("Ωμέγα και άλφα.", "Ωμέγα και άλφα.", "untranslated"),
        ("狗看见猫", "狗看见猫", "untranslated"),
        ("The backup was good.", "Die Sicherung Sicherung war gut.", "repeated"),
        ("The dog runs.", "Der Hund rennt weg rennt weg.", "repeated"),
        ("The dog runs.", "狗在跑步跑步。", "repeated"),
        ("SIP options", "SSP-Optionen", "names"),
        ("The SIP server", "Der Server", "names"),
        ("The dog", "Der &Hund", "signs"),
    ],
)
def test_nothing_suspect_passes_in_silence(untrained, source, written, warning):
    assert best_of(scripted(untrained, lambda _: {written: SURE}), source) == (written, (warning,))


@pytest.mark.parametrize(
    ("source", "written"),
    [
        ("Status", "Status"),
        ("Proxy URL", "Proxy URL"),
        ("Mini Player", "Mini-Player"),
        ("Dogs that see the cat", "Hunde, die die Katze sehen"),
        ("Never never again", "Niemals niemals wieder"),
        ("It has 4 GB", "Il a 4 Go"),
        ("At 11 PM", "Um 23.00 Uhr"),
        ("People came.", "Orang-orang datang."),
        ("It costs 1 trillion euros.", "Il coûte 1 000 000 000 000 euros."),
        ("No, no, no, no!", "Ah non non non non !"),
        ("Copy & paste", "Kopieren und einfügen"),
    ],
)
def test_a_right_translation_stays_as_it_is_and_has_no_warning(untrained, source, written):
    assert best_of(scripted(untrained, lambda _: written, metadata=INTO_FRENCH), source) == (written, ())


@pytest.mark.parametrize(("gap", "expected"), [(0.5, "Der Hund rennt schnell"), (12, "Der _Hund rennt")])
def test_a_check_chooses_only_among_hypotheses_that_are_about_as_likely(untrained, gap, expected):
    answers = {"Der _Hund rennt": -8, "Der Hund rennt schnell": -8 - gap}
    assert scripted(untrained, lambda _: answers).translate("The dog runs") == expected


@pytest.mark.parametrize(
    ("log_probability", "rate", "expected"),
    [
        (-12, 0.0, ("Es sind 7 Tage", ())),
        (-0.5, 0.0, ("Es ist 1 Woche", ("digits",))),
        (-12, 0.9, ("Es ist 1 Woche", ())),
    ],
    ids=["unsure", "sure", "translators do so too"],
)
def test_a_number_is_protected_unless_the_model_is_sure_or_its_corpus_differs(
    untrained, log_probability, rate, expected
):
    def answer(source):
        return {f"Es sind {MARK} Tage": -1} if MARK in source else {"Es ist 1 Woche": log_probability}

    rates = {"failure_rates": {"numbers": rate, "new_numbers": rate}}
    assert best_of(scripted(untrained, answer, metadata=rates), "It is 7 days") == expected


def test_training_measures_each_check_on_the_corpus(mt, tmp_path):
    rows = (
        f"it is {days} days for dog {days}.\tni siku siku nyingi kwa mbwa {'a' * (days % 9)}" for days in range(200)
    )
    cleaning = sets(data__cleaning__misaligned=False)
    mt(
        "train",
        "--corpus",
        write(tmp_path / "c.tsv", *rows),
        *MINUTE,
        *cleaning,
        "--steps",
        1,
        "--out",
        tmp_path / "run",
    )
    rates = Translator.load(tmp_path / "run").metadata.failure_rates
    assert [rates[each] for each in ("numbers", "short_doubling", "ending", "stutter")] == [1, 1, 1, 0]
    assert best_of(scripted(tmp_path / "run", lambda _: "ni siku siku"), "it is 3 days.") == ("ni siku siku", ())


def test_a_doubled_phrase_is_said_once_if_the_model_finds_that_about_as_likely(untrained):
    translator = scripted(untrained, lambda _: "Die Sicherung Sicherung Sicherung war gut.")
    translator.engine.score = lambda sources, _: [-6.0] * len(sources)
    assert best_of(translator, "The backup was good.") == ("Die Sicherung war gut.", ())


def test_an_acronym_is_protected_for_a_model_whose_corpus_has_none(trained):
    translator = scripted(trained, lambda source: f"Der {MARK if MARK in source else 'Hund'} rennt.")
    assert best_of(translator, "The IRT runs.") == ("Der IRT rennt.", ())


def test_a_bullet_between_texts_stays_whatever_the_model_writes(untrained):
    translator = scripted(untrained, lambda source: source.replace("•", "").replace("·", "").upper())
    assert translator.translate(["%1$s • %2$s left", "4 songs · 20 days"]) == ["%1$s • %2$s LEFT", "4 SONGS · 20 DAYS"]


def test_words_in_angle_brackets_or_after_a_star_are_translated(untrained):
    sources = ["<Unknown>", "<no title>", "*Required field"]
    assert scripted(untrained, str.upper).translate(sources) == [each.upper() for each in sources]


texts = st.lists(st.sampled_from(["dog", "Dog", "Dorim", "12", "%s", "(a)", "dog dog dog", MARK]), min_size=1).map(
    " ".join
)


@given(texts, texts)
def test_no_sentence_has_more_than_two_rounds_of_search(trained, source, written):
    translator = scripted(trained, lambda _: written)
    translator.translate(" ".join(source.split()[:6]))
    assert len(translator.engine.searches) <= 2


@pytest.fixture(scope="module")
def t5_small():
    return Translator.load(families.t5_small())


def test_no_guess_overrules_a_published_model(t5_small):
    times = (INPUTS / "rules/times.en").read_text("utf-8").splitlines()[1::2]
    translations = t5_small.translate(times, to="de")
    assert translations == t5_small.revised(raw=True).translate(times, to="de")
    assert "23.00 Uhr" in translations[0] and translations[2].endswith("usw.")


def test_a_percent_sign_is_doubled_only_in_a_printf_format(t5_small):
    _, printf, braces, _ = (INPUTS / "rules/percent.en").read_text("utf-8").splitlines()
    printf, braces = t5_small.translate([printf, braces], to="fr")
    assert printf % "x" == printf.replace("%s", "x").replace("10 %%", "10 %") and "10 %" in printf
    assert "50 % " in braces
