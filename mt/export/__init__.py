"""Writing a model for another runtime."""

# Each is the name of a module here, which is imported only when it is chosen. `export.py` says what it must offer.
FORMATS = ("ctranslate2", "huggingface")
