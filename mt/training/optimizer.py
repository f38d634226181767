"""Muon for the layers' matrices and AdamW for all else, on one flat vector of weights.

No step reads a value back from the device, so a GPU never waits for the host.
"""

from itertools import groupby

import torch
from torch import Tensor, nn

from mt.config.sections import TrainingConfig
from mt.training.ranks import Ranks

_MUON_MOMENTUM = 0.95
_ADAM_BETAS = 0.9, 0.98
# Odd quintics, each the minimax fit to 1 on the range that the one before leaves (Amsel et al., 2025).
# Together they take singular values from [0.01, 1] into [0.7, 1.3].
_QUINTICS = (7.9424, -22.2873, 15.8239), (3.6168, -2.6555, 0.5127), (2.6681, -1.9508, 0.4363)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Push all singular values towards 1, by Newton-Schulz iteration. matrices: (count, rows, columns)"""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    for step, (a, b, c) in enumerate(_QUINTICS):
        gram = x @ x.mT
        if step == 0:  # the Gram matrix bounds the largest singular value more tightly than x's own norm does
            bound = torch.linalg.matrix_norm(gram, keepdim=True).clamp_min(1e-30)
            x, gram = x * bound.rsqrt(), gram / bound
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x


def flatten_weights(model: nn.Module) -> tuple[Tensor, list[nn.Parameter]]:
    """Make the parameters views of one vector: matrices grouped by shape, then embeddings, then vectors."""
    parameters = sorted(model.parameters(), key=lambda each: ((2, 3, 1).index(each.ndim), each.shape))
    flat = torch.cat([parameter.detach().flatten() for parameter in parameters])
    for parameter, view in zip(parameters, flat.split([each.numel() for each in parameters]), strict=True):
        parameter.data = view.view_as(parameter)
    return flat, parameters


class Optimizer:
    def __init__(self, model: nn.Module, config: TrainingConfig, ranks: Ranks) -> None:
        self._config, self._ranks = config, ranks
        self.weights, self._parameters = flatten_weights(model)
        matrices = [each.shape for each in self._parameters if each.ndim == 2 and config.optimizer == "muon"]
        self._stacks = [torch.Size([len(list(same)), *shape]) for shape, same in groupby(matrices)]
        self._muon_size = sum(stack.numel() for stack in self._stacks)
        self._decayed_size = sum(each.numel() for each in self._parameters if each.ndim > 1)
        self.momentum = torch.zeros_like(self.weights)
        self.variance = torch.zeros_like(self.weights[self._muon_size :])

    def take_gradient(self) -> Tensor:
        """The parameters' gradients as one vector. Their own are cleared."""
        gradient = torch.cat([each.grad.flatten() for each in self._parameters])  # type: ignore[union-attr]
        for parameter in self._parameters:
            parameter.grad = None
        return gradient

    @torch.no_grad()
    def step(self, gradient: Tensor, update: int, rate: Tensor) -> None:
        """`update` counts from 1, and `rate` is the share of the peak learning rates."""
        split, config = self._muon_size, self._config
        direction = torch.empty_like(gradient)
        self._muon(gradient[:split], self.momentum[:split], direction[:split])
        self._adam(gradient[split:], self.momentum[split:], direction[split:], update)
        direction[: self._decayed_size].add_(self.weights[: self._decayed_size], alpha=config.weight_decay)
        self.weights[:split].addcmul_(direction[:split], rate, value=-config.muon_rate)
        self.weights[split:].addcmul_(direction[split:], rate, value=-config.adam_rate)

    def _muon(self, gradient: Tensor, momentum: Tensor, direction: Tensor) -> None:
        if not self._stacks:
            return
        momentum.lerp_(gradient, 1 - _MUON_MOMENTUM)
        ahead = gradient.lerp_(momentum, _MUON_MOMENTUM)  # Nesterov
        dtype = torch.bfloat16 if self._config.precision == "bf16" else gradient.dtype
        mine = slice(self._ranks.index, None, self._ranks.count)  # processes share the work
        sizes = [stack.numel() for stack in self._stacks]
        direction.zero_()
        for stack, source, result in zip(self._stacks, ahead.split(sizes), direction.split(sizes), strict=True):
            scale = max(1, stack[1] / stack[2]) ** 0.5
            result.view(stack)[mine].add_(orthogonalise(source.view(stack)[mine].to(dtype)), alpha=scale)
        self._ranks.sum(direction)

    def _adam(self, gradient: Tensor, momentum: Tensor, direction: Tensor, update: int) -> None:
        first, second = _ADAM_BETAS
        momentum.lerp_(gradient, 1 - first)
        self.variance.lerp_(gradient.square_(), 1 - second)
        # The added term is Adam's epsilon, and keeps square roots away from slow denormal numbers.
        scale = (self.variance / (1 - second**update)).add_(1e-18).rsqrt_()
        torch.mul(momentum, scale, out=direction).div_(1 - first**update)
