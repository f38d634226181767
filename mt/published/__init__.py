"""Other people's models: downloading, reading and tuning them."""
