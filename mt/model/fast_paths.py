"""Quicker ways to get the textbook's results, kept apart so that the model reads plainly.

- On a CPU, attention over short sentences is two plain products. All other attention takes torch's fused kernel.
- On a CPU in half precision, the softmax of attention stays in fp32, and the embeddings are converted only once.
- On a CPU, uncompiled, dropout has a generator for each thread and a pool of masks. Elsewhere it is torch's own.
- On a CPU, a lookup in the embeddings adds to the gradient of its own rows, and leaves the others alone.
- On a CPU with AVX-512, search and scoring take their products from oneDNN.
- On a CPU, the decoding cache takes memory only as it fills.
- On every device, padding is a gather both ways, and training rounds its sizes up to those that kernels prefer.
"""

import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mt.config.fields import Precision

# In half precision a CPU compiles a kernel for each new size of a product, so sizes are rounded up to multiples.
SIZE_STEP = 64
# A CPU's softmax is several times slower on rows just under this length than on rows that have it.
_FAST_ROW = 16
# On a CPU, two batched products beat the fused attention kernel until sentences are about this long.
_LONGEST_FOR_PRODUCTS = 96
_LONGEST_FOR_BF16_PRODUCTS = 256
_FEWEST_ROWS = 16
_MASK_POOL_SIZE = 1 << 21
_HAS_ONEDNN = torch.backends.mkldnn.is_available() and hasattr(torch.ops.mkldnn, "_linear_pointwise")
# MKL leaves AVX-512 unused on AMD's CPUs. With AVX2 alone it is as fast as oneDNN, which costs more for each call.
_PREFERS_ONEDNN = _HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512"

Attend = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]

_thread_generator: ContextVar[torch.Generator | None] = ContextVar("thread_generator", default=None)


def _uncompiled_on_a_cpu(x: Tensor) -> bool:
    return x.is_cpu and not torch.compiler.is_compiling()


def _in_half_precision_on_a_cpu(x: Tensor) -> bool:
    return x.is_cpu and torch.is_autocast_enabled("cpu")


def fast_row_length(longest: int) -> int:
    """The length to pad sentences to for attention."""
    return _FAST_ROW if _FAST_ROW // 2 < longest < _FAST_ROW else longest


def rounded_size(size: int) -> int:
    """The next of 1 to 8, 10, 12, 14, 16, 20, 24, 28, 32, 40 and so on. Kernels are then compiled for few sizes."""
    step = 1 << max(0, size.bit_length() - 3)
    return size + -size % step


def attention(plain: Attend, query: Tensor, key: Tensor, value: Tensor, mask: Tensor, is_causal: bool) -> Tensor:
    """What `plain(query, key, value, mask)` gives. `is_causal` says that the mask hides just the later positions."""
    longest = _LONGEST_FOR_BF16_PRODUCTS if key.dtype == torch.bfloat16 else _LONGEST_FOR_PRODUCTS
    if key.is_cpu and key.shape[-2] <= longest:
        return plain(query, key, value, mask)
    if is_causal:  # flash attention takes no mask, but knows this one
        return F.scaled_dot_product_attention(query, key, value, is_causal=True)
    return F.scaled_dot_product_attention(query, key, value, mask.to(query.dtype))


