"""From a config to a trained model. Start with `train.py`, then `loop.py`."""
