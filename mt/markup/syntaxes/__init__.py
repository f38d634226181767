"""The inline syntaxes: how each spells text and codes in a string."""
