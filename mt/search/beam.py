"""Beam search. It stops and ranks as CTranslate2 does, so that an exported model translates the same."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mt.search.state import Bounds, DecodeState, Found

_BLOCK = 64


def beam_search(
    state: DecodeState, bounds: Bounds, beam: int, length_penalty: float, no_repeats: int = 0
) -> list[list[Found]]:
    """For each sentence, up to `beam` translations, best first. A beam of 1 is greedy search.

    With `no_repeats`, none has a run of that many tokens twice.
    """
    device = bounds.caps.device
    finished = _Finished(bounds, beam)
    sentences = torch.arange(len(bounds.caps), device=device)  # those still in the batch
    prefixes = torch.full((len(sentences), 1), bounds.start, device=device)  # (rows, length)
    totals = torch.zeros(len(sentences), 1, device=device)  # (sentences, hypotheses)

    while True:
        length = prefixes.shape[1]
        log_probs = state.step(prefixes[:, -1])
        if length == 1:
            log_probs[:, bounds.end] = -torch.inf
        if 0 < no_repeats < length:
            _ban_repeats(log_probs, prefixes[:, 1:], no_repeats)
        # Twice the beam, so that a full beam goes on even if every hypothesis could end here.
        totals, rows, tokens = best_continuations(totals, log_probs, 2 * beam)

        ends = tokens == bounds.end
        capped = bounds.caps[sentences] <= length
        closing = ((ends | capped[:, None]) & totals.isfinite())[:, :beam]
        hypotheses = torch.cat([prefixes[rows[:, :beam], 1:], tokens[:, :beam, None]], dim=2)
        counts = finished.add(sentences, closing, hypotheses, totals[:, :beam])

        active = ((counts < beam) & ~capped).nonzero()[:, 0]  # the only place where a step waits for the device
        if len(active) == 0:
            return finished.best(length, length_penalty)
        sentences = sentences[active]
        totals, going = totals.masked_fill(ends, -torch.inf)[active].topk(min(beam, totals.shape[1]))
        rows, tokens = rows[active].gather(1, going), tokens[active].gather(1, going)
        prefixes = torch.cat([prefixes[rows.flatten()], tokens.reshape(-1, 1)], dim=1)
        state.select(rows)


def _ban_repeats(log_probs: Tensor, written: Tensor, size: int) -> None:
    """Rule out each token that would end a run of `size` tokens which its row has already. written: (rows, length)"""
    runs = written.unfold(1, size, 1)
    begins_alike = (runs[:, :, :-1] == runs[:, -1:, 1:]).all(dim=2)
    log_probs.scatter_add_(1, runs[:, :, -1], torch.where(begins_alike, -torch.inf, 0))


class _Finished:
    """The hypotheses that have ended. They stay on the device until the search is over."""

    def __init__(self, bounds: Bounds, beam: int) -> None:
        self._bounds, self._beam = bounds, beam
        # A sentence finishes at most 2 × beam - 1 hypotheses, which go into the slots from 1 on. Those that have not
        # ended are written to slot 0 and ignored, because picking them out would make the host wait for the device.
        sentences, slots, device = len(bounds.caps), 2 * beam, bounds.caps.device
        self._tokens = torch.full((sentences, slots, int(bounds.caps.max())), bounds.end, device=device)
        self._totals = torch.zeros(sentences, slots, device=device)
        self._counts = torch.zeros(sentences, dtype=torch.long, device=device)

    def add(self, sentences: Tensor, closing: Tensor, hypotheses: Tensor, totals: Tensor) -> Tensor:
        """Keep the hypotheses that are `closing`. Gives how many each of these sentences now has.

        closing, totals: (sentences, beam). hypotheses: (sentences, beam, length).
        """
        counts = self._counts[sentences, None] + closing.cumsum(dim=1)
        slots = torch.where(closing, counts, 0)
        self._tokens[sentences[:, None], slots, : hypotheses.shape[2]] = hypotheses
        self._totals[sentences[:, None], slots] = totals
        self._counts[sentences] = counts[:, -1]
        return counts[:, -1]

    def best(self, longest: int, length_penalty: float) -> list[list[Found]]:
        """Up to `beam` hypotheses for each sentence, best first. `longest` is the number of steps that were taken."""
        end, results = self._bounds.end, []
        tokens, totals = self._tokens[:, 1:, :longest].tolist(), self._totals[:, 1:].tolist()
        for sentence, (count, cap) in enumerate(zip(self._counts.tolist(), self._bounds.caps.tolist(), strict=True)):
            scored = []
            for ids, total in zip(tokens[sentence][:count], totals[sentence], strict=False):
                ids = ids[: ids.index(end)] if end in ids else ids
                length = min(len(ids) + 1, cap)  # with the end token, unless the cap left no room for it
                scored.append((total / length**length_penalty, (ids, total)))
            scored.sort(key=lambda entry: -entry[0])
            results.append([found for _, found in scored[: self._beam]])
        return results


def best_continuations(totals: Tensor, log_probs: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The totals, rows and tokens of each sentence's best continuations. Each is (sentences, count)."""
    sentences, hypotheses = totals.shape
    vocabulary = log_probs.shape[1]
    first_rows = torch.arange(sentences, device=totals.device)[:, None] * hypotheses
    if not log_probs.is_cpu or vocabulary <= 2 * count * _BLOCK:
        extended = log_probs.add_(totals.reshape(-1, 1)).view(sentences, -1)
        best, index = extended.topk(min(count, extended.shape[1]))
        return best, first_rows + index // vocabulary, index % vocabulary

    # On a CPU `topk` is slow, and the best lie within as many blocks of pieces, those that have the best maxima.
    if filler := -vocabulary % _BLOCK:
        log_probs = F.pad(log_probs, (0, filler), value=-torch.inf)
    blocks = log_probs.view(-1, _BLOCK)
    blocks_in_a_row = len(blocks) // len(log_probs)
    maxima = blocks.amax(dim=1).view(sentences, hypotheses, -1).add_(totals[:, :, None])
    chosen = first_rows * blocks_in_a_row + maxima.flatten(1).topk(count).indices  # (sentences, count)
    extended = blocks.index_select(0, chosen.flatten()).add_(totals.take(chosen // blocks_in_a_row).view(-1, 1))
    best, index = extended.view(sentences, -1).topk(count)
    block = chosen.gather(1, index // _BLOCK)
    tokens = block % blocks_in_a_row * _BLOCK + index % _BLOCK
    return best, block // blocks_in_a_row, tokens.clamp_max_(vocabulary - 1)
