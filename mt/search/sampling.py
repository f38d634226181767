"""Random translations, each decided by its own seed whatever else is in the batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from mt.config.sections import DecodingConfig
from mt.search.state import Bounds, DecodeState, Found


def sample(state: DecodeState, bounds: Bounds, seeds: Sequence[int], config: DecodingConfig) -> list[list[Found]]:
    """For each sentence, `config.beam` translations in the order drawn."""
    device, count, longest = bounds.caps.device, config.beam, int(bounds.caps.max())
    uniform = np.stack([np.random.default_rng(seed).random((longest, count), np.float32) for seed in seeds])
    draws = torch.from_numpy(uniform).to(device)  # (sentences, longest, count)
    drawn = torch.full((len(seeds), count, longest + 1), bounds.end, device=device)
    totals = torch.zeros(len(seeds), count, device=device)

    sentences = torch.arange(len(seeds), device=device)
    state.select(sentences[:, None].expand(-1, count))
    tokens = torch.full((len(seeds), count), bounds.start, device=device)
    ended = torch.zeros_like(tokens, dtype=torch.bool)
    for position in range(longest):
        log_probs = state.step(tokens.flatten())
        if position == 0:
            log_probs[:, bounds.end] = -torch.inf
        tokens = _draw(log_probs, draws[sentences, position].reshape(-1, 1), config)
        totals[sentences] += log_probs.gather(1, tokens).view_as(ended).masked_fill(ended, 0)
        tokens = tokens.view_as(ended).masked_fill(ended, bounds.end)
        drawn[sentences, :, position] = tokens
        ended = tokens == bounds.end
        goes_on = ~ended.all(dim=1) & (bounds.caps[sentences] > position + 1)
        active = goes_on.nonzero()[:, 0]  # the only place where a step waits for the device
        if len(active) == 0:
            break
        state.select(torch.arange(tokens.numel(), device=device).view_as(tokens)[active])
        sentences, tokens, ended = sentences[active], tokens[active], ended[active]

    return [
        [(ids[: ids.index(bounds.end)], total) for ids, total in zip(rows, sums, strict=True)]
        for rows, sums in zip(drawn.tolist(), totals.tolist(), strict=True)
    ]


def _draw(log_probs: Tensor, uniform: Tensor, config: DecodingConfig) -> Tensor:
    """One token for each row, by inverting the cumulative distribution. uniform: (rows, 1) in [0, 1)"""
    order = None
    if config.top_k or config.top_p < 1:
        log_probs, order = log_probs.topk(min(config.top_k or log_probs.shape[1], log_probs.shape[1]))
    probs = (log_probs / config.temperature).softmax(dim=1)
    if config.top_p < 1:
        probs = probs.masked_fill(probs.cumsum(dim=1) - probs >= config.top_p, 0)
    cumulative = probs.cumsum(dim=1)
    place = torch.searchsorted(cumulative, (1 - uniform) * cumulative[:, -1:])
    return place if order is None else order.gather(1, place)
