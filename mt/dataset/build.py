"""From the cleaned corpus to a tokenizer and token ids, each made once and cached."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mt.checks.names import KnownWords
from mt.config.loading import revise
from mt.config.sections import Config
from mt.corpus.cleaned import CleanedCorpus, inherited_spellings
from mt.corpus.splits import Splits
from mt.dataset.conventions import measure_conventions
from mt.dataset.extras import EXTRA_KINDS
from mt.dataset.extras.kind import ExtraKind, RealPairs
from mt.dataset.extras.near_matches import NEAR_MATCHES
from mt.dataset.extras.phrases import PHRASES
from mt.dataset.extras.terms import TERMS
from mt.dataset.spelling import report_spellings, spellings_of
from mt.dataset.store import REAL, Example, Store, append_examples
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
from mt.tokenizer.learning import SAMPLE_PAIRS, train_tokenizer, with_whole_words
from mt.tokenizer.tokenizer import LANGUAGE_TAGS, Tokenizer

log = logging.getLogger(__name__)

_PAIRS_PER_PIECE, _FEWEST_SAMPLE_PAIRS = 5, 50_000  # that a vocabulary is learned from
_BLOCK = 1000  # few enough that their lists are gone before the garbage collector scans everything
_MOST_REPEATS_OF_EXTRAS = 3.0  # the extra pairs come from a sample, which a large corpus must not repeat too often

Shares = dict[ExtraKind, float]


@dataclass(frozen=True)
class Dataset:
    store: Store
    weights: list[list[float]]  # how often an epoch has a pair, by its kind and its part of the corpus
    start_token: int
    metadata: ModelMetadata  # of a model that is trained on it
    known_words: KnownWords | None = None

    def target_counts(self, vocab_size: int) -> NDArray[np.intp]:
        """In the pairs that read like the corpus's own."""
        return self.store.target_counts(vocab_size, np.flatnonzero(_have_usual_sources(self.store)))

    def shuffled_rows(self) -> NDArray[np.intp]:
        """The pairs of an epoch that read like the corpus's own, each at most once. The same every time."""
        random, store = np.random.default_rng(0), self.store
        is_drawn = random.random(len(store)) < np.array(self.weights)[store.kinds, store.parts]
        rows = np.flatnonzero(is_drawn & _have_usual_sources(store))
        return random.permutation(rows if len(rows) else len(store))


def obtain_tokenizer(splits: Splits, config: Config) -> Tokenizer:
    corpus, wanted = splits.train, config.tokenizer
    if wanted.path:
        return load_tokenizer(wanted.path)
    letters = "".join(sorted({each for own in spellings_of(corpus, config.data).values() for each in own.letters}))

    words = list(dict.fromkeys(text for entries in splits.dictionary.values() for entry in entries for text in entry))

    def build(folder: Path) -> None:
        sample = corpus.sample(min(SAMPLE_PAIRS, max(_FEWEST_SAMPLE_PAIRS, _PAIRS_PER_PIECE * wanted.vocab_size)))
        texts = [text for source, target in corpus.texts(sample) for text in mask_pair(source, target)]
        tokenizer = train_tokenizer(texts + words, wanted, letters)
        write_tokenizer(folder, with_whole_words(tokenizer, words) if words and wanted.type == "unigram" else tokenizer)

    return load_tokenizer(cached(corpus.folder.parent / "tokenizers", [wanted.model_dump(), letters, words], build))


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
    has_marks = marks.ALONE[0] in tokenizer.ids
    shares = {kind: kind.share(config) if has_marks or kind.suits_published_models else 0 for kind in EXTRA_KINDS}
    store = _cached_store(splits, encoders, shares, config)
    _report_too_long(corpus, store, config.model.max_length)

    metadata = _metadata(
        list(dict.fromkeys(inherited + directions)), _length_ratio(store, directions), store, config, parent
    )
    abilities = {"reads_terms": shares[TERMS] > 0, "reads_matches": shares[NEAR_MATCHES] > 0, "spelling": spellings}
    metadata, words = measure_conventions(splits, revise(metadata, abilities), parent)
    return Dataset(store, _weights(splits, store, shares, config.data.temperature), tokenizer.start, metadata, words)


