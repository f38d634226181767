"""Muon for the layers' matrices, Adagrad for the embeddings and AdamW for all else, on one flat vector of weights.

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

_ADAM_BETAS = 0.9, 0.98  # as in Vaswani et al. (2017)
_ADAGRAD_MEMORY = 0.999  # so that the steps stop shrinking after some thousand updates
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


def block_rows(rows: int, columns: int) -> int:
    """Muon takes a matrix in blocks of this many rows, half its shorter side. They teach as much, for less work."""
    block = max(1, min(rows, columns) // 2)
    return rows if rows % block else block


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
    """The weights lie in three stretches: Muon's, Adagrad's and Adam's. Adam takes whatever the others do not."""

    def __init__(self, model: nn.Module, config: TrainingConfig, processes: Processes, lanes: Lanes) -> None:
        self._config, self._processes, self._lanes = config, processes, lanes
        self.weights, parameters = flatten_weights(model), in_flat_order(model)
        has_muon = config.optimizer == "muon"
        matrices = [each.shape for each in parameters if each.ndim == 2 and has_muon]
        tables = [each.shape for each in parameters if each.ndim == 3 and has_muon and config.embedding_rate]
        self._stacks = [torch.Size([len(list(same)), *shape]) for shape, same in groupby(matrices)]
        self._muon_size = sum(shape.numel() for shape in matrices)
        self._adam_start = self._muon_size + sum(shape.numel() for shape in tables)
        self._decayed_size = sum(each.numel() for each in parameters if each.ndim > 1)
        self.variance = torch.zeros_like(self.weights[self._adam_start :])
        self.momentum = self.weights.new_zeros(self._muon_size + len(self.variance))
        self.squares = self.weights.new_zeros(sum(count * rows for count, rows, _ in tables), 1)  # Adagrad's sums

    def step(self, gradient: Tensor, update: int, rate_factor: Tensor) -> None:
        """`update` counts from 1, and `rate_factor` multiplies the peak learning rates. The gradient is overwritten."""
        if self._muon_size:
            self._muon_step(gradient[: self._muon_size], rate_factor * self._config.muon_rate)
        if rows := len(self.squares):
            tables = (each[self._muon_size : self._adam_start].view(rows, -1) for each in (self.weights, gradient))
            self._lanes.split(partial(_adagrad_step, rate_factor * self._config.embedding_rate), *tables, self.squares)
        self._adam_step(gradient[self._adam_start :], update, rate_factor * self._config.adam_rate)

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
        momentum.lerp_(gradients, 1 - self._config.muon_momentum)
        ahead = gradients.lerp_(momentum, self._config.muon_momentum)  # Nesterov
        _, rows, columns = gradients.shape
        block = block_rows(rows, columns)
        directions = orthogonalise(ahead[own].to(dtype).reshape(-1, block, columns))
        gradients.zero_()
        gradients[own].add_(directions.reshape(-1, rows, columns), alpha=max(1, block / columns) ** 0.5)

    def _adam_step(self, gradient: Tensor, update: int, rate: Tensor) -> None:
        def adam(decay: float, weights: Tensor, gradient: Tensor, momentum: Tensor, variance: Tensor) -> None:
            _descend(rate, decay, weights, _adam_direction(gradient, momentum, variance, update))

        vectors = self.weights[self._adam_start :], gradient, self.momentum[self._muon_size :], self.variance
        decayed = self._decayed_size - self._adam_start  # biases and norms, which come last, do not decay
        self._lanes.split(partial(adam, self._config.weight_decay), *(vector[:decayed] for vector in vectors))
        adam(0, *(vector[decayed:] for vector in vectors))


def _adagrad_step(rate: Tensor, embeddings: Tensor, gradient: Tensor, squares: Tensor) -> None:
    """Each embedding has one step size, so a rare piece learns much from each use (Duchi et al., 2011).

    It keeps its length, so that a frequent piece cannot outgrow a rare one (Nguyen and Chiang, 2018).
    embeddings, gradient: (pieces, width). squares: (pieces, 1)
    """
    squares.mul_(_ADAGRAD_MEMORY).add_(gradient.norm(dim=1, keepdim=True).square_(), alpha=1 / gradient.shape[1])
    lengths = embeddings.norm(dim=1, keepdim=True)
    embeddings.addcmul_(gradient, rate * (squares + 1e-9).rsqrt_(), value=-1)
    embeddings.mul_(lengths / embeddings.norm(dim=1, keepdim=True).clamp_min_(1e-30))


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