def in_working_precision(x: Tensor) -> Tensor:
    """On a CPU in half precision, convert the embeddings once, so that autocast need not before every product."""
    return x.to(torch.get_autocast_dtype("cpu")) if _in_half_precision_on_a_cpu(x) else x


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` for x: (rows, features). In fp32, oneDNN's product is twice as fast on some CPUs as torch's choice.

    It has no gradient, and compiles a kernel for each number of rows, so that is rounded up.
    """
    if torch.is_grad_enabled() or not (x.is_cpu and x.dtype == torch.float32 and _PREFERS_ONEDNN):
        return F.linear(x, weight, bias)
    filler = -len(x) % (SIZE_STEP if len(x) > 4 * SIZE_STEP else _FEWEST_ROWS)
    filled = F.pad(x, (0, 0, 0, filler)) if filler else x
    product: Tensor = torch.ops.mkldnn._linear_pointwise(filled, weight, bias, "none", [], "")
    return product[: len(x)]


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def reserve(size: int, like: Tensor) -> Tensor:
    """`like.new_empty(size)`, for a tensor of which most may never be written.

    On a CPU it is mapped from the system, so only written pages cost memory. The allocator would keep all of it.
    """
    if like.device.type != "cpu":
        return like.new_empty(size)
    try:
        pages = mmap.mmap(-1, size * like.element_size(), access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError from error
    with suppress(AttributeError, OSError):  # only Linux has them
        pages.madvise(mmap.MADV_HUGEPAGE)
    return torch.frombuffer(pages, dtype=like.dtype)


@contextmanager
def seeded_dropout(seed: int, device: torch.device) -> Iterator[None]:
    """Masks follow from `seed`. On a CPU, uncompiled, that holds whatever other threads draw meanwhile."""
    if device.type == "cpu":
        torch.default_generator.manual_seed(seed)  # compiled code draws from this one
    elif device.type == "cuda":
        torch.cuda.manual_seed(seed)  # far quicker than seeding every kind of device
    else:
        torch.manual_seed(seed)
    before = _thread_generator.set(torch.Generator().manual_seed(seed) if device.type == "cpu" else None)
    try:
        yield
    finally:
        _thread_generator.reset(before)


def dropout(x: Tensor, rate: float) -> Tensor:
    """Zero a fraction `rate` of x and scale up the rest.

    On a CPU, drawing a mask costs more than the layer before it, so the mask is a random slice of a fixed pool.
    """
    if rate == 0:
        return x
    if not _uncompiled_on_a_cpu(x):
        return F.dropout(x, rate)
    largest = _MASK_POOL_SIZE // 2
    if x.numel() > largest:
        return torch.cat([dropout(part, rate) for part in x.flatten().split(largest)]).view(x.shape)
    start = int(torch.randint(_MASK_POOL_SIZE - x.numel(), (), generator=_thread_generator.get()))
    return x * _mask_pool(rate, x.dtype)[start : start + x.numel()].view(x.shape)


@cache
def _mask_pool(rate: float, dtype: torch.dtype) -> Tensor:
    kept = torch.rand(_MASK_POOL_SIZE, generator=torch.Generator().manual_seed(0)) >= rate
    return (kept / (1 - rate)).to(dtype)


def word_dropout(x: Tensor, rate: float) -> Tensor:
    """Blank a fraction `rate` of the tokens. x: (tokens, width)"""
    if rate == 0:
        return x
    if not _uncompiled_on_a_cpu(x):
        return x * (torch.rand(len(x), 1, device=x.device) >= rate)
    return x * (torch.rand(len(x), 1, generator=_thread_generator.get()) >= rate)


def look_up(tables: Tensor, number: int, ids: Tensor) -> Tensor:
    """`tables[number][ids]`, for tables: (tables, vocabulary, width).

    Each lookup's gradient would be as large as all the tables. A sparse one can be added to one that is there already.
    """
    if not _uncompiled_on_a_cpu(tables) or tables.grad is None:
        return F.embedding(ids, tables.squeeze(0) if len(tables) == 1 else tables[number])
    rows: Tensor = _SparseLookup.apply(tables, number, ids)
    return rows


class _SparseLookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, tables: Tensor, number: int, ids: Tensor) -> Tensor:
        ctx.save_for_backward(ids)
        ctx.number, ctx.shape = number, tables.shape
        return F.embedding(ids, tables[number])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        (ids,) = ctx.saved_tensors
        places = torch.stack([torch.full_like(ids, ctx.number), ids])
        return torch.sparse_coo_tensor(places, gradient, ctx.shape, check_invariants=False), None, None


def gather(x: Tensor, index: Tensor, inverse: Tensor, is_read: Tensor | None) -> Tensor:
    """`x.index_select(0, index)`, whose gradient is a gather too: autograd's scatter-add is several times slower.

    `inverse` gives for each row of x the one row of the result that its gradient comes from.
    `is_read`, (rows of x, 1), is False where there is none.
    """
    rows: Tensor = _Gather.apply(x, index, inverse, is_read)
    return rows


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, index: Tensor, inverse: Tensor, is_read: Tensor | None) -> Tensor:
        ctx.save_for_backward(inverse, is_read)
        return x.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        inverse, is_read = ctx.saved_tensors
        gathered = gradient.index_select(0, inverse)
        if is_read is not None:
            gathered.mul_(is_read.to(gathered.dtype))
        return gathered, None, None, None


def size_multiple(device: torch.device, precision: Precision) -> int:
    """What a batch's number of tokens is rounded up to. Only fp32 on a CPU is as fast for any size."""
    return 1 if device.type == "cpu" and precision == "fp32" else SIZE_STEP
