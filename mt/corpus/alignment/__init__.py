"""Which words of a pair translate each other, learned from the corpus itself."""
