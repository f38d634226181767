import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt.config.presets import shape
from mt.config.sections import TrainingConfig
from mt.devices.hardware import Hardware
from mt.model.size import layer_weights
from mt.training.corpus_size import CorpusSize
from mt.training.recipe import choose_recipe
from mt.training.schedule import rate_factor
from mt.training.state import State

LAPTOP, CARD = Hardware("cpu", "fp32", 1e11), Hardware("cuda", "bf16", 5e14, 8e10)


def recipe(tokens=5e5, hardware=LAPTOP, characters=100, model=None, **training):
    return choose_recipe(
        {"training": training, "model": model or {}}, CorpusSize(tokens, 1.0, characters, 20, 500), hardware
    )


@given(st.floats(1.5, 9.5), st.floats(0, 6), st.sampled_from([LAPTOP, CARD]))
def test_more_time_never_gives_a_smaller_model(log_tokens, log_seconds, hardware):
    short, long = (recipe(10**log_tokens, hardware, time=factor * 10**log_seconds) for factor in (1, 4))
    assert sum(layer_weights(short.model)) <= sum(layer_weights(long.model))
    assert short.model.width % (2 * short.model.heads) == 0


@pytest.mark.parametrize(
    ("corpus_tokens", "steps", "width"), [(9e5, 2_800, 128), (9e5, 8_000, 160), (3.5e6, 36_000, 256)]
)
def test_it_takes_the_shapes_that_won_on_news_and_on_talks(corpus_tokens, steps, width):
    assert recipe(corpus_tokens, steps=steps, batch_tokens=1000).model.width == width


@pytest.mark.parametrize(
    ("budget", "pairs"), [({"time": 30}, 400), ({"time": 10**5}, 3000), ({"steps": 5}, 3000), ({"epochs": 1}, 3000)]
)
def test_only_a_short_time_validates_on_fewer_pairs(budget, pairs):
    assert recipe(1e7, **budget).training.valid_pairs == pairs


def test_a_corpus_that_is_repeated_more_gets_more_dropout():
    assert recipe(1e8, time=600).training.dropout == 0 < recipe(1e5, time=600).training.dropout


@pytest.mark.parametrize(("corpus_tokens", "steps"), [(9.3e5, 36_000), (1.7e5, 7_500)], ids=["news", "6000-pairs"])
def test_a_model_that_is_large_for_its_corpus_gets_the_dropout_that_stopped_overfitting(corpus_tokens, steps):
    assert 0.14 <= recipe(corpus_tokens, steps=steps, batch_tokens=1000).training.dropout <= 0.18


def test_a_model_too_small_to_memorise_its_corpus_gets_no_dropout():
    assert recipe(1e8, CARD, model=shape(2, 2, 128, 2, 256), epochs=20).training.dropout == 0


@given(st.floats(4, 9), st.floats(1, 5))
def test_phrases_grow_with_the_budget_and_never_replace_pairs_that_are_new(log_tokens, log_steps):
    steps = round(10**log_steps)
    short, long = (recipe(10**log_tokens, steps=each, batch_tokens=1000).training for each in (steps, 4 * steps))
    assert short.phrases <= long.phrases
    assert short.phrases == 0 or 1000 * steps > 2 * (1 + short.phrases) * 10**log_tokens


def test_a_model_that_is_small_for_its_corpus_gets_dropout_in_place_of_phrases():
    narrow, wide = (
        recipe(1e6, model=shape(2, 2, width, 2, 2 * width), steps=12_000, batch_tokens=1000).training
        for width in (128, 384)
    )
    assert narrow.phrases < 0.3 < 0.9 < wide.phrases
    assert narrow.dropout > 0.05


def test_a_corpus_too_large_to_be_cut_into_phrases_plans_for_none():
    assert recipe(1e8, CARD, epochs=10).training.phrases == 0 < recipe(1e6, CARD, epochs=10).training.phrases


def test_a_parents_embeddings_are_left_to_adam():
    corpus = CorpusSize(1e5, 1, 100, 20, 500)
    fresh, tuned = (choose_recipe(each, corpus, LAPTOP).training for each in ({}, {"init": "parent"}))
    assert fresh.embedding_rate > tuned.embedding_rate == 0


def test_a_script_with_many_characters_gets_room_for_them():
    assert recipe(characters=4000, time=600).tokenizer.vocab_size > recipe(time=600).tokenizer.vocab_size + 3800


def test_what_the_user_sets_stays_and_the_rest_fits_it():
    config = recipe(model={"width": 100}, dropout=0.42, time=100)
    assert (config.model.width, config.training.dropout, 100 % (2 * config.model.heads)) == (100, 0.42, 0)
    assert config.model.feed_forward == 200


def test_without_a_budget_it_picks_a_number_of_updates():
    training = recipe().training
    assert training.time is None and 5 * 5e5 < training.steps * training.batch_tokens < 60 * 5e5


def test_more_time_than_the_corpus_can_use_gives_a_shorter_run_that_is_validated_to_its_end():
    training = recipe(hardware=CARD, time=600).training
    assert (training.time, training.epochs, training.patience) == (600, 100, None)
    assert recipe(hardware=CARD, time=600, patience=3).training.patience == 3
    assert training.validate_every * training.batch_tokens < 5 * 5e5 * (1 + training.phrases)
    assert recipe(hardware=LAPTOP, time=600).training.epochs is None
    assert recipe(hardware=CARD, time=600, epochs=500).training.epochs == 500
    assert recipe(hardware=CARD, steps=10**6).training.epochs is None


def test_the_rate_warms_up_and_falls_to_zero():
    rates = [rate_factor(State(update=n, progress=n / 100), TrainingConfig(warmup=10)) for n in range(1, 101)]
    assert rates[:10] == sorted(rates[:10]) and rates[10:] == sorted(rates[10:], reverse=True)
    assert (rates[0], rates[-1]) == (pytest.approx(0.1, abs=0.01), 0)


@pytest.mark.parametrize("update", [1, 2000, 4000, 100_000])
def test_the_classic_preset_has_the_papers_learning_rate(update):
    training = choose_recipe({"preset": "classic"}, CorpusSize(1e8, 1, 100, 20, 500), CARD).training
    expected = 512**-0.5 * min(update**-0.5, update * 4000**-1.5)
    assert training.adam_rate * rate_factor(State(update=update), training) == pytest.approx(expected)


def test_fine_tuning_is_gentler_and_most_so_within_the_parents_languages():
    cases = ({}, False), ({"init": "parent"}, False), ({"init": "parent"}, True)
    rates = [
        choose_recipe(
            {"preset": "tiny", **start}, CorpusSize(1e5, 1, 100, 20, 500, familiar), LAPTOP
        ).training.muon_rate
        for start, familiar in cases
    ]
    assert rates[0] > rates[1] > 3 * rates[2]
