"""All that mt stores, and how it writes a user's file so that nothing is lost."""
