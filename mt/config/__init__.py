"""Typed settings, their presets, and how files and flags combine into them."""
