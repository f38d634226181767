"""A faster update, for `training.compile`: compiled layers, and CUDA graphs."""
