"""Two ways to tell attention where a token stands."""

import torch
from torch import Tensor


def _angles(length: int, size: int) -> Tensor:
    """(length, size / 2), with wavelengths from 2π to 10000·2π."""
    frequencies = 10000.0 ** (-torch.arange(0, size, 2, dtype=torch.float64) / size)
    return torch.arange(length, dtype=torch.float64)[:, None] * frequencies


def sinusoids(length: int, width: int) -> Tensor:
    """(length, width): sines, then cosines. It is added to the embeddings."""
    angles = _angles(length, width)
    return torch.cat([angles.sin(), angles.cos()], dim=1).float()


def rotations(length: int, head_size: int, heads: int) -> Tensor:
    """(length, width / 2, 2): the cosine and sine by which each pair of features is turned."""
    angles = _angles(length, head_size).repeat(1, heads)
    return torch.stack([angles.cos(), angles.sin()], dim=-1).float()


def rotate(x: Tensor, rotation: Tensor | None) -> Tensor:
    """Turn neighbouring features, so that a dot product depends on distance. x: (tokens, width)"""
    if rotation is None:
        return x
    pairs = x.float().unflatten(-1, (-1, 2))
    if torch.compiler.is_compiling():  # the compiler cannot fuse operations on complex numbers
        (first, second), (cosine, sine) = pairs.unbind(-1), rotation.unbind(-1)
        turned = torch.stack([first * cosine - second * sine, first * sine + second * cosine], dim=-1)
    else:
        turned = torch.view_as_real(torch.view_as_complex(pairs) * torch.view_as_complex(rotation))
    return turned.flatten(-2).to(x.dtype)
