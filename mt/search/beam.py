"""Beam search. It stops and ranks as CTranslate2 does, so that an exported model translates the same."""

import torch
from torch import Tensor

from mt.search.state import Bounds, DecodeState, Found

_BLOCK = 64


def beam_search(state: DecodeState, bounds: Bounds, beam: int, length_penalty: float) -> list[list[Found]]:
    """For each sentence, up to `beam` translations, best first. A beam of 1 is greedy search."""
    device = bounds.caps.device
    finished: list[list[tuple[float, Found]]] = [[] for _ in bounds.caps]
    sentences = torch.arange(len(bounds.caps), device=device)  # those still in the batch
    missing = torch.full_like(sentences, beam)  # how many more hypotheses each must finish
    prefixes = torch.full((len(sentences), 1), bounds.start, device=device)  # (rows, length)
    totals = torch.zeros(len(sentences), 1, device=device)  # (sentences, hypotheses)

    while len(sentences):
        length = prefixes.shape[1]
        log_probs = state.step(prefixes[:, -1])
        if length == 1:
            log_probs[:, bounds.end] = -torch.inf
        # Twice the beam, so that a full beam goes on even if every hypothesis could end here.
        totals, rows, tokens = _best_continuations(totals, log_probs, 2 * beam)

        ends = tokens == bounds.end
        capped = bounds.caps[sentences] <= length
        closing = ((ends | capped[:, None]) & totals.isfinite())[:, :beam]
        where = closing.nonzero(as_tuple=True)
        closed = torch.cat([prefixes[rows[where], 1:], tokens[where][:, None]], dim=1)
        for sentence, ids, total in zip(
            sentences[where[0]].tolist(), closed.tolist(), totals[where].tolist(), strict=True
        ):
            ids = ids[:-1] if ids[-1] == bounds.end else ids
            finished[sentence].append((total / length**length_penalty, (ids, total)))

        missing = missing - closing.sum(dim=1)
        active = (missing > 0) & ~capped
        sentences, missing = sentences[active], missing[active]
        totals, going = totals.masked_fill(ends, -torch.inf)[active].topk(min(beam, totals.shape[1]))
        rows, tokens = rows[active].gather(1, going), tokens[active].gather(1, going)
        prefixes = torch.cat([prefixes[rows.flatten()], tokens.reshape(-1, 1)], dim=1)
        if len(sentences):
            state.select(rows)

    return [[found for _, found in sorted(each, key=lambda entry: -entry[0])[:beam]] for each in finished]


def _best_continuations(totals: Tensor, log_probs: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The totals, rows and tokens of each sentence's best continuations. Each is (sentences, count)."""
    sentences, hypotheses = totals.shape
    vocabulary = log_probs.shape[1]
    extended = log_probs.add_(totals.reshape(-1, 1)).view(sentences, -1)
    best, index = top_k(extended, min(count, extended.shape[1]))
    first_rows = torch.arange(sentences, device=totals.device)[:, None] * hypotheses
    return best, first_rows + index // vocabulary, index % vocabulary


def top_k(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """`scores.topk(k)`, but faster on a CPU: the k best lie within the k blocks that have the best maxima."""
    blocks = scores.shape[1] // _BLOCK
    if not scores.is_cpu or blocks <= 2 * k:
        return scores.topk(k)
    best_blocks = scores[:, : blocks * _BLOCK].unflatten(1, (blocks, _BLOCK)).amax(dim=2).topk(k).indices
    inside = (best_blocks[:, :, None] * _BLOCK + torch.arange(_BLOCK)).flatten(1)
    left_over = torch.arange(blocks * _BLOCK, scores.shape[1]).expand(len(scores), -1)
    candidates = torch.cat([inside, left_over], dim=1)
    best, place = scores.gather(1, candidates).topk(k)
    return best, candidates.gather(1, place)
