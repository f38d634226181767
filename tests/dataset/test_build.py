import numpy as np
import pytest

from mt.config.loading import build_config
from mt.corpus.splits import training_splits
from mt.dataset.build import build_dataset
from mt.dataset.plan import plan_epoch
from tests.toys import TOY, toy_tokenizer


@pytest.mark.parametrize("temperature", [1, 2, 5])
def test_a_direction_is_sampled_in_proportion_to_a_root_of_its_size(temperature):
    corpora = [
        {"source": str(TOY / "train.en"), "target": str(TOY / "train.de")},
        {"source": str(TOY / "valid.en"), "target": str(TOY / "valid.zh-TW")},
    ]
    config = build_config({"data": {"train": corpora, "temperature": temperature}, "training": {"markup": 0}})
    dataset = build_dataset(training_splits(config.data), toy_tokenizer(), config, None)
    epoch = np.concatenate(plan_epoch(dataset.store, dataset.weights, 500, 1, 0))
    large, small = np.bincount(dataset.store.parts)
    large_drawn, small_drawn = np.bincount(dataset.store.parts[epoch])
    assert large_drawn == large > 20 * small
    assert small_drawn / large_drawn == pytest.approx((small / large) ** (1 / temperature), rel=0.01)
