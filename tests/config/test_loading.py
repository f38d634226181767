import pytest

from mt.config.loading import build_config
from mt.errors import UserError
from mt.storage.config_file import gather
from tests.toys import ROOT, write


def load(tmp_path, text, flags=None, assignments=()):
    return build_config(gather(write(tmp_path / "c.yaml", text), flags or {}, assignments))


def test_set_beats_flags_which_beat_the_file_which_beats_the_preset(tmp_path):
    text = "preset: base\nmodel: {heads: 2, width: 64, encoder_layers: 1}"
    model = load(
        tmp_path, text, {"model.width": 32, "model.encoder_layers": 5, "model.heads": None}, ["model.width=16"]
    ).model
    assert (model.decoder_layers, model.heads, model.encoder_layers, model.width) == (3, 2, 5, 16)


def test_scalars_mean_what_their_key_needs(tmp_path):
    text = "data: {source_lang: no, cleaning: {copies: no, max_ratio: null}}\n"
    text += "training: {adam_rate: 1e-3, seed: 010, time: 1h30m}"
    config = load(tmp_path, text)
    assert (config.data.source_lang, config.data.cleaning.copies, config.data.cleaning.max_ratio) == ("no", False, None)
    assert (config.training.adam_rate, config.training.seed, config.training.time) == (0.001, 10, 5400)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "preset: tiny\nmodel:\n  widht: 3",
            "line 3: unknown key `model.widht`.\nThe nearest known one is `model.width`",
        ),
        ("model:\n  dropout: 0.1", "nearest known one is `training.dropout`"),
        ("data:\n  train:\n    - {path: a, wieght: 2}", "line 3: .*\n.*`data.train.weight`"),
        ("model: {norm: middle}", "`model.norm` is 'middle', but should be 'pre' or 'post'"),
        ("training: {dropout: 1.5}", "`training.dropout` is '1.5', but should be less than 1"),
        ("training: {time: '1:30'}", "such as 200s"),
        ("threads: 1\nthreads: 2", "line 2: `threads` is given twice"),
        ("model:\n\twidth: 3", "line 2: .*\n.*spaces, not tabs"),
        ("- a list", "should hold `key: value` lines"),
        ("data: {train: [{source: a.en}]}", "both `source` and `target`"),
        ("out: !!python/object/apply:os.getcwd []", "line 1"),
    ],
)
def test_a_mistake_is_named_with_what_is_allowed(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        load(tmp_path, text)


@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.name)
def test_the_shipped_configs_are_valid(path):
    assert build_config(gather(path, {})).data.train
