"""Starting from another model's weights."""

import numpy as np
import torch

from mt.config.loading import Settings, flatten, merge
from mt.config.presets import PRESETS
from mt.config.sections import Config
from mt.corpus.survey import Survey
from mt.errors import UserError
from mt.model.transformer import Transformer
from mt.model_folder import ModelFolder
from mt.text.masking import mask_pair
from mt.text.tokenizer import Tokenizer
from mt.text.tokenizer_training import SAMPLE_PAIRS, extend_tokenizer


def inherit(settings: Settings, asked: Config, parent: ModelFolder) -> Settings:
    """The settings, with the parent's shape and normalisation beneath them."""
    shape = parent.description.model.model_dump()
    given = flatten(merge(PRESETS[asked.preset] if asked.preset else {}, settings))
    conflicts = [f"model.{key}" for key in shape if f"model.{key}" in given and getattr(asked.model, key) != shape[key]]
    if conflicts := conflicts + ["tokenizer.path"] * bool(asked.tokenizer.path):
        raise UserError(f"--init takes its shape and tokenizer from {asked.init}. Leave out {', '.join(conflicts)}.")
    normalization = parent.description.normalization.model_dump()
    return merge({"model": shape, "data": {"normalization": normalization}}, settings)


def inherit_tokenizer(parent: ModelFolder, survey: Survey, config: Config) -> Tokenizer:
    texts = [text for pair in survey.texts(survey.sample(SAMPLE_PAIRS)) for text in mask_pair(*pair)]
    return extend_tokenizer(parent.tokenizer, texts, config.tokenizer)


def inherit_weights(model: Transformer, parent: ModelFolder) -> None:
    """Pieces that the parent lacks start near the mean of those it has, and as likely as a rare one."""
    weights = {name: torch.from_numpy(array) for name, array in parent.weights().items()}
    tables, bias = weights["embeddings"], weights["output_bias"]
    added = len(model.output_bias) - len(bias)
    fresh = tables.mean(1, keepdim=True) + torch.randn(len(tables), added, tables.shape[2]) * tables.std() / 2
    weights["embeddings"] = torch.cat([tables, fresh], dim=1)
    weights["output_bias"] = torch.cat([bias, torch.full((added,), float(np.median(bias)))])
    model.load_state_dict(weights)
