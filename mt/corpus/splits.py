"""The training, validation and test pairs of a run."""

from dataclasses import asdict, dataclass
from pathlib import Path

from mt.cache import cache_folder, cached
from mt.config.sections import DataConfig
from mt.corpus.cleaned import CleanedCorpus, read_references, training_corpora, write_cleaned
from mt.corpus.pairs import Corpus, Pair
from mt.errors import UserError
from mt.files import digest


@dataclass(frozen=True)
class Splits:
    train: CleanedCorpus
    valid: list[Pair]
    test: list[Pair]
    corpora: list[Corpus]  # what `train` was read from
    digests: list[str]  # of their files, in order


def read_splits(data: DataConfig, hold_out: bool) -> Splits:
    """With `hold_out`, validation pairs are taken from the training data if none are given."""
    corpora = training_corpora(data)
    digests = [digest(path) for corpus in corpora for path in corpus.files]
    valid, test = read_references(data.valid, data), read_references(data.test, data)
    hold_out = hold_out and not valid
    key = [
        digests,
        [asdict(corpus) | {"weight": None} for corpus in corpora],
        [pair.source for pair in valid + test],
        hold_out,
        data.model_dump(include={"cleaning", "normalization"}),
    ]

    def clean(folder: Path) -> None:
        write_cleaned(folder, corpora, valid + test, data, hold_out)

    train = CleanedCorpus(cached(cache_folder(data.cache) / "corpora", key, clean))
    return Splits(train, valid or list(train.pairs(train.rows("held_out"))), test, corpora, digests)


def training_splits(data: DataConfig) -> Splits:
    """The splits, checked to be enough for training."""
    splits = read_splits(data, hold_out=True)
    if not splits.train.counts.get("kept") or not splits.valid:
        fates = ", ".join(f"{count:,} {reason}" for reason, count in splits.train.counts.items())
        raise UserError(
            f"{splits.train.files[0]}: too few pairs are left to train on ({fates}).", "`mt data` shows examples."
        )
    return splits
