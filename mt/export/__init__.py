"""One module for each format that a model can be exported to."""
