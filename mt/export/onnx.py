"""Writing a model as a folder that transformers.js loads, and that a static host serves as a translator."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from mt.errors import UserError, require_extra
from mt.export.export import Format, Options, Scorer
from mt.export.page import write_page
from mt.export.tokenizer_json import tokenizer_json
from mt.markup import marks
from mt.published.opus_mt import SHAPE_KEYS
from mt.storage.model_folder import ModelFolder

# What transformers.js calls each type, and how the names of its graphs end.
_TYPES = {"int8": ("q8", "_quantized"), "fp16": ("fp16", "_fp16"), "fp32": ("fp32", "")}
_MOST_BYTES = 1_000_000_000  # of weights in fp32: a graph may have 2 GB, and a page needs room for several copies
_USAGE = """Serve this folder from any static host, and open `index.html`. The page runs on ONNX Runtime Web
(Microsoft, MIT licence) and Tokenizers.js (Hugging Face, Apache-2.0 licence), which are in `runtime/`.

Or give the folder to `pipeline("translation", …)` of transformers.js. If there are several target languages, begin each
text with a tag from `tokenizer.json`, such as `>>de<<`."""


def write(original: ModelFolder, out: Path, options: Options) -> None:
    require_extra("onnx", "Exporting to ONNX", "onnx", "onnxruntime")
    from mt.export.onnx_graphs import decoder_graph, encoder_graph

    metadata, tokenizer, config = original.metadata, original.tokenizer, original.metadata.model
    if metadata.engine == "transformers":
        raise UserError("mt has graphs only for its own models and OPUS-MT.", "Distil this model into one of them.")
    weights, (dtype, suffix) = original.weights(), _TYPES[options.quantization]
    if sum(array.nbytes for array in weights.values()) > _MOST_BYTES:
        raise UserError("the weights have over 1 GB, which no browser holds.", "Distil this model into a smaller one.")
    (out / "onnx").mkdir()
    for name, build in (("encoder_model", encoder_graph), ("decoder_model_merged", decoder_graph)):
        graph = build(config, weights, options.quantization)
        (out / f"onnx/{name}{suffix}.onnx").write_bytes(graph.SerializeToString())

    prefixes = {each: tokenizer.prefix(metadata.target_langs, each) for each in options.directions}
    tags = {index: f">>{each.target_lang}<<" for each, ids in prefixes.items() for index in ids}
    if tokenizer.is_published:
        tags = {index: tokenizer.pieces[index] for index in tags}
    ids = {"pad_token_id": tokenizer.start, "decoder_start_token_id": tokenizer.start, "eos_token_id": tokenizer.end}
    unwanted = [*tokenizer.never_written, *(tokenizer.ids[mark] for mark in marks.ALL if mark in tokenizer.ids)]
    documents = {
        "config.json": {
            "model_type": "marian",  # which to transformers.js says only how the graphs are called
            "is_encoder_decoder": True,
            **{key: getattr(config, ours) for ours, keys in SHAPE_KEYS.items() for key in keys},
            **ids,
            "transformers.js_config": {"dtype": dtype},
        },
        "generation_config.json": {**ids, "suppress_tokens": unwanted, "begin_suppress_tokens": [tokenizer.end]},
        "tokenizer.json": tokenizer_json(tokenizer, metadata.normalization, tags),
        "tokenizer_config.json": {
            "pad_token": tokenizer.pieces[tokenizer.start],
            "model_max_length": config.max_length,
            "clean_up_tokenization_spaces": False,
        },
    }
    for name, document in documents.items():
        (out / name).write_bytes(json.dumps(document, ensure_ascii=False).encode())
    write_page(out, metadata, prefixes, suffix)


def load(folder: Path, threads: int | None) -> Scorer:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    decoder, encoder = (onnxruntime.InferenceSession(path, options) for path in sorted(folder.glob("onnx/*.onnx")))
    start = json.loads((folder / "config.json").read_bytes())["decoder_start_token_id"]
    caches = {each.name: each.shape for each in decoder.get_inputs() if each.name.startswith("past")}

    def score(source: Sequence[int], target: Sequence[int]) -> float:
        """Token by token, as the page goes."""
        mask, total = np.ones((1, len(source)), np.int64), 0.0
        (memory,) = encoder.run(None, {"input_ids": [source], "attention_mask": mask})
        inputs = {name: np.zeros((1, heads, 0, size), np.float32) for name, (_, heads, _, size) in caches.items()}
        inputs |= {"encoder_hidden_states": memory, "encoder_attention_mask": mask}
        for last, token in zip([start, *target], target, strict=False):
            *present, logits = decoder.run(None, inputs | {"input_ids": [[last]]})
            inputs |= zip(caches, present, strict=True)
            total += log_softmax(logits[0, 0])[token]
        return total

    return lambda sources, targets: list(map(score, sources, targets))


FORMAT = Format(write, load, "transformers.js", _USAGE)
