"""Scores, comparisons and quality gates."""
