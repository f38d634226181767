"""From the cleaned corpus to a tokenizer and token ids, each made once and cached."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from mt.cache import cached
from mt.config.loading import revise
from mt.config.sections import Config, TokenizerConfig
from mt.corpus.cleaned import CleanedCorpus, same_direction
from mt.corpus.splits import Splits
from mt.cpu import core_count
from mt.dataset.markup import Aligned, aligned_sample, marked_examples, term_examples
from mt.dataset.near_matches import with_near_matches
from mt.dataset.store import Example, Store, append_examples
from mt.errors import UserError
from mt.languages import Direction
from mt.model_folder import ModelMetadata
from mt.text import marks
from mt.text.encoding import Encoder
from mt.text.masking import mask_pair
from mt.text.tokenizer import LANGUAGE_TAGS, Tokenizer
from mt.text.tokenizer_training import SAMPLE_PAIRS, train_tokenizer

log = logging.getLogger(__name__)

_BLOCK = 1000  # few enough that their lists are gone before the garbage collector scans everything
_MOST_REPEATS_OF_EXTRAS = 3.0  # the extra pairs come from a sample, which a large corpus must not repeat too often

MakeExamples = Callable[[Sequence[Aligned], Tokenizer], Iterator[Example]]


@dataclass(frozen=True)
class Dataset:
    store: Store
    weights: list[float]  # for each part of the corpus, and then again for each kind of extra pair
    start_token: int
    metadata: ModelMetadata  # of a model that is trained on it


def obtain_tokenizer(corpus: CleanedCorpus, config: TokenizerConfig) -> Tokenizer:
    if config.path:
        return Tokenizer.load(config.path)

    def build(folder: Path) -> None:
        texts = [text for pair in corpus.texts(corpus.sample(SAMPLE_PAIRS)) for text in mask_pair(*pair)]
        train_tokenizer(texts, config).save(folder)

    return Tokenizer.load(cached(corpus.folder.parent / "tokenizers", config.model_dump(), build))


def build_dataset(splits: Splits, tokenizer: Tokenizer, config: Config, parent: ModelMetadata | None) -> Dataset:
    corpus = splits.train
    # A parent with several target languages has learned a tag for each, and they keep their order.
    inherited = [Direction(*each) for each in parent.directions] if parent and len(parent.target_langs) > 1 else []
    directions = [same_direction(part.direction, inherited) for part in corpus.parts]
    target_langs = list(dict.fromkeys(direction.target_lang for direction in inherited + directions))
    if len(target_langs) > max(len(LANGUAGE_TAGS), len(inherited)):
        raise UserError(
            f"there are {len(target_langs)} target languages, and the limit is {len(LANGUAGE_TAGS)}.",
            "Train several models.",
        )
    encoders = [
        Encoder(tokenizer, target_langs, direction.target_lang, part.synthetic, config.threads or core_count())
        for direction, part in zip(directions, corpus.parts, strict=True)
    ]
    store = _cached_store(corpus, tokenizer, encoders, config)
    _report_too_long(corpus, store, config.model.max_length)
    ratio = _length_ratio(store, directions)
    metadata = _metadata(list(dict.fromkeys(inherited + directions)), ratio, store, config, parent)
    markup, terms = (fraction for _, fraction in _extras(config, tokenizer))
    metadata = revise(metadata, {"reads_terms": terms > 0, "reads_matches": config.training.near_matches})
    if config.training.near_matches:
        store = _cached_with_matches(corpus, store, encoders, config)
    return Dataset(store, _weights(splits, store, [markup, terms], config.data.temperature), tokenizer.start, metadata)


def _cached_store(corpus: CleanedCorpus, tokenizer: Tokenizer, encoders: Sequence[Encoder], config: Config) -> Store:
    """The corpus's own pairs, and after them the extra ones. `encoders` has one for each part of the corpus."""
    max_length, vocab_size = config.model.max_length, len(tokenizer)
    kinds = [make if fraction else None for make, fraction in _extras(config, tokenizer)]

    def build(folder: Path) -> None:
        for block in _encoded(corpus, encoders):
            append_examples(folder, vocab_size, _fitting(block, max_length))
        aligned = aligned_sample(Store.open(folder, vocab_size), tokenizer) if any(kinds) else []
        for kind, make in enumerate(kinds, start=1):
            made = make(aligned, tokenizer) if make else ()
            extra = (each._replace(part=each.part + kind * len(corpus.parts)) for each in made)
            append_examples(folder, vocab_size, _fitting(extra, max_length))

    key = [tokenizer.digest, max_length, list(map(bool, kinds)), [encoder.tags for encoder in encoders]]
    return Store.open(cached(corpus.folder.parent / "ids", key, build), vocab_size)


