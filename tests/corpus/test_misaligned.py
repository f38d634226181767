"""Pairs whose sides do not translate each other. The tests know which, since they swap them."""

import json
import random

import numpy as np
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from mt.config.data import DataConfig
from mt.corpus import misaligned
from mt.corpus.alignment.stems import Stems
from mt.corpus.splits import read_splits
from mt.devices.cpu import map_ahead
from scripts.benchmarks.misaligned import with_noise
from tests.toys import MINUTE, real_data, sets, write

LANGUAGES = "--source-lang", "en", "--target-lang", "de"


def invented(count, words=3000, seed=0, han=False):
    """A language with frequent and rare words, and a word-for-word translation of it."""
    chance = random.Random(seed)

    def vocabulary(letters, length):
        return ["".join(chance.choices(letters, k=length)) for _ in range(words)]

    ours = vocabulary("abcdefghijklm", 5)
    theirs = vocabulary([chr(0x4E00 + each) for each in range(2000)], 2) if han else vocabulary("nopqrstuvwxyz", 6)
    weights = [1 / rank for rank in range(2, words + 2)]
    sentences = [chance.choices(range(words), weights, k=chance.randint(5, 14)) for _ in range(count)]
    return [
        (" ".join(ours[word] for word in each), ("" if han else " ").join(theirs[word] for word in each))
        for each in sentences
    ]


def table(path, pairs):
    return write(path, *map("\t".join, pairs))


def dropped(path, **settings):
    """The numbers of the pairs that are dropped as misaligned, from 0."""
    corpus = read_splits(
        DataConfig(**{"train": path, "source_lang": "en", "target_lang": "de"} | settings), False
    ).train
    return set((corpus.features["line"][corpus.rows("misaligned")] - 1).tolist())


@pytest.mark.parametrize("han", [False, True])
@pytest.mark.parametrize("fraction", [0.1, 0.3])
def test_swapped_targets_are_dropped_and_the_rest_is_kept(tmp_path, fraction, han):
    pairs, swapped = with_noise(invented(4000, han=han), fraction)
    found = dropped(table(tmp_path / "c.tsv", pairs))
    assert len(found & swapped) >= 0.85 * len(swapped)
    assert len(found - swapped) <= 0.02 * len(pairs)


def test_pairs_beyond_the_sample_are_judged_too(tmp_path, monkeypatch):
    monkeypatch.setattr(misaligned, "_MOST_SAMPLE_PAIRS", 2500)
    monkeypatch.setattr(misaligned, "_BLOCK", 700)
    pairs, swapped = with_noise(invented(6000, seed=1), 0.2)
    found = dropped(table(tmp_path / "c.tsv", pairs))
    assert len(found & swapped) >= 0.85 * len(swapped) and len(found - swapped) <= 0.02 * len(pairs)


@pytest.mark.parametrize("fraction", [0, 0.02])
def test_a_large_corpus_is_read_in_full_only_if_a_glance_finds_misaligned_pairs(tmp_path, monkeypatch, fraction):
    monkeypatch.setattr(misaligned, "_GLANCE_PAIRS", 2500)
    monkeypatch.setattr(misaligned, "_FEWEST_FOR_A_GLANCE", 4000)
    if not fraction:
        monkeypatch.delattr(misaligned, "_scores")
    pairs, swapped = with_noise(invented(5000), fraction)
    found = dropped(table(tmp_path / "c.tsv", pairs))
    assert len(found & swapped) >= 0.8 * len(swapped) and len(found - swapped) <= fraction * len(pairs)


@pytest.mark.parametrize("count", [900, 2000, 5000])
def test_a_clean_corpus_loses_almost_nothing(tmp_path, count):
    assert len(dropped(table(tmp_path / "c.tsv", invented(count)))) <= count / 500


def test_copies_of_a_pair_do_not_vouch_for_it_and_a_huge_pair_is_no_obstacle(tmp_path):
    pairs, swapped = with_noise(invented(2000), 0.1)
    huge = [tuple(" ".join(side) for side in zip(*invented(600, seed=0)[start:], strict=True)) for start in range(3)]
    corpus = table(tmp_path / "c.tsv", pairs + pairs + huge)
    found = dropped(corpus, cleaning={"duplicates": False, "max_characters": None})
    assert len(found & swapped) >= 0.85 * len(swapped) and {number + 2000 for number in found & swapped} <= found


def test_a_side_without_any_text_is_no_obstacle(tmp_path):
    corpus = write(tmp_path / "c.csv", "en,de", *(f"{source}, " for source, _ in invented(1000)))
    assert not dropped(corpus, cleaning={"empty": False, "max_ratio": None})


def test_a_memory_is_not_judged(mt, untrained, tmp_path):
    pairs, _ = with_noise(invented(2000), 0.1)
    memory = table(tmp_path / "c.tsv", [("en", "de"), *pairs])
    sources, targets = zip(*pairs, strict=True)
    assert mt("translate", untrained, "--memory", memory, stdin="\n".join(sources)).out.splitlines() == list(targets)


