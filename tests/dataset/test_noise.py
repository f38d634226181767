import random
import re

import pytest

from mt.config.loading import build_config
from mt.corpus.splits import training_splits
from mt.dataset.build import build_dataset, obtain_tokenizer
from tests.toys import toy_lines, write

NAMES = ["Okular", "Nairobi", "Gwenview", "Tanzania", "Dolphin", "Mombasa"]


def extra_pairs(folder, spelled):
    """Of the toy corpus with a name in each pair, which the target has `spelled`."""
    chance, english, german = random.Random(0), [], []
    for source, target in zip(toy_lines("train.en")[:600], toy_lines("train.de"), strict=False):
        name = chance.choice(NAMES)
        english.append(f"{source[:-1]} with {name}{source[-1]}")
        german.append(f"{target[:-1]} mit {spelled(name)}{target[-1]}")
    corpus = {"source": str(write(folder / "a.en", *english)), "target": str(write(folder / "a.de", *german))}
    config = build_config({"data": {"train": [corpus]}, "training": {"markup": 0, "noise": 0.1}})
    splits = training_splits(config.data)
    tokenizer = obtain_tokenizer(splits, config)
    store = build_dataset(splits, tokenizer, config, None).store
    rows = store.kinds.nonzero()[0]
    texts = (map(tokenizer.decode, side.take(rows).lists()) for side in (store.source, store.target))
    return list(zip(*texts, strict=True))


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    return extra_pairs(tmp_path_factory.mktemp("noise"), str)


def names_after(word, text):
    return re.findall(rf"(?i:{word}) ([A-Z]\w+)\W?$", text)


def test_a_made_up_name_is_the_same_on_both_sides(pairs):
    named = [(names_after("with", source), names_after("mit", target)) for source, target in pairs]
    made_up = [(own, other) for own, other in named if own and other and own[0] not in NAMES]
    assert len({own[0] for own, _ in made_up}) > 100 and all(own == other for own, other in made_up)


def test_a_corpus_that_transliterates_gets_no_made_up_names(tmp_path):
    cyrillic = str.maketrans("abdeghiklmnoprsuvwzDGMNOT", "абдегхиклмнопрсуввзДГМНОТ")
    pairs = extra_pairs(tmp_path, lambda name: name.translate(cyrillic))
    assert {name for source, _ in pairs for name in names_after("with", source)} == set(NAMES)


def test_both_sides_lose_their_stop_together_and_a_noun_keeps_its_capital(pairs):
    assert all(source.endswith(".") == target.endswith(".") for source, target in pairs)
    lowered = [target for source, target in pairs if source[0].islower()]
    assert len(lowered) > 30 and not any(re.search(r"\b(hund|katze|park)\b", target) for target in lowered)
    assert any(target.startswith(("der ", "die ")) for target in lowered)


def test_a_label_is_paired_with_its_translation(pairs):
    labels = {source.lower(): target for source, target in pairs if " " not in source}
    assert labels["woman"] == "Frau" and len(labels) > 10
