"""From files to clean sentence pairs."""
