"""How large a model of a given shape is."""

from mt.config.sections import ModelConfig


def layer_weights(model: ModelConfig) -> tuple[int, int]:
    """In the encoder's and the decoder's matrices."""
    attention = 4 * model.width**2
    feed_forward = (3 if model.activation == "swiglu" else 2) * model.width * model.feed_forward
    return model.encoder_layers * (attention + feed_forward), model.decoder_layers * (2 * attention + feed_forward)


def depth(model: ModelConfig) -> float:
    """In encoder layers. A decoder layer has three blocks to their two."""
    return model.encoder_layers + 1.5 * model.decoder_layers


def activation_bytes_per_token(model: ModelConfig) -> float:
    return 4 * (14 * model.width + 4 * model.feed_forward) * depth(model)
