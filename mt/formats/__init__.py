"""One module for each file format: its segments, its inline codes, and how to write it back."""
