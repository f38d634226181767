"""Fine-tuning: starting from the shape, tokenizer and weights of a parent model."""

import logging
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mt.config.loading import UserSettings, flatten, merge
from mt.config.presets import PRESETS
from mt.config.sections import Config
from mt.corpus.cleaned import CleanedCorpus
from mt.dataset.build import Dataset
from mt.errors import UserError
from mt.languages import UNKNOWN, Direction, best_matches
from mt.markup.masking import mask_pair
from mt.model.transformer import Transformer
from mt.published.foreign_tokenizer import ForeignTokenizer
from mt.published.tokenizers import PublishedTokenizer
from mt.published.tuning import with_new_languages
from mt.storage.model_folder import ModelFolder, ModelMetadata
from mt.tokenizer.learning import RESERVED, SAMPLE_PAIRS, with_new_characters, with_new_words
from mt.tokenizer.tokenizer import Tokenizer
from mt.training.counted_embeddings import counted_embeddings

log = logging.getLogger(__name__)

_COUNTED_WIDTH = 256  # of the vectors that find like pieces; it bounds the time of the SVD
_MOST_ANCHORS = 4000  # known pieces that a new one is compared with, the most frequent first
_SHARPNESS = 12  # on the cosines, so that the nearest few anchors decide


def inherit_settings(asked: UserSettings, parent: ModelFolder) -> UserSettings:
    """The settings, with the parent's shape, normalisation and use of near matches beneath them."""
    parent.refuse_export()
    config, shape = asked.config, parent.metadata.model.model_dump()
    given, preset = flatten(asked.given), flatten(PRESETS[config.preset] if config.preset else {})
    differing = [f"model.{key}" for key in shape if getattr(config.model, key) != shape[key]]
    conflicts = [f"${key}" for key in differing if key in given]
    if any(key in preset and key not in given for key in differing):
        conflicts.append("$preset")
    if config.tokenizer.path:
        conflicts.append("$tokenizer.path")
    if conflicts:
        raise UserError(
            f"fine-tuning takes its shape and tokenizer from {config.init}.", f"Leave out {', '.join(conflicts)}."
        )
    inherited = {"model": shape, "data": {"normalization": parent.metadata.normalization.model_dump()}}
    if parent.metadata.reads_matches:
        inherited["training"] = {"near_matches": True}
    return UserSettings(merge(inherited, asked.given))


def new_sides(parent: ModelMetadata, directions: Sequence[Direction]) -> list[int]:
    """The sides, 0 for the source and 1 for the target, that have a language which the parent lacks there."""
    return [
        side
        for side, known in enumerate((parent.source_langs, parent.target_langs))
        if UNKNOWN not in known
        and any(each[side] != UNKNOWN and not best_matches(each[side], known) for each in directions)
    ]


def inherit_tokenizer(parent: ModelFolder, corpus: CleanedCorpus, config: Config) -> Tokenizer:
    """The parent's, with any characters that it lacks, and with the words or the tag of a new language."""
    pairs = corpus.texts(corpus.sample(SAMPLE_PAIRS))
    sides = list(zip(*(mask_pair(source, target) for source, target in pairs), strict=True))
    if isinstance(parent.tokenizer, ForeignTokenizer):
        tokenizer: Tokenizer = parent.tokenizer.covering(corpus.texts(corpus.rows()))
    else:
        tokenizer = with_new_characters(parent.tokenizer, sides[0] + sides[1])
    if isinstance(tokenizer, PublishedTokenizer):
        tokenizer = with_new_languages(tokenizer, corpus.directions, config)
    else:
        for side in new_sides(parent.metadata, corpus.directions):
            encoded = tokenizer.encode(sides[side], bool(side))
            tokenizer = with_new_words(tokenizer, encoded, (config.tokenizer.vocab_size - RESERVED) // 2)
    if added := len(tokenizer) - len(parent.tokenizer):
        log.info(f"The tokenizer gains {added:,} pieces.")
    return tokenizer


def inherit_weights(model: Transformer, parent: ModelFolder, dataset: Dataset, pieces: Sequence[str]) -> None:
    weights = {name: torch.from_numpy(array) for name, array in parent.weights().items()}
    tables, bias = weights["embeddings"], weights["output_bias"]
    if added := len(model.output_bias) - len(bias):
        weights["embeddings"] = torch.cat([tables, _new_embeddings(tables, dataset, pieces)], dim=1)
        weights["output_bias"] = torch.cat([bias, bias.median().expand(added)])
    model.load_state_dict(weights)


def _new_embeddings(tables: Tensor, dataset: Dataset, pieces: Sequence[str]) -> Tensor:
    """An added piece starts near the known pieces that are used like it, such as its translation."""
    known, store = tables.shape[1], dataset.store
    # With as many dimensions as there are pieces in use, each would get its own, and none be like another.
    in_use = int((store.target_counts(len(pieces)) > 0).sum())
    width = min(_COUNTED_WIDTH, len(store), known, max(1, in_use // 2))
    vectors, reliability = counted_embeddings(store, dataset.shuffled_rows(), pieces, width)
    seen = int(reliability[:known].count_nonzero())  # the other pieces' vectors are noise
    anchors = reliability[:known].topk(min(seen or known, _MOST_ANCHORS)).indices
    likeness = (_SHARPNESS * vectors[known:] @ vectors[anchors].T).softmax(dim=1)
    directions = F.normalize(likeness @ tables[:, anchors], dim=2)
    noise = F.normalize(torch.randn_like(directions), dim=2)  # so that no two are alike
    embeddings: Tensor = (0.8 * directions + 0.25 * noise) * tables[:, anchors].norm(dim=2).mean()
    return embeddings
