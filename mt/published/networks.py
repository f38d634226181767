"""Loading and saving published networks, with transformers. No code of the model's own is run."""

from pathlib import Path
from typing import Any

import torch

from mt.errors import UserError, require_extra
from mt.published.adapter import PublishedModel
from mt.storage.model_folder import WEIGHTS, ModelFolder


def quiet_transformers() -> Any:
    """The module, without its progress bars and remarks."""
    require_extra("huggingface", "A published model", "transformers", "peft")
    import transformers

    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    return transformers


def load_network(path: Path, dropout: float = 0) -> Any:
    transformers = quiet_transformers()
    try:
        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False, local_files_only=True)
        # A layer that is skipped at random would get no gradient.
        rates = {"dropout": dropout, "dropout_rate": dropout, "encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0}
        rates |= {name: min(dropout, getattr(config, name, 0)) for name in ("attention_dropout", "activation_dropout")}
        config.update({name: rate for name, rate in rates.items() if hasattr(config, name)})
        network, report = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            path, config=config, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:  # those of transformers and its readers have no common base
        cause = str(error).partition("\n")[0][:200]
        raise UserError(f"{path} is missing or damaged ({cause}).", "Download or restore it again.") from None
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{path} lacks weights, such as {missing[0]}.", "Download or restore it again.")
    return network.eval()


def network_of(folder: ModelFolder) -> Any:
    """With any fine-tuning merged into it."""
    network = load_network(folder.network)
    if not folder.is_tuned:
        return network
    model = PublishedModel(network, folder.metadata.model, folder.tokenizer.framed)
    weights = {name: torch.from_numpy(array) for name, array in folder.weights().items()}
    rank = next((len(tensor) for name, tensor in weights.items() if ".lora_A." in name), 0)
    try:
        model.tune(weights["pieces"], rank)
        model.load_state_dict(weights)
    except (RuntimeError, KeyError, IndexError):
        raise UserError(f"{folder.path / WEIGHTS} does not fit {folder.network}.", "Restore the folder.") from None
    return model.merged_network().eval()
