"""From the cleaned corpus to a tokenizer and token ids, each made once and cached."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mt.checks.names import KnownWords
from mt.config.loading import revise
from mt.config.sections import Config
from mt.corpus.cleaned import CleanedCorpus, inherited_spellings
from mt.corpus.splits import Splits
from mt.dataset.conventions import measure_conventions
from mt.dataset.extras.markup import aligned_sample, marked_examples, term_examples
from mt.dataset.extras.near_matches import match_examples
from mt.dataset.extras.noise import noisy_examples
from mt.dataset.spelling import report_spellings, spellings_of
from mt.dataset.store import Example, Store, append_examples
from mt.devices.cpu import core_count, map_ahead
from mt.engines.opening import load_tokenizer
from mt.errors import UserError
from mt.languages import Direction
from mt.markup import marks
from mt.markup.masking import mask_pair
from mt.storage.cache import cached
from mt.storage.model_folder import ModelMetadata, write_tokenizer
from mt.text.spelling import USUAL
from mt.tokenizer.encoding import Encoder
from mt.tokenizer.learning import SAMPLE_PAIRS, train_tokenizer
from mt.tokenizer.tokenizer import LANGUAGE_TAGS, Tokenizer

log = logging.getLogger(__name__)

_PAIRS_PER_PIECE, _FEWEST_SAMPLE_PAIRS = 5, 50_000  # that a vocabulary is learned from
_BLOCK = 1000  # few enough that their lists are gone before the garbage collector scans everything
_MOST_REPEATS_OF_EXTRAS = 3.0  # the extra pairs come from a sample, which a large corpus must not repeat too often
_MATCHED_FRACTION = 0.3  # of the pairs with a near match come with it too, in an epoch; more costs plain translation


class _Extras(NamedTuple):
    """Each kind of extra pair, in the store's order. 0 leaves it out."""

    markup: float  # as a fraction of the real pairs
    terms: float  # likewise
    noise: float  # likewise
    matches: float  # as a fraction of the pairs that have one

    @classmethod
    def kind(cls, name: str) -> int:
        """Its number in the store, where the real pairs have 0."""
        return 1 + cls._fields.index(name)

    @classmethod
    def of(cls, config: Config, tokenizer: Tokenizer) -> "_Extras":
        training = config.training
        matches = _MATCHED_FRACTION if training.near_matches else 0
        if marks.ALONE[0] not in tokenizer.ids:  # as in OPUS-MT
            return cls(0, 0, 0, matches)
        return cls(training.markup, training.terms, training.noise, matches)


@dataclass(frozen=True)
class Dataset:
    store: Store
    weights: list[float]  # for each part of the corpus, and then again for each kind of extra pair
    start_token: int
    metadata: ModelMetadata  # of a model that is trained on it
    known_words: KnownWords | None = None


def obtain_tokenizer(corpus: CleanedCorpus, config: Config) -> Tokenizer:
    wanted = config.tokenizer
    if wanted.path:
        return load_tokenizer(wanted.path)
    letters = "".join(sorted({each for own in spellings_of(corpus, config.data).values() for each in own.letters}))

    def build(folder: Path) -> None:
        sample = corpus.sample(min(SAMPLE_PAIRS, max(_FEWEST_SAMPLE_PAIRS, _PAIRS_PER_PIECE * wanted.vocab_size)))
        texts = [text for source, target in corpus.texts(sample) for text in mask_pair(source, target)]
        write_tokenizer(folder, train_tokenizer(texts, wanted, letters))

    return load_tokenizer(cached(corpus.folder.parent / "tokenizers", [wanted.model_dump(), letters], build))


