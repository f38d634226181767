"""Fine-tuning a model that runs in transformers: its settings, its new pieces, and the network that it starts from."""

import logging
import shutil
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mt import languages
from mt.config.loading import Settings
from mt.config.sections import Config
from mt.devices.hardware import Hardware
from mt.errors import UserError, require_extra
from mt.files import digest
from mt.languages import UNKNOWN, Direction
from mt.model.size import activation_bytes_per_token, layer_weights
from mt.published.adapter import PublishedModel
from mt.published.networks import load_network, network_of
from mt.published.tokenizers import PublishedTokenizer
from mt.storage.atomic import atomic_folder, link_folder
from mt.storage.cache import fingerprint
from mt.storage.model_folder import BASE, ModelFolder
from mt.storage.run_folder import RunFolder
from mt.tokenizer.tokenizer import WORD_START, Tokenizer

log = logging.getLogger(__name__)

# Gradients, Adam's moments, the average, and the copies that saving a checkpoint makes.
_BYTES_PER_TUNED_WEIGHT = 60
_MEMORY_FRACTION = 0.5  # the rest is for activations and validation
_LOW_RANK = 16  # a usual rank for LoRA
_ACTIVATION_BYTES_ON_A_CPU = 1.5e9  # of one micro-batch, which a laptop can spare
_BATCH_TOKENS_ON_A_CPU = 512  # with fewer, going through so many weights costs more than the products
_VALID_PAIRS = 250  # since these models translate so slowly
_NOISE = 0.1  # on a new piece's embedding, so that no two are alike


def published_settings(parent: ModelFolder, config: Config, hardware: Hardware) -> Settings:
    """What stands in for the recipe's rules. All weights are tuned if the memory has room for that."""
    require_extra("huggingface", "Fine-tuning a published model", "transformers", "peft")
    import psutil

    if config.training.near_matches or config.training.compile is True:
        setting = "near_matches" if config.training.near_matches else "compile"
        raise UserError(
            f"{config.init} runs in transformers.", f"Leave out $training.{setting}: it needs mt's own model."
        )
    assert isinstance(parent.tokenizer, PublishedTokenizer)
    shape = parent.metadata.model
    memory = hardware.memory or psutil.virtual_memory().available / hardware.processes
    needed = _BYTES_PER_TUNED_WEIGHT * sum(layer_weights(shape)) + 6 * len(parent.tokenizer) * shape.width
    has_room = needed <= _MEMORY_FRACTION * memory
    rank = config.training.rank if "rank" in config.training.model_fields_set else 0 if has_room else _LOW_RANK
    is_t5 = not parent.tokenizer.tags.needs_source  # its weights are several times as large as the others'
    training: Settings = {
        "rank": rank,
        "optimizer": "adam",
        "adam_rate": (1e-3 if is_t5 else 1e-4) * (3 if rank else 1),
        "weight_decay": 0.0,
        "dropout": 0.1,  # as they were trained; the recipe's rule is for a model that starts from nothing
        "label_smoothing": 0.0 if is_t5 else 0.1,  # likewise
        "sampled_softmax": True,
        "compile": False,
        "valid_pairs": _VALID_PAIRS,
    }
    if hardware.precision == "fp16" and is_t5:  # its activations overflow
        training["precision"] = "fp32"
    if hardware.kind == "cpu":
        training["batch_tokens"] = _BATCH_TOKENS_ON_A_CPU
        training["micro_batch_tokens"] = max(200, int(_ACTIVATION_BYTES_ON_A_CPU / activation_bytes_per_token(shape)))
    return {"training": training}


def with_new_languages(tokenizer: PublishedTokenizer, directions: Sequence[Direction], config: Config) -> Tokenizer:
    new = tokenizer.tags.lacking(directions)
    if UNKNOWN in new:
        raise UserError(f"{config.init} must be told the languages.", "Give $data.source_lang and $data.target_lang.")
    for code in new:
        related = _related_lang(code, tokenizer, config)
        log.info(f"{config.init} lacks {code}. Its new tag starts from that of {related} (training.related_lang).")
    return tokenizer.with_languages(new) if new else tokenizer


