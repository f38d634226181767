"""Running a model, or an ensemble of several, in torch."""

import copy
import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

from mt.config.fields import Precision
from mt.config.sections import DecodingConfig
from mt.devices.hardware import fastest_precision, is_out_of_memory
from mt.devices.lanes import open_lanes
from mt.engines.models import Model
from mt.engines.protocol import Hypothesis, Request
from mt.errors import Failure, UserError
from mt.model.incremental import IncrementalDecoder
from mt.model.packing import Packed, group_by_length
from mt.model.transformer import Transformer
from mt.published.adapter import PublishedDecoder, PublishedModel
from mt.published.networks import network_of
from mt.search.beam import beam_search
from mt.search.sampling import sample
from mt.search.state import Bounds, DecodeState, Ensemble
from mt.storage.model_folder import ModelFolder
from mt.tokenizer.tokenizer import Tokenizer

log = logging.getLogger(__name__)
T = TypeVar("T")

_SCORING_TOKENS = 2000  # in a batch; scoring has no beam to fill the products
_SCORES_PER_TOKEN = 400  # pieces whose scores take about as much memory as one token's cache
_LOGIT_ROWS = 256  # at a time, since each is as long as the vocabulary


def load_model(folder: ModelFolder) -> Model:
    if folder.metadata.engine == "transformers":
        return PublishedModel(network_of(folder), folder.metadata.model, folder.tokenizer.framed).eval()
    model = Transformer(folder.metadata.model, len(folder.tokenizer))
    try:
        model.load_state_dict({name: torch.from_numpy(array) for name, array in folder.weights().items()})
    except RuntimeError:
        raise UserError(
            f"{folder.path}: the weights do not fit config.yaml and the tokenizer.", "Restore the folder."
        ) from None
    return model.eval()


def rough_dtype(model: Model, precision: Precision) -> torch.dtype:
    """A CPU compiles bf16 kernels for every new number of rows. Only a published model is large enough to repay it."""
    pays = model.output_bias.is_cuda or isinstance(model, PublishedModel)
    return torch.bfloat16 if pays and precision == "bf16" else torch.float32


def _with_weights_in(dtype: torch.dtype, model: Model) -> Model:
    """Converted once, where autocast would convert them at every step. Our own tables of positions stay in fp32."""
    if next(model.parameters()).dtype == dtype:
        return model
    converted: dict[int, torch.Tensor] = {
        id(each): torch.nn.Parameter(each.to(dtype), requires_grad=False) for each in model.parameters()
    }
    if isinstance(model, PublishedModel):
        converted |= {id(each): each.to(dtype) for each in model.network.buffers() if each.is_floating_point()}
    return copy.deepcopy(model, converted)


def _log_probabilities(model: Model, hidden: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    chunks = zip(hidden.split(_LOGIT_ROWS), labels.split(_LOGIT_ROWS), strict=True)
    return torch.cat([model.logits(rows).log_softmax(dim=1).gather(1, own[:, None])[:, 0] for rows, own in chunks])


class TorchEngine:
    can_sample = True

    def __init__(
        self, models: Sequence[Model], tokenizer: Tokenizer, search_dtype: torch.dtype = torch.float32
    ) -> None:
        """Search in half precision can let the batch decide between near ties. Scoring is always in fp32."""
        self._models, self._tokenizer = models, tokenizer
        self._searched = [_with_weights_in(search_dtype, model) for model in models]
        self._device = models[0].output_bias.device
        self._banned = torch.tensor(tokenizer.never_written, device=self._device)
        # A published model has a copy of the source for each hypothesis, and a large vocabulary.
        self._halvings = models[0].config.width // 512 if isinstance(models[0], PublishedModel) else 0

    def rough(self) -> "TorchEngine":
        """The same, in half precision if that is faster. For work in bulk, where a near tie may go either way."""
        dtype = rough_dtype(self._models[0], fastest_precision(self._device))
        return TorchEngine([_with_weights_in(dtype, model) for model in self._models], self._tokenizer, dtype)

    def generate(
        self, requests: Sequence[Request], config: DecodingConfig, no_repeats: int = 0
    ) -> list[list[Hypothesis]]:
        def search(batch: list[int]) -> list[list[Hypothesis]]:
            sources, caps, seeds = zip(*(requests[index] for index in batch), strict=True)
            source = Packed.of(sources, self._device)
            states = [
                PublishedDecoder(model, source, self._banned)
                if isinstance(model, PublishedModel)
                else IncrementalDecoder(model, source, config.beam, max(caps), self._banned)
                for model in self._searched
            ]
            state: DecodeState = states[0] if len(states) == 1 else Ensemble(states)
            bounds = Bounds(self._tokenizer.start, self._tokenizer.end, torch.tensor(caps, device=self._device))
            if config.sample:
                found = sample(state, bounds, seeds, config)
            else:
                found = beam_search(state, bounds, config.beam, config.length_penalty, no_repeats)
            return [[Hypothesis(*each) for each in sentence] for sentence in found]

        # Each row also holds a score for every piece of the vocabulary. With more, each step would map fresh memory.
        shortest = min(32, max(12, len(self._tokenizer) // _SCORES_PER_TOKEN))
        lengths = [max(len(request.source), shortest) for request in requests]
        return self._in_batches(search, lengths, config.batch_tokens // config.beam)

    def score(self, sources: Sequence[list[int]], targets: Sequence[list[int]]) -> list[float]:
        def force(batch: list[int]) -> list[float]:
            source = Packed.of([sources[index] for index in batch], self._device)
            labels = Packed.of([targets[index] for index in batch], self._device)
            shifted = Packed.of([[self._tokenizer.start, *targets[index][:-1]] for index in batch], self._device)
            each = [_log_probabilities(model, model(source, shifted), labels.ids) for model in self._models]
            mean = torch.stack(each).logsumexp(dim=0) - torch.tensor(len(each)).log()
            return (mean[labels.grid] * labels.real).sum(dim=1).tolist()

        lengths = [max(len(source), len(target)) for source, target in zip(sources, targets, strict=True)]
        return self._in_batches(force, lengths, _SCORING_TOKENS)

    def _in_batches(self, work: Callable[[list[int]], list[T]], lengths: list[int], tokens: int) -> list[T]:
        """Results in the original order. When memory runs out, batches are halved from then on."""
        results: dict[int, T] = {}

        def attempt(batch: list[int]) -> None:
            try:
                with torch.inference_mode():
                    results.update(zip(batch, work(batch), strict=True))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise Failure(
                        "out of memory on a single sentence.", "Use a smaller $decoding.beam, or $device cpu."
                    ) from None

        while waiting := [index for index in range(len(lengths)) if index not in results]:
            groups = group_by_length([lengths[index] for index in waiting], tokens >> self._halvings)
            batches = [[waiting[place] for place in places] for places in groups]
            with open_lanes(self._device, len(batches), self._models[0].config.width) as lanes:
                lanes.map(attempt, batches)
            if len(results) < len(lengths):
                self._halvings += 1
                log.warning("Out of memory while decoding; halving the batch.")
        return [results[index] for index in range(len(lengths))]
