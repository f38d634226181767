"""From next-token probabilities to whole translations."""
