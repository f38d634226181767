"""The Transformer. Start with `transformer.py`."""
