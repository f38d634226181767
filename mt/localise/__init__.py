"""Translating a file while keeping its structure."""
