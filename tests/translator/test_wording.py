from hypothesis import given
from hypothesis import strategies as st

from mt.translator.wording import with_approved_wording
from tests.toys import toy_tokenizer

texts = st.lists(st.sampled_from(["der", "Hund", "Köter", "sieht", "Katzen", ","]), min_size=1).map(" ".join)


def merged(translation, approved, habitual):
    tokenizer = toy_tokenizer()
    return tokenizer.decode(with_approved_wording(*tokenizer.encode([translation, approved, habitual]), tokenizer))


def test_a_habit_is_undone_and_what_the_source_changed_stays():
    approved, habitual = "Der Köter sieht eine Katze.", "Der Hund sieht eine Katze."
    assert merged("Der Hund sieht zwei Bücher.", approved, habitual) == "Der Köter sieht zwei Bücher."
    assert merged("Der Mann sieht eine Katze.", approved, habitual) == "Der Mann sieht eine Katze."


@given(texts, texts)
def test_a_model_without_habits_is_left_alone_and_one_with_nothing_else_gives_the_match(translation, approved):
    assert merged(translation, approved, approved) == translation
    assert merged(translation, approved, translation) == approved
