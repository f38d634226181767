"""Writing a model for another runtime."""

# Each is the name of a module here that defines a `FORMAT`, and is imported only when it is chosen.
FORMATS = ("ctranslate2", "huggingface", "onnx", "argos")