def _extras(config: Config, tokenizer: Tokenizer) -> list[tuple[MakeExamples, float]]:
    """Each kind of extra pair, and its fraction of the real ones. They need marks, which OPUS-MT lacks."""
    has_marks = marks.ALONE[0] in tokenizer.ids
    kinds = (marked_examples, config.training.markup), (term_examples, config.training.terms)
    return [(make, fraction if has_marks else 0) for make, fraction in kinds]


def _fitting(examples: Iterable[Example], max_length: int) -> list[Example]:
    return [each for each in examples if len(each.source) <= max_length and len(each.target) <= max_length]


def _encoded(corpus: CleanedCorpus, encoders: Sequence[Encoder]) -> Iterator[list[Example]]:
    """The kept pairs, in blocks."""
    rows = corpus.rows()
    texts = corpus.tagged_texts(rows)
    for start in range(0, len(rows), _BLOCK):
        block = []
        for part, run in groupby(corpus.facts["part"][rows[start : start + _BLOCK]].tolist()):
            pairs = list(islice(texts, len(list(run))))
            block += [Example(source, target, part) for source, target in encoders[part].pair_ids(pairs)]
        yield block


def _cached_with_matches(corpus: CleanedCorpus, store: Store, encoders: Sequence[Encoder], config: Config) -> Store:
    """The same store, with a near match beside some of its sources."""
    tokenizer, max_length = encoders[0].tokenizer, config.model.max_length

    def build(folder: Path) -> None:
        for block in with_near_matches(store, encoders, max_length):
            append_examples(folder, len(tokenizer), block)

    key = [tokenizer.digest, max_length, len(store), [encoder.tags for encoder in encoders]]
    return Store.open(cached(corpus.folder.parent / "ids-with-matches", key, build), len(tokenizer))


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


def _weights(splits: Splits, store: Store, extra_fractions: Sequence[float], temperature: float) -> list[float]:
    count = len(splits.train.parts)
    sizes = np.bincount(store.parts, minlength=(1 + len(extra_fractions)) * count).reshape(-1, count).tolist()
    real = part_weights(splits, sizes[0], temperature)
    extra = [
        min(_MOST_REPEATS_OF_EXTRAS, fraction * real[part] * sizes[0][part] / max(1, extra_sizes[part]))
        for fraction, extra_sizes in zip(extra_fractions, sizes[1:], strict=True)
        for part in range(count)
    ]
    return real + extra


def _length_ratio(store: Store, directions: list[Direction]) -> float:
    """The largest of any direction and kind of pair. `directions` has each part's, since one part may be tiny."""
    kinds, parts = np.divmod(store.parts, len(directions))
    groups = kinds * len(directions) + np.array([directions.index(each) for each in directions], np.int32)[parts]
    source_tokens, target_tokens = (np.bincount(groups, side.lengths) for side in (store.source, store.target))
    return float((target_tokens / np.maximum(source_tokens, 1)).max())


def _metadata(
    directions: list[Direction], ratio: float, store: Store, config: Config, parent: ModelMetadata | None
) -> ModelMetadata:
    longest_seen = max(parent.longest_source if parent else 24, 1.25 * float(np.quantile(store.source.lengths, 0.999)))
    longest_whose_translation_fits = (config.model.max_length - 2) / max(1.0, 1.3 * ratio)
    return ModelMetadata(
        directions=[(direction.source_lang, direction.target_lang) for direction in directions],
        length_ratio=round(ratio, 3),
        longest_source=int(max(8, min(longest_seen, longest_whose_translation_fits))),
        model=config.model,
        normalization=config.data.normalization,
        decoding=config.decoding,
        evaluation=config.evaluation,
    )
