"""The two kinds of model that can be trained and searched."""

import copy
from typing import TypeAlias, TypeVar

from torch import nn

from mt.model.transformer import Transformer
from mt.published.adapter import PublishedModel

Model: TypeAlias = Transformer | PublishedModel
M = TypeVar("M", bound=nn.Module)


def trainable(model: nn.Module) -> list[nn.Parameter]:
    return [parameter for parameter in model.parameters() if parameter.requires_grad]


def copied(model: M) -> M:
    """With trainable weights of its own. The frozen ones are shared."""
    return copy.deepcopy(model, {id(each): each for each in model.parameters() if not each.requires_grad})


def replica(model: M) -> M:
    """With the same weights, but gradients of its own."""
    return copy.deepcopy(model, {id(each): nn.Parameter(each.data, each.requires_grad) for each in model.parameters()})
