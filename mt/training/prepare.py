"""From the surveyed text to a tokenizer and token ids, each made once and cached."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import regex

from mt.config.sections import Config, TokenizerConfig
from mt.corpus.cache import Material, cached
from mt.corpus.survey import Direction, Survey, same_direction
from mt.dataset import store as stores
from mt.dataset.markup import Alphabet, marked_examples
from mt.dataset.store import Example, Store
from mt.errors import UserError
from mt.machine import core_count
from mt.model_folder import Description
from mt.text import marks
from mt.text.masking import mask_pair
from mt.text.tokenizer import LANGUAGE_TAGS, WORD_START, Tokenizer
from mt.text.tokenizer_training import SAMPLE_PAIRS, train_tokenizer
from mt.training.recipe import CorpusSize

log = logging.getLogger(__name__)

MOST_VALID_PAIRS = 3000
_BLOCK = 1000  # few enough that their lists are gone before the garbage collector scans everything
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")


@dataclass(frozen=True)
class Dataset:
    store: Store
    weights: list[float]  # for each part of the survey, and then for its marked copies
    description: Description


def estimate_tokens(text: str) -> float:
    """Before there is a tokenizer: a piece is about 4 characters, or 1.4 of a script without spaces."""
    unspaced = len(_UNSPACED.findall(text))
    return (len(text) - unspaced) / 4.2 + unspaced / 1.4


def measure_corpus(material: Material, config: Config) -> CorpusSize:
    survey = material.survey
    sample = list(survey.texts(survey.sample(50_000)))
    sources, targets = ("\n".join(pair[side] for pair in sample) for side in (0, 1))
    source_tokens, target_tokens = (estimate_tokens(text) + len(sample) for text in (sources, targets))
    sizes = np.bincount(survey.facts["part"][survey.rows()], minlength=len(survey.parts)).tolist()
    pairs = float(np.dot(sizes, part_weights(material, sizes, config.data.temperature)))
    each = target_tokens / len(sample)
    valid_pairs = min(len(material.valid), MOST_VALID_PAIRS)
    return CorpusSize(pairs * each, source_tokens / target_tokens, len(set(sources + targets)), valid_pairs * each)


def obtain_tokenizer(survey: Survey, config: TokenizerConfig) -> Tokenizer:
    if config.path:
        return Tokenizer.load(config.path)

    def build(folder: Path) -> None:
        texts = [text for pair in survey.texts(survey.sample(SAMPLE_PAIRS)) for text in mask_pair(*pair)]
        train_tokenizer(texts, config).save(folder)

    return Tokenizer.load(cached(survey.folder.parent / "tokenizers", config.model_dump(), build))


def build_dataset(material: Material, tokenizer: Tokenizer, config: Config, parent: Description | None) -> Dataset:
    survey, max_length = material.survey, config.model.max_length
    markup = config.training.markup > 0 and marks.ALONE[0] in tokenizer.ids
    # A parent with several target languages has learned a tag for each, and they keep their order.
    inherited = [Direction(*each) for each in parent.directions] if parent and len(parent.target_langs) > 1 else []
    directions = [same_direction(part.direction, inherited) for part in survey.parts]
    target_langs = list(dict.fromkeys(direction.target_lang for direction in inherited + directions))
    if len(target_langs) > max(len(LANGUAGE_TAGS), len(inherited)):
        raise UserError(f"there are {len(target_langs)} target languages, and the limit is {len(LANGUAGE_TAGS)}.")
    prefixes = [
        tokenizer.prefix(target_langs, direction.target_lang, part.synthetic)
        for direction, part in zip(directions, survey.parts, strict=True)
    ]

    def append(folder: Path, examples: Iterable[Example]) -> None:
        fitting = [each for each in examples if len(each.source) <= max_length and len(each.target) <= max_length]
        stores.append(folder, len(tokenizer), fitting)

    def build(folder: Path) -> None:
        for block in _examples(survey, tokenizer, prefixes, config.threads or core_count()):
            append(folder, block)
        if markup:
            marked = marked_examples(Store.open(folder, len(tokenizer)), _alphabet(tokenizer))
            append(folder, (each._replace(part=each.part + len(survey.parts)) for each in marked))

    key = [tokenizer.digest, max_length, markup, prefixes]
    store = Store.open(cached(survey.folder.parent / "ids", key, build), len(tokenizer))
    too_long = survey.counts["kept"] - int((store.parts < len(survey.parts)).sum())
    if too_long == survey.counts["kept"]:
        raise UserError(f"every pair has more than model.max_length = {max_length} tokens. Raise it.")
    if too_long:
        log.warning(f"{too_long:,} pairs have more than model.max_length = {max_length} tokens, and are left out.")
    description = _describe(list(dict.fromkeys(inherited + directions)), store, config, parent)
    return Dataset(store, _weights(material, store, config), description)


def _examples(survey: Survey, tokenizer: Tokenizer, prefixes: list[list[int]], threads: int) -> Iterator[list[Example]]:
    rows, end = survey.rows(), [tokenizer.end]
    texts = survey.texts(rows)
    for start in range(0, len(rows), _BLOCK):
        pairs = [mask_pair(*pair) for pair in islice(texts, _BLOCK)]
        sources, targets = (tokenizer.encode([pair[side] for pair in pairs], bool(side), threads) for side in (0, 1))
        parts = survey.facts["part"][rows[start : start + _BLOCK]].tolist()
        yield [
            Example(prefixes[part] + source + end, target + end, part)
            for source, target, part in zip(sources, targets, parts, strict=True)
        ]


def _alphabet(tokenizer: Tokenizer) -> Alphabet:
    special = {tokenizer.end, *tokenizer.never_written}
    spaced = np.array([piece.startswith(WORD_START) for piece in tokenizer.pieces])
    lexical = np.array(
        [any(map(str.isalnum, piece)) and index not in special for index, piece in enumerate(tokenizer.pieces)]
    )
    unspaced = np.array([bool(_UNSPACED.match(piece)) for piece in tokenizer.pieces])
    alone, opening, closing = (
        [tokenizer.ids[mark] for mark in kind] for kind in (marks.ALONE, marks.OPENING, marks.CLOSING)
    )
    return Alphabet(spaced | unspaced | ~lexical, spaced, lexical, tokenizer.ids[WORD_START], alone, opening, closing)


def part_weights(material: Material, sizes: list[int], temperature: float) -> list[float]:
    """Each corpus's own weight, times what lifts its direction towards the largest."""
    parts = material.survey.parts
    own = [material.corpora[part.corpus].weight for part in parts]
    totals: Counter[object] = Counter()
    for part, weight, size in zip(parts, own, sizes, strict=True):
        totals[part.direction] += math.ceil(weight * size)
    return [
        weight * (max(totals.values()) / max(1, totals[part.direction])) ** (1 - 1 / temperature)
        for part, weight in zip(parts, own, strict=True)
    ]


def _weights(material: Material, store: Store, config: Config) -> list[float]:
    count = len(material.survey.parts)
    sizes = np.bincount(store.parts, minlength=2 * count).tolist()
    real = part_weights(material, sizes[:count], config.data.temperature)
    # The marked copies come from a sample, which a large corpus must not repeat too often.
    marked = [
        min(3.0, config.training.markup * real[part] * sizes[part] / max(1, sizes[count + part]))
        for part in range(count)
    ]
    return real + marked


def _describe(directions: list[Direction], store: Store, config: Config, parent: Description | None) -> Description:
    source, target = (np.bincount(store.parts, side.lengths) for side in (store.source, store.target))
    ratio = float((target / np.maximum(source, 1)).max())
    room = (config.model.max_length - 2) / max(1.0, 1.3 * ratio)  # its translation must fit too
    usual = max(parent.longest_source if parent else 24, 1.25 * float(np.quantile(store.source.lengths, 0.999)))
    return Description(
        directions=[(direction.source_lang, direction.target_lang) for direction in directions],
        length_ratio=round(ratio, 3),
        longest_source=int(max(8, min(usual, room))),
        model=config.model,
        normalization=config.data.normalization,
        decoding=config.decoding,
        evaluation=config.evaluation,
    )
