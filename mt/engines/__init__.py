"""What runs a model: torch or CTranslate2, behind one protocol."""
