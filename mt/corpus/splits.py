"""The training, validation and test pairs of a run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from mt.config.data import CorpusConfig, DataConfig
from mt.corpus.cleaned import CleanedCorpus
from mt.corpus.dictionary import entries_by_direction, read_dictionaries, without_answers
from mt.corpus.pairs import Corpus, Pair
from mt.corpus.paths import locate
from mt.corpus.verses import read_joining_verses
from mt.corpus.writer import write_cleaned
from mt.devices.cpu import core_count
from mt.errors import UserError
from mt.files import digest
from mt.languages import Direction
from mt.storage.cache import cache_folder, cached
from mt.text.normalization import tidy


@dataclass(frozen=True)
class Splits:
    train: CleanedCorpus
    valid: list[Pair]
    test: list[Pair]
    corpora: list[Corpus]  # what `train` was read from
    digests: list[str]  # of their files, in order
    passed_over: dict[Path, str]  # the other files of their folders, each with its reason
    dictionary: dict[Direction, list[tuple[str, str]]]


def read_splits(
    data: DataConfig, hold_out: bool, threads: int | None = None, valid: list[Pair] | None = None
) -> Splits:
    """With `hold_out`, validation pairs are taken from the training data if none are given. `threads` is a limit."""
    if not data.train:
        raise UserError("no training data.", "Give $source and $target, or $corpus, or $data.train in a config.")
    corpora, passed_over = locate(data.train, data)
    if data.both_directions:  # but machine-made text must not become a target
        corpora += [replace(corpus, turned=True) for corpus in corpora if not corpus.synthetic]
    digests = [digest(path) for corpus in corpora for path in corpus.files]
    valid = valid or read_references(data.valid, data)
    test = read_references(data.test, data)
    evaluated = valid + test
    entries = read_dictionaries(data)
    hold_out = hold_out and not valid
    key = [
        digests,
        [asdict(corpus) | {"weight": None} for corpus in corpora],
        [pair[:4] for pair in evaluated],
        hold_out,
        [entry[:4] for entry in entries if any(corpus.align for corpus in corpora)],
        data.model_dump(include={"cleaning", "normalization"}),
    ]

    def clean(folder: Path) -> None:
        write_cleaned(folder, corpora, evaluated, entries, data, hold_out, threads or core_count())

    sources = dict(zip((path for corpus in corpora for path in corpus.files), digests, strict=True))
    train = CleanedCorpus(cached(cache_folder(data.cache) / "corpora", key, clean, sources))
    valid = valid or list(train.pairs(train.rows("held_out")))
    dictionary = entries_by_direction(without_answers(entries, valid + test, data), train)
    return Splits(train, valid, test, corpora, digests, passed_over, dictionary)


def read_references(given: Sequence[CorpusConfig], data: DataConfig) -> list[Pair]:
    """Validation or test pairs. They are not cleaned, but both sides must have text."""
    found = []
    for each in given:
        read = (
            pair
            for corpus in locate([each.model_copy(update={"align": False})], data).corpora
            for pair in read_joining_verses(corpus)
        )
        pairs = [pair for pair in read if not pair.skip and tidy(pair.source) and tidy(pair.target)]
        if not pairs:
            raise UserError(f"{each.path or each.source} has no pair with text on both sides.", "Check the file.")
        found += pairs
    return found + [pair.turned() for pair in found if data.both_directions]


def training_splits(data: DataConfig, threads: int | None = None, valid: list[Pair] | None = None) -> Splits:
    """The splits, checked to be enough for training. `valid` takes the place of the settings' validation pairs."""
    splits = read_splits(data, hold_out=True, threads=threads, valid=valid)
    if not splits.train.counts.get("kept") or not splits.valid:
        fates = ", ".join(f"{count:,} {reason}" for reason, count in splits.train.counts.items())
        raise UserError(
            f"{splits.train.files[0]}: too few pairs are left to train on ({fates}).", "`mt data` shows examples."
        )
    return splits
