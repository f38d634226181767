"""Muon for the layers' matrices and AdamW for all else, on one flat vector of weights.

No step reads a value back from the device, so the host never waits for a GPU.
"""

import math
from functools import partial
from itertools import groupby

import torch
from torch import Tensor, nn

from mt.config.sections import TrainingConfig
from mt.devices.distributed import Processes
from mt.devices.lanes import Lanes
from mt.engines.models import trainable

_MUON_MOMENTUM = 0.95  # as in Jordan et al. (2024)
_ADAM_BETAS = 0.9, 0.98  # as in Vaswani et al. (2017)
_WEIGHTS_IN_A_CACHE = 1 << 19  # a CPU takes this many through all of Muon's steps before it reads the next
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


def in_flat_order(model: nn.Module) -> list[nn.Parameter]:
    """Matrices grouped by shape, then embeddings, then vectors."""
    order_by_dimensions = {2: 0, 3: 1, 1: 2}  # the embeddings are a stack of tables
    return sorted(trainable(model), key=lambda each: (order_by_dimensions[each.ndim], each.shape))


def flatten_weights(model: nn.Module) -> Tensor:
    """Make the parameters views of one vector."""
    parameters = in_flat_order(model)
    flat = torch.cat([parameter.detach().flatten() for parameter in parameters])
    for parameter, view in zip(parameters, flat.split([each.numel() for each in parameters]), strict=True):
        parameter.data = view.view_as(parameter)
    return flat


def flatten_gradients(model: nn.Module) -> Tensor:
    """Make the parameters' gradients views of one vector of zeros, in the order of the weights."""
    parameters = in_flat_order(model)
    sizes = [each.numel() for each in parameters]
    flat = parameters[0].new_zeros(sum(sizes))
    for parameter, view in zip(parameters, flat.split(sizes), strict=True):
        parameter.grad = view.view_as(parameter)
    return flat


class Optimizer:
    def __init__(self, model: nn.Module, config: TrainingConfig, processes: Processes, lanes: Lanes) -> None:
        self._config, self._processes, self._lanes = config, processes, lanes
        self.weights, parameters = flatten_weights(model), in_flat_order(model)
        matrices = [each.shape for each in parameters if each.ndim == 2 and config.optimizer == "muon"]
        self._stacks = [torch.Size([len(list(same)), *shape]) for shape, same in groupby(matrices)]
        self._muon_size = sum(stack.numel() for stack in self._stacks)
        self._decayed_size = sum(each.numel() for each in parameters if each.ndim > 1)
        self.momentum = torch.zeros_like(self.weights)
        self.variance = torch.zeros_like(self.weights[self._muon_size :])

    def step(self, gradient: Tensor, update: int, rate_factor: Tensor) -> None:
        """`update` counts from 1, and `rate_factor` multiplies the peak learning rates. The gradient is overwritten."""
        if self._muon_size:
            self._muon_step(gradient[: self._muon_size], rate_factor * self._config.muon_rate)
        self._adam_step(gradient[self._muon_size :], update, rate_factor * self._config.adam_rate)

    def _muon_step(self, gradient: Tensor, rate: Tensor) -> None:
        self._lanes.map(partial(self._muon_directions, gradient), range(self._lanes.count))
        self._processes.sum(gradient)
        descend = partial(_descend, rate, self._config.weight_decay)
        self._lanes.split(descend, self.weights[: self._muon_size], gradient)

    def _muon_directions(self, gradient: Tensor, lane: int) -> None:
        """Overwrite the gradients of this lane's matrices with their directions."""
        sizes = [stack.numel() for stack in self._stacks]
        momenta = self.momentum[: len(gradient)].split(sizes)
        for stack, stack_gradient, stack_momentum in zip(self._stacks, gradient.split(sizes), momenta, strict=True):
            matrices = stack_gradient.view(stack).tensor_split(self._lanes.count)[lane]
            momentum = stack_momentum.view(stack).tensor_split(self._lanes.count)[lane]
            count, rows, columns = stack
            if gradient.is_cpu:
                count = self._processes.count * math.ceil(_WEIGHTS_IN_A_CACHE / (rows * columns))
            for part in zip(matrices.split(count), momentum.split(count), strict=True):
                self._turn_into_directions(*part)

    def _turn_into_directions(self, gradients: Tensor, momentum: Tensor) -> None:
        """The processes take turns at the matrices. Each writes zeros for those of the others, to be summed later."""
        dtype = torch.bfloat16 if self._config.precision == "bf16" else gradients.dtype
        own = slice(self._processes.index, None, self._processes.count)
        momentum.lerp_(gradients, 1 - _MUON_MOMENTUM)
        ahead = gradients.lerp_(momentum, _MUON_MOMENTUM)  # Nesterov
        directions = orthogonalise(ahead[own].to(dtype))
        _, rows, columns = gradients.shape
        gradients.zero_()
        gradients[own].add_(directions, alpha=max(1, rows / columns) ** 0.5)

    def _adam_step(self, gradient: Tensor, update: int, rate: Tensor) -> None:
        def adam(decay: float, weights: Tensor, gradient: Tensor, momentum: Tensor, variance: Tensor) -> None:
            _descend(rate, decay, weights, _adam_direction(gradient, momentum, variance, update))

        vectors = self.weights[self._muon_size :], gradient, self.momentum[self._muon_size :], self.variance
        decayed = self._decayed_size - self._muon_size  # biases and norms, which come last, do not decay
        self._lanes.split(partial(adam, self._config.weight_decay), *(vector[:decayed] for vector in vectors))
        adam(0, *(vector[decayed:] for vector in vectors))


def _adam_direction(gradient: Tensor, momentum: Tensor, variance: Tensor, update: int) -> Tensor:
    """Update both moments, and give Adam's direction. To save memory, it is written over the gradient."""
    first, second = _ADAM_BETAS
    momentum.lerp_(gradient, 1 - first)
    variance.lerp_(gradient.square_(), 1 - second)
    # The added term is Adam's epsilon, and keeps square roots away from slow denormal numbers.
    scale = torch.div(variance, 1 - second**update, out=gradient).add_(1e-18).rsqrt_()
    return scale.mul_(momentum).div_(1 - first**update)


def _descend(rate: Tensor, decay: float, weights: Tensor, direction: Tensor) -> None:
    weights.addcmul_(direction.add_(weights, alpha=decay), rate, value=-1)