def _cached_store(splits: Splits, encoders: Sequence[Encoder], shares: Shares, config: Config) -> Store:
    """The corpus's own pairs, and after them the extra ones. `encoders` has one for each part of the corpus."""
    corpus, tokenizer = splits.train, encoders[0].tokenizer
    vocab_size, max_length, temperature = len(tokenizer), config.model.max_length, config.data.temperature

    def build(folder: Path) -> None:
        for block in _encoded(corpus, encoders):
            append_examples(folder, vocab_size, _fitting(block, max_length))
        store, directions = Store.open(folder, vocab_size), [part.direction for part in corpus.parts]
        weights = part_weights(splits, store.part_sizes(REAL, len(encoders)), temperature)
        real = RealPairs(store, encoders, weights, directions, splits.dictionary, shares[PHRASES])
        for number, (kind, share) in enumerate(shares.items(), start=1):
            examples = (each._replace(kind=number) for each in (kind.examples(real) if share else ()))
            while block := list(islice(examples, _BLOCK)):
                append_examples(folder, vocab_size, _fitting(block, max_length))

    kinds = [share > 0 for share in shares.values()]
    key = [tokenizer.digest, max_length, kinds, [(each.tags, each.spelling) for each in encoders]]
    key += [list(splits.dictionary.items()), shares[PHRASES], [each.weight for each in splits.corpora], temperature]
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
    too_long = corpus.counts["kept"] - int((store.kinds == REAL).sum())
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


def _weights(splits: Splits, store: Store, shares: Shares, temperature: float) -> list[list[float]]:
    real_sizes = store.part_sizes(REAL, len(splits.train.parts))
    real_weights = part_weights(splits, real_sizes, temperature)
    weights = [real_weights]
    for number, (kind, share) in enumerate(shares.items(), start=1):
        if kind.is_share_of_its_own:
            weights.append([share * weight for weight in real_weights])
        else:
            wanted = [share * weight * size for weight, size in zip(real_weights, real_sizes, strict=True)]
            repeats = np.divide(wanted, np.maximum(1, store.part_sizes(number, len(real_sizes))))
            weights.append(np.minimum(_MOST_REPEATS_OF_EXTRAS, repeats).tolist())
    return weights


def _length_ratio(store: Store, directions: list[Direction]) -> float:
    """The largest of any direction and kind of pair. `directions` has each part's, since one part may be tiny."""
    kinds = [REAL, *(number for number, kind in enumerate(EXTRA_KINDS, start=1) if kind.has_usual_length_ratio)]
    direction_of_pair = np.array([directions.index(each) for each in directions], np.int32)[store.parts]
    ratios = []
    for kind in kinds:
        rows = store.kinds == kind
        source, target = (
            np.bincount(direction_of_pair[rows], side.lengths[rows]) for side in (store.source, store.target)
        )
        ratios += (target / np.maximum(source, 1)).tolist()
    return float(max(ratios))


def _have_usual_sources(store: Store) -> NDArray[np.bool_]:
    return np.asarray(np.array([True, *(kind.has_usual_sources for kind in EXTRA_KINDS)])[store.kinds])


def _metadata(
    directions: list[Direction], ratio: float, store: Store, config: Config, parent: ModelMetadata | None
) -> ModelMetadata:
    source_lengths = store.source.lengths[_have_usual_sources(store)]
    engine = parent.engine if parent else "torch"
    if parent and engine == "transformers":  # the prefix of its sources makes the measured ratio too low
        ratio = max(ratio, parent.length_ratio)
    # A model manages somewhat longer sources than all but a thousandth of its own, and a translation may run 30% over.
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