def build_dataset(splits: Splits, tokenizer: Tokenizer, config: Config, parent: ModelMetadata | None) -> Dataset:
    corpus = splits.train
    # A parent with several target languages has learned a tag for each, and they keep their order.
    # A published model's tags are its tokenizer's, so its child offers just what it was tuned for.
    inherits = parent and len(parent.target_langs) > 1 and parent.engine == "torch"
    inherited = [Direction(*each) for each in parent.directions] if parent and inherits else []
    directions = inherited_spellings([part.direction for part in corpus.parts], inherited)
    target_langs = list(dict.fromkeys(direction.target_lang for direction in inherited + directions))
    if len(target_langs) > max(len(LANGUAGE_TAGS), len(parent.target_langs) if parent else 0):
        raise UserError(
            f"there are {len(target_langs)} target languages, and the limit is {len(LANGUAGE_TAGS)}.",
            "Train several models.",
        )
    spellings, threads = spellings_of(corpus, config.data), config.threads or core_count()
    report_spellings(spellings)
    for language, spelling in parent.spelling.items() if parent and config.data.letters is None else ():
        spellings[language] = spellings.get(language, USUAL) | spelling
    encoders = [
        Encoder(tokenizer, target_langs, direction, spellings.get(part.direction[0], USUAL), part.synthetic, threads)
        for direction, part in zip(directions, corpus.parts, strict=True)
    ]
    extras = _Extras.of(config, tokenizer)
    store = _cached_store(corpus, encoders, extras, config.model.max_length)
    _report_too_long(corpus, store, config.model.max_length)
    has_no_match = store.parts // len(directions) != _Extras.kind("matches")
    ratio, source_lengths = _length_ratio(store, directions), store.source.lengths[has_no_match]
    metadata = _metadata(list(dict.fromkeys(inherited + directions)), ratio, source_lengths, config, parent)
    abilities = {"reads_terms": extras.terms > 0, "reads_matches": extras.matches > 0, "spelling": spellings}
    metadata, words = measure_conventions(corpus, revise(metadata, abilities), parent)
    return Dataset(store, _weights(splits, store, extras, config.data.temperature), tokenizer.start, metadata, words)


def _cached_store(corpus: CleanedCorpus, encoders: Sequence[Encoder], extras: _Extras, max_length: int) -> Store:
    """The corpus's own pairs, and after them the extra ones. `encoders` has one for each part of the corpus."""
    tokenizer = encoders[0].tokenizer
    vocab_size = len(tokenizer)

    def build(folder: Path) -> None:
        for block in _encoded(corpus, encoders):
            append_examples(folder, vocab_size, _fitting(block, max_length))
        real = Store.open(folder, vocab_size)
        aligned = aligned_sample(real, tokenizer) if extras.markup or extras.terms or extras.noise else []
        kinds = (
            marked_examples(aligned, tokenizer),
            term_examples(aligned, tokenizer),
            noisy_examples(real, aligned, encoders),
            match_examples(real, encoders),
        )
        for kind, (examples, fraction) in enumerate(zip(kinds, extras, strict=True), start=1):
            while fraction and (block := list(islice(examples, _BLOCK))):
                block = [each._replace(part=each.part + kind * len(corpus.parts)) for each in block]
                append_examples(folder, vocab_size, _fitting(block, max_length))

    key = [tokenizer.digest, max_length, list(map(bool, extras)), [(each.tags, each.spelling) for each in encoders]]
    return Store.open(cached(corpus.folder.parent / "ids", key, build), vocab_size)


def _fitting(examples: Iterable[Example], max_length: int) -> list[Example]:
    return [each for each in examples if len(each.source) <= max_length and len(each.target) <= max_length]


def _encoded(corpus: CleanedCorpus, encoders: Sequence[Encoder]) -> Iterator[list[Example]]:
    """The kept pairs, in blocks. With several threads, the next block is read and masked while SentencePiece works."""

    def encoded(block: tuple[int, list[tuple[str, str]]]) -> list[Example]:
        part, pairs = block
        return [Example(source, target, part) for source, target in encoders[part].masked_pair_ids(pairs)]

    blocks = _blocks(corpus, encoders)
    return map(encoded, blocks) if encoders[0].threads == 1 else map_ahead(encoded, blocks)


