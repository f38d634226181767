"""Named settings. Whatever a preset leaves out, the recipe still chooses."""

from typing import Any


def shape(encoder: int, decoder: int, width: int, heads: int, feed_forward: int) -> dict[str, int]:
    return {
        "encoder_layers": encoder,
        "decoder_layers": decoder,
        "width": width,
        "heads": heads,
        "feed_forward": feed_forward,
    }


PRESETS: dict[str, dict[str, Any]] = {
    "tiny": {"model": shape(3, 1, 128, 4, 256)},
    "small": {"model": shape(6, 2, 256, 4, 512)},
    "base": {"model": shape(8, 3, 512, 8, 1536)},
    "big": {"model": shape(12, 4, 1024, 16, 3072)},
    "classic": {
        "tokenizer": {"vocab_size": 37000},
        "model": {**shape(6, 6, 512, 8, 2048), "norm": "post", "activation": "relu", "rotary": False, "bias": True},
        "training": {
            "optimizer": "adam",
            "adam_rate": (512 * 4000) ** -0.5,
            "embedding_rate": 0.0,
            "warmup": 4000,
            "schedule": "inverse_sqrt",
            "batch_tokens": 25000,
            "dropout": 0.1,
            "weight_decay": 0.0,
            "clip_norm": None,
            "sampled_softmax": False,
            "counted_embeddings": False,
            "counted_bias": False,
            "start_by_copying": False,
            "markup": 0.0,
            "terms": 0.0,
            "noise": 0.0,
            "phrases": 0.0,
            "patience": None,
        },
        "decoding": {"beam": 4, "length_penalty": 0.6},
    },
}
