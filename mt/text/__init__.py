"""Scripts, capitals, spelling and sentences."""