def _related_lang(code: str, parent: PublishedTokenizer, config: Config) -> str:
    if config.training.related_lang:
        parent.tags.tag(config.training.related_lang)  # refuses an unknown one
    known = list(parent.tags.tags)
    return (
        config.training.related_lang or languages.neighbour(code, known) or languages.neighbour("en", known) or known[0]
    )


def keep_base(folder: RunFolder, tokenizer: Tokenizer, config: Config, open_parent: Callable[[], ModelFolder]) -> None:
    """See that the run has the very network that it began with, since its weights are changes to that.

    It is the parent's, with a row for each of the run's pieces. If it is lost, the model's copy or the parent gives it.
    """
    manifest = folder.read_manifest() or {}
    known = manifest.get("base")
    if known and _digest(folder.base) == known:
        return
    shutil.rmtree(folder.base, ignore_errors=True)
    if known and _digest(folder.model / BASE) == known:
        link_folder(folder.model / BASE, folder.base)
        return
    parent = open_parent()
    network = network_of(parent)
    if tokenizer.pieces != parent.tokenizer.pieces:
        _refit_tables(network, parent.tokenizer, tokenizer, config)
    with atomic_folder(folder.base) as partial:
        network.save_pretrained(partial)
        made = _digest(partial)
        if known and made != known:
            raise UserError(f"{folder.base} is lost, and {config.init} has changed since.", "Restore it from a copy.")
    folder.write_manifest(manifest | {"base": made})


def _digest(base: Path) -> str:
    return fingerprint([digest(path) for path in sorted(base.glob("*"))])


@torch.no_grad()
def _refit_tables(network: Any, old: Tokenizer, new: Tokenizer, config: Config) -> None:
    """Each piece gets the row that it had, or that of the piece which is most like it."""
    origins = torch.tensor([old.ids[_likest(piece, old, new, config)] for piece in new.pieces])
    is_new = torch.tensor([piece not in old.ids for piece in new.pieces])
    chance = torch.Generator().manual_seed(config.training.seed)
    refitted: dict[int, torch.nn.Parameter] = {}  # tied tables stay one
    for module in network.modules():
        table = getattr(module, "weight", None)
        if module is network.lm_head or (isinstance(module, torch.nn.Embedding) and module.num_embeddings == len(old)):
            assert isinstance(table, Tensor)
            if table.data_ptr() not in refitted:
                rows = table[origins]
                rows[is_new] += _NOISE * rows[is_new].std() * torch.randn(rows[is_new].shape, generator=chance)
                refitted[table.data_ptr()] = torch.nn.Parameter(rows)
            module.weight = refitted[table.data_ptr()]
    if hasattr(network, "final_logits_bias"):
        network.final_logits_bias = network.final_logits_bias[:, origins]
    network.config.vocab_size = len(new)


def _likest(piece: str, old: Tokenizer, new: Tokenizer, config: Config) -> str:
    if piece in old.ids:
        return piece
    assert isinstance(old, PublishedTokenizer) and isinstance(new, PublishedTokenizer)
    for code, tag in new.tags.tags.items():
        if tag == piece:
            return old.tags.tag(_related_lang(code, old, config))
    # What the parent read in its place: the letter without its accent, or a space for a joiner.
    (ids,) = old.encode([unicodedata.normalize("NFKD", piece)[0]])
    return old.pieces[ids[-1]] if ids else WORD_START


def tunable_model(folder: RunFolder, tokenizer: Tokenizer, pieces: NDArray[np.intp], config: Config) -> PublishedModel:
    """Of the embeddings, only those of these `pieces` can change."""
    model = PublishedModel(load_network(folder.base, config.training.dropout), config.model, tokenizer.framed)
    model.tune(torch.from_numpy(pieces), config.training.rank)
    return model