def test_the_order_of_the_pairs_changes_nothing(tmp_path):
    pairs, _ = with_noise(invented(2000), 0.1)
    forward, backward = dropped(table(tmp_path / "a.tsv", pairs)), dropped(table(tmp_path / "b.tsv", pairs[::-1]))
    assert forward and forward == {len(pairs) - 1 - number for number in backward}


def test_rare_words_neither_vouch_for_their_pair_nor_condemn_it(tmp_path):
    pairs, swapped = with_noise(invented(3000), 0.1)
    rare = invented(400, words=100_000, seed=5)
    entries = [(source.split()[-1] + "x", target.split()[-1] + "x") for source, target in rare]
    padded = [(f"{pairs[row][0]} q{row:03x}", f"{pairs[row][1]} ü{row:03x}") for row in swapped]
    kept = [pair for row, pair in enumerate(pairs) if row not in swapped]
    found = dropped(table(tmp_path / "c.tsv", padded + kept + entries))
    assert len(found & set(range(len(padded)))) >= 0.7 * len(padded)
    assert max(found) < len(padded) + len(kept)


def test_a_corpus_in_the_wrong_order_gets_a_warning_and_loses_nothing(mt, tmp_path):
    pairs, _ = with_noise(invented(2000), 1)
    found = json.loads(mt("data", "--corpus", table(tmp_path / "c.tsv", pairs), *LANGUAGES, "--json").out)
    assert "misaligned" not in found["dropped"]
    assert any("look like translations" in warning for warning in found["warnings"])


def test_the_dropped_pairs_are_shown_and_written_with_their_lines(mt, tmp_path):
    pairs, swapped = with_noise(invented(2000), 0.1)
    corpus, out = table(tmp_path / "c.tsv", pairs), tmp_path / "dropped.tsv"
    found = json.loads(mt("data", "--corpus", corpus, *LANGUAGES, "--dropped", out, "--json").out)
    examples = found["examples"]["misaligned"]
    assert len(examples) == 3 and all(each["line"] - 1 in swapped and each["file"] == str(corpus) for each in examples)
    rows = [line.split("\t") for line in out.read_text("utf-8").splitlines()[1:]]
    assert sum(reason == "misaligned" for _, _, reason, _, _ in rows) == found["dropped"]["misaligned"]
    assert all(pairs[int(line) - 1] == (source, target) for source, target, _, _, line in rows)


def test_one_thread_starts_no_other_and_drops_the_same_pairs(mt, tmp_path, monkeypatch):
    pools = []
    monkeypatch.setattr(misaligned, "_MOST_FOR_ONE_THREAD", 0)
    monkeypatch.setattr(misaligned, "map_ahead", lambda *arguments: pools.append(1) or map_ahead(*arguments))
    arguments = "data", "--corpus", table(tmp_path / "c.tsv", with_noise(invented(2000), 0.1)[0]), "--out", "-"
    alone = mt(*arguments, "--threads", 1, *sets(data__cache=tmp_path / "one")).out
    assert not pools and len(alone.splitlines()) < 1900
    assert mt(*arguments, "--threads", 4, *sets(data__cache=tmp_path / "four")).out == alone and pools


def test_what_is_not_judged(tmp_path):
    corpus = table(tmp_path / "c.tsv", with_noise(invented(2000), 0.1)[0])
    assert not dropped(corpus, cleaning={"misaligned": False})
    assert not dropped({"path": str(corpus), "synthetic": True})
    clean = table(tmp_path / "clean.tsv", invented(3000)[2000:])
    splits = read_splits(DataConfig(train=clean, valid=corpus, test=corpus, source_lang="en", target_lang="de"), False)
    assert len(splits.valid) == len(splits.test) == 2000


def test_training_drops_them_too_and_says_so(mt, tmp_path):
    corpus = table(tmp_path / "c.tsv", with_noise(invented(2000), 0.1)[0])
    said = mt("train", "--corpus", corpus, *LANGUAGES, *MINUTE, "--steps", 1, "--out", tmp_path / "run").err
    assert " misaligned;" in said and "Cleaning would help" in said


@given(st.lists(st.text("ab c.\t猫é\u0301İ😀\0", max_size=14), min_size=1, max_size=6))
def test_stems_are_the_distinct_beginnings_of_words(texts):
    stems = Stems.of(texts)
    expected = [
        list(dict.fromkeys(word[:4] for word in regex.findall(r"[abci\u0301\u0307é]+|\S", text.lower())))
        for text in texts
    ]
    assert stems.lengths.tolist() == list(map(len, expected))
    spellings = [stem for each in expected for stem in each]
    assert len(set(zip(spellings, stems.hashes[:-1].tolist(), strict=True))) == len(set(spellings))
    assert len(np.unique(stems.hashes[:-1])) == len(set(spellings))


def test_a_third_of_real_news_swapped(tmp_path):
    sides = [real_data(f"corpora/ntrex128/newstest2019-{name}.txt") for name in ("src.eng", "ref.hin")]
    lines = [path.read_text("utf-8").strip().splitlines() for path in sides]
    pairs, swapped = with_noise(list(zip(*lines, strict=True)), 0.3)
    found = dropped(table(tmp_path / "c.tsv", pairs))
    assert len(found & swapped) >= 0.6 * len(swapped) and len(found - swapped) <= 0.03 * len(pairs)
