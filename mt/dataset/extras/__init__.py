"""Extra examples, which teach what a corpus lacks. One module for each kind."""