def _blocks(corpus: CleanedCorpus, encoders: Sequence[Encoder]) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """A part's number, and the next of its kept pairs, masked."""
    rows = corpus.rows()
    texts = corpus.tagged_texts(rows)
    for start in range(0, len(rows), _BLOCK):
        for part, run in groupby(corpus.features["part"][rows[start : start + _BLOCK]].tolist()):
            pairs = islice(texts, len(list(run)))
            yield part, [mask_pair(source, target, encoders[part].spelling) for source, target in pairs]


def _report_too_long(corpus: CleanedCorpus, store: Store, max_length: int) -> None:
    too_long = corpus.counts["kept"] - int((store.parts < len(corpus.parts)).sum())
    if too_long == corpus.counts["kept"]:
        raise UserError(f"every pair has more than {max_length} tokens.", "Raise $model.max_length.")
    if too_long:
        log.warning(f"{too_long:,} pairs have more than model.max_length = {max_length} tokens, and are left out.")


def part_weights(splits: Splits, sizes: list[int], temperature: float) -> list[float]:
    """Each corpus's own weight, times the factor that lifts its direction towards the largest."""
    parts = splits.train.parts
    own = [splits.corpora[part.corpus].weight for part in parts]
    totals: Counter[Direction] = Counter()
    for part, weight, size in zip(parts, own, sizes, strict=True):
        totals[part.direction] += math.ceil(weight * size)
    largest = max(totals.values())
    lifts = {direction: (largest / max(1, total)) ** (1 - 1 / temperature) for direction, total in totals.items()}
    return [weight * lifts[part.direction] for part, weight in zip(parts, own, strict=True)]


def _weights(splits: Splits, store: Store, extras: _Extras, temperature: float) -> list[float]:
    count = len(splits.train.parts)
    sizes = np.bincount(store.parts, minlength=(1 + len(extras)) * count).reshape(-1, count).tolist()
    real = part_weights(splits, sizes[0], temperature)
    sampled = [
        min(_MOST_REPEATS_OF_EXTRAS, fraction * real[part] * sizes[0][part] / max(1, extra_sizes[part]))
        for fraction, extra_sizes in zip(extras[:-1], sizes[1:-1], strict=True)
        for part in range(count)
    ]
    return real + sampled + [extras.matches * weight for weight in real]


def _length_ratio(store: Store, directions: list[Direction]) -> float:
    """The largest of any direction and kind of pair. `directions` has each part's, since one part may be tiny."""
    kinds, parts = np.divmod(store.parts, len(directions))
    groups = kinds * len(directions) + np.array([directions.index(each) for each in directions], np.int32)[parts]
    source_tokens, target_tokens = (np.bincount(groups, side.lengths) for side in (store.source, store.target))
    ratios = target_tokens / np.maximum(source_tokens, 1)
    is_noise = np.arange(len(ratios)) // len(directions) == _Extras.kind("noise")  # which may be a single pair
    return float(ratios[~is_noise].max())


def _metadata(
    directions: list[Direction],
    ratio: float,
    source_lengths: NDArray[np.int32],
    config: Config,
    parent: ModelMetadata | None,
) -> ModelMetadata:
    """`source_lengths` are those of the sources without a near match."""
    engine = parent.engine if parent else "torch"
    if parent and engine == "transformers":  # the prefix of its sources makes the measured ratio too low
        ratio = max(ratio, parent.length_ratio)
    longest_seen = max(parent.longest_source if parent else 24, 1.25 * float(np.quantile(source_lengths, 0.999)))
    longest_whose_translation_fits = (config.model.max_length - 2) / max(1.0, 1.3 * ratio)
    return ModelMetadata(
        engine=engine,
        directions=[(direction.source_lang, direction.target_lang) for direction in directions],
        length_ratio=round(ratio, 3),
        longest_source=int(max(8, min(longest_seen, longest_whose_translation_fits))),
        model=config.model,
        normalization=config.data.normalization,
        decoding=config.decoding,
        evaluation=config.evaluation,
    )
