"""Segments, which are text with inline codes, and the syntaxes that spell those codes."""
